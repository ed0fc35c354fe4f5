//! Systems without Landlock.

use std::path::PathBuf;

use mia_errors::Result;

use super::SandboxSupport;

pub(super) fn probe() -> SandboxSupport {
    SandboxSupport::Unavailable("it needs Linux".into())
}

pub(super) fn confined<T: Send>(_: &[PathBuf], _: impl FnOnce() -> T + Send) -> Result<T> {
    Err(probe().shortfall("the command did not run"))
}
