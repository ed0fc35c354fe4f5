use std::io;

use mia_errors::{Result, ResultExt, names};
#[cfg(unix)]
use tokio::signal::unix::{Signal as Interrupt, Signal as Terminate, SignalKind, signal};
#[cfg(windows)]
use tokio::signal::windows::{CtrlC as Interrupt, CtrlClose as Terminate, ctrl_c, ctrl_close};

use crate::Registry;

/// A request that the process stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Signal {
    /// Ctrl-C, or SIGINT.
    Interrupt,
    /// SIGTERM, or on Windows a closed console.
    Terminate,
}

impl Signal {
    /// The status that a shell reports for a process that this signal ended: 130 or 143.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Interrupt => 130,
            Self::Terminate => 143,
        }
    }
}

/// Ctrl-C and SIGTERM, for a host that asks for them.
///
/// ```no_run
/// use mia_runtime::{Registry, Signals};
///
/// # async fn cancel_the_run() {}
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> mia_errors::Result<std::process::ExitCode> {
/// let mut signals = Signals::listen()?;
/// let signal = signals.dispose_after(&Registry::global(), cancel_the_run()).await?;
/// Ok(signal.exit_code().into())
/// # }
/// ```
#[derive(Debug)]
pub struct Signals {
    interrupt: Interrupt,
    terminate: Terminate,
}

impl Signals {
    /// Installs the handlers. From now on neither signal ends the process by itself, even after this
    /// value is dropped.
    pub fn listen() -> Result<Self> {
        Self::install().or_named_with(names::process::SIGNAL_FAILED, || {
            "signals cannot be handled".into()
        })
    }

    /// Waits for the next signal. It is cancel-safe.
    pub async fn next(&mut self) -> Signal {
        tokio::select! {
            Some(()) = self.interrupt.recv() => Signal::Interrupt,
            Some(()) = self.terminate.recv() => Signal::Terminate,
            else => std::future::pending().await,
        }
    }

    /// Waits for a signal, then disposes everything in `registry`.
    pub async fn dispose(&mut self, registry: &Registry) -> Result<Signal> {
        self.dispose_after(registry, async {}).await
    }

    /// Waits for a signal, runs `wind_down`, then disposes everything in `registry`.
    ///
    /// `wind_down` is where a host cancels its run and waits for the last events to be stored. A
    /// second signal cuts it short.
    pub async fn dispose_after(
        &mut self,
        registry: &Registry,
        wind_down: impl Future<Output = ()>,
    ) -> Result<Signal> {
        let signal = self.next().await;
        tokio::select! {
            biased;
            () = wind_down => {}
            _ = self.next() => {}
        }
        registry.dispose_all().await?;
        Ok(signal)
    }

    fn install() -> io::Result<Self> {
        tokio::runtime::Handle::try_current().map_err(io::Error::other)?;
        #[cfg(unix)]
        let (interrupt, terminate) = (
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
        );
        #[cfg(windows)]
        let (interrupt, terminate) = (ctrl_c()?, ctrl_close()?);
        Ok(Self {
            interrupt,
            terminate,
        })
    }
}
