//! Child processes that leave no orphan.
//!
//! A [`ChildGroup`] is a command and everything that it starts. It ends when it is dropped, when its
//! [`Registry`](crate::Registry) is disposed, and when this process dies in any way: a guardian, one
//! small `/bin/sh` for the whole process, sees to that. After a crash, the next process calls
//! [`Owner::end_orphans`] to be sure that it is over.
//!
//! On Linux, descendants that leave the process group are found by the `MIA_PROCESS_TREE` variable
//! that they inherit. Only one that also clears its environment gets away. On Windows, only the
//! command itself is ended, and not if this process is killed.

mod child;
#[cfg(unix)]
mod guardian;
mod owner;
#[cfg(unix)]
mod table;
#[cfg(unix)]
mod tree;
#[cfg(not(unix))]
#[path = "tree_fallback.rs"]
mod tree;

use std::time::Duration;

pub use child::ChildGroup;
pub use owner::Owner;

/// How long a process has between SIGTERM and SIGKILL.
pub const GRACE: Duration = Duration::from_secs(3);

/// How long a killed process may take to go before that counts as a failure.
const AFTER_KILL: Duration = Duration::from_secs(3);

/// Starts the guardian now, rather than with the first [`ChildGroup`].
///
/// Call it before spawning from a sandboxed thread. The guardian must not inherit the sandbox, so
/// such a spawn leaves its start to the runtime, a moment later.
pub fn prepare() {
    #[cfg(unix)]
    guardian::start();
}

/// The pauses between looks at a process that is ending: short at first, as most end at once.
fn pause_after(elapsed: Duration) -> Duration {
    (elapsed / 4).clamp(Duration::from_millis(1), Duration::from_millis(100))
}
