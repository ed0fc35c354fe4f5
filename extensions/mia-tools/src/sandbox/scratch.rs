//! A session's private `TMPDIR`.

use std::path::PathBuf;
use std::sync::Mutex;

use mia_agents::Context;
use mia_errors::{Result, ResultExt, names};
use mia_runtime::Registration;
use mia_runtime::support::lock;
use tempfile::TempDir;

/// It is removed when the session closes or the instance is disposed, whichever comes first.
#[derive(Default)]
pub(super) struct Scratch(Mutex<Option<(PathBuf, Registration)>>);

impl Scratch {
    pub(super) fn folder(&self, cx: &Context) -> Result<PathBuf> {
        let mut slot = lock(&self.0);
        if let Some((path, _)) = slot.as_ref().filter(|(path, _)| path.is_dir()) {
            return Ok(path.clone());
        }
        let context = || "a private temporary folder cannot be made; check TMPDIR".to_owned();
        let folder = private_folder().or_named_with(names::fs::WRITE_FAILED, context)?;
        let path = folder.path().to_owned();
        let removal = async move {
            drop(folder);
            Ok(())
        };
        let registration = cx
            .agents()
            .instance()
            .registry()
            .register("temporary folder", removal);
        *slot = Some((path.clone(), registration));
        Ok(path)
    }
}

fn private_folder() -> std::io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("mia-").tempdir()
}
