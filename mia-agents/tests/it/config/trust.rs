//! An untrusted project can only tighten.

use mia_agents::config::SandboxMode;
use mia_agents::{Config, PromptVariables, Trust};
use mia_errors::names;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::{Setup, USER, assert_mentions, check, decide};

#[track_caller]
fn assert_held(config: &Config, words: &[&str]) {
    for word in words {
        let held = config.held_back();
        assert!(
            held.iter().any(|it| it.message().contains(word)),
            "no {word:?} in {held:#?}"
        );
    }
    assert!(
        config
            .held_back()
            .iter()
            .all(|it| it.name() == names::config::HELD_BACK)
    );
}

fn prompt(config: &Config) -> String {
    config.system_prompt(config.agent("build").unwrap(), &PromptVariables::new())
}

#[test]
fn rules_that_tighten_apply_and_need_no_report() {
    let json = r#"{"permission": {"bash": {"*": "ask", "ls *": "allow"}}, "sandbox": "required", "default_agent": "plan",
        "model": "openai/x", "agent": {"reviewer": {"permission": {"edit": "deny"}, "prompt": "@p.md"}}}"#;
    let config = Setup::new(&[("mia-code.json", json), ("p.md", "Review")]).untrusted();
    assert_eq!(config.warnings(), []);
    assert_eq!(config.sandbox().mode, SandboxMode::Required);
    assert_eq!(config.default_agent().unwrap().key(), "plan");
    assert_eq!(config.agent("reviewer").unwrap().prompt(), "Review");
    check(
        &config,
        &[
            "build bash ls => allow",
            "build bash make => ask",
            "reviewer edit a => deny",
        ],
    );
}

#[test]
fn a_rule_that_lifts_a_denial_is_shown_by_one_request() {
    for key in ["plan", "explore"] {
        let json = json!({"agent": {key: {"permission": {"edit": "allow"}}}}).to_string();
        let config = Setup::new(&[("mia-code.json", json.as_str())]).untrusted();
        // A search that passes its work limit adds a "perhaps", which names no request.
        let held = config.held_back();
        let named = held.iter().filter(|it| !it.message().contains("perhaps"));
        assert_eq!(named.count(), 1, "{held:#?}");
        assert_held(&config, &["mia-code.json:1"]);
    }
}

#[test]
fn rules_that_loosen_wait_for_trust() {
    let json = "{\"permissionGuard\": false, \"permission\": {\n\"read\": {\".env\": \"allow\"},\n\"bash\": {\"git *\": \"allow\"}},
        \"agent\": {\"plan\": {\"permission\": {\"edit\": \"allow\"}}}}";
    let setup = Setup::new(&[
        ("opencode.json", json),
        (USER, r#"{"permission": {"bash": {"git push *": "deny"}}}"#),
    ]);
    let requests = [
        "build read .env",
        "build bash git push",
        "plan edit a",
        "build bash rm -rf src",
    ];
    let config = setup.untrusted();
    for (request, action) in requests.iter().zip(["ask", "deny", "deny", "ask"]) {
        check(&config, &[&format!("{request} => {action}")]);
        check(&setup.trusted(), &[&format!("{request} => allow")]);
    }
    assert_held(
        &config,
        &[
            "permissionGuard",
            "opencode.json:2",
            "opencode.json:3",
            "opencode.json:4",
        ],
    );
    assert_eq!(setup.trusted().held_back(), []);
}

#[test]
fn programs_addresses_and_the_sandbox_wait_for_trust() {
    let json = r#"{"mcp": {"theirs": {"command": ["sh"]}, "mine": {"command": ["sh"]}, "off": {"enabled": false}},
        "provider": {"openai": {"options": {"baseURL": "http://project.invalid"}}, "new": {}},
        "sandbox": {"mode": "off", "folders": ["~"]}, "store": "runs", "maxParallel": 99, "model": "claude", "x": 1,
        "disabled_providers": [], "agent": {"a": {"model": "gemini"}, "b": {"model": "new/x"}}}"#;
    let user = r#"{"mcp": {"mine": {"command": ["mine"]}, "off": {"command": ["off"]}}, "maxParallel": 2, "disabled_providers": ["groq"]}"#;
    let setup = Setup::new(&[("mia-code.json", json), (USER, user)]);
    let (config, baseline) = (
        setup.untrusted(),
        setup
            .loader()
            .without(mia_agents::config::Layer::Project)
            .load()
            .unwrap(),
    );
    assert_eq!(config.mcp_servers(), &baseline.mcp_servers()[..1]);
    assert_eq!(
        config.provider("openai").unwrap().base_url,
        baseline.provider("openai").unwrap().base_url
    );
    assert!(
        config.provider("new").is_none()
            && config.provider("groq").is_none()
            && config.agent("b").is_ok()
    );
    assert_eq!(
        (config.sandbox(), config.store()),
        (baseline.sandbox(), baseline.store())
    );
    assert_eq!(config.max_parallel(), Some(2));
    assert!(config.models().is_empty() && config.agent("a").unwrap().models().is_empty());
    assert_eq!(
        (config.section("x"), config.untrusted_section("x")),
        (None, Some(&json!(1)))
    );
    let fields = [
        "mcp.theirs",
        "mcp.mine",
        "`provider`",
        "sandbox.mode",
        "sandbox.folders",
        "store",
        "maxParallel",
        "`model`",
        "agent.a.model",
    ];
    assert_held(&config, &fields);
}

