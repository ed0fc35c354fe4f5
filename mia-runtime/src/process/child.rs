use std::fmt;
use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::pin::pin;
use std::process::ExitStatus;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use mia_errors::{NamedError, Result, ResultExt, names};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};

use super::tree::Tree;
use super::{AFTER_KILL, GRACE, pause_after};
use crate::registry::Order;
use crate::support::lock;
use crate::{Registration, Registry};

/// A running command in a process group of its own, with all that it starts.
///
/// Dropping it sends SIGTERM to whatever still runs, and SIGKILL after [`GRACE`], without blocking.
///
/// ```
/// use mia_runtime::{Registry, process::ChildGroup};
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> mia_errors::Result<()> {
/// let mut command = tokio::process::Command::new("sh");
/// command.args(["-c", "sleep 60 & exit 0"]);
/// let mut child = ChildGroup::spawn(command, &Registry::global())?;
/// assert!(child.wait().await?.success());
/// child.terminate().await?; // ends the `sleep`
/// # Ok(()) }
/// ```
pub struct ChildGroup {
    id: u32,
    state: Arc<Mutex<State>>,
    registration: Option<Registration>,
}

struct State {
    child: Child,
    /// `None` once everything has ended.
    tree: Option<Tree>,
    ending_since: Option<Instant>,
    /// Whoever is in `wait`. Tokio forgets it when someone else reaps the child.
    waiter: Option<Waker>,
}

impl ChildGroup {
    /// Starts `command`, and lets `registry` end it. The calling thread may end before it does.
    ///
    /// It fails with `process.spawn_failed`, also outside a tokio runtime.
    pub fn spawn(mut command: Command, registry: &Registry) -> Result<Self> {
        if let Err(error) = tokio::runtime::Handle::try_current() {
            return Err(spawn_failed(&command, io::Error::other(error)));
        }
        let mut tree = Tree::prepare(&mut command);
        let child = command.kill_on_drop(false).spawn();
        let child = child.map_err(|error| spawn_failed(&command, error))?;
        let id = child.id().unwrap_or_default();
        tree.started(id);

        let state = State {
            child,
            tree: Some(tree),
            ending_since: None,
            waiter: None,
        };
        let state = Arc::new(Mutex::new(state));
        let disposed = state.clone();
        let disposal = async move { end(&disposed).await };
        let registration = registry.add("child process".into(), Order::Together, disposal);
        Ok(Self {
            id,
            state,
            registration: Some(registration),
        })
    }

    /// The command's process id, which is also its group's.
    pub fn id(&self) -> u32 {
        self.id
    }

    /// The command's input, if it was piped and is not taken yet.
    pub fn take_stdin(&mut self) -> Option<ChildStdin> {
        lock(&self.state).child.stdin.take()
    }

    /// The command's output, if it was piped and is not taken yet.
    pub fn take_stdout(&mut self) -> Option<ChildStdout> {
        lock(&self.state).child.stdout.take()
    }

    /// The command's error output, if it was piped and is not taken yet.
    pub fn take_stderr(&mut self) -> Option<ChildStderr> {
        lock(&self.state).child.stderr.take()
    }

    /// Waits for the command itself. What it left in the background runs on, and keeps any pipe
    /// open, until [`terminate`](Self::terminate) or the drop. It is cancel-safe.
    pub async fn wait(&mut self) -> Result<ExitStatus> {
        let status = poll_fn(|context| lock(&self.state).poll_exit(context)).await;
        status.or_named(names::process::WAIT_FAILED)
    }

    /// Ends the command and its descendants: SIGTERM, then SIGKILL for any left after [`GRACE`].
    ///
    /// It returns the command's status once all are gone, at once if they already are.
    pub async fn terminate(&mut self) -> Result<ExitStatus> {
        end(&self.state).await?;
        self.registration = None;
        self.wait().await
    }
}

impl Drop for ChildGroup {
    fn drop(&mut self) {
        if !matches!(lock(&self.state).press(), Ok(Some(_))) {
            return;
        }
        // A thread, since the runtime may be shutting down. If the process exits first, the guardian
        // takes over. Until the end, disposing the registry still waits for the command.
        let (state, registration) = (self.state.clone(), self.registration.take());
        let finish = move || {
            let press = || lock(&state).press();
            while let Ok(Some(pause)) = press() {
                std::thread::sleep(pause);
            }
            drop(registration);
        };
        if std::thread::Builder::new()
            .name("mia-reaper".into())
            .spawn(finish)
            .is_err()
        {
            lock(&self.state).signal(true);
        }
    }
}

impl fmt::Debug for ChildGroup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ChildGroup")
            .field("id", &self.id)
            .finish_non_exhaustive()
    }
}

async fn end(state: &Mutex<State>) -> Result<()> {
    let press = || lock(state).press();
    while let Some(pause) = press()? {
        tokio::time::sleep(pause).await;
    }
    Ok(())
}

impl State {
    fn poll_exit(&mut self, context: &mut Context<'_>) -> Poll<io::Result<ExitStatus>> {
        let status = pin!(self.child.wait()).poll(context);
        self.waiter = status.is_pending().then(|| context.waker().clone());
        if let (Poll::Ready(_), Some(tree)) = (&status, &mut self.tree) {
            tree.check_group();
        }
        status
    }

    /// Takes the next step towards the end. Returns how long to wait for the one after, if any.
    fn press(&mut self) -> Result<Option<Duration>> {
        let elapsed = self.ending_since.get_or_insert_with(Instant::now).elapsed();
        if !self.signal(elapsed >= GRACE || cfg!(not(unix))) {
            self.tree = None;
            return Ok(None);
        }
        if elapsed > GRACE + AFTER_KILL {
            let message = "a child process survived SIGKILL; it may belong to another user, or be stuck in the kernel";
            return Err(NamedError::new(names::process::STILL_RUNNING, message));
        }
        Ok(Some(pause_after(elapsed)))
    }

    /// Returns whether anything is left.
    fn signal(&mut self, kill: bool) -> bool {
        if kill {
            let _ = self.child.start_kill();
        }
        let is_running = matches!(self.child.try_wait(), Ok(None));
        if let Some(waiter) = self.waiter.take_if(|_| !is_running) {
            waiter.wake();
        }
        self.tree.as_mut().is_some_and(|tree| tree.signal(kill)) || is_running
    }
}

fn spawn_failed(command: &Command, error: io::Error) -> NamedError {
    let program = command.as_std().get_program().to_string_lossy();
    let missing_folder = command
        .as_std()
        .get_current_dir()
        .filter(|folder| !folder.is_dir());
    let cause = match missing_folder {
        Some(folder) => format!(
            "its working directory `{}` does not exist",
            folder.display()
        ),
        None if error.kind() == ErrorKind::NotFound => {
            "it was not found; install it or check PATH".into()
        }
        None => error.to_string(),
    };
    NamedError::new(
        names::process::SPAWN_FAILED,
        format!("`{program}` cannot start: {cause}"),
    )
    .with("program", program)
    .with_source(error)
}
