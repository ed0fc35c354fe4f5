use mia_agents::config::read_ceiling;
use mia_errors::names;
use mia_policy::{Source, edit};

use super::{Setup, USER, assert_mentions, check};

#[test]
fn every_spelling_of_a_block_means_the_same() {
    let blocks = [
        r#""permission": {"bash": {"*": "ask", "git *": "allow", "git push *": "deny"}, "edit": "deny"}"#,
        r#""permissions": {"bash": {"make": "ask", "git\u00a0push *": "deny"}, "read": true, "edit": false, "doomLoop": "deny"}"#,
        r#""Permission": {"Bash": {"*": "ASK", "git *": "Allow", "git push *": "deny"}, "write": "deny"}"#,
        r#""permissions": {"bash": {"allow": ["git *"], "deny": ["git push *"]}, "edit": "deny"}"#,
        r#""permissions": {"deny": ["Edit", "Bash(git push:*)"], "allow": []}, "permission": {"bash": {"make": "ask"}}"#,
        r#""tools": {"edit": true, "patch": false}, "permission": {"shell": {"make": "ask", "git push *": "deny"}}"#,
        r#""permissions": [{"permission": "bash", "pattern": "make", "action": "ask"},
            {"permission": "bash", "pattern": "git push *", "action": "deny"}, {"permission": "edit", "action": "deny"}]"#,
        r#""permissions": [{"action": "shell", "resource": "make", "effect": "ask"},
            {"action": "shell", "resource": "git push *", "effect": "deny"}, {"action": "edit", "resource": "*", "effect": "deny"}]"#,
    ];
    for block in blocks {
        for json in [
            format!("{{{block}}}"),
            format!(r#"{{"agents": {{"build": {{{block}}}}}}}"#),
        ] {
            let config = Setup::new(&[("opencode.json", &json)]).trusted();
            assert_eq!(config.warnings(), [], "{json}");
            check(
                &config,
                &[
                    "build bash git status => allow",
                    "build bash make => ask",
                    "build bash git push origin => deny",
                    "build edit a.rs => deny",
                ],
            );
        }
    }
}