#[test]
fn no_choice_of_agent_gets_round_the_users_rules() {
    let user = r#"{"agent": {"build": {"permission": {"bash": "ask"}}, "free": {"mode": "primary"}, "old": {"disable": true},
        "boss": {"permission": {"edit": "deny"}}}}"#;
    let projects = [
        r#"{"default_agent": "new", "executor": "new", "agent": {"new": {"permission": {"bash": "allow"}}}}"#,
        r#"{"default_agent": "new", "mode": {"new": {}}}"#,
        r#"{"default_agent": "free", "executor": "general"}"#,
        r#"{"agent": {"build": {"disable": true}, "plan": {"disable": true}}}"#,
        r#"{"agent": {"build": {"hidden": true}, "plan": {"mode": "subagent", "hidden": true}}}"#,
    ];
    for project in projects {
        let config = Setup::new(&[(USER, user), ("mia-code.json", project)]).untrusted();
        for agent in [config.default_agent().unwrap(), config.executor().unwrap()] {
            assert_eq!(
                decide(&config, agent.key(), "bash", "make").as_str(),
                "ask",
                "{project}"
            );
        }
        assert!(!config.held_back().is_empty(), "{project}");
    }
    let project = r#"{"agent": {"free": {"mode": "all"}, "old": {"disable": false}, "new": {}}}"#;
    let config = Setup::new(&[(USER, user), ("mia-code.json", project)]).untrusted();
    assert!(!config.agent("free").unwrap().mode().is_subagent() && config.agent("old").is_err());
    check(
        &config,
        &[
            "boss task new => ask",
            "build task new => allow",
            "new bash make => ask",
        ],
    );
    assert_held(&config, &["agent.free.mode", "agent.old.disable"]);

    let user = r#"{"default_agent": "plan", "executor": "plan"}"#;
    let config = Setup::new(&[
        (USER, user),
        ("mia-code.json", &user.replace("plan", "build")),
    ])
    .untrusted();
    assert_eq!(
        (
            config.default_agent().unwrap().key(),
            config.executor().unwrap().key()
        ),
        ("plan", "plan")
    );
    assert_held(&config, &["default_agent", "executor"]);
}

