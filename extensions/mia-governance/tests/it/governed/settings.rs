//! The `lazyopencode` block, as users write it.

use std::fs;

use mia_agents::{Agents, Config, Trust};
use mia_governance::{GateMode, Governance, Governor};
use mia_policy::{Action, bash};

use super::lazy;

/// Loads a user's config and a project's, each from a file.
fn load(user: &str, project: &str, trust: Trust) -> (tempfile::TempDir, Config) {
    let folder = tempfile::tempdir().unwrap();
    let (home, root) = (folder.path().join("home"), folder.path().join("project"));
    fs::create_dir_all(home.join(".config/opencode")).unwrap();
    fs::create_dir(&root).unwrap();
    fs::write(home.join(".config/opencode/opencode.jsonc"), user).unwrap();
    fs::write(root.join("opencode.json"), project).unwrap();
    let loader = Config::loader(root)
        .env([("HOME", home.to_str().unwrap())])
        .home(&home);
    let config = loader
        .trust(trust)
        .extension(Governance::new())
        .load()
        .unwrap();
    (folder, config)
}

fn governor(config: Config) -> Governor {
    Governor::new(Agents::builder().build(config).unwrap())
}

#[tokio::test]
async fn a_full_block_loads_without_a_warning_and_takes_effect() {
    let block = "\u{feff}{\r\n // as an editor saved it\r\n".to_owned()
        + r#""plugin": ["@lazyopencode/core"],
        "lazyopencode": {
            "sdk": { "mode": "v2", "legacyHookAdapter": true },
            "takeover": "governed",
            "mode": "strict",
            "maxSessionsPerAgent": 3,
            "maxActiveTaskDepth": 2,
            "maxMessages": 50,
            "permissionGuard": false,
            "workflowGate": true,
            "ponytailMode": false,
            "persistence": { "path": ".opencode/lazy/state.json" },
            "commands": { "lazy": true, "deepworkAlias": false },
            "closeReport": { "autoCollect": true, "maxItems": 7 },
            "opencode": {
                "sessionStatus": false, "vcsDiff": true, "todos": true, "permissions": true,
                "worktreeIsolation": "always", "revertCheckpoints": true,
            },
            "council": {
                "enabled": true, "eligibility": "always", "default_preset": "pair", "timeout": 60000,
                "execution_mode": "serial", "retries": 1, "maxCouncillors": 2,
                "presets": { "pair": { "one": { "model": "openai/gpt-4o", "prompt": "Doubt it." } } },
            },
        }}"#;
    let (_folder, config) = load(&block, "{}", Trust::Untrusted);
    assert_eq!(config.warnings(), []);
    assert_eq!(
        (config.max_messages(), config.permission_guard()),
        (50, false)
    );

    let state = config.root().join(".opencode/lazy/state.json");
    let agents = Agents::builder()
        .hook(Governance::new())
        .build(config)
        .unwrap();
    assert!(agents.commands().iter().all(|it| it.name != "deepwork"));
    let session = agents.new_session().await.unwrap();
    assert_eq!(
        lazy(&session, "start implement search").await.data["action"],
        "block"
    );
    assert!(lazy(&session, "status").await.data["session"]["inTurn"].is_null());
    assert!(
        fs::read_to_string(state)
            .unwrap()
            .contains("implement search")
    );
}

#[test]
fn a_key_or_the_plugins_name_turns_it_on() {
    for (user, is_on) in [
        ("{}", false),
        (r#"{"governance": {}}"#, true),
        (r#"{"lazyopencode": true}"#, true),
        (r#"{"plugin": ["lazyopencode-core@0.1"]}"#, true),
        (
            r#"{"plugin": ["lazyopencode-core"], "lazyopencode": false}"#,
            false,
        ),
    ] {
        assert_eq!(
            governor(load(user, "{}", Trust::Untrusted).1).is_on(),
            is_on,
            "{user}"
        );
    }
}

#[tokio::test]
async fn an_untrusted_project_can_only_tighten() {
    let loosening = r#"{"governance": {"mode": "off", "workflowGate": false, "permissionGuard": false,
        "persistence": {"path": "/tmp/elsewhere"}, "words": {"harmless": ["password"]}}}"#;
    for (project, trust, mode, held) in [
        (loosening, Trust::Untrusted, GateMode::Governor, 5),
        (
            r#"{"governance": false}"#,
            Trust::Untrusted,
            GateMode::Governor,
            1,
        ),
        (
            r#"{"governance": {"mode": "strict"}}"#,
            Trust::Untrusted,
            GateMode::Strict,
            0,
        ),
        (
            r#"{"governance": {"mode": "off"}}"#,
            Trust::Trusted,
            GateMode::Off,
            0,
        ),
    ] {
        let (_folder, config) = load(r#"{"governance": {}}"#, project, trust);
        assert_eq!(config.held_back().len(), held, "{:?}", config.held_back());
        let guarded = config
            .policy("build")
            .unwrap()
            .decide(&bash("git reset --hard"), config.workspace());
        assert_ne!(guarded.action(), Action::Allow);
        assert_eq!(
            governor(config).snapshot(None).await.unwrap().mode,
            mode,
            "{project}"
        );
    }
}

#[tokio::test]
async fn a_bad_value_is_a_warning_and_leaves_the_default() {
    let (_folder, config) = load(
        r#"{"governance": {"mode": "stirct", "ponytailMod": true}}"#,
        "{}",
        Trust::Untrusted,
    );
    let warnings: Vec<_> = config
        .warnings()
        .iter()
        .map(|it| it.message().to_owned())
        .collect();
    assert!(
        warnings.len() == 2 && warnings.concat().contains("ponytailMode"),
        "{warnings:?}"
    );
    assert_eq!(governor(config).mode().await.unwrap(), GateMode::Governor);
}
