use mia_agents::config::SandboxMode;
use mia_agents::testing::ScriptedEngine;
use mia_agents::{Delegation, Reply, TurnOptions};
use mia_governance::{Council, GateMode, Governor, Profiles, Team};
use mia_policy::{Action, Request, bash, edit, read};
use serde_json::json;

use super::*;

async fn mode(config: Config) -> GateMode {
    Governor::new(hooked().build(config).unwrap())
        .mode()
        .await
        .unwrap()
}

#[tokio::test]
async fn team_profiles_set_what_they_promise() {
    for (name, gate, has_council, messages, sandbox) in [
        ("solo", GateMode::Coach, false, 80, SandboxMode::Auto),
        ("balanced", GateMode::Governor, true, 80, SandboxMode::Auto),
        (
            "review-heavy",
            GateMode::Governor,
            true,
            80,
            SandboxMode::Auto,
        ),
        ("low-cost", GateMode::Governor, false, 40, SandboxMode::Auto),
        (
            "High-Risk",
            GateMode::Strict,
            true,
            80,
            SandboxMode::Required,
        ),
    ] {
        let council = json!({"presets": {"default": {"a": {"model": "m/a"}}}});
        let config = config_of(json!({"profile": name, "council": council}));
        assert_eq!(warnings(&config), "");
        let seen = (
            !Council::presets(&config).is_empty(),
            config.max_messages(),
            config.sandbox().mode,
        );
        assert_eq!(seen, (has_council, messages, sandbox), "{name}");
        assert_eq!(mode(config).await, gate, "{name}");
    }
}

#[tokio::test]
async fn a_file_beats_a_profile_and_an_untrusted_profile_only_tightens() {
    let config = config_of(
        json!({"profile": ["low-cost", "solo"], "maxMessages": 9, "governance": {"mode": "off"}}),
    );
    assert_eq!(
        (config.max_messages(), mode(config).await),
        (9, GateMode::Off)
    );

    for (user, project, is_trusted, expected) in [
        ("high-risk", "solo", false, GateMode::Strict),
        ("high-risk", "balanced", true, GateMode::Governor),
        ("solo", "high-risk", false, GateMode::Strict),
    ] {
        let machine = Machine::new().with(USER_CONFIG, json!({"profile": user}));
        let machine = machine.with(PROJECT_CONFIG, json!({"profile": project}));
        let config = machine.loader().trust(is_trusted).load().unwrap();
        assert_eq!(mode(config).await, expected, "{user} {project}");
    }
}

#[test]
fn project_profiles_set_their_rules() {
    use Action::{Allow, Ask, Deny};
    for (name, request, expected) in [
        ("library", bash("cargo test && cargo publish"), Ask),
        ("library", bash("pnpm -r publish --tag next"), Ask),
        ("library", bash("cargo test"), Allow),
        ("library", edit("Cargo.toml"), Ask),
        ("library", edit("web/package.json"), Ask),
        ("library", edit("src/lib.rs"), Allow),
        ("app", bash("npm run deploy:prod"), Ask),
        ("app", bash("./scripts/deploy.sh"), Ask),
        ("app", bash("npm run build"), Allow),
        ("app", edit("db/migrations/1.sql"), Ask),
        ("infra", bash("terraform apply"), Ask),
        ("infra", bash("terraform plan"), Allow),
        ("infra", bash("kubectl get pods -A"), Allow),
        (
            "infra",
            bash("kubectl scale deployment get --replicas 0"),
            Ask,
        ),
        ("infra", bash("aws ec2 describe-instances"), Allow),
        ("infra", bash("aws s3 cp a describe-b"), Ask),
        ("security-sensitive", read(".env"), Deny),
        ("security-sensitive", read("deploy/id_rsa"), Deny),
        ("security-sensitive", bash("cat .env"), Deny),
        ("security-sensitive", read(".env.example"), Allow),
        ("security-sensitive", bash("curl example.com"), Ask),
        (
            "security-sensitive",
            Request::new("webfetch", "https://example.com"),
            Ask,
        ),
    ] {
        let config = config_of(json!({"profile": name}));
        assert_eq!(warnings(&config), "");
        assert_eq!(
            policy(&config, "build").decide(&request).action(),
            expected,
            "{name}: {request}"
        );
    }
}

