//! A project with one agent, and programs that follow a shell script.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use mia_agents::testing::RecordingApprover;
use mia_agents::{Agents, Answer, Config, Consent, Engine, ModelRef, RetryPolicy, Session, tool};
use mia_cli_engines::{ClaudeCli, GeminiCli};
use mia_errors::Result;
use serde_json::{Map, Value, json};
use tempfile::TempDir;

const FAKE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/fake-cli");

/// A folder that holds `project` and `home`. Its approver refuses whatever it is asked.
pub(crate) struct Site {
    folder: TempDir,
    pub(crate) approver: RecordingApprover,
}

impl Site {
    pub(crate) fn new() -> Self {
        let site = Self {
            folder: TempDir::new().unwrap(),
            approver: RecordingApprover::new(Consent::no("")),
        };
        site.put("project/note.txt", "a plain note");
        site.put("project/private/plan.txt", "the hidden plan");
        site.put("home/.keep", "");
        site
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name)
    }

    pub(crate) fn put(&self, name: &str, content: impl ToString) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content.to_string()).unwrap();
    }

    pub(crate) fn get(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.path(name)).ok()
    }

    pub(crate) fn agents(&self, engine: impl Engine, model: &str, permission: Value) -> Agents {
        self.agents_asking(self.approver.clone(), engine, model, permission)
    }

    pub(crate) fn agents_asking(
        &self,
        approver: impl mia_agents::Approver,
        engine: impl Engine,
        model: &str,
        permission: Value,
    ) -> Agents {
        let config = Config::loader(self.path("project"))
            .bare()
            .serves("cli")
            .model(ModelRef::new("cli", model))
            .json(json!({"permission": permission}).to_string());
        Agents::builder()
            .engine("cli", engine)
            .tool(tool(
                "idle",
                "Does nothing",
                |_: Map<String, Value>| async { Ok("") },
            ))
            .retry(RetryPolicy::new(0, Duration::ZERO))
            .approver(approver)
            .build(config.load().unwrap())
            .unwrap()
    }

    pub(crate) async fn session(&self, engine: impl Engine, permission: Value) -> Session {
        self.agents(engine, "default", permission)
            .new_session()
            .await
            .unwrap()
    }

    pub(crate) async fn ask(&self, engine: impl Engine, permission: Value) -> Result<Answer> {
        self.session(engine, permission)
            .await
            .prompt("Do it.")
            .await
    }

    /// Whether the last call was allowed, put to the approver or denied, given the program's answer.
    pub(crate) fn verdict(&self, was_allowed: bool) -> &'static str {
        match (was_allowed, self.approver.asked().len()) {
            (true, 0) => "allow",
            (false, 0) => "deny",
            (false, 1) => "ask",
            other => panic!("{other:?}"),
        }
    }
}

/// Allows all but the folder `private`, and pushing.
pub(crate) fn guarded() -> Value {
    let paths = json!({"private/*": "deny"});
    json!({"read": paths, "edit": paths, "bash": {"git push*": "deny"}})
}

pub(crate) fn fake_claude(steps: &[String]) -> ClaudeCli {
    ClaudeCli::new()
        .with_program(FAKE)
        .with_env("FAKE_SCRIPT", steps.join("\n"))
}

pub(crate) fn fake_gemini(steps: &[String]) -> GeminiCli {
    GeminiCli::new()
        .with_program(FAKE)
        .with_env("FAKE_SCRIPT", steps.join("\n"))
}

/// A step that prints one line.
pub(crate) fn say(line: impl ToString) -> String {
    format!(
        "printf '%s\\n' '{}'",
        line.to_string().replace('\'', r"'\''")
    )
}

/// A step that reads one line into the file `heard`, beside the project.
pub(crate) fn hear() -> String {
    r#"IFS= read -r line; printf '%s\n' "$line" >>../heard"#.to_owned()
}

pub(crate) fn error_name<T: std::fmt::Debug>(outcome: Result<T>) -> String {
    outcome.unwrap_err().name().to_string()
}
