//! The process that ends our commands if we are killed. It reads a socket whose other end only this
//! process holds, so the kernel itself tells it of our death.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use mia_log::{Log, warn};

use super::{GRACE, Owner};
use crate::support::lock;

/// In the guardian's environment, followed by its owner's id.
pub(super) const VARIABLE: &str = "MIA_GUARDIAN_OF";

static LOG: Log = Log::new("process");

static GUARDIAN: Mutex<Guardian> = Mutex::new(Guardian {
    groups: BTreeMap::new(),
    running: None,
    has_warned: false,
});

struct Guardian {
    /// Kept here too, to tell a new guardian if the first is killed.
    groups: BTreeMap<u64, i32>,
    running: Option<(Child, UnixStream)>,
    has_warned: bool,
}

pub(super) fn start() {
    lock(&GUARDIAN).start();
}

/// Notes a live command, with its process group or 0.
pub(super) fn watch(id: u64, group: i32) {
    let mut guardian = lock(&GUARDIAN);
    guardian.groups.insert(id, group);
    if guardian.tell(&format!("{id} {group}\n")) {
        return;
    }
    match tokio::runtime::Handle::try_current() {
        Ok(runtime) if may_be_sandboxed() => {
            drop(guardian);
            runtime.spawn(async { start() });
        }
        _ => guardian.start(),
    }
}

pub(super) fn forget(id: u64) {
    let mut guardian = lock(&GUARDIAN);
    guardian.groups.remove(&id);
    guardian.tell(&format!("{id}\n"));
}

/// The process groups of all live commands but one.
pub(super) fn other_groups(id: u64) -> HashSet<i32> {
    let guardian = lock(&GUARDIAN);
    let others = guardian.groups.iter().filter(|(other, _)| **other != id);
    others.map(|(_, group)| *group).collect()
}

/// Landlock and seccomp both set this flag on the thread that they restrict.
fn may_be_sandboxed() -> bool {
    let status = std::fs::read_to_string("/proc/thread-self/status");
    cfg!(target_os = "linux") && status.map_or(true, |status| status.contains("NoNewPrivs:\t1"))
}

impl Guardian {
    /// Returns whether a guardian heard it.
    fn tell(&mut self, line: &str) -> bool {
        let Some((child, socket)) = &mut self.running else {
            return false;
        };
        if socket.write_all(line.as_bytes()).is_ok() {
            return true;
        }
        // Were it alive, it would take the closed socket for our death.
        let _ = child.kill();
        let _ = child.wait();
        self.running = None;
        false
    }

    fn start(&mut self) {
        if self.running.is_some() {
            return;
        }
        match spawn() {
            Ok(running) => self.running = Some(running),
            Err(error) if !std::mem::replace(&mut self.has_warned, true) => {
                warn!(
                    LOG,
                    "/bin/sh cannot start, so commands would outlive a killed host", error
                );
            }
            Err(_) => {}
        }
        let lines = self
            .groups
            .iter()
            .map(|(id, group)| format!("{id} {group}\n"));
        self.tell(&lines.collect::<String>());
    }
}

fn spawn() -> io::Result<(Child, UnixStream)> {
    let (ours, theirs) = UnixStream::pair()?;
    let owner = Owner::current();
    let tenths = (GRACE.as_millis() / 100).to_string();
    let path = std::env::var("PATH").unwrap_or_default();
    let folders = ["/usr/bin", "/bin"]
        .into_iter()
        .chain(path.split(':').filter(|folder| folder.starts_with('/')));
    let child = Command::new("/bin/sh")
        // The script travels in the environment to keep it out of process listings.
        .args([
            "-c",
            "eval \"$SCRIPT\"",
            "mia-guardian",
            &owner.mark(),
            &tenths,
        ])
        .env_clear()
        .env("SCRIPT", include_str!("guardian.sh"))
        .env("PATH", folders.collect::<Vec<_>>().join(":"))
        .env(VARIABLE, owner.id())
        .current_dir("/")
        .process_group(0)
        .stdin(OwnedFd::from(theirs))
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    Ok((child, ours))
}
