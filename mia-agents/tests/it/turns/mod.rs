//! Whole turns, on the scripted engine.

mod approvals;
mod basics;
mod commands;
mod delegation;
mod failures;
mod frontends;
mod generation;
mod interruption;
mod jobs;
mod mentions;
mod pruning;
mod restarts;
mod sessions;
mod succession;
mod task_tool;
mod typed;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use mia_agents::testing::ScriptedEngine;
use mia_agents::{
    Agents, AgentsBuilder, Answer, Config, History, Message, Prompt, Reply, RetryPolicy, TaskTool,
    Tool, ToolCall, ToolResult, tool,
};
use mia_errors::Result;
use mia_policy::edit;
use mia_runtime::{Event, EventType};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize, JsonSchema)]
struct Target {
    path: String,
}

/// A stand-in for a tool that changes files: it needs `edit`, and notes each path that it was given.
#[derive(Clone, Default)]
struct Touched(Arc<Mutex<Vec<String>>>);

impl Touched {
    fn tool(&self) -> impl Tool {
        let touched = self.clone();
        let touch = move |target: Target| {
            touched.0.lock().unwrap().push(target.path);
            async { Ok("touched") }
        };
        tool("edit", "Change a file", touch).with_needs(|target| [edit(&target.path)])
    }

    fn paths(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }
}

fn at(path: &str) -> Value {
    json!({ "path": path })
}

fn builder(engine: &ScriptedEngine) -> AgentsBuilder {
    let quick_retries = RetryPolicy::new(3, Duration::from_millis(1));
    Agents::builder()
        .engine("scripted", engine.clone())
        .retry(quick_retries)
}

fn config(json: Value) -> Config {
    Config::loader(std::env::temp_dir())
        .bare()
        .serves("scripted")
        .json(json.to_string())
        .load()
        .unwrap()
}

async fn watch(prompt: Prompt) -> (Vec<Event>, Result<Answer>) {
    let mut turn = prompt.start();
    let mut events = Vec::new();
    while let Some(event) = turn.next().await {
        events.push(event);
    }
    (events, turn.finish().await)
}

fn all<T: EventType>(events: &[Event]) -> Vec<T> {
    events.iter().filter_map(Event::get).collect()
}

fn results(history: &History) -> Vec<ToolResult> {
    let result = |message: &Message| match message {
        Message::Tool(result) => Some(result.clone()),
        _ => None,
    };
    history.iter().filter_map(result).collect()
}

/// The error name of each tool result, or `ok`.
fn outcomes(history: &History) -> Vec<String> {
    let outcome = |result: ToolResult| {
        result
            .error
            .map_or("ok".into(), |error| error.name().to_string())
    };
    results(history).into_iter().map(outcome).collect()
}

/// What every provider demands: a user message first, and each call followed at once by its result.
#[track_caller]
fn assert_acceptable(history: &History) {
    assert!(
        matches!(history.get(0), Some(Message::User(_))),
        "{history:#?}"
    );
    let mut awaited = std::collections::VecDeque::new();
    for message in history.iter() {
        if let Message::Tool(result) = message {
            assert_eq!(awaited.pop_front(), Some(&result.call_id), "{history:#?}");
            continue;
        }
        assert!(awaited.is_empty(), "{history:#?}");
        if let Message::Assistant(reply) = message {
            awaited.extend(reply.tool_calls.iter().map(|call| &call.id));
        }
    }
    assert!(awaited.is_empty(), "{history:#?}");
}

/// The arguments of a `task` call.
fn task(agent: &str, prompt: &str) -> Value {
    json!({"subagent_type": agent, "prompt": prompt})
}

fn job(agent: &str, prompt: &str) -> Value {
    json!({"subagent_type": agent, "prompt": prompt, "background": true})
}

fn calling(tool: &str, arguments: impl IntoIterator<Item = Value>) -> Reply {
    let calls = arguments.into_iter().map(|it| ToolCall::new(tool, it));
    calls.fold(Reply::default(), Reply::with_call)
}

fn texts(history: &History) -> Vec<&str> {
    history.iter().map(Message::text).collect()
}
