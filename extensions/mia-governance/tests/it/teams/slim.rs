use mia_policy::Request;
use serde_json::json;

use super::*;

#[test]
fn a_bad_field_costs_only_its_agent() {
    for (key, entry, cause) in [
        ("oracle", json!({"temperature": 7}), "temperature"),
        ("oracle", json!({"skills": {"a": 1}}), "skills"),
        (
            "oracle",
            json!({"permission": {"edit": "perhaps"}}),
            "perhaps",
        ),
        (
            "oracle",
            json!({"displayName": "Fixer"}),
            "no other agent's key",
        ),
        ("oracle", json!("m/a"), "an object"),
        ("tidy", json!({"prompt": "Tidy up"}), "needs a `model`"),
    ] {
        let slim = json!({"agents": {key: entry, "fixer": {"model": "m/f"}}});
        let config = Machine::new().with(USER_SLIM, slim).load();
        let skipped: Vec<_> = config.skipped_agents().map(|(key, _)| key).collect();
        assert_eq!(skipped, [key], "{entry}");
        let said = warnings(&config);
        assert!(
            said.contains(cause) && said.contains("slim.json:1"),
            "{said}"
        );
        assert_eq!(models(&config, "fixer"), "m/f");
    }
}

#[test]
fn a_file_reads_as_people_save_it_and_jsonc_beats_json() {
    let text = "\u{feff}{\r\n // mine\r\n \"Agents\": {\r\n\
        \"Explore\": {\"model\": [\"m/{env:FAST}\", {\"id\": \"m/a/b:free\", \"variant\": \"low\"},],},\r\n\
        \"frontend-ui-ux-engineer\": {\"temperature\": \"0.3\"}},\r\n \"disabled_agents\": \"fixer\",\r\n}";
    let machine = Machine::new().with(&format!("{USER_SLIM}c"), text);
    let machine = machine.with(USER_SLIM, json!({"disabled_agents": ["explorer"]}));
    let config = machine.loader().env([("FAST", "quick")]).load().unwrap();
    assert_eq!(warnings(&config), "");
    assert_eq!(models(&config, "explorer"), "m/quick m/a/b:free#low");
    assert_eq!(config.agent("designer").unwrap().temperature(), Some(0.3));
    assert!(config.agent("fixer").is_err() && config.agent("observer").is_ok());
}

#[test]
fn skills_servers_and_tools_follow_their_lists() {
    let slim = json!({
        "disabled_skills": "banned", "disabled_mcps": ["context7"], "disabled_tools": ["webfetch"],
        "agents": {
            "orchestrator": {"skills": ["*", "!x"], "mcps": ["*", "!gh"]},
            "oracle": {"skills": ["!x"], "mcps": ["gh"]},
            "fixer": {"skills": ["x", "banned"]},
        },
    });
    let server = json!({"type": "local", "command": ["true"]});
    let main = json!({"mcp": {"gh": server, "gh_grep": server, "context7": server}});
    let config = Machine::new()
        .with(USER_SLIM, slim)
        .with(USER_CONFIG, main)
        .load();
    let skill = |name| Request::new("skill", name);
    let tool = |name| Request::new(name, "*");
    (policy(&config, "orchestrator"))
        .assert_allows(skill("y"))
        .assert_denies(skill("x"))
        .assert_denies(skill("banned"))
        .assert_denies(tool("gh_merge"))
        .assert_allows(tool("gh_grep_search"));
    (policy(&config, "oracle"))
        .assert_never(skill("*"))
        .assert_allows(tool("gh_merge"))
        .assert_denies(tool("gh_grep_search"));
    (policy(&config, "fixer"))
        .assert_allows(skill("x"))
        .assert_denies(skill("banned"))
        .assert_denies(tool("gh_merge"));
    (policy(&config, "librarian"))
        .assert_allows(tool("gh_grep_search"))
        .assert_denies(tool("context7_docs"))
        .assert_denies(tool("webfetch"));
}

#[test]
fn prompt_files_replace_and_append_by_their_rank() {
    let (user, project) = ("home/.config/opencode", "project/.opencode");
    let slim = json!({"preset": "p", "presets": {"p": {}, "q": {}}, "agents": {"designer": {"prompt": "inline"}}});
    let files = [
        (user, "oracle.md", "user"),
        (user, "p/oracle.md", "preset"),
        (user, "q/oracle.md", "another preset"),
        (user, "p/fixer.md", "user"),
        (project, "fixer.md", "project"),
        (user, "designer.md", "file"),
        (user, "designer_append.md", "more"),
        (user, "explorer_append.md", "more"),
    ];
    let add = |machine: Machine, (folder, name, text)| {
        machine.with(&format!("{folder}/oh-my-opencode-slim/{name}"), text)
    };
    let config = files
        .into_iter()
        .fold(Machine::new().with(USER_SLIM, slim), add)
        .load();
    let prompt = |key| config.agent(key).unwrap().prompt();
    assert_eq!(
        ["oracle", "fixer", "designer"].map(prompt),
        ["preset", "project", "inline\n\nmore"]
    );
    assert!(prompt("explorer").starts_with("You find") && prompt("explorer").ends_with("\n\nmore"));
}

#[test]
fn without_fallback_only_the_first_model_counts() {
    let slim =
        json!({"fallback": {"enabled": false}, "agents": {"oracle": {"model": ["m/a", "m/b"]}}});
    assert_eq!(
        models(&Machine::new().with(USER_SLIM, slim).load(), "oracle"),
        "m/a"
    );
}

#[test]
fn no_mangled_file_makes_a_read_only_member_write() {
    let values = [
        json!(null),
        json!(true),
        json!(-1),
        json!(""),
        json!("*"),
        json!("../x"),
        json!("m/a"),
        json!([]),
        json!(["*", "!"]),
        json!([[1]]),
        json!({}),
        json!({"model": {}}),
    ];
    let places = [
        "/preset",
        "/presets",
        "/presets/p",
        "/presets/p/oracle",
        "/agents",
        "/agents/oracle/model",
        "/agents/oracle/mcps",
        "/agents/oracle/skills",
        "/agents/oracle/displayName",
        "/fallback",
        "/council",
        "/council/presets",
        "/council/presets/default",
        "/council/presets/default/a",
    ];
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..150 {
        let mut slim = json!({
            "preset": "p", "presets": {"p": {"oracle": {}}}, "fallback": {},
            "agents": {"oracle": {"model": "m/a", "mcps": [], "skills": [], "displayName": "Sage"}},
            "council": {"presets": {"default": {"a": {"model": "m/a"}}}},
        });
        for _ in 0..3 {
            if let Some(place) = slim.pointer_mut(random.choice(places).unwrap()) {
                *place = random.choice(&values).unwrap().clone();
            }
        }
        let config = Machine::new().with(USER_SLIM, &slim).load();
        match config.agent("oracle") {
            Ok(_) => drop(policy(&config, "oracle").assert_denies(mia_policy::edit("a"))),
            Err(_) => assert!(
                warnings(&config).contains("\"oracle\" is skipped"),
                "{slim}"
            ),
        }
    }
}