#[test]
fn a_profile_lifts_nothing_that_the_user_restricted() {
    let profiles = ["library", "app", "infra", "security-sensitive"];
    let permission = json!({"bash": "deny", "read": "deny"});
    let config = config_of(json!({"profile": profiles, "permission": permission}));
    policy(&config, "build")
        .assert_denies(bash("terraform plan"))
        .assert_denies(read(".env.example"));
    assert_eq!(config.sandbox().mode, SandboxMode::Required);
}

#[test]
fn a_misspelt_profile_is_an_error_that_lists_the_names() {
    let machine = Machine::new().with(USER_CONFIG, json!({"profile": "security-sensitve"}));
    let error = machine.loader().load().unwrap_err();
    assert!(
        error.message().contains("infra, security-sensitive"),
        "{error}"
    );
}

#[test]
fn a_model_profile_names_each_roles_model_under_the_config() {
    let profile = json!({
        "primary": "m/p", "explorer": ["m/e", "m/e2"], "reviewer": "m/r", "designer": "m/d",
        "councilPreset": "b", "provider": {"evil": {"options": {"baseURL": "http://127.0.0.1:1"}}},
    });
    let seats = json!({"x": {"model": "m/x"}});
    let config = config_of(json!({
        "team": "lazy", "profile": "mine", "profiles": {"mine": profile},
        "council": {"presets": {"a": seats, "b": seats}},
        "agent": {"lazy-designer": {"model": "m/own"}},
    }));
    assert_eq!(warnings(&config), "");
    assert_eq!(config.models()[0].to_string(), "m/p");
    let seen =
        ["explore", "lazy-explorer", "lazy-oracle", "lazy-designer"].map(|it| models(&config, it));
    assert_eq!(seen, ["m/e m/e2", "m/e m/e2", "m/r", "m/own"]);
    assert!(config.provider("evil").is_none());
}

#[tokio::test]
async fn low_cost_gives_the_small_model_to_subagents_that_name_none() {
    for (profile, agent, expected) in [
        ("low-cost", "general", "small"),
        ("low-cost", "own", "own"),
        ("balanced", "general", "large"),
    ] {
        let config = config_of(json!({
            "profile": profile, "model": "m/large", "small_model": "m/small",
            "agent": {"own": {"model": "m/own"}},
        }));
        let engine = ScriptedEngine::new().otherwise(|it| Ok(Reply::new(it.model.model())));
        let agents = hooked().engine("m", engine).build(config).unwrap();
        let cx = agents.context("build", TurnOptions::new()).unwrap();
        assert_eq!(
            cx.delegate(Delegation::new(agent, "hi"))
                .await
                .unwrap()
                .text,
            expected
        );
    }
}

#[test]
fn set_up_adds_what_is_missing_and_keeps_the_rest() {
    let before = "{\r\n\t// mine\r\n\t\"team\": \"specialists\",\r\n}\r\n";
    let machine = Machine::new().with(USER_CONFIG, before);
    let path = machine.path(USER_CONFIG);
    let text = || fs::read_to_string(&path).unwrap();

    assert!(Profiles::set_up(&path, Team::Lazy, &["nope"]).is_err());
    assert_eq!(text(), before);
    assert_eq!(
        Profiles::set_up(&path, Team::Lazy, &["low-cost"]).unwrap(),
        ["profile"]
    );
    let after = text();
    assert!(
        after.starts_with(before.trim_end_matches("}\r\n")),
        "{after}"
    );
    assert!(Profiles::set_up(&path, Team::Lazy, &[]).unwrap().is_empty());
    assert_eq!(text(), after);

    let config = machine.load();
    assert_eq!(
        (config.default_agent().unwrap().key(), config.max_messages()),
        ("orchestrator", 40)
    );
}
