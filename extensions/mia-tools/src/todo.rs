//! A to-do list. It lives in the session's history, and so survives a restart or a fork.

use std::sync::Arc;

use mia_agents::{Context, Message, Tool, ToolOutput, ToolSpec};
use mia_errors::Result;
use mia_policy::Request;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::builtin::{Call, builtin, count, in_order};

const WRITE: &str = "task_write";
const CHECK: &str = "task_check";
const TASKS: &str = "tasks";

/// The `task_write` tool: replaces the session's to-do list, which is its result's `tasks` metadata.
pub fn task_write() -> Arc<dyn Tool> {
    builtin::<Write>(in_order(ToolSpec::of::<Write>(
        WRITE,
        "Replace your to-do list.",
    )))
}

/// The `task_check` tool: says what is still open on the list that [`task_write`] keeps.
pub fn task_check() -> Arc<dyn Tool> {
    builtin::<Check>(in_order(ToolSpec::of::<Check>(
        CHECK,
        "Show what is left on your to-do list.",
    )))
}

#[derive(Deserialize, JsonSchema)]
struct Write {
    #[serde(alias = "todos")]
    tasks: Vec<Item>,
}

#[derive(Deserialize, JsonSchema)]
struct Check {}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Item {
    content: String,
    #[serde(default)]
    status: Status,
}

#[derive(Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Status {
    #[default]
    Pending,
    InProgress,
    #[serde(alias = "done")]
    Completed,
}

impl Call for Write {
    fn needs(&self, _: &Context) -> Result<Vec<Request>> {
        Ok(vec![Request::new(WRITE, "*")])
    }

    async fn run(self, _: &Context) -> Result<ToolOutput> {
        let text = format!(
            "Saved {}, {} open.",
            count(self.tasks.len(), "task"),
            open(&self.tasks).count()
        );
        Ok(ToolOutput::new(text).with(TASKS, self.tasks))
    }
}

impl Call for Check {
    fn needs(&self, _: &Context) -> Result<Vec<Request>> {
        Ok(vec![Request::new(CHECK, "*")])
    }

    async fn run(self, cx: &Context) -> Result<ToolOutput> {
        let tasks = latest(cx).unwrap_or_default();
        let left: Vec<_> = open(&tasks)
            .map(|item| format!("- {}", item.content))
            .collect();
        let text = match (tasks.len(), left.len()) {
            (0, _) => "The list is empty.".to_owned(),
            (_, 0) => "Every task is completed.".to_owned(),
            (all, open) => format!("{open} of {all} still open:\n{}", left.join("\n")),
        };
        Ok(ToolOutput::new(text)
            .with("open", left.len())
            .with(TASKS, tasks))
    }
}

fn open(tasks: &[Item]) -> impl Iterator<Item = &Item> {
    tasks.iter().filter(|item| item.status != Status::Completed)
}

fn latest(cx: &Context) -> Option<Vec<Item>> {
    cx.history().iter().rev().find_map(|message| match message {
        Message::Tool(result) if result.name == WRITE => {
            Vec::deserialize(result.metadata.get(TASKS)?).ok()
        }
        _ => None,
    })
}
