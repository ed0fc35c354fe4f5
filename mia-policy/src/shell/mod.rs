//! Finds what a command line would run, read and change, without running it.
//!
//! `shuck-parser` gives the statements and where each word lies. The words themselves are read by
//! [`word`], and the text of each substitution is parsed anew, so that no expansion is skipped
//! however it is nested or escaped. Whatever is not understood becomes [`Finding::Unknown`].

mod arg;
mod braces;
mod builtins;
mod command;
mod expansion;
mod files;
mod folders;
mod git;
mod guard;
mod launchers;
mod options;
mod parsing;
mod programs;
mod reading;
mod redirects;
mod sed;
mod spelling;
mod usage;
mod variables;
mod walk;
mod word;
mod wrappers;

use std::collections::{BTreeSet, HashMap, HashSet};

use folders::Folders;
pub(crate) use spelling::Command;
use variables::Variables;

use crate::Workspace;

const MAX_DEPTH: usize = 64;
const TOO_DEEP: &str = "it is nested more than 64 levels deep";
const TOO_MUCH: &str = "it expands to more than can be checked";
const NOT_PARSED: &str = "it does not parse as a shell command";
const UNKNOWN_SCRIPT: &str = "what it runs is known only when it runs";

/// How many names of files the globs of one line may read.
const GLOB_BUDGET: usize = 20_000;

#[derive(Debug)]
pub(crate) enum Finding {
    Command(Command),
    /// An absolute path is read or changed; with `is_tree`, so is what lies below it.
    Path {
        permission: &'static str,
        path: String,
        is_tree: bool,
    },
    /// A path that cannot be known is read or changed.
    UnknownPath {
        permission: &'static str,
        text: String,
    },
    /// The working directory moves to this absolute path.
    Folder(String),
    /// Something runs that cannot be known.
    Unknown {
        text: String,
        why: &'static str,
    },
    Limit(&'static str),
}

pub(crate) fn analyse(line: &str, workspace: &Workspace) -> Vec<Finding> {
    let mut analysis = Analysis {
        workspace,
        findings: Vec::new(),
        folders: Folders::at(&workspace.cwd),
        jumps: Folders::default(),
        variables: Variables::default(),
        functions: HashMap::new(),
        written: HashSet::new(),
        depth: 0,
        fuel: (line.len() * 200 + (1 << 20)).min(8 << 20),
        glob_budget: GLOB_BUDGET,
        limit: None,
        has_run: false,
        has_linked: false,
        piped_danger: None,
    };
    analysis.script(line);
    if let Some(name) = analysis.variables.evaluated_text() {
        let why = "its text is evaluated, which can run a command";
        analysis.unknown(format!("${name}"), why);
    }
    match analysis.limit {
        Some(limit) => vec![Finding::Limit(limit)],
        None => analysis.findings,
    }
}

struct Analysis<'a> {
    workspace: &'a Workspace,
    findings: Vec<Finding>,
    folders: Folders,
    /// Where `break`, `continue` or `return` was met.
    jumps: Folders,
    variables: Variables,
    /// The bodies of the functions that the line defines.
    functions: HashMap<String, BTreeSet<String>>,
    /// The paths that the line has changed so far.
    written: HashSet<String>,
    depth: usize,
    /// Roughly the bytes that may still be handled. Functions, loops and braces multiply them.
    fuel: usize,
    glob_budget: usize,
    limit: Option<&'static str>,
    /// Whether a command has run that may have changed the disk.
    has_run: bool,
    /// Whether a link was made, which later paths may go through.
    has_linked: bool,
    /// What this pipeline has printed, if that would be destructive for a database client.
    piped_danger: Option<guard::Danger>,
}

impl Analysis<'_> {
    fn unknown(&mut self, text: impl Into<String>, why: &'static str) {
        let text = text.into();
        if self.spend(text.len()) {
            self.findings.push(Finding::Unknown { text, why });
        }
    }

    /// Whether the analysis may go on.
    fn spend(&mut self, fuel: usize) -> bool {
        match self.fuel.checked_sub(fuel + 1) {
            Some(left) => self.fuel = left,
            None => self.limit = self.limit.or(Some(TOO_MUCH)),
        }
        self.limit.is_none()
    }

    /// Does `work` one level deeper, unless a limit was passed.
    fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth > MAX_DEPTH {
            self.limit = Some(TOO_DEEP);
        }
        self.depth += 1;
        let result = self.limit.is_none().then(|| work(self));
        self.depth -= 1;
        result
    }

    /// Does `work` as another process would, so that its `cd` does not last.
    fn apart(&mut self, work: impl FnOnce(&mut Self)) {
        let folders = self.folders.clone();
        work(self);
        self.folders = folders;
    }
}
