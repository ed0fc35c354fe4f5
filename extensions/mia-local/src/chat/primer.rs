//! Worked examples of the standard tools. A small model takes from them what no description gets
//! across: relative paths, no invented options, and which tool suits which kind of job.

use mia_agents::{ToolCall, ToolSpec};
use serde_json::json;

use super::schema::required_of;

/// The requests and their calls, for those standard tools that are on offer.
pub(super) fn examples(tools: &[ToolSpec]) -> Vec<(&'static str, ToolCall)> {
    let all = [
        (
            "Change the title in index.html to Home",
            "read",
            json!({"path": "index.html"}),
        ),
        (
            "Rename draft.md to final.md",
            "bash",
            json!({"command": "mv draft.md final.md"}),
        ),
        (
            "Write a script bin/now.sh that shows the date",
            "write",
            json!({"path": "bin/now.sh", "content": "#!/bin/sh\ndate\n"}),
        ),
        (
            "Add the line dist to .gitignore",
            "bash",
            json!({"command": "echo 'dist' >> .gitignore"}),
        ),
        (
            "Delete cache.dat",
            "bash",
            json!({"command": "rm cache.dat"}),
        ),
        (
            "Make a file todo.txt with the text buy milk",
            "write",
            json!({"path": "todo.txt", "content": "buy milk"}),
        ),
    ];
    let calls = all
        .into_iter()
        .map(|(request, tool, arguments)| (request, ToolCall::new(tool, arguments)));
    calls
        .filter(|(_, call)| tools.iter().any(|tool| fits(call, tool)))
        .collect()
}

/// A host's own tool may have the same name and other parameters.
fn fits(call: &ToolCall, tool: &ToolSpec) -> bool {
    let given = call
        .arguments
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, _)| name.as_str());
    tool.name == call.name && required_of(&tool.schema).eq(given)
}
