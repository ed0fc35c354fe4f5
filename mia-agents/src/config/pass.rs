//! One reading of the layers, and the gate through which the project's files reach anything.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mia_errors::{NamedError, Result, names};
use mia_policy::{Action, Policy, Source, Workspace, read};
use mia_runtime::Secret;

use super::discover::Places;
use super::document::unreadable;
use super::files::Files;
use super::{ConfigLoader, Environment, Field};

/// The most text that references may pull in, counting each use of a file.
const MAX_PULLED_BYTES: usize = 64 << 20;

/// What the project's files may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Access {
    Untrusted,
    Trusted,
    /// Trusted, but kept inside the project.
    Hermetic,
}

/// What a file's text is used for, which decides whether the fingerprint covers it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    /// Settings, or a value in them: always covered.
    Settings,
    /// Words for a model: covered only if reading them takes trust.
    Prose,
}

pub(super) struct Pass<'a> {
    pub loader: &'a ConfigLoader,
    pub workspace: &'a Workspace,
    pub environment: &'a Arc<Environment>,
    pub places: &'a Places,
    pub access: Access,
    /// The user's and the host's rules. An untrusted project pulls in only what they let be read.
    pub gate: Policy,
    pub warnings: Vec<NamedError>,
    pub held_back: Vec<NamedError>,
    pub secrets: Vec<Secret>,
    pub secret_variables: BTreeSet<String>,
    files: &'a mut Files,
    pulled_bytes: usize,
}

impl<'a> Pass<'a> {
    pub(super) fn new(
        loader: &'a ConfigLoader,
        workspace: &'a Workspace,
        environment: &'a Arc<Environment>,
        places: &'a Places,
        access: Access,
        files: &'a mut Files,
    ) -> Self {
        Self {
            loader,
            workspace,
            environment,
            places,
            access,
            gate: Policy::default(),
            warnings: Vec::new(),
            held_back: Vec::new(),
            secrets: Vec::new(),
            secret_variables: BTreeSet::new(),
            files,
            pulled_bytes: 0,
        }
    }

    pub(super) fn trusts(&self, from_project: bool) -> bool {
        !from_project || self.access != Access::Untrusted
    }

    /// The value, or `None` with the error kept as a warning.
    pub(super) fn or_warn<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.warnings.push(error)).ok()
    }

    /// Reports that `field`, which would do `what`, waits for trust.
    pub(super) fn hold(&mut self, field: &Field<'_>, what: &str) {
        self.held_back
            .push(field.error(names::config::HELD_BACK, &waits_for_trust(what)));
    }

    /// The same for a field that is known by its source alone.
    pub(super) fn hold_at(&mut self, source: &Source, field: &str, what: &str) {
        let message = format!("`{field}` {}", waits_for_trust(what));
        let report = NamedError::new(names::config::HELD_BACK, message).with("field", field);
        self.held_back.push(super::patch::located(report, source));
    }

    /// Where a path in a config leads from `base`. It may start with `~`.
    pub(super) fn locate(&self, base: &Path, path: &str) -> PathBuf {
        let in_home = (path.strip_prefix("~/")).or((path == "~").then_some(""));
        let path = match (in_home, self.workspace.home()) {
            (Some(rest), Some(home)) => home.join(rest),
            // A layer from code or the environment has no folder, and starts at the root.
            _ => self.workspace.root().join(base).join(path),
        };
        path.components().collect()
    }

    /// A config file's text, or `None` if it is the project's and a link to something outside.
    pub(super) fn read_config(
        &mut self,
        path: &Path,
        from_project: bool,
    ) -> Result<Option<Arc<str>>> {
        let real = self.real(path);
        if from_project && self.access == Access::Untrusted {
            self.files.cover(path, &real);
        }
        if !from_project
            || self.access == Access::Trusted
            || real.starts_with(self.workspace.root())
        {
            return self.files.text(&real).map(Some);
        }
        if self.access == Access::Hermetic {
            return Err(unreadable(
                path,
                &"it is a link to a file outside the project",
            ));
        }
        self.hold_file(path);
        Ok(None)
    }

    /// The text of a file that a config names, or `None` if the project may not read it.
    pub(super) fn pull(
        &mut self,
        path: &Path,
        from_project: bool,
        purpose: Use,
    ) -> Result<Option<Arc<str>>> {
        if from_project && !self.admits(path) {
            return Ok(None);
        }
        let real = self.real(path);
        if from_project && purpose == Use::Settings && self.access == Access::Untrusted {
            self.files.cover(path, &real);
        }
        let text = self.files.text(&real)?;
        match self.afford(text.len()) {
            true => Ok(Some(text)),
            false => Err(unreadable(path, &"the config pulls in more than 64 MiB")),
        }
    }

    /// Counts text that a reference pulls in, and says whether there is room for it.
    pub(super) fn afford(&mut self, bytes: usize) -> bool {
        self.pulled_bytes = self.pulled_bytes.saturating_add(bytes);
        self.pulled_bytes <= MAX_PULLED_BYTES
    }

    /// Whether the project may use this file or folder. If trust would change that, the
    /// fingerprint covers it from now on.
    pub(super) fn admits(&mut self, path: &Path) -> bool {
        let real = self.real(path);
        let inside = real.starts_with(self.workspace.root());
        match self.access {
            Access::Trusted => true,
            Access::Hermetic => inside,
            Access::Untrusted => {
                // A remote's address in `.git/config` may hold a token.
                let admitted = inside && !real.iter().any(|part| part == ".git") && {
                    let request = read(path.to_string_lossy());
                    self.gate.decide(&request, self.workspace).action() == Action::Allow
                };
                if !admitted {
                    self.files.cover(path, &real);
                }
                admitted
            }
        }
    }

    /// Reports that a file waits for trust, where no line of a config names it.
    pub(super) fn hold_file(&mut self, path: &Path) {
        let file = path.display().to_string();
        let message = format!("{file} {}", waits_for_trust(READS_A_FILE));
        let report = NamedError::new(names::config::HELD_BACK, message);
        self.held_back.push(report.with("file", file));
    }

    pub(super) fn real(&mut self, path: &Path) -> PathBuf {
        let workspace = self.workspace;
        self.files
            .real(path, || workspace.resolve(&path.to_string_lossy()))
    }
}

pub(super) const RUNS_A_PROGRAM: &str = "start a program or download a model";
pub(super) const READS_A_FILE: &str = "read a protected file, or one outside the project";

pub(super) fn waits_for_trust(what: &str) -> String {
    format!("is held back until the project is trusted: it would {what}")
}
