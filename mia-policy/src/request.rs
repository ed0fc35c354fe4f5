use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) const BASH: &str = "bash";
pub(crate) const EDIT: &str = "edit";
pub(crate) const EXTERNAL_DIRECTORY: &str = "external_directory";
pub(crate) const READ: &str = "read";
pub(crate) const TASK: &str = "task";

/// Something that an agent wants to do.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Request {
    /// `read`, `edit`, `bash`, `task`, `skill`, `webfetch`, or a tool's name.
    pub permission: String,
    /// The path, command line, name or address; `*` for a tool that has none.
    pub subject: String,
}

impl Request {
    /// A request for any permission.
    pub fn new(permission: impl Into<String>, subject: impl Into<String>) -> Self {
        Self {
            permission: permission.into(),
            subject: subject.into(),
        }
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.permission.escape_debug(), self.subject)
    }
}

/// A request to run a command line.
pub fn bash(command: impl Into<String>) -> Request {
    Request::new(BASH, command)
}

/// A request to read a file.
pub fn read(path: impl Into<String>) -> Request {
    Request::new(READ, path)
}

/// A request to create, change or delete a file.
pub fn edit(path: impl Into<String>) -> Request {
    Request::new(EDIT, path)
}

/// The one name of a permission that has several.
pub(crate) fn canonical(permission: &str) -> &str {
    const NAMES: [(&str, &str); 14] = [
        (READ, READ),
        (EDIT, EDIT),
        (BASH, BASH),
        (TASK, TASK),
        (EXTERNAL_DIRECTORY, EXTERNAL_DIRECTORY),
        ("write", EDIT),
        ("patch", EDIT),
        ("apply_patch", EDIT),
        ("multiedit", EDIT),
        ("shell", BASH),
        ("subagent", TASK),
        ("question", "ask_user"),
        ("todowrite", "task_write"),
        ("webfetch", "webfetch"),
    ];
    let known = NAMES
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(permission));
    known.map_or(permission, |(_, name)| name)
}

/// Whether the subject of this (canonical) permission is a path.
pub(crate) fn takes_path(permission: &str) -> bool {
    matches!(permission, READ | EDIT | EXTERNAL_DIRECTORY)
}
