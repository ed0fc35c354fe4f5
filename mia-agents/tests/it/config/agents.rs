use mia_agents::{Agent, Config, Mode, ModelRef};
use mia_errors::names;
use mia_policy::{Rule, Source};
use serde_json::json;

use super::{Setup, assert_mentions, check, keys, only_warning};

fn from_json(json: &str) -> Config {
    Setup::new(&[("mia-code.json", json)]).trusted()
}

#[test]
fn the_built_in_agents_do_what_their_names_promise() {
    let config = from_json(r#"{"permission": "allow"}"#);
    assert_eq!(keys(&config), ["build", "explore", "general", "plan"]);
    assert_eq!(config.default_agent().unwrap().key(), "build");
    assert_eq!(config.executor().unwrap().key(), "build");
    check(
        &config,
        &[
            "build edit a.rs => allow",
            "build bash cargo test => allow",
            "build bash rm -rf src => ask",
            "general edit a.rs => allow",
            "plan read a.rs => allow",
            "plan edit a.rs => deny",
            "plan bash ls => ask",
            "plan task explore => allow",
            "plan task general => deny",
            "explore grep main => allow",
            "explore read .env => ask",
            "explore edit a.rs => deny",
            "explore bash ls => deny",
            "explore task general => deny",
            "explore github_create_issue * => deny",
        ],
    );
}

#[test]
fn limits_only_restrict_and_only_the_agents_own_entry_lifts_them() {
    let config = from_json(
        r#"{
        "permission": {"bash": "deny", "read": {"private/*": "deny"}},
        "agent": {"plan": {"permission": {"edit": {"plans/*": "allow"}}}}
    }"#,
    );
    check(
        &config,
        &[
            "plan bash ls => deny",
            "explore read private/a => deny",
            "plan edit plans/a.md => allow",
            "plan edit a.rs => deny",
        ],
    );
}

#[test]
fn plan_delegates_to_whichever_agents_are_really_read_only() {
    let config = from_json(
        r#"{"agent": {
        "explore": {"permission": {"edit": "allow"}},
        "reviewer": {"permission": {"edit": "deny", "bash": "ask", "task": "deny"}},
        "lead": {"permission": {"edit": "deny", "bash": "deny", "task": {"*": "deny", "reviewer": "allow"}}},
        "shell": {"permission": {"edit": "deny", "task": "deny"}},
        "relay": {"permission": {"edit": "deny", "bash": "deny"}}
    }}"#,
    );
    check(
        &config,
        &[
            "plan task reviewer => allow",
            "plan task lead => allow",
            "plan task explore => deny",
            "plan task shell => deny",
            "plan task relay => deny",
        ],
    );
}

#[test]
fn an_entry_changes_only_the_fields_that_it_sets() {
    let config = from_json(
        r#"{"small_model": "openai/mini", "agent": {
        "plan": {"model": ["google/a/b#high", {"providerID": "openai", "modelID": "c"}], "top_p": 0.5, "reasoningEffort": "low"}
    }}"#,
    );
    let plan = config.agent("plan").unwrap();
    let first = ModelRef::new("google", "a/b").with_variant("high");
    assert_eq!(plan.models(), [first, ModelRef::new("openai", "c")]);
    assert_eq!(
        (plan.mode(), plan.top_p(), plan.steps()),
        (Mode::Primary, Some(0.5), 100)
    );
    assert_eq!(json!(plan.options()), json!({"reasoningEffort": "low"}));
    assert!(plan.prompt().contains("cannot edit"));
    assert_eq!(
        config.agent("explore").unwrap().models(),
        [ModelRef::new("openai", "mini")]
    );
    assert_eq!(config.warnings(), []);
}

#[test]
fn an_invalid_agent_is_skipped_with_its_line_and_the_others_load() {
    let cases = [
        (
            r#""temperature": 3"#,
            ["agent.bad.temperature", "is 3", "from 0 to 2"],
        ),
        (
            r#""steps": 1.5"#,
            ["agent.bad.steps", "is 1.5", "whole number"],
        ),
        (
            r#""mode": "helper""#,
            ["agent.bad.mode", "helper", "primary, subagent or all"],
        ),
        (
            r#""permission": {"edit": "never"}"#,
            ["permission.edit", "never", "allow, ask or deny"],
        ),
        (
            r#""permission": {"edit": null}"#,
            ["permission.edit", "empty", "allow, ask or deny"],
        ),
        (
            r#""prompt": "@gone.md""#,
            ["agent.bad.prompt", "gone.md", "can be read"],
        ),
        (
            r#""prompt": "{file:gone.md}""#,
            ["agent.bad.prompt", "gone.md", "cannot read"],
        ),
        (
            r#""model": "antropic/x""#,
            ["agent.bad.model", "antropic/x", "`anthropic`"],
        ),
        (
            r#""edit": "deny""#,
            ["agent.bad.edit", "a rule", "inside `permission`"],
        ),
    ];
    for (field, words) in cases {
        let config = from_json(&format!(
            "{{\"agent\": {{\"good\": {{}}, \"bad\": {{\n\n{field}}}}}}}"
        ));
        let warning = only_warning(&config);
        assert_eq!(warning.name(), names::config::INVALID_FIELD);
        assert_mentions(warning, &words);
        assert_mentions(warning, &["mia-code.json:3"]);
        assert_eq!(warning.metadata()["line"], 3);
        assert!(config.agent("good").is_ok());
        assert_mentions(&config.agent("bad").unwrap_err(), &words);
        assert!(config.policy("bad").is_err());
    }
}