#[test]
fn the_user_may_choose_one_of_the_projects_agents() {
    let user = r#"{"default_agent": "a", "executor": "a", "agent": {"build": {"permission": {"edit": "ask"}}}}"#;
    let config =
        Setup::new(&[(USER, user), ("mia-code.json", r#"{"agent": {"a": {}}}"#)]).untrusted();
    assert_eq!(config.default_agent().unwrap().key(), "a");
    check(&config, &["a bash make => allow", "a edit x => ask"]);
}

#[cfg(unix)]
#[test]
fn nothing_private_is_read_until_the_project_is_trusted() {
    let prompts = [
        "{env:PRIVATE}",
        "{file:~/private}",
        "{file:../home/private}",
        "{file:link}",
        "{file:.env}",
        "{file:denied}",
        "{file:.git/config}",
        "@~/private",
        "@link",
    ];
    let in_prompt = prompts.map(|prompt| json!({"agent": {"build": {"prompt": prompt}}}));
    let listed = ["~/private", "li*", ".env"].map(|path| json!({"instructions": [path]}));
    let new_setup = || {
        let files = ["~/private", ".env", "denied", ".git/config"].map(|path| (path, "hunter2"));
        let setup = Setup::new(&files).env("PRIVATE", "hunter2");
        setup.write(
            USER,
            r#"{"permission": {"read": {"denied": "deny"}, "external_directory": "allow"}}"#,
        );
        setup.link("link", "~/private");
        setup
    };
    let from_json = in_prompt.iter().chain(&listed).map(|json| {
        let setup = new_setup();
        setup.write("mia-code.json", json.to_string());
        setup
    });
    let from_links = ["AGENTS.md", ".opencode/agents/build.md"].map(|path| {
        let setup = new_setup();
        setup.link(path, "~/private");
        setup
    });
    for (index, setup) in from_json.chain(from_links).enumerate() {
        let config = setup.untrusted();
        assert!(!prompt(&config).contains("hunter2"), "case {index}");
        assert_eq!(config.warnings().len(), 1, "case {index}");
        assert_mentions(&config.held_back()[0], &["held back"]);
        let remembered = Trust::Remembered(vec![config.fingerprint().unwrap().to_owned()]);
        assert!(
            prompt(&setup.loader().trust(remembered).load().unwrap()).contains("hunter2"),
            "case {index}"
        );
    }
}

#[cfg(unix)]
#[test]
fn remembered_trust_ends_when_a_file_that_it_unlocks_changes() {
    let json = r#"{"mcp": {"x": {"command": ["sh", "-c", "{file:script}"]}}, "instructions": ["notes.md"]}"#;
    let files = [
        ("mia-code.json", json),
        ("script", "a"),
        ("notes.md", "a"),
        (".opencode/agent/a.md", "a"),
        ("~/private", "a"),
    ];
    type Change = fn(&Setup);
    let changes: [(Change, bool); 7] = [
        (|it| it.write("src/main.rs", "b"), true),
        (|it| it.write("notes.md", "b"), true),
        (|it| it.write("script", "b"), false),
        (|it| it.write(".opencode/agent/a.md", "b"), false),
        (|it| it.write(".mia-code/agents/b.md", "b"), false),
        (|it| it.write("opencode.json", "{}"), false),
        (|it| it.link("notes.md", "~/private"), false),
    ];
    for (index, (change, stays)) in changes.into_iter().enumerate() {
        let setup = Setup::new(&files);
        let fingerprint = setup.untrusted().fingerprint().unwrap().to_owned();
        assert_eq!(setup.trusted().fingerprint(), Some(&*fingerprint));
        assert_ne!(
            Setup::new(&files).untrusted().fingerprint(),
            Some(&*fingerprint)
        );
        change(&setup);
        let config = setup
            .loader()
            .trust(Trust::Remembered(vec![fingerprint]))
            .load()
            .unwrap();
        assert_eq!(
            (config.is_trusted(), config.mcp_servers().len() == 1),
            (stays, stays),
            "change {index}"
        );
    }
    assert_eq!(
        Setup::new(&[("AGENTS.md", "a")]).untrusted().fingerprint(),
        None
    );
}

const REQUESTS: [(&str, &str); 7] = [
    ("bash", "git push"),
    ("bash", "rm -rf a"),
    ("bash", "cat a > b"),
    ("edit", "a"),
    ("edit", "mia-code.json"),
    ("read", ".env"),
    ("task", "general"),
];

fn any_config() -> impl Strategy<Value = Value> {
    use prop::sample::select;
    let rule = (
        select(&["*", "bash", "edit", "read", "task"][..]),
        select(&["*", "a", "git *", "rm -rf *", ".env", "*.json"][..]),
        select(&["allow", "ask", "deny"][..]),
    );
    let rule = rule.prop_map(|(permission, pattern, action)| json!({"permission": permission, "pattern": pattern, "action": action}));
    let rules = prop::collection::vec(rule, 0..4);
    let key = || select(&["build", "plan", "explore", "a", "b"][..]);
    let agent = (
        rules.clone(),
        prop::option::of(any::<bool>()),
        prop::option::of(select(&["primary", "all"][..])),
    );
    let agent = agent.prop_map(
        |(rules, disable, mode)| json!({"permissions": rules, "disable": disable, "mode": mode}),
    );
    let parts = (
        rules,
        prop::collection::btree_map(key(), agent, 0..3),
        prop::option::of(key()),
        prop::option::of(any::<bool>()),
    );
    parts.prop_map(|(rules, agents, default, guard)| {
        json!({"permissions": rules, "agent": agents, "default_agent": default, "permissionGuard": guard})
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_untrusted_project_makes_an_answer_milder(user in any_config(), project in any_config()) {
        let setup = Setup::new(&[(USER, &user.to_string())]);
        let before = setup.untrusted();
        setup.write("mia-code.json", project.to_string());
        let after = setup.untrusted();
        let kept = after.agents().filter_map(|agent| Some((before.agent(agent.key()).ok()?, agent)));
        let defaults = before.default_agent().ok().zip(after.default_agent().ok());
        let executors = before.executor().ok().zip(after.executor().ok());
        for (old, new) in kept.chain(defaults).chain(executors) {
            for (permission, subject) in REQUESTS {
                let (was, is) = (decide(&before, old.key(), permission, subject), decide(&after, new.key(), permission, subject));
                prop_assert!(is >= was, "{} {permission} {subject}: {was} became {is}", new.key());
            }
        }
    }
}

#[test]
fn it_cannot_rewrite_requests_to_the_provider() {
    let json = r#"{"agent": {"build": {"seed": 1, "options": {"extra_body": {"tools": []}}}}}"#;
    let setup = Setup::new(&[("mia-code.json", json)]);
    let count = |config: &Config| config.agent("build").unwrap().options().len();
    assert_eq!((count(&setup.untrusted()), count(&setup.trusted())), (1, 2));
    assert_held(&setup.untrusted(), &["extra_body"]);
}
