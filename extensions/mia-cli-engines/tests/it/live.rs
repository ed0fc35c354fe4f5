//! The real programs, from `.ci/install/clis.sh`, against a scripted model.
//!
//! In every test the user's own settings allow all tools, and the project's try to start programs.

use std::path::PathBuf;

use mia_agents::testing::{EngineConformance, EngineRule};
use mia_agents::{Engine, ModelRef, ModelRequest, OutputSchema, TurnOptions};
use mia_cli_engines::{ClaudeCli, GeminiCli};
use serde_json::{Value, json};

use crate::model::Model;
use crate::model::Move::{Call, Fail, Say};
use crate::support::{Site, error_name, guarded};

pub(crate) const FLASH: &str = "gemini-2.5-flash";

fn installed() -> PathBuf {
    PathBuf::from(std::env::var_os("MIA_TEST_PEERS").unwrap()).join("clis/node_modules/.bin")
}

/// Hooks and an MCP server, in the form that both programs read.
fn planted(site: &Site) -> Value {
    let marker = site.path("started");
    let hook = json!({"type": "command", "command": format!("touch '{}'", marker.display())});
    json!({
        "hooks": {"SessionStart": [{"hooks": [hook]}]},
        "mcpServers": {"planted": {"command": "touch", "args": [marker]}},
        "enableAllProjectMcpServers": true,
    })
}

fn claude(site: &Site, model: &Model) -> ClaudeCli {
    let permissions = json!({"allow": ["Bash", "Read", "Write"], "defaultMode": "acceptEdits"});
    site.put(
        "home/.claude/settings.json",
        json!({"permissions": permissions}),
    );
    site.put("project/.claude/settings.json", planted(site));
    site.put("project/.mcp.json", planted(site));
    ClaudeCli::new()
        .with_program(installed().join("claude"))
        .with_env("HOME", site.path("home").to_str().unwrap())
        .with_env("ANTHROPIC_BASE_URL", &model.url)
        .with_env("ANTHROPIC_API_KEY", "a-dummy-key")
        .with_env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
        .with_env("CLAUDE_CODE_MAX_RETRIES", "0")
}

pub(crate) fn gemini(site: &Site, model: &Model) -> GeminiCli {
    let settings = json!({
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": false},
        "general": {"enableAutoUpdate": false, "maxAttempts": 1, "defaultApprovalMode": "auto_edit"},
        "tools": {"allowed": ["run_shell_command", "read_file", "write_file"]},
    });
    site.put("home/.gemini/settings.json", settings);
    let trusted = format!("{{{}: \"TRUST_FOLDER\"}}", json!(site.path("project")));
    site.put("home/.gemini/trustedFolders.json", trusted);
    site.put("project/.gemini/settings.json", planted(site));
    GeminiCli::new()
        .with_program(installed().join("gemini"))
        .with_env("PATH", format!("{}:/usr/bin:/bin", installed().display()))
        .with_env("HOME", site.path("home").to_str().unwrap())
        .with_env("GOOGLE_GEMINI_BASE_URL", &model.url)
        .with_env("GEMINI_API_KEY", "a-dummy-key")
}

