//! Slash commands, and a feature's own events between turns.

use mia_agents::{Command, CommandOutput, CommandSpec, Hook, Session, async_trait};
use mia_errors::names;
use serde::Serialize;

use super::*;

#[derive(Serialize, Deserialize, JsonSchema)]
struct Noted {
    text: String,
}

impl EventType for Noted {
    const TYPE: &'static str = "test.noted";
}

#[derive(Clone)]
struct Notes(&'static str);

impl Hook for Notes {
    fn commands(&self, _: &Config) -> Vec<Arc<dyn Command>> {
        vec![Arc::new(self.clone())]
    }
}

#[async_trait]
impl Command for Notes {
    fn spec(&self) -> CommandSpec {
        CommandSpec::new("note", self.0)
    }

    async fn run(&self, arguments: &str, session: &Session) -> Result<CommandOutput> {
        assert_ne!(arguments, "panic");
        let text = arguments.to_owned();
        session.record(&Noted { text }).await?;
        Ok(CommandOutput::new(self.0))
    }
}

async fn session(engine: &ScriptedEngine) -> Session {
    let agents = builder(engine).hook(Notes("first")).hook(Notes("later"));
    agents
        .build(config(json!({})))
        .unwrap()
        .new_session()
        .await
        .unwrap()
}

#[tokio::test]
async fn a_command_runs_and_its_event_is_kept_beside_the_turns() {
    let session = session(&ScriptedEngine::new().says("one").says("two")).await;
    session.prompt("hello").await.unwrap();
    let output = session.command(" /NOTE  buy milk ").await.unwrap().unwrap();
    session.prompt("again").await.unwrap();

    assert_eq!(output.text, "later");
    assert_eq!(session.agents().commands().len(), 1);
    let notes = all::<Noted>(&session.events().await.unwrap());
    assert_eq!(notes.len(), 1);
    assert_eq!(notes[0].text, "buy milk");
    assert_eq!(session.state().await.unwrap().history.len(), 4);
}

#[tokio::test]
async fn a_line_that_only_starts_with_a_slash_is_a_prompt() {
    let session = session(&ScriptedEngine::new()).await;
    for line in [
        "note this",
        "/etc/hosts is wrong",
        "/tmp is full",
        "/",
        "//note",
    ] {
        assert_eq!(session.command(line).await.unwrap(), None, "{line}");
    }
}

#[tokio::test]
async fn a_mistyped_command_never_reaches_the_model() {
    let session = session(&ScriptedEngine::new()).await;
    let near_miss = session.command("/ntoe milk").await.unwrap_err();
    assert_eq!(near_miss.name(), names::command::NOT_FOUND);
    assert!(near_miss.message().contains("`/note`"));
    let lone_word = session.command("/frobnicate").await.unwrap_err();
    assert_eq!(lone_word.name(), names::command::NOT_FOUND);
}

#[tokio::test]
async fn a_command_that_panics_is_an_error() {
    let session = session(&ScriptedEngine::new()).await;
    let error = session.command("/note panic").await.unwrap_err();
    assert_eq!(error.name(), names::agent::PANICKED);
}
