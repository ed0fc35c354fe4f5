//! How a tool call reads in a frontend.

use mia_runtime::{Secrets, text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::ToolCall;

const LONGEST_TITLE: usize = 100;

/// A tool call in brief. It is for lists: a question of approval shows the whole call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CallLabel {
    /// The tool and its main argument, such as `edit src/main.rs`: one line of at most 100
    /// characters, none of which a terminal would obey.
    pub title: String,
    /// What sort of thing the call does.
    pub kind: ToolKind,
    /// The file or folder that it is about, as the call names it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
}

/// What sort of thing a call does, for the choice of an icon. No permission depends on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ToolKind {
    /// Reads a file, a folder or a skill.
    Read,
    /// Changes a file.
    Edit,
    /// Searches the project.
    Search,
    /// Runs a command.
    Execute,
    /// Gets something from the web.
    Fetch,
    /// Hands work to a subagent.
    Delegate,
    /// Keeps a list of things to do.
    Think,
    /// Anything else, a host's own tools and those of MCP servers included.
    #[default]
    #[serde(other)]
    Other,
}

impl ToolKind {
    /// It knows the built-in tools, and those of the programs that are engines.
    fn of(tool: &str) -> Self {
        match tool.to_ascii_lowercase().replace('_', "").as_str() {
            "read" | "readfile" | "list" | "listdirectory" | "skill" => Self::Read,
            "edit" | "write" | "writefile" | "replace" | "notebookedit" => Self::Edit,
            "glob" | "grep" | "grepsearch" | "astgrepsearch" => Self::Search,
            "bash" | "runshellcommand" => Self::Execute,
            "webfetch" | "websearch" | "googlewebsearch" => Self::Fetch,
            "task" | "agent" => Self::Delegate,
            "taskwrite" | "taskcheck" => Self::Think,
            _ => Self::Other,
        }
    }
}

impl ToolCall {
    /// The call in brief. The events about a call carry the same.
    pub fn label(&self) -> CallLabel {
        self.label_without(&Secrets::new())
    }

    /// Secrets go before anything is cut, since part of one would not be recognised later.
    pub(crate) fn label_without(&self, secrets: &Secrets) -> CallLabel {
        let start = |text: &str| start(&secrets.redact(text));
        let given = |keys: &[&str]| {
            let mut texts = keys.iter().filter_map(|key| self.arguments[key].as_str());
            texts.find(|text| !text.is_empty())
        };
        let kind = ToolKind::of(&self.name);
        let path = given(&["path", "file_path", "filePath", "notebook_path"]);
        let main = given(&["command", "pattern", "url", "query", "question"]);
        let rest = match (kind, main, path) {
            (ToolKind::Think, ..) => String::new(),
            (ToolKind::Delegate, ..) => format!(
                "@{} {}",
                start(given(&["subagent_type"]).unwrap_or_default()),
                start(given(&["description", "prompt"]).unwrap_or_default())
            ),
            (ToolKind::Search, Some(pattern), Some(path)) => {
                format!("{} in {}", start(pattern), start(path))
            }
            (_, Some(main), _) | (_, None, Some(main)) => start(main),
            _ => given(&["name", "title"]).map_or_else(|| fields(&self.arguments, start), start),
        };
        CallLabel {
            title: title(&format!("{} {rest}", self.name)),
            kind,
            path: path.map(str::to_owned),
        }
    }
}

/// The simple arguments, as `id=7 state=open`.
fn fields(arguments: &Value, start: impl Fn(&str) -> String) -> String {
    let all = arguments.as_object().into_iter().flatten();
    let shown = all.take(LONGEST_TITLE).map(|(key, value)| match value {
        Value::String(text) => format!("{key}={}", start(text)),
        Value::Array(_) | Value::Object(_) => format!("{key}=…"),
        simple => format!("{key}={simple}"),
    });
    shown.collect::<Vec<_>>().join(" ")
}

/// A little more of `text` than a title can hold, with single spaces between its words.
fn start(text: &str) -> String {
    let spaced = text
        .split_whitespace()
        .flat_map(|word| std::iter::once(' ').chain(word.chars()));
    spaced.skip(1).take(LONGEST_TITLE + 1).collect()
}

/// Any text as a title.
pub(crate) fn title(text: &str) -> String {
    let line = text::one_line(&start(text)).into_owned();
    if line.chars().count() <= LONGEST_TITLE {
        return line;
    }
    line.chars().take(LONGEST_TITLE - 1).chain(['…']).collect()
}
