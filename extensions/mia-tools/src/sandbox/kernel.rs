//! Landlock. It binds a thread and what that thread starts, so each command gets a thread.

use std::fs::File;
use std::path::PathBuf;

use landlock::{
    ABI, AccessFs, LandlockStatus, PathBeneath, RestrictionStatus, Ruleset, RulesetAttr,
    RulesetCreatedAttr, RulesetError, RulesetStatus,
};
use mia_errors::{NamedError, Result, ResultExt, names};
use rustix::fs::{Mode, OFlags};

use super::SandboxSupport;

/// The first version that covers every way to change a file's content or a folder's entries.
const WANTED: ABI = ABI::V3;

pub(super) fn probe() -> SandboxSupport {
    let unavailable = |reason: &str| SandboxSupport::Unavailable(reason.to_owned());
    let status = match on_own_thread(|| restrict(&[])) {
        Ok(status) => status,
        Err(error) => return unavailable(error.message()),
    };
    match status.landlock {
        _ if status.ruleset == RulesetStatus::FullyEnforced => SandboxSupport::Full,
        LandlockStatus::Available {
            effective_abi: ABI::V2,
            ..
        } => SandboxSupport::Partial(
            "before Linux 6.2, a command can still truncate any file".into(),
        ),
        LandlockStatus::Available { .. } => unavailable(
            "before Linux 5.19, Landlock forbids moving files between folders, which breaks builds",
        ),
        LandlockStatus::NotEnabled => {
            unavailable("Landlock is switched off; add `landlock` to the kernel's `lsm=` option")
        }
        _ => unavailable("this kernel or container has no Landlock; it needs Linux 6.2 or later"),
    }
}

/// Runs `work` on a thread that can write only beneath `writable`, and waits for that thread's end.
pub(super) fn confined<T: Send>(
    writable: &[PathBuf],
    work: impl FnOnce() -> T + Send,
) -> Result<T> {
    on_own_thread(|| match restrict(writable)?.ruleset {
        RulesetStatus::NotEnforced => Err(unenforced("the kernel did not enforce it")),
        _ => Ok(work()),
    })
}

fn on_own_thread<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .name("mia-sandbox".into())
            .spawn_scoped(scope, work);
        let thread = thread.or_named(names::process::SPAWN_FAILED)?;
        thread
            .join()
            .map_err(|_| unenforced("its thread panicked"))?
    })
}

fn restrict(writable: &[PathBuf]) -> Result<RestrictionStatus> {
    let writing = AccessFs::from_write(WANTED);
    // A device node in a writable folder would open the whole disk to root.
    let in_folders = writing & !(AccessFs::MakeChar | AccessFs::MakeBlock);
    let in_files = writing & AccessFs::from_file(WANTED);
    let rules = writable.iter().filter_map(|path| {
        let flags = OFlags::PATH | OFlags::CLOEXEC | OFlags::NOFOLLOW;
        let file = File::from(rustix::fs::open(path, flags, Mode::empty()).ok()?);
        let access = if file.metadata().ok()?.is_dir() {
            in_folders
        } else {
            in_files
        };
        Some(Ok::<_, RulesetError>(PathBeneath::new(file, access)))
    });
    let enforce = || {
        Ruleset::default()
            .handle_access(writing)?
            .create()?
            .add_rules(rules)?
            .restrict_self()
    };
    enforce().map_err(|error| unenforced(&error.to_string()))
}

fn unenforced(cause: &str) -> NamedError {
    NamedError::new(
        names::tool::SANDBOX_UNAVAILABLE,
        format!("the sandbox cannot be set up: {cause}"),
    )
}
