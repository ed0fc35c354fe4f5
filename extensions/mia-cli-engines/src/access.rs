//! What a program's tool call does, in mia's permissions.

use std::path::{Component, Path, PathBuf};

use mia_agents::Context;
use mia_policy::{Action, Policy, Request, Rule, Source, bash, edit, read, wildcard_matches};

/// The permission for a program's tool call that mia cannot judge. Its subject is the tool's name.
///
/// It asks even where `*` is allowed. Only a rule that names it allows it outright.
pub const CLI_TOOL: &str = "cli_tool";

const WHY_IT_ASKS: &str = "mia cannot tell all that this call would touch";

pub(crate) fn unjudged(tool: &str) -> Request {
    Request::new(CLI_TOOL, tool)
}

/// Keeps catch-all rules from allowing [`CLI_TOOL`].
pub(crate) fn make_unjudged_calls_ask(cx: &Context) {
    let policy = cx.policy();
    if policy
        .rules()
        .any(|rule| rule.reason.as_deref() == Some(WHY_IT_ASKS))
    {
        return;
    }
    let named = policy.rules().filter(|rule| rule.permission == CLI_TOOL);
    let asking = Rule::ask(CLI_TOOL, "*")
        .with_reason(WHY_IT_ASKS)
        .with_source(Source::BuiltIn);
    cx.restrict_until_hand_over(&Policy::ceiling(
        std::iter::once(asking).chain(named.cloned()),
    ));
}

/// The needs of calls that are made in one folder.
pub(crate) struct Access<'a> {
    cx: &'a Context,
    tool: &'a str,
    folder: PathBuf,
}

impl<'a> Access<'a> {
    /// `folder` is the program's working directory, or empty for ours.
    pub(crate) fn new(cx: &'a Context, tool: &'a str, folder: &str) -> Self {
        let folder = cx.cwd().join(folder);
        Self { cx, tool, folder }
    }

    pub(crate) fn unknown(&self) -> Vec<Request> {
        vec![unjudged(self.tool)]
    }

    pub(crate) fn read(&self, path: &str) -> Vec<Request> {
        self.meanings(path).map(read).collect()
    }

    pub(crate) fn write(&self, path: &str) -> Vec<Request> {
        self.meanings(path).map(edit).collect()
    }

    /// An edit tells its caller what the file holds.
    pub(crate) fn edit(&self, path: &str) -> Vec<Request> {
        [self.write(path), self.read(path)].concat()
    }

    pub(crate) fn run(&self, command: &str) -> Vec<Request> {
        let folder = self.cx.workspace().resolve(&self.folder.to_string_lossy());
        if folder == self.cx.cwd() {
            return vec![bash(command)];
        }
        let quoted = folder.to_string_lossy().replace('\'', r"'\''");
        vec![bash(format!("cd '{quoted}' && {command}"))]
    }

    /// Seeing the names under `path`, with the tool's `own` permission.
    pub(crate) fn list(&self, own: Request, path: &str) -> Vec<Request> {
        let mut needs = vec![own];
        for reading in self.read(path) {
            let decision = self.cx.decide(&reading);
            let outside = decision
                .parts()
                .iter()
                .filter(|part| part.permission == "external_directory");
            needs.extend(outside.map(|part| Request::new(&*part.permission, &part.subject)));
        }
        needs
    }

    pub(crate) fn glob(&self, pattern: &str, path: &str) -> Vec<Request> {
        let mut needs = self.list(Request::new("glob", pattern), path);
        if pattern.starts_with(['/', '~']) || pattern.contains("..") {
            needs.push(unjudged(self.tool));
        }
        needs
    }

    /// The program's search does not leave out the files that may not be read. So, as with
    /// `grep -r` in a shell, a folder cannot be judged once a configured rule restricts some paths.
    pub(crate) fn grep(&self, pattern: &str, path: &str) -> Vec<Request> {
        let mut needs = vec![Request::new("grep", pattern)];
        needs.extend(self.read(path));
        let restricts_some = |rule: &Rule| {
            rule.action != Action::Allow
                && rule.source != Source::BuiltIn
                && rule.pattern != "*"
                && wildcard_matches(&rule.permission.to_lowercase(), "read")
        };
        let is_file = self
            .meanings(path)
            .all(|path| self.cx.workspace().resolve(&path).is_file());
        if !is_file && self.cx.policy().rules().any(restricts_some) {
            needs.push(unjudged(self.tool));
        }
        needs
    }

    /// An address that is local, or not plainly spelt, might slip past a rule.
    pub(crate) fn fetch(&self, url: &str) -> Vec<Request> {
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
        let (scheme, host) = (scheme.to_lowercase(), host.to_lowercase());
        let (_, top_level) = host.rsplit_once('.').unwrap_or_default();
        let is_plain = matches!(scheme.as_str(), "http" | "https")
            && host
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '-'))
            && top_level.starts_with(|c: char| c.is_ascii_alphabetic())
            && !matches!(top_level, "localhost" | "local" | "internal")
            && !["..", "\\", "%2e"]
                .iter()
                .any(|trick| path.to_lowercase().contains(trick));
        match is_plain {
            true => vec![Request::new(
                "webfetch",
                format!("{scheme}://{host}/{path}"),
            )],
            false => vec![Request::new("webfetch", url), unjudged(self.tool)],
        }
    }

    /// The paths that `path` may come to mean. The programs trim it, and may drop `link/..`
    /// before the system would follow the link.
    fn meanings(&self, path: &str) -> impl Iterator<Item = String> + use<> {
        let path = path.trim();
        let whole = match path == "~" || path.starts_with("~/") {
            true => PathBuf::from(path),
            false => self.folder.join(path),
        };
        let tidied = Some(tidied(&whole)).filter(|tidied| *tidied != whole);
        let both = std::iter::once(whole).chain(tidied);
        both.map(|path| path.to_string_lossy().into_owned())
    }
}

fn tidied(path: &Path) -> PathBuf {
    let mut tidied = PathBuf::new();
    for part in path.components() {
        let can_go_up = tidied.file_name().is_some() && tidied != Path::new("~");
        if part == Component::ParentDir && can_go_up {
            tidied.pop();
        } else {
            tidied.push(part);
        }
    }
    tidied
}
