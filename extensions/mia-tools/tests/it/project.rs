//! A scratch project with a home and a neighbouring folder.

use std::fs;
use std::path::PathBuf;

use mia_agents::{Agents, AgentsBuilder, Config, ConfigLoader, Context, ToolResult, TurnOptions};
use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) struct Project {
    _scratch: TempDir,
    pub(crate) root: PathBuf,
    pub(crate) home: PathBuf,
    pub(crate) outside: PathBuf,
}

impl Project {
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let [root, home, outside] = ["project", "home", "outside"].map(|name| {
            let folder = scratch.path().canonicalize().unwrap().join(name);
            fs::create_dir(&folder).unwrap();
            folder
        });
        let project = Self {
            _scratch: scratch,
            root,
            home,
            outside,
        };
        for (name, content) in files {
            project.put(name, content);
        }
        project
    }

    pub(crate) fn put(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub(crate) fn get(&self, name: &str) -> String {
        fs::read_to_string(self.root.join(name)).unwrap()
    }

    pub(crate) fn link(&self, name: &str, target: &str) {
        std::os::unix::fs::symlink(target, self.root.join(name)).unwrap();
    }

    pub(crate) fn fifo(&self, name: &str) {
        let made = std::process::Command::new("mkfifo")
            .arg(self.root.join(name))
            .status();
        assert!(made.unwrap().success());
    }

    pub(crate) fn loader(&self) -> ConfigLoader {
        Config::loader(&self.root)
            .env([("PATH", "")])
            .home(&self.home)
    }

    /// `config` is text, since the order of its rules matters.
    pub(crate) fn agents(&self, config: &str, builder: AgentsBuilder) -> Agents {
        let config = self.loader().json(config).load().unwrap();
        let tools = mia_tools::standard().into_iter();
        tools
            .fold(builder, AgentsBuilder::tool)
            .build(config)
            .unwrap()
    }

    pub(crate) fn context(&self, config: &str) -> Context {
        self.context_with(config, TurnOptions::new())
    }

    pub(crate) fn context_with(&self, config: &str, options: TurnOptions) -> Context {
        self.agents(config, Agents::builder())
            .context("build", options)
            .unwrap()
    }
}

pub(crate) async fn call(cx: &Context, tool: &str, arguments: Value) -> ToolResult {
    cx.call_tool(tool, arguments).await.unwrap()
}

pub(crate) async fn run(cx: &Context, command: &str) -> ToolResult {
    call(cx, "bash", json!({ "command": command })).await
}

#[track_caller]
pub(crate) fn ok(result: ToolResult) -> String {
    assert_eq!(result.error, None, "{}", result.text);
    result.text
}

#[track_caller]
pub(crate) fn fails(result: &ToolResult, name: &str, words: &str) {
    let error = result
        .error
        .as_ref()
        .unwrap_or_else(|| panic!("no error: {}", result.text));
    assert_eq!(error.name(), name, "{}", result.text);
    assert!(
        result.text.contains(words),
        "`{words}` is not in: {}",
        result.text
    );
}