#[test]
fn every_problem_of_an_agent_is_listed() {
    let config = from_json(r#"{"agent": {"Bad Key": {"topP": 2, "hidden": "maybe"}}}"#);
    let issues = only_warning(&config).issues();
    let paths: Vec<_> = issues.iter().map(|issue| issue.path.as_str()).collect();
    assert_eq!(paths, ["key", "agent.Bad Key.hidden", "agent.Bad Key.topP"]);
}

#[test]
fn an_invalid_override_withdraws_the_built_in() {
    let config = from_json(r#"{"agent": {"build": {"permission": {"bash": "denny"}}}}"#);
    assert_eq!(keys(&config), ["explore", "general", "plan"]);
    assert_mentions(&config.default_agent().unwrap_err(), &["skipped", "denny"]);
    assert!(config.executor().is_err());
}

#[test]
fn opencodes_files_may_use_any_key_and_any_model() {
    let json = r#"{"agent": {"CodeReviewer": {"model": "github-copilot/x"}, "title": {"model": "openai/x"}}}"#;
    let tweak = r#"{"agent": {"CodeReviewer": {"steps": 3}}}"#;
    let config = Setup::new(&[("opencode.json", json), ("mia-code.json", tweak)]).trusted();
    assert_mentions(only_warning(&config), &["github-copilot/x"]);
    assert_eq!(config.agent("CodeReviewer").unwrap().steps(), 3);
    assert!(config.agent("title").unwrap().is_hidden());
}

#[test]
fn a_near_miss_is_pointed_out_and_other_keys_pass() {
    let config = from_json(
        r#"{"theme": "x", "permision": {}, "agent": {"a": {"temprature": 1, "topK": 3}}, "tools": {"bassh": false}}"#,
    );
    let suggestions: Vec<_> = config
        .warnings()
        .iter()
        .map(|it| &it.metadata()["suggestion"])
        .collect();
    assert_eq!(
        json!(suggestions),
        json!(["permission", "temperature", "bash"])
    );
    assert_eq!(config.section("theme"), Some(&json!("x")));
    assert_mentions(
        &config.agent("explor").unwrap_err(),
        &["did you mean \"explore\""],
    );
}

#[test]
fn the_default_agent_is_a_visible_primary_one() {
    let default = |json| {
        from_json(json)
            .default_agent()
            .map(|agent| agent.key().to_owned())
    };
    assert_eq!(default(r#"{"default_agent": "plan"}"#).unwrap(), "plan");
    assert_eq!(
        default(r#"{"agent": {"build": {"disable": true}}}"#).unwrap(),
        "plan"
    );
    let own = r#"{"agent": {"build": {"disable": true}, "plan": {"hidden": true}, "zed": {}}}"#;
    assert_eq!(default(own).unwrap(), "zed");
    for json in [
        r#"{"default_agent": "general"}"#,
        r#"{"default_agent": "nobody"}"#,
    ] {
        let config = from_json(json);
        assert_eq!(only_warning(&config), &config.default_agent().unwrap_err());
    }
}

#[test]
fn agents_from_code_are_the_strongest_layer_and_are_checked_alike() {
    let setup = Setup::new(&[(
        "mia-code.json",
        r#"{"agent": {"a": {"steps": 5, "temperature": 1}}}"#,
    )]);
    let config = (setup.loader().serves("mine"))
        .agent(
            Agent::new("a")
                .with_steps(7)
                .with_rule(Rule::deny("edit", "*")),
        )
        .agent(Agent::new("b").with_model("mine/x".parse().unwrap()))
        .agent(Agent::new("c").with_temperature(f64::NAN))
        .agent(Agent::new("general").with_disabled(true))
        .load()
        .unwrap();
    assert_eq!(keys(&config), ["a", "b", "build", "explore", "plan"]);
    assert_mentions(only_warning(&config), &["\"c\"", "temperature"]);
    let agent = config.agent("a").unwrap();
    assert_eq!((agent.steps(), agent.temperature()), (7, Some(1.0)));
    assert_eq!(config.source(&["agent", "a", "steps"]), Source::Code);
    check(&config, &["a edit x => deny"]);
}

#[test]
fn a_models_text_survives_a_round_trip() {
    for text in ["claude", "a/b", "openrouter/meta/llama:free", "a/b#high"] {
        assert_eq!(text.parse::<ModelRef>().unwrap().to_string(), text);
    }
    assert!("".parse::<ModelRef>().is_err() && "/x".parse::<ModelRef>().is_err());
}
