//! Claude Code's tools, in mia's permissions.

use mia_agents::{Context, ToolCall};
use mia_policy::Request;

use crate::access::Access;
use crate::calls::Toolbox;
use crate::text_of;

pub(super) const ALL: &Toolbox = &[
    ("Read", "read"),
    ("Write", "edit"),
    ("Edit", "edit"),
    ("NotebookEdit", "edit"),
    ("Glob", "glob"),
    ("Grep", "grep"),
    ("Bash", "bash"),
    ("WebFetch", "webfetch"),
    ("WebSearch", "websearch"),
    ("Agent", "task"),
];

/// How it hands over an answer that fits a schema. It touches nothing.
pub(super) const ANSWER: &str = "StructuredOutput";

pub(super) fn needs(call: &ToolCall, folder: &str, cx: &Context) -> Vec<Request> {
    let access = Access::new(cx, &call.name, folder);
    let given = |name: &str| call.arguments[name].as_str();
    let path = text_of(&call.arguments["path"]);
    let needs = match call.name.as_str() {
        "Read" => given("file_path").map(|file| access.read(file)),
        "Write" => given("file_path").map(|file| access.write(file)),
        "Edit" => given("file_path").map(|file| access.edit(file)),
        "NotebookEdit" => given("notebook_path").map(|file| access.edit(file)),
        "Glob" => given("pattern").map(|pattern| access.glob(pattern, path)),
        "Grep" => given("pattern").map(|pattern| access.grep(pattern, path)),
        "Bash" => given("command").map(|command| access.run(command)),
        "WebFetch" => given("url").map(|url| access.fetch(url)),
        "WebSearch" => given("query").map(|query| vec![Request::new("websearch", query)]),
        "Agent" | "Task" => {
            let subagent = given("subagent_type").unwrap_or("general-purpose");
            let mut needs = vec![Request::new("task", subagent)];
            // It would make a worktree, or work on another machine, with no call for us to judge.
            if given("isolation").is_some() {
                needs.extend(access.unknown());
            }
            Some(needs)
        }
        _ => given("command").map(|command| [access.run(command), access.unknown()].concat()),
    };
    needs.unwrap_or_else(|| access.unknown())
}
