//! A command's process group, and the descendants that left it.

use std::collections::HashSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use tokio::process::Command;

use super::{Owner, guardian, table};

const VARIABLE: &str = "MIA_PROCESS_TREE";

/// Within this time, process ids do not come full circle.
const RECENT: Duration = Duration::from_millis(250);

pub(super) struct Tree {
    id: u64,
    mark: String,
    leader: i32,
    /// `None` once it is empty, since its number may then go to a stranger.
    group: Option<Pid>,
    started: Instant,
    /// Who has had SIGTERM: the group as 0, and strays by their id.
    asked: HashSet<i32>,
}

impl Tree {
    /// Sets `command` up to start a tree.
    pub(super) fn prepare(command: &mut Command) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let mark = format!("{}{id};", Owner::current().mark());
        // If this process is itself another host's command, that host's mark is passed on.
        let inherited = std::env::var(VARIABLE).unwrap_or_default();
        command.process_group(0).env(VARIABLE, inherited + &mark);
        guardian::watch(id, 0);
        Self {
            id,
            mark,
            leader: 0,
            group: None,
            started: Instant::now(),
            asked: HashSet::new(),
        }
    }

    pub(super) fn started(&mut self, leader: u32) {
        self.leader = leader as i32;
        self.group = Pid::from_raw(self.leader);
        guardian::watch(self.id, self.leader);
    }

    /// Lets go of the group's number if no one is left in it.
    pub(super) fn check_group(&mut self) {
        if self
            .group
            .take_if(|group| test_kill_process_group(*group) == Err(Errno::SRCH))
            .is_some()
        {
            guardian::watch(self.id, 0);
        }
    }

    /// Asks whoever is left to end, once each, or kills them. Returns whether anyone is left.
    pub(super) fn signal(&mut self, kill: bool) -> bool {
        self.check_group();
        // A stopped process acts on SIGTERM only once it continues.
        let signals: &[_] = if kill {
            &[Signal::KILL]
        } else {
            &[Signal::TERM, Signal::CONT]
        };
        if let Some(group) = self.group
            && (self.asked.insert(0) || kill)
        {
            for &signal in signals {
                let _ = kill_process_group(group, signal);
            }
        }
        let (has_members, strays) = self.look();
        for &stray in &strays {
            if self.asked.insert(stray) || kill {
                for &signal in signals {
                    table::signal(stray, signal);
                }
            }
        }
        has_members || !strays.is_empty()
    }

    /// Whether the group has a live member, and the marked processes outside it.
    fn look(&self) -> (bool, Vec<i32>) {
        // Zombies count as members for `kill`, and in a container no one may ever reap them.
        let mut has_members = self.group.is_some() && !table::is_available();
        let mut strays = Vec::new();
        // Other commands are not ours to end, and there may be thousands of them.
        let mut seen = guardian::other_groups(self.id);
        // A daemon can fork and exit between the listing and the look, so look until nothing is new.
        for _ in 0..3 {
            let is_recent = self.started.elapsed() < RECENT;
            let mut pids = if is_recent {
                table::since(self.leader)
            } else {
                table::all()
            };
            pids.retain(|&pid| seen.insert(pid));
            let is_last = pids.iter().all(|&pid| pid == self.leader);
            for pid in pids {
                let status = self.group.and_then(|_| table::status(pid));
                match status {
                    Some(status) if status.group == self.leader => has_members |= !status.is_zombie,
                    _ if table::has_mark(pid, &self.mark) => strays.push(pid),
                    _ => {}
                }
            }
            if is_last || has_members || !strays.is_empty() {
                break;
            }
        }
        (has_members, strays)
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        guardian::forget(self.id);
    }
}
