//! A project's config as it was at some commit, in a scratch folder. The repository's own index
//! and files are not touched.

use std::collections::HashSet;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};

use mia_core::runtime::text;
use mia_core::{Config, NamedError, Result, ResultExt, names};
use tempfile::TempDir;

use crate::bad_usage;

const CONFIG_NAMES: [&str; 6] = [
    "opencode.json",
    "opencode.jsonc",
    ".opencode",
    "mia-code.json",
    "mia-code.jsonc",
    ".mia-code",
];

pub(super) struct Checkout {
    scratch: TempDir,
    reference: String,
    repository: PathBuf,
    root: PathBuf,
    cwd: PathBuf,
}

impl Checkout {
    pub(super) fn new(now: &Config, reference: &str) -> Result<Self> {
        let scratch = TempDir::new().or_named(names::fs::WRITE_FAILED)?;
        let root = scratch
            .path()
            .canonicalize()
            .or_named(names::fs::WRITE_FAILED)?
            .join("base");
        let checkout = Self {
            cwd: root.join(now.cwd().strip_prefix(now.root()).unwrap_or(Path::new(""))),
            reference: reference.to_owned(),
            repository: now.root().to_owned(),
            scratch,
            root,
        };
        let tree = checkout.git(&[
            "rev-parse",
            "--verify",
            "--end-of-options",
            &format!("{reference}^{{tree}}"),
        ])?;
        checkout.git(&["read-tree", tree.trim()])?;
        for folder in [&checkout.root.join(".git"), &checkout.cwd] {
            fs::create_dir_all(folder).or_named(names::fs::WRITE_FAILED)?;
        }
        checkout.write_config()?;
        Ok(checkout)
    }

    pub(super) fn cwd(&self) -> &Path {
        &self.cwd
    }

    /// Names the scratch folder's files in `message` as git does: `REF:path`.
    pub(super) fn relabel(&self, message: &str) -> String {
        message.replace(
            &self.root.join("").display().to_string(),
            &format!("{}:", self.reference),
        )
    }

    /// Writes the config files, then the files that they name or link to. A large repository's
    /// other files would take long to write.
    fn write_config(&self) -> Result<()> {
        let listed = self.git(&["ls-files", "-z"])?;
        let mut waiting: Vec<_> = listed.split_terminator('\0').collect();
        let mut folders_or_files: HashSet<_> = CONFIG_NAMES.map(str::to_owned).into();
        let mut files = HashSet::new();
        loop {
            let is_wanted = |path: &mut &str| {
                path.split('/').any(|part| folders_or_files.contains(part))
                    || path
                        .rsplit('/')
                        .next()
                        .is_some_and(|name| files.contains(name))
            };
            let wanted: Vec<_> = waiting.extract_if(.., is_wanted).collect();
            if wanted.is_empty() {
                return Ok(());
            }
            let prefix = format!("--prefix={}", self.root.join("").display());
            for some in wanted.chunks(200) {
                self.git(&[&["checkout-index", "--force", &prefix, "--"], some].concat())?;
            }
            for path in wanted.iter().map(|path| self.root.join(path)) {
                match fs::read_link(&path) {
                    Ok(target) => folders_or_files.extend(last_name(&target)),
                    Err(_) => files.extend(names_in(&path)),
                }
            }
        }
    }

    fn git(&self, arguments: &[&str]) -> Result<String> {
        let mut command = Command::new("git");
        command
            .args([
                "-c",
                "core.sparseCheckout=false",
                "-c",
                "core.splitIndex=false",
            ])
            .args(arguments);
        command.current_dir(&self.repository).stdin(Stdio::null());
        command.env("GIT_INDEX_FILE", self.scratch.path().join("index"));
        let output = command
            .output()
            .map_err(|error| self.unreadable(&format!("git cannot be run: {error}")))?;
        match output.status.success() {
            true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
            false => Err(self.unreadable(String::from_utf8_lossy(&output.stderr).trim())),
        }
    }

    fn unreadable(&self, cause: &str) -> NamedError {
        let reference = &self.reference;
        bad_usage(format!(
            "cannot read {reference:?} from git ({cause}): name a commit that this clone has fetched"
        ))
    }
}

fn last_name(path: &Path) -> Option<String> {
    match path.components().next_back()? {
        Component::Normal(name) => Some(name.to_string_lossy().into_owned()),
        _ => None,
    }
}

/// Whatever in a file could be the last part of a path.
fn names_in(path: &Path) -> Vec<String> {
    let bytes = fs::read(path).unwrap_or_default();
    let text = text::decode(&bytes).unwrap_or_default();
    let words = text.split(['/', '"', '\'', '{', '}', ':', '@', '\n']);
    words.map(|word| word.trim().to_owned()).collect()
}
