//! Stores that releases wrote, which every later version must open whole.
//!
//! A file in `stored/` is never changed. When the format grows, add another: name it in
//! `MIA_TEST_NEW_STORE`, and run `a_store_written_today_passes_the_same_checks`.

use std::path::Path;

use mia_core::pde::{
    ApproveAll, Direction, Plan, RunStatus, Stage, Task, TaskContext, TaskOutput, TaskRunner,
    TaskStatus,
};
use mia_core::policy::{Request, Rule};
use mia_core::sqlite::SqliteStore;
use mia_core::testing::ScriptedEngine;
use mia_core::{
    Agent, Consent, Mia, MiaBuilder, Mode, NamedError, Reply, Result, TaskTool, Usage, async_trait,
    names, tool,
};
use serde_json::json;

const QUESTION: &str = "Look up \"naïve\" 🙂\nplease";

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Word {
    word: String,
}

struct Publisher {
    is_up: bool,
}

#[async_trait]
impl TaskRunner for Publisher {
    async fn run(&self, cx: &TaskContext) -> Result<TaskOutput> {
        if !self.is_up {
            return Err(NamedError::new(names::api::UNREACHABLE, "the blog is down"));
        }
        let inputs = cx.inputs().map(|input| input.output.to_string());
        Ok(inputs.collect::<String>().into())
    }
}

/// Its project is the root folder, since a resume needs the recorded folder to exist.
fn host(store: &Path, engine: ScriptedEngine, is_up: bool) -> MiaBuilder {
    let look_up = tool("look_up", "Define a word", |it: Word| async move {
        Ok(format!("{}: trusting", it.word))
    })
    .with_needs(|it| [Request::new("look_up", &it.word)]);
    Mia::bare("/")
        .store(SqliteStore::new(store))
        .engine("script", engine)
        .tool(look_up)
        .hook(TaskTool::new())
        .agent(Agent::new("reader").with_rule(Rule::ask("look_up", "*")))
        .agent(Agent::new("helper").with_mode(Mode::Subagent))
        .runner("publish", Publisher { is_up })
}

async fn write(store: &Path) {
    let engine = ScriptedEngine::new()
        .calls("look_up", json!({"word": "naïve"}))
        .calls("missing", json!({}))
        .replies(Reply::new("It means trusting.").with_usage(Usage::new(30, 7)))
        .calls(
            "task",
            json!({"subagent_type": "helper", "prompt": "Agree?"}),
        )
        .says("Agreed.")
        .says("The helper agrees.")
        .says("The notes.");
    let builder = host(store, engine, false).approver(Consent::AlwaysInProject);
    let mia = builder.build().unwrap();

    let session = mia.new_session().agent("reader").await.unwrap();
    session.prompt(QUESTION).await.unwrap();
    session.switch_agent("build").await.unwrap();
    session.prompt("Ask the helper").await.unwrap();
    session.switch_agent("reader").await.unwrap();

    let post = Task::new("post", "Post them").with_agent_command("publish");
    let tasks = [Task::new("draft", "Draft"), post.with_dependency("draft")];
    let stage = Stage::new("notes", Direction::North).with_tasks(tasks);
    let run = mia.execute(Plan::new("release", "Publish").with_stage(stage));
    run.finish().await.unwrap();
    mia.dispose().await.unwrap();
}

async fn check(store: &Path) {
    let engine = ScriptedEngine::new()
        .calls("look_up", json!({"word": "naïve"}))
        .says("As before.");
    let builder = host(store, engine, true).plan_approver(ApproveAll);
    let mia = builder.build().unwrap();

    let sessions = mia.agents().sessions().await.unwrap();
    assert_eq!(
        sessions.len(),
        3,
        "the user's, the subagent's and the task's"
    );
    let mut readers = Vec::new();
    for created in &sessions {
        let session = mia.session(&created.session_id).await.unwrap();
        let state = session.state().await.unwrap();
        assert!(state.history.len() >= 2);
        readers.extend((state.agent == "reader").then_some((session, state)));
    }
    let (session, state) = readers.pop().unwrap();
    let texts: Vec<_> = state.history.iter().map(|it| it.text()).collect();
    assert_eq!(texts.len(), 10);
    assert_eq!(
        [texts[0], texts[2], texts[5], texts[9]],
        [
            QUESTION,
            "naïve: trusting",
            "It means trusting.",
            "The helper agrees."
        ]
    );
    assert!(texts[8].contains("Agreed."));
    assert_eq!(state.usage, Usage::new(30, 7));

    // Nobody approves here, so the call runs only by the remembered approval.
    let errors = mia.bus().error_counter();
    assert_eq!(session.prompt("Again").await.unwrap().text, "As before.");
    assert_eq!(errors.count(names::tool::PERMISSION_DENIED), 0);

    let executor = mia.executor();
    let run_id = executor.runs().await.unwrap().remove(0).run_id;
    let failed = executor.report(&run_id).await.unwrap();
    assert_eq!(failed.error.unwrap().name(), names::run::FAILED);
    assert_eq!(failed.tasks[1].status, TaskStatus::Failed);
    // The script has no reply left, so `draft` cannot run again.
    let resumed = executor.resume(&run_id).finish().await.unwrap();
    assert_eq!(resumed.status, RunStatus::Succeeded);
    assert_eq!(resumed.tasks[1].output.as_deref(), Some("The notes."));
    mia.dispose().await.unwrap();
}

#[tokio::test]
async fn every_released_store_opens_whole_and_goes_on() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/stored");
    let files: Vec<_> = folder.read_dir().unwrap().map(|it| it.unwrap()).collect();
    assert!(!files.is_empty());
    for file in files {
        let scratch = tempfile::tempdir().unwrap();
        let copy = scratch.path().join(file.file_name());
        std::fs::copy(file.path(), &copy).unwrap();
        check(&copy).await;
    }
}

#[tokio::test]
async fn a_store_written_today_passes_the_same_checks() {
    let scratch = tempfile::tempdir().unwrap();
    let store = scratch.path().join("store.db");
    write(&store).await;
    if let Some(kept) = std::env::var_os("MIA_TEST_NEW_STORE") {
        let log = scratch.path().join("store.db-wal");
        assert!(!log.exists(), "the store is closed, and so in one file");
        std::fs::copy(&store, kept).unwrap();
    }
    check(&store).await;
}
