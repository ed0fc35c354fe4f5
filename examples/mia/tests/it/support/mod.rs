//! A scratch project to run `mia` in, and a model server for it to talk to.

mod model_server;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) use model_server::{ModelServer, Say};

/// An empty project with a home folder of its own.
pub(crate) struct Project {
    scratch: TempDir,
}

impl Project {
    pub(crate) fn new() -> Self {
        let project = Self {
            scratch: tempfile::tempdir().unwrap(),
        };
        fs::create_dir(project.root()).unwrap();
        fs::create_dir_all(project.home().join(".config/mia-code")).unwrap();
        project
    }

    /// A project whose user has configured the OpenAI-compatible server at `url` (without `/v1`).
    pub(crate) fn on_server(url: &str) -> Self {
        let project = Self::new();
        let provider =
            json!({"options": {"baseURL": format!("{url}/v1"), "apiKey": "sk-test-0123456789"}});
        project.user_config(&json!({"model": "test/model", "provider": {"test": provider}}));
        project
    }

    pub(crate) fn root(&self) -> PathBuf {
        self.scratch.path().join("project")
    }

    pub(crate) fn home(&self) -> PathBuf {
        self.scratch.path().join("home")
    }

    pub(crate) fn user_config(&self, config: &Value) {
        fs::write(
            self.home().join(".config/mia-code/config.json"),
            config.to_string(),
        )
        .unwrap();
    }

    pub(crate) fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.root().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// A file's text, if it exists.
    pub(crate) fn read(&self, path: impl AsRef<Path>) -> Option<String> {
        fs::read_to_string(self.root().join(path)).ok()
    }

    /// Writes `plan.json`, with one stage. Each task needs an `id` and a `prompt`, and is a `shell`
    /// task with no dependencies unless it says otherwise.
    pub(crate) fn plan(&self, tasks: Value) {
        let complete = |task: &Value| {
            let mut whole = json!({"description": task["id"], "agentCommand": "shell", "expectedOutputs": [], "dependencies": []});
            whole
                .as_object_mut()
                .unwrap()
                .extend(task.as_object().unwrap().clone());
            whole
        };
        let tasks: Vec<_> = tasks.as_array().unwrap().iter().map(complete).collect();
        let stage = json!({"stageId": "s1", "direction": "SOUTH", "directionDescription": "Growth", "tasks": tasks});
        self.write(
            "plan.json",
            json!({"workflowId": "wf", "overallIntention": "Test", "stages": [stage]}).to_string(),
        );
    }

    /// `mia ARGUMENTS`, with no terminal and nothing of this machine's environment but `PATH`.
    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mia"));
        command
            .args(arguments)
            .current_dir(self.root())
            .stdin(Stdio::null());
        command
            .env_clear()
            .env("HOME", self.home())
            .env("PATH", "/usr/local/bin:/usr/bin:/bin");
        command
    }

    pub(crate) fn mia(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(self.command(arguments).output().unwrap())
    }
}

/// What a command printed, and its exit code.
#[derive(Debug)]
pub(crate) struct Outcome {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Outcome {
    pub(crate) fn of(output: std::process::Output) -> Self {
        Self {
            code: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(
            self.code,
            Some(code),
            "stdout:\n{}\nstderr:\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    /// Each line of stdout, as JSON.
    pub(crate) fn lines(&self) -> Vec<Value> {
        self.stdout
            .lines()
            .map(|line| serde_json::from_str(line).expect(line))
            .collect()
    }

    pub(crate) fn last(&self) -> Value {
        self.lines().pop().expect("some output")
    }

    pub(crate) fn events(&self, event_type: &str) -> Vec<Value> {
        self.lines()
            .into_iter()
            .filter(|event| event["type"] == event_type)
            .collect()
    }
}

/// Waits for something that another process brings about. The limit only keeps a failure from hanging.
#[track_caller]
pub(crate) fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(
            start.elapsed() < Duration::from_secs(120),
            "never happened: {what}"
        );
        std::thread::sleep(Duration::from_millis(10));
    }
}
