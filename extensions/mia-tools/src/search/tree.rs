//! Walking a folder as git and the policy see it.

use std::fs::{self, FileType};
use std::path::Path;
use std::time::{Duration, Instant};

use globset::{GlobBuilder, GlobSet};
use mia_agents::{Clip, Context, ToolOutput};
use mia_errors::{NamedError, Result, names};
use mia_policy::{Action, Part, Request};

use super::findings::Findings;
use super::walk::Walk;
use crate::builtin::{blocking, invalid, stop_if_cancelled};
use crate::files::Place;

const EXTERNAL_DIRECTORY: &str = "external_directory";
const TIME_LIMIT: Duration = Duration::from_secs(120);

/// The file or folder that a search starts from.
pub(super) struct Tree<'a> {
    cx: &'a Context,
    pub(super) root: Place,
    /// The verdict on leaving the project for the root. If it asks, this call was approved.
    outside: Option<Part>,
    descends: bool,
    only: Option<GlobSet>,
}

impl<'a> Tree<'a> {
    pub(super) fn new(cx: &'a Context, path: Option<&str>) -> Self {
        let root = Place::of(cx, path.unwrap_or("."));
        let reading = cx.decide(&reading(&root.path));
        let outside = reading
            .parts()
            .iter()
            .find(|part| part.permission == EXTERNAL_DIRECTORY)
            .cloned();
        Self {
            cx,
            root,
            outside,
            descends: true,
            only: None,
        }
    }

    pub(super) fn top_level(mut self) -> Self {
        self.descends = false;
        self
    }

    /// Keeps the paths that match. A pattern with no `/` matches a name at any depth.
    pub(super) fn matching(mut self, pattern: Option<&str>) -> Result<Self> {
        let Some(pattern) = pattern.filter(|pattern| !pattern.is_empty()) else {
            return Ok(self);
        };
        let from_root = match Path::new(pattern).strip_prefix(&self.root.path) {
            Ok(rest) => rest.to_string_lossy(),
            Err(_) if pattern.starts_with(['/', '~']) || pattern.starts_with("../") => {
                return Err(invalid(
                    "the file pattern must be relative; give the folder as path",
                ));
            }
            Err(_) if pattern.contains('/') => pattern.trim_start_matches("./").into(),
            Err(_) => format!("**/{pattern}").into(),
        };
        let glob = GlobBuilder::new(&from_root).literal_separator(true).build();
        let glob = glob.and_then(|glob| GlobSet::new([glob]));
        let glob = glob
            .map_err(|error| invalid(format!("the file pattern is not valid: {}", error.kind())))?;
        self.only = Some(glob);
        Ok(self)
    }

    /// What it takes to see the names in the tree, beside the tool's `own` permission.
    pub(super) fn needs_for_names(&self, own: Request) -> Vec<Request> {
        let outside = self
            .outside
            .iter()
            .map(|part| Request::new(EXTERNAL_DIRECTORY, &part.subject));
        std::iter::once(own).chain(outside).collect()
    }

    /// What it takes to see content. A file that is named outright can be approved like a `read`.
    pub(super) fn needs_for_content(&self, own: Request) -> Vec<Request> {
        if Clip::is_saved_output(self.cx, &self.root.path) {
            vec![own]
        } else if self.root.path.is_dir() {
            self.needs_for_names(own)
        } else {
            vec![own, reading(&self.root.path)]
        }
    }

    /// Visits each entry, in order of name, until the findings are full. Symlinks are not followed.
    pub(super) fn each_entry(
        &self,
        findings: &mut Findings,
        mut visit: impl FnMut(Place, FileType, &mut Findings),
    ) -> Result<()> {
        let root = &self.root.path;
        let kind = fs::symlink_metadata(root)
            .map_err(|error| self.root.unreadable(error))?
            .file_type();
        if !kind.is_dir() {
            visit(Place::at(self.cx, root.clone()), kind, findings);
            return Ok(());
        }
        let started = Instant::now();
        for entry in Walk::new(root, self.cx.workspace().root(), self.descends) {
            stop_if_cancelled(self.cx)?;
            if started.elapsed() > TIME_LIMIT {
                return Err(too_slow());
            }
            match entry {
                Ok((path, kind)) if self.is_match(&path) && self.may_see(&path) => {
                    visit(Place::at(self.cx, path), kind, findings);
                }
                Ok(_) => {}
                Err(_) => findings.unreadable += 1,
            }
            if findings.is_full() {
                break;
            }
        }
        Ok(())
    }

    /// Visits each plain file that is wanted, and that the agent may read.
    pub(super) fn each_readable_file(
        &self,
        findings: &mut Findings,
        is_wanted: impl Fn(&Path) -> bool,
        mut visit: impl FnMut(&Place, &mut Findings) -> std::io::Result<()>,
    ) -> Result<()> {
        self.each_entry(findings, |place, kind, findings| {
            if !kind.is_file() || !is_wanted(&place.path) {
                return;
            }
            if place.path != self.root.path && !self.passes(&place.path, |_| true) {
                findings.withheld += 1;
            } else if visit(&place, findings).is_err() {
                findings.unreadable += 1;
            }
        })
    }

    fn is_match(&self, path: &Path) -> bool {
        let relative = path.strip_prefix(&self.root.path).unwrap_or(path);
        self.only
            .as_ref()
            .is_none_or(|only| only.is_match(relative))
    }

    fn may_see(&self, path: &Path) -> bool {
        let folder = path.parent().unwrap_or(path);
        self.outside.is_none() || self.passes(folder, |part| part.permission == EXTERNAL_DIRECTORY)
    }

    /// Whether each part of reading `path` that `counts` is allowed, or was approved with the root.
    fn passes(&self, path: &Path, counts: impl Fn(&Part) -> bool) -> bool {
        let was_approved = |part: &Part| {
            self.outside.as_ref().is_some_and(|root| {
                (&root.permission, root.action, &root.rule)
                    == (&part.permission, part.action, &part.rule)
            })
        };
        let decision = self.cx.decide(&reading(path));
        let mut parts = decision.parts().iter().filter(|part| counts(part));
        parts.all(|part| part.action == Action::Allow || was_approved(part))
    }
}

fn reading(path: &Path) -> Request {
    mia_policy::read(path.to_string_lossy())
}

/// Runs a search off the async threads, for a limited time.
pub(super) async fn search(
    cx: &Context,
    work: impl FnOnce(&Context) -> Result<ToolOutput> + Send + 'static,
) -> Result<ToolOutput> {
    let limited = tokio::time::timeout(TIME_LIMIT, blocking(cx, work));
    cx.until_cancelled(limited).await?.map_err(|_| too_slow())?
}

fn too_slow() -> NamedError {
    let message = format!(
        "the search took over {} s; search a smaller folder",
        TIME_LIMIT.as_secs()
    );
    NamedError::new(names::tool::TIMEOUT, message)
}
