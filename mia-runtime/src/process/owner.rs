use std::sync::LazyLock;

use mia_errors::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::StreamId;

/// Names a process that starts commands. Record it with a run, so that whoever resumes the run can
/// call [`end_orphans`](Self::end_orphans).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Owner {
    /// Unique to the process.
    id: StreamId,
    /// Its process id.
    pid: u32,
    /// When it started, in clock ticks since boot, where that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    start_ticks: Option<u64>,
}

impl Owner {
    /// This process.
    pub fn current() -> Self {
        static CURRENT: LazyLock<Owner> = LazyLock::new(|| {
            let pid = std::process::id();
            #[cfg(unix)]
            let start_ticks = super::table::status(pid as i32).map(|status| status.started);
            #[cfg(not(unix))]
            let start_ticks = None;
            Owner {
                id: StreamId::random("own"),
                pid,
                start_ticks,
            }
        });
        CURRENT.clone()
    }

    /// If the owner has died, returns once its commands on this machine have ended too, and kills
    /// those that its guardian did not. It leaves the commands of a live owner alone.
    ///
    /// It fails with `process.still_running` if one cannot be killed.
    pub async fn end_orphans(&self) -> Result<()> {
        #[cfg(unix)]
        if !self.is_alive() {
            return self.sweep().await;
        }
        Ok(())
    }
}

#[cfg(unix)]
mod unix {
    use std::time::Instant;

    use mia_errors::{NamedError, Result, names};
    use rustix::process::{Pid, Signal, test_kill_process};

    use super::Owner;
    use crate::process::{AFTER_KILL, GRACE, guardian, pause_after, table};

    impl Owner {
        pub(in crate::process) fn id(&self) -> &str {
            self.id.as_str()
        }

        /// What the environment of each of its commands holds, and that of no other process.
        pub(in crate::process) fn mark(&self) -> String {
            format!("mia:{}/", self.id)
        }

        pub(super) fn is_alive(&self) -> bool {
            let pid = i32::try_from(self.pid).unwrap_or_default();
            let Some(ticks) = self.start_ticks else {
                return Pid::from_raw(pid).is_some_and(|pid| test_kill_process(pid).is_ok());
            };
            table::status(pid).is_some_and(|status| status.started == ticks && !status.is_exiting)
        }

        pub(super) async fn sweep(&self) -> Result<()> {
            if !table::is_available() {
                // Its guardian cannot be watched from here, so it gets all the time that it may need.
                tokio::time::sleep(GRACE + GRACE / 2).await;
                return Ok(());
            }
            let guardian = format!("{}={}\0", guardian::VARIABLE, self.id);
            let start = Instant::now();
            // Only the guardian knows the groups, whose members may have cleared their environment.
            while !marked(&guardian).is_empty() && start.elapsed() < GRACE * 3 {
                tokio::time::sleep(pause_after(start.elapsed())).await;
            }
            self.end_marked().await
        }

        async fn end_marked(&self) -> Result<()> {
            let mut left = marked(&self.mark());
            for &pid in &left {
                signal_with_group(pid, Signal::TERM);
            }
            let start = Instant::now();
            while !left.is_empty() {
                if start.elapsed() > GRACE + AFTER_KILL {
                    let message = format!(
                        "processes {left:?} of an earlier run survived SIGKILL; end them first"
                    );
                    return Err(
                        NamedError::new(names::process::STILL_RUNNING, message).with("pids", left)
                    );
                }
                if start.elapsed() >= GRACE {
                    left.iter()
                        .for_each(|&pid| signal_with_group(pid, Signal::KILL));
                }
                tokio::time::sleep(pause_after(start.elapsed())).await;
                left = marked(&self.mark());
            }
            Ok(())
        }
    }

    /// Never this process, which one of those commands may have started.
    fn marked(mark: &str) -> Vec<i32> {
        let ours = std::process::id() as i32;
        table::all()
            .into_iter()
            .filter(|&pid| pid != ours && table::has_mark(pid, mark))
            .collect()
    }

    fn signal_with_group(pid: i32, signal: Signal) {
        let leads = |group: &Pid| *group != rustix::process::getpgrp() && pid > 1;
        let group = Pid::from_raw(pid).filter(leads);
        if group.is_none_or(|group| rustix::process::kill_process_group(group, signal).is_err()) {
            table::signal(pid, signal);
        }
    }
}