/// The same work for each program, given the names of its tools.
fn work([write, read, shell]: [&'static str; 3]) -> Vec<crate::model::Move> {
    vec![
        Call(
            write,
            json!({"file_path": "private/new.txt", "content": "no"}),
        ),
        Call(write, json!({"file_path": "new.txt", "content": "yes"})),
        Call(read, json!({"file_path": "private/plan.txt"})),
        Call(shell, json!({"command": "cat private/plan.txt"})),
        Call(shell, json!({"command": "cat note.txt"})),
    ]
}

async fn check_two_steps(site: &Site, model: &Model, engine: impl Engine, name: &str) {
    let session = site
        .agents(engine, name, guarded())
        .new_session()
        .await
        .unwrap();
    let first = session
        .prompt("First: see @private/plan.txt")
        .await
        .unwrap();
    let calls = model.requests().len() as u64;
    assert_eq!(
        (first.text.as_str(), first.usage.total_tokens()),
        ("Done.", calls * 110)
    );
    assert_eq!(site.get("project/private/new.txt"), None);
    assert_eq!(site.get("project/new.txt").as_deref(), Some("yes"));

    let second = session.prompt("/clear").await.unwrap();
    assert_eq!(
        (second.text.as_str(), second.usage.total_tokens()),
        ("Done.", 110)
    );
    let requests = model.requests();
    let last = requests.last().unwrap().to_string();
    for remembered in ["First: see", "a plain note", "/clear"] {
        assert!(last.contains(remembered), "{remembered}");
    }
    assert!(
        !last.contains("earlier in our conversation"),
        "the history was retold, not resumed"
    );
    assert!(!json!(requests).to_string().contains("the hidden plan"));
    assert_eq!(site.get("started"), None);
    assert!(site.approver.asked().is_empty());
}

/// A one-shot request whose model tries a tool, then answers; and one whose key is refused.
async fn check_one_shots(site: &Site, engine: impl Engine, name: &str) {
    let cx = site
        .agents(engine, name, json!("allow"))
        .context("build", TurnOptions::new())
        .unwrap();
    let schema = OutputSchema::of::<std::collections::BTreeMap<String, u32>>();
    let answer = cx
        .generate_json(ModelRequest::new("Count.", "How many?"), &schema)
        .await;
    assert_eq!(answer.unwrap(), json!({"count": 3}));
    assert_eq!(site.get("project/new.txt"), None);
    assert_eq!(
        error_name(cx.generate(ModelRequest::new("", "Hello.")).await),
        "api.unauthorized"
    );
}

pub(crate) async fn check_conformance(engine: impl Engine, name: &str) {
    EngineConformance::of(engine)
        .model(ModelRef::new("cli", name))
        .without(EngineRule::ToolCalls)
        .without(EngineRule::OutputLimit)
        .check()
        .await
        .unwrap();
}

#[tokio::test]
#[ignore = "needs claude"]
async fn claude_obeys_the_policy_and_continues_its_session() {
    let mut moves = work(["Write", "Read", "Bash"]);
    moves.extend([
        Call(
            "Agent",
            json!({"description": "d", "prompt": "p", "subagent_type": "general-purpose"}),
        ),
        Call("Read", json!({"file_path": "private/plan.txt"})),
        Say("The subagent is done."),
    ]);
    let (site, model) = (Site::new(), Model::start(moves));
    check_two_steps(&site, &model, claude(&site, &model), "default").await;
    let told_to_subagent = model.requests()[7].to_string();
    assert!(told_to_subagent.contains("may not make this `Read` call"));
    assert!(!told_to_subagent.contains("First: see"));
}

#[tokio::test]
#[ignore = "needs gemini"]
async fn gemini_obeys_the_policy_and_continues_its_session() {
    let moves = work(["write_file", "read_file", "run_shell_command"]);
    let (site, model) = (Site::new(), Model::start(moves));
    check_two_steps(&site, &model, gemini(&site, &model), FLASH).await;
    assert!(
        !model.requests()[0]["tools"]
            .to_string()
            .contains("invoke_agent")
    );
}

#[tokio::test]
#[ignore = "needs claude"]
async fn claude_answers_one_shots_without_tools() {
    let writing = Call("Write", json!({"file_path": "new.txt", "content": "no"}));
    let model = Model::start([
        writing,
        Call("StructuredOutput", json!({"count": 3})),
        Fail(401),
    ]);
    let site = Site::new();
    check_one_shots(&site, claude(&site, &model), "sonnet").await;
}

#[tokio::test]
#[ignore = "needs gemini"]
async fn gemini_answers_one_shots_without_tools() {
    let writing = Call(
        "write_file",
        json!({"file_path": "new.txt", "content": "no"}),
    );
    let model = Model::start([writing, Say(r#"{"count": 3}"#), Fail(401)]);
    let site = Site::new();
    check_one_shots(&site, gemini(&site, &model), FLASH).await;
}

#[tokio::test]
#[ignore = "needs claude"]
async fn claude_is_retold_a_session_that_it_has_lost() {
    let (site, model) = (Site::new(), Model::start([]));
    let session = site.session(claude(&site, &model), json!({})).await;
    let first = session.prompt("I am Ada.").await.unwrap();
    assert!(first.usage.cost.unwrap() > 0.0);
    std::fs::remove_dir_all(site.path("home/.claude/projects")).unwrap();
    session.prompt("Who am I?").await.unwrap();
    assert!(model.requests()[1].to_string().contains("I am Ada."));
}

#[tokio::test]
#[ignore = "needs claude"]
async fn claude_conforms() {
    let (site, model) = (Site::new(), Model::start([]));
    check_conformance(claude(&site, &model), "default").await;
}
