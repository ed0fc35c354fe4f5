//! What the line does to variables. Values are not followed; what matters is who chose them.

use std::collections::BTreeSet;

use super::word::{Hole, HoleKind};

/// The shell fills these with text from the line.
const FILLED_BY_SHELL: [&str; 7] = [
    "_",
    "BASH_COMMAND",
    "BASH_EXECUTION_STRING",
    "BASH_REMATCH",
    "MAPFILE",
    "OPTARG",
    "REPLY",
];

#[derive(Debug, Default)]
pub(super) struct Variables {
    set: BTreeSet<String>,
    /// Those that were given something other than a number.
    texts: BTreeSet<String>,
    evaluated: BTreeSet<String>,
    /// A variable whose name is not known was set.
    any_is_set: bool,
}

impl Variables {
    pub(super) fn assign(&mut self, name: &str, is_number: bool) {
        self.set.insert(name.to_owned());
        if !is_number {
            self.texts.insert(name.to_owned());
        }
    }

    pub(super) fn assign_unknown(&mut self) {
        self.any_is_set = true;
    }

    pub(super) fn evaluate(&mut self, name: String) {
        self.evaluated.insert(name);
    }

    pub(super) fn is_set(&self, name: &str) -> bool {
        self.any_is_set || self.set.contains(name)
    }

    fn holds_text(&self, name: &str) -> bool {
        self.any_is_set || self.texts.contains(name) || FILLED_BY_SHELL.contains(&name)
    }

    /// Whether the line, and not the environment, chooses the value of `hole`.
    pub(super) fn steers(&self, hole: &Hole) -> bool {
        match hole.kind {
            HoleKind::Variable => self.holds_text(hole.text.trim_matches(['$', '{', '}'])),
            kind => kind == HoleKind::Other,
        }
    }

    /// A variable that is evaluated, and that the line gives some text anywhere.
    pub(super) fn evaluated_text(&self) -> Option<String> {
        self.evaluated
            .iter()
            .find(|name| self.holds_text(name))
            .cloned()
    }
}

/// Whether `NAME=value` before a command leaves it the command that a rule allowed.
pub(super) fn is_harmless(name: &str) -> bool {
    const NAMES: &str = "CARGO_INCREMENTAL CARGO_TERM_COLOR CGO_ENABLED CI CLICOLOR CLICOLOR_FORCE COLUMNS \
        DEBUG FORCE_COLOR GIT_TERMINAL_PROMPT GOARCH GOOS IFS LANG LANGUAGE LINES LOG_LEVEL NODE_ENV NO_COLOR \
        PYTHONDONTWRITEBYTECODE PYTHONHASHSEED PYTHONUNBUFFERED RAILS_ENV RUST_BACKTRACE RUST_LOG \
        RUST_TEST_THREADS TERM TZ VERBOSE";
    name.starts_with("LC_") || super::options::lists(NAMES, name)
}

/// Whether setting this variable, though it is not exported, can change what later commands do.
pub(super) fn is_sensitive(name: &str) -> bool {
    const NAMES: &str = "CDPATH CC CXX EDITOR ENV EXECIGNORE GLOBIGNORE HOME IFS PS4 PROMPT_COMMAND SHELL SHELLOPTS VISUAL path";
    const STARTS: [&str; 10] = [
        "BASH", "CARGO_", "DYLD_", "GIT_", "LD_", "LESS", "PYTHON", "RUST", "SSH_", "XDG_",
    ];
    const ENDS: [&str; 8] = [
        "PATH", "PAGER", "FLAGS", "_HOME", "_OPTIONS", "_OPTS", "_PROXY", "_proxy",
    ];
    super::options::lists(NAMES, name)
        || STARTS.iter().any(|start| name.starts_with(start)) && !is_harmless(name)
        || ENDS.iter().any(|end| name.ends_with(end))
}
