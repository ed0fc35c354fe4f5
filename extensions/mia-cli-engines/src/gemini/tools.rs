//! Gemini CLI's tools, in mia's permissions.
//!
//! It does not send a call's arguments, only what a person would be shown: a title, places and a
//! diff. What those leave in doubt is not guessed, but asks.

use mia_agents::{Context, ToolCall};
use mia_policy::Request;
use serde_json::{Value, json};

use crate::access::Access;
use crate::calls::Toolbox;
use crate::text_of;

pub(super) const ALL: &Toolbox = &[
    ("read_file", "read"),
    ("write_file", "edit"),
    ("replace", "edit"),
    ("list_directory", "list"),
    ("glob", "glob"),
    ("grep_search", "grep"),
    ("run_shell_command", "bash"),
    ("web_fetch", "webfetch"),
    ("google_web_search", "websearch"),
];

/// The call that a permission request is about, and what it needs.
pub(super) fn read(asked: &Value, cx: &Context) -> (ToolCall, Vec<Request>) {
    let (id, title) = (text_of(&asked["toolCallId"]), text_of(&asked["title"]));
    let name = id.split_once("__").map_or(id, |(name, _)| name);
    let (path, shown) = (asked["locations"][0]["path"].as_str(), &asked["content"][0]);
    let access = Access::new(cx, name, "");
    let needs = match name {
        "read_file" => path.map(|path| access.read(path)),
        "write_file" => path.map(|path| access.write(path)),
        "replace" => path.map(|path| access.edit(path)),
        // A long path is shortened.
        "list_directory" if !title.contains("...") => {
            Some(access.list(Request::new("list", title), title))
        }
        // It keeps a search within its workspace, so the whole of that is judged.
        "glob" => quoted(title, '\'').map(|pattern| access.glob(pattern, "")),
        "grep_search" => quoted(title, '\'').map(|pattern| access.grep(pattern, "")),
        "run_shell_command" => folder(text_of(&shown["content"]["text"]))
            .map(|folder| Access::new(cx, name, folder).run(title)),
        "web_fetch" => Some(fetches(title, &access)).filter(|needs| !needs.is_empty()),
        "google_web_search" => {
            quoted(title, '"').map(|query| vec![Request::new("websearch", query)])
        }
        _ => None,
    };
    let needs = needs.unwrap_or_else(|| match name {
        "run_shell_command" => [access.run(title), access.unknown()].concat(),
        _ => access.unknown(),
    });
    let arguments = match (name, path) {
        ("run_shell_command", _) => json!({"command": title, "note": shown["content"]["text"]}),
        (_, Some(path)) if shown["type"] == "diff" => {
            json!({"path": path, "content": shown["newText"]})
        }
        (_, Some(path)) => json!({"path": path}),
        (_, None) => json!({"title": title}),
    };
    (ToolCall::new(name, arguments).with_id(id), needs)
}

fn quoted(title: &str, quote: char) -> Option<&str> {
    Some(title.split_once(quote)?.1.rsplit_once(quote)?.0)
}

/// Where a command runs, from a note such as `[in src] (the model's description)`.
fn folder(note: &str) -> Option<&str> {
    if note.starts_with("[current working directory ") {
        return Some("");
    }
    let (folder, rest) = note.strip_prefix("[in ")?.split_once(']')?;
    (!rest.contains(']')).then_some(folder)
}

/// It fetches every address in a prompt, of which the title holds only the start.
fn fetches(title: &str, access: &Access<'_>) -> Vec<Request> {
    if let Some(url) = title.strip_prefix("Fetching content from: ") {
        return access.fetch(url);
    }
    let prompt = quoted(title, '"').unwrap_or_default();
    let urls = prompt
        .split_whitespace()
        .filter(|word| word.contains("://"));
    let mut needs: Vec<_> = urls.flat_map(|url| access.fetch(url)).collect();
    if prompt.ends_with("...") {
        needs.extend(access.unknown());
    }
    needs
}

/// What it shows of a call's result. The content of a file that was read is not part of it.
pub(super) fn output(update: &Value) -> String {
    let parts = update["content"].as_array().into_iter().flatten();
    let texts = parts.map(|part| match text_of(&part["type"]) {
        "diff" => format!("Changed {}", text_of(&part["path"])),
        _ => text_of(&part["content"]["text"]).to_owned(),
    });
    texts.collect::<Vec<_>>().join("\n")
}
