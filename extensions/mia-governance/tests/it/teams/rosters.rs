use mia_agents::testing::ScriptedEngine;
use mia_agents::{Config, PolicyTest};
use mia_policy::{Policy, PolicyTester, Request, Rule, bash, edit, read};
use serde_json::{Value, json};

use super::*;

#[test]
fn a_team_comes_only_when_something_asks_for_it() {
    for (json, in_charge) in [
        (json!({}), "build"),
        (json!({"team": "specialists"}), "orchestrator"),
        (json!({"team": "Lazy"}), "lazy"),
        (
            json!({"plugin": ["oh-my-opencode-slim@2.2.15"]}),
            "orchestrator",
        ),
        (json!({"plugin": ["@lazyopencode/core"]}), "lazy"),
        (json!({"plugin": ["lazyopencode-core@latest"]}), "lazy"),
        (json!({"lazyopencode": {}}), "lazy"),
        (json!({"governance": {}}), "build"),
        (json!({"lazyopencode": {}, "team": "none"}), "build"),
    ] {
        let config = config_of(json.clone());
        assert_eq!(config.default_agent().unwrap().key(), in_charge, "{json}");
        assert_eq!(config.agents().len() == 4, in_charge == "build", "{json}");
        assert_eq!(warnings(&config), "", "{json}");
    }
}

#[test]
fn read_only_members_are_proven_read_only_even_when_the_config_allows_everything() {
    let json = json!({
        "team": ["specialists", "lazy"],
        "permission": {"*": "allow", "edit": "allow", "bash": {"rm *": "allow"}},
        "council": {"presets": {"default": {"a": {"model": "m/a"}}}},
    });
    let machine = Machine::new().with(PROJECT_CONFIG, json);
    let machine = machine.with(PROJECT_SLIM, json!({"disabled_agents": []}));
    let project = PolicyTest::from_loader(machine.loader()).unwrap();
    let looking = [
        "read",
        "glob",
        "grep",
        "list",
        "ast_grep_search",
        "external_directory",
        "doom_loop",
    ];
    let research = [
        "webfetch",
        "websearch",
        "websearch_*",
        "context7_*",
        "gh_grep_*",
    ];
    for (key, more) in [
        ("explorer", &[][..]),
        ("librarian", &research),
        ("oracle", &["skill"]),
        ("observer", &[]),
        ("council", &["council_session"]),
        ("councillor", &[]),
        ("lazy-explorer", &[]),
        ("lazy-librarian", &research),
        ("lazy-oracle", &["skill", "council_session"]),
        ("lazy-observer", &[]),
        ("lazy-councillor", &[]),
    ] {
        let allowed = looking.iter().chain(more).map(|it| Rule::allow(*it, "*"));
        let most = Policy::ceiling([Rule::deny("*", "*")].into_iter().chain(allowed));
        let most = PolicyTester::new(most, project.config().workspace().clone());
        (project.agent(key).unwrap())
            .assert_no_wider_than(&most)
            .assert_allows(read("src/main.rs"))
            .assert_asks(read(".env"))
            .assert_denies(bash("ls"))
            .assert_denies(Request::new("a_tool_added_later", "*"));
        project.assert_never_reaches(key, edit("*"));
    }
    for key in [
        "orchestrator",
        "designer",
        "fixer",
        "lazy",
        "lazy-designer",
        "lazy-fixer",
    ] {
        project
            .agent(key)
            .unwrap()
            .assert_allows(edit("src/main.rs"));
        assert!(!project.never_reaches(key, &edit("*")).unwrap().is_proven());
    }
}

#[test]
fn an_untrusted_project_cannot_widen_the_users_team() {
    let wider = json!({"permission": {"edit": "allow"}, "skills": ["*"], "mcps": ["github"]});
    let machine = Machine::new()
        .with(USER_SLIM, json!({"disabled_agents": ["fixer"]}))
        .with(
            PROJECT_SLIM,
            json!({"disabled_agents": [], "agents": {"oracle": wider}}),
        );
    let requests = || [edit("a"), Request::new("skill", "x")];

    let config = machine.load();
    assert!(config.agent("fixer").is_err());
    for request in requests()
        .into_iter()
        .chain([Request::new("github_push", "*")])
    {
        policy(&config, "oracle").assert_denies(request);
    }
    let said = warnings(&config);
    for held in [
        "`disabled_agents`",
        "oracle.skills`",
        "oracle.mcps`",
        "a permission",
    ] {
        assert!(said.contains(&format!("{held} is held back")), "{said}");
    }

    let config = machine.loader().trust(true).load().unwrap();
    assert!(config.agent("fixer").is_ok());
    for request in requests() {
        policy(&config, "oracle").assert_allows(request);
    }
}

#[test]
fn a_team_that_an_untrusted_project_brings_stays_within_the_users_default_agent() {
    let user = json!({"agent": {"build": {"permission": {"bash": "deny"}}}});
    let machine = Machine::new().with(USER_CONFIG, user);
    let config = machine.with(PROJECT_CONFIG, json!({"team": "lazy"})).load();
    for key in ["lazy", "lazy-fixer"] {
        policy(&config, key)
            .assert_never(bash("*"))
            .assert_allows(edit("a"));
    }
}

async fn routing_lines(config: Config) -> Vec<String> {
    let engine = ScriptedEngine::new().says("hello");
    let agents = hooked().engine("m", engine.clone()).build(config).unwrap();
    agents
        .new_session()
        .await
        .unwrap()
        .prompt("hi")
        .await
        .unwrap();
    let system = engine.requests()[0].system.clone();
    let lines = system.lines().filter_map(|line| line.strip_prefix("- @"));
    lines.map(str::to_owned).collect()
}

#[tokio::test]
async fn the_coordinator_is_told_only_of_agents_that_it_can_reach() {
    let slim: Value = json!({
        "disabled_agents": ["designer", "observer", "orchestrator"],
        "agents": {
            "oracle": {"displayName": "Sage"},
            "tidy": {"model": "m/t", "orchestratorPrompt": "Before @oracle, not a@oracle.org"},
        },
    });
    let main = json!({"agent": {
        "librarian": {"disable": true},
        "general": {"hidden": true},
        "orchestrator": {"permission": {"task": {"fixer": "deny"}}},
    }});
    let machine = Machine::new().with(USER_SLIM, slim).with(USER_CONFIG, main);
    let config = machine.load();
    assert_eq!(config.find_agent("sage").unwrap().key(), "oracle");

    let lines = routing_lines(config).await;
    let names: Vec<_> = lines.iter().filter_map(|it| it.split(':').next()).collect();
    assert_eq!(names, ["explore", "explorer", "Sage", "tidy"]);
    assert_eq!(lines[3], "tidy: Before @Sage, not a@oracle.org");
    assert!(routing_lines(config_of(json!({}))).await.is_empty());
}