#[test]
fn invalid_top_level_rules_are_an_error() {
    let cases = [
        (
            r#"{"permission": {"bash": "denied"}}"#,
            "`permission.bash` is \"denied\"",
        ),
        (
            r#"{"permission": {"bash": {"ls": true}}}"#,
            "`permission.bash.ls` is true",
        ),
        (
            r#"{"permission": [{"bash": "deny"}]}"#,
            "`permission[0].bash` is no part of a rule",
        ),
        (
            r#"{"permissions": [{"permission": "read", "patern": "a", "action": "allow"}]}"#,
            "patern",
        ),
        (
            r#"{"permissions": [{"permission": "read", "pattern": null, "action": "allow"}]}"#,
            "empty",
        ),
        (r#"{"permission": {"": "deny"}}"#, "names no permission"),
        (
            r#"{"permission": {"read": {"{file:gone}": "deny"}}}"#,
            "cannot be filled in",
        ),
        (r#"{"tools": ["read"]}"#, "true or false"),
        (r#"{"sandbox": "requird"}"#, "auto, required or off"),
    ];
    for (json, words) in cases {
        let error = Setup::new(&[("mia-code.json", json)]).failure();
        assert_eq!(error.name(), names::config::INVALID_FIELD);
        assert_mentions(&error, &["mia-code.json:1", words]);
    }
}

#[test]
fn a_rule_knows_its_line_and_reason() {
    let json = "{\"permissions\": [\n\n{\"permission\": \"edit\", \"action\": \"deny\", \"reason\": \"frozen\"}]}";
    let setup = Setup::new(&[("mia-code.json", json)]);
    let config = setup.untrusted();
    let decision = config
        .policy("build")
        .unwrap()
        .decide(&edit("a"), config.workspace());
    let rule = decision.rule().unwrap();
    assert_eq!(rule.source, Source::file(setup.path("mia-code.json"), 3));
    assert_eq!(rule.reason.as_deref(), Some("frozen"));
}

#[test]
fn a_catch_all_lifts_its_own_files_rules_and_not_an_earlier_files() {
    let project = r#"{"permission": {"bash": {"*": "allow", "curl *": "deny"}},
        "agent": {"free": {"permission": {"bash": "allow"}}}}"#;
    let user = r#"{"permission": {"bash": {"*": "ask", "git push *": "deny"}}}"#;
    check(
        &Setup::new(&[(USER, user), ("opencode.json", project)]).trusted(),
        &[
            "build bash ls => allow",
            "build bash git push => deny",
            "build bash curl x => deny",
            "free bash curl x => allow",
            "free bash git push => deny",
        ],
    );
}

#[test]
fn no_agent_lifts_opencodes_policies() {
    let json = r#"{"policies": [{"action": "tool.use", "resource": "shell:git push *", "effect": "deny"}],
        "agent": {"build": {"permission": {"bash": {"git push *": "allow"}}}}}"#;
    let config = Setup::new(&[("opencode.json", json)]).trusted();
    check(
        &config,
        &[
            "build bash git push => deny",
            "build bash git pull => allow",
        ],
    );
}

#[test]
fn a_ceiling_bounds_only_what_it_mentions() {
    let files = [
        ("bare.json", r#"{"bash": {"curl *": "deny"}}"#),
        (
            "wrapped.jsonc",
            r#"{"permission": {"bash": {"curl *": "deny"}}} // comment"#,
        ),
        (
            "list.json",
            r#"[{"permission": "bash", "pattern": "curl *", "action": "deny"}]"#,
        ),
        (
            "plural.yaml",
            "permissions:\n- {permission: bash, pattern: curl *, action: deny}",
        ),
    ];
    let setup = Setup::new(&files);
    setup.write(
        "mia-code.json",
        r#"{"agent": {"build": {"permission": {"bash": {"curl *": "allow"}}}}}"#,
    );
    for (name, _) in files {
        let ceiling = read_ceiling(setup.path(name)).unwrap();
        let config = setup.loader().trust(true).ceiling(ceiling).load().unwrap();
        check(
            &config,
            &[
                "build bash curl x => deny",
                "build bash ls => allow",
                "build edit a => allow",
            ],
        );
    }
    let slips = [
        r#"{"permision": {"bash": "deny"}}"#,
        r#"{"permission": {}, "edit": "deny"}"#,
        r#"{"web_fetch": "deny"}"#,
        r#"{"bassh": "deny"}"#,
        r#"{"read": {"{env:HOME}/*": "deny"}}"#,
    ];
    for slip in slips {
        setup.write("slip.json", slip);
        assert!(read_ceiling(setup.path("slip.json")).is_err(), "{slip}");
    }
}

#[test]
fn ten_thousand_rules_is_the_limit() {
    let block = |count: usize| {
        let rules: Vec<_> = (0..count).map(|n| format!(r#""f{n}": "deny""#)).collect();
        format!(r#"{{"permission": {{"edit": {{{}}}}}}}"#, rules.join(","))
    };
    let config = Setup::new(&[(USER, &block(10_000))]).trusted();
    check(
        &config,
        &["build edit f9999 => deny", "explore read a => allow"],
    );
    assert_mentions(
        &Setup::new(&[(USER, &block(10_001))]).failure(),
        &["10,000"],
    );
    let agent = format!(r#"{{"agent": {{"big": {}}}}}"#, block(10_001));
    let config = Setup::new(&[(USER, &agent)]).trusted();
    assert_mentions(&config.agent("big").unwrap_err(), &["10,000"]);
}

#[test]
fn a_restriction_that_would_not_hold_is_pointed_out() {
    let load = |json| Setup::new(&[("mia-code.json", json)]).trusted();
    let cases = [
        (r#"{"edit": "deny"}"#, "not inside `permission`"),
        (r#"{"bash": {"rm *": "ask"}}"#, "not inside `permission`"),
        (
            r#"{"permission": {"bash": {"curl:*": "deny"}}}"#,
            "`curl *`",
        ),
        (
            r#"{"permission": {"bash": {"git push:*": "ask"}}}"#,
            "`git push *`",
        ),
        (
            r#"{"permission": {"read": {"*.{p12,pfx}": "deny"}}}"#,
            "braces",
        ),
    ];
    for (json, words) in cases {
        assert_mentions(
            super::only_warning(&load(json)),
            &["mia-code.json:1", words],
        );
    }
    let sound = r#"{"shell": "zsh", "permission": {"bash": {"npm run db:*": "deny"}}}"#;
    assert_eq!(load(sound).warnings(), []);
}

#[test]
fn a_forbidden_domain_is_forbidden_in_every_url() {
    let json = r#"{"permissions": {"deny": ["WebFetch(domain:a.test)"]}}"#;
    check(
        &Setup::new(&[("mia-code.json", json)]).trusted(),
        &[
            "build webfetch https://a.test => deny",
            "build webfetch http://a.test/x => deny",
            "build webfetch https://a.test:8443/x => deny",
            "build webfetch https://a.tests/x => allow",
        ],
    );
}
