//! A host as an agent of the Agent Client Protocol, for editors.
//!
//! - An [`Acp`] serves one editor, until its input ends.
//! - The editor names a folder for each session, and the host makes a [`Mia`] for each folder.
//! - What a policy or a plan leaves to a person is put to the editor.
//!
//! ```no_run
//! use mia_core::Mia;
//! use mia_core::acp::Acp;
//!
//! # #[tokio::main] async fn main() -> mia_core::Result<()> {
//! Acp::stdio().serve(|folder| async { Mia::builder(folder).build() }).await
//! # }
//! ```

mod conversation;
mod editor;
mod link;
mod markdown;
mod projects;
mod prompt;
mod server;
mod view;

use std::fmt;
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::Arc;

use mia_agents::{Approver, CancellationToken, TurnOptions};
use mia_errors::Result;
use mia_pde::{PlanApprover, RunOptions, RunReport};
use tokio::io::{AsyncRead, AsyncWrite};

use crate::Mia;
use projects::Projects;
use server::Server;

type Input = Pin<Box<dyn AsyncRead + Send>>;
type Output = Pin<Box<dyn AsyncWrite + Send>>;
type BeforeRun = dyn Fn(RunOptions, Option<&RunReport>) -> Result<RunOptions> + Send + Sync;

/// The agent's end of a connection to one editor. It speaks version 1 of the protocol.
#[must_use = "nothing happens until it is served"]
pub struct Acp {
    input: Input,
    output: Output,
    settings: Settings,
}

struct Settings {
    name: String,
    version: String,
    turn_options: TurnOptions,
    approver: Option<Arc<dyn Approver>>,
    plan_approver: Option<Arc<dyn PlanApprover>>,
    before_run: Box<BeforeRun>,
    shutdown: CancellationToken,
}

impl Acp {
    /// On the process's standard input and output. Nothing else may use them meanwhile.
    pub fn stdio() -> Self {
        Self::new(tokio::io::stdin(), tokio::io::stdout())
    }

    /// On any pair of streams.
    pub fn new(
        input: impl AsyncRead + Send + 'static,
        output: impl AsyncWrite + Send + 'static,
    ) -> Self {
        Self {
            input: Box::pin(input),
            output: Box::pin(output),
            settings: Settings {
                name: "mia".to_owned(),
                version: env!("CARGO_PKG_VERSION").to_owned(),
                turn_options: TurnOptions::new(),
                approver: None,
                plan_approver: None,
                before_run: Box::new(|options, _| Ok(options)),
                shutdown: CancellationToken::new(),
            },
        }
    }

    /// Sets the name and version that the editor is told, in place of mia's.
    pub fn name(mut self, name: impl Into<String>, version: impl Into<String>) -> Self {
        (self.settings.name, self.settings.version) = (name.into(), version.into());
        self
    }

    /// Sets what every turn and run gets. Their approver and their cancellation are replaced.
    pub fn turn_options(mut self, options: TurnOptions) -> Self {
        self.settings.turn_options = options;
        self
    }

    /// Settles a policy's `ask` with `approver`, instead of in the editor.
    pub fn approver(mut self, approver: impl Approver) -> Self {
        self.settings.approver = Some(Arc::new(approver));
        self
    }

    /// Settles plans, checkpoints and re-runs with `approver`, instead of in the editor.
    pub fn plan_approver(mut self, approver: impl PlanApprover) -> Self {
        self.settings.plan_approver = Some(Arc::new(approver));
        self
    }

    /// Has the last word on each run's options, such as its budget, or refuses the run. For a resume,
    /// `settle` also gets the run so far. The turn options are always the session's.
    pub fn before_run(
        mut self,
        settle: impl Fn(RunOptions, Option<&RunReport>) -> Result<RunOptions> + Send + Sync + 'static,
    ) -> Self {
        self.settings.before_run = Box::new(settle);
        self
    }

    /// Also ends when `token` is cancelled, as it does when the input ends.
    pub fn shutdown(mut self, token: CancellationToken) -> Self {
        self.settings.shutdown = token;
        self
    }

    /// Serves the editor. `open` is called once for each folder that it works in, and again after an
    /// error, which the editor is shown.
    ///
    /// When the input ends, it cancels the work in progress, waits until that has recorded where it
    /// stopped, and disposes each `Mia` that `open` gave it.
    pub async fn serve<F>(self, open: impl Fn(PathBuf) -> F) -> Result<()>
    where
        F: Future<Output = Result<Mia>>,
    {
        let server = Server::new(self.settings, Projects::new(open));
        let (sender, inbox) = tokio::sync::mpsc::unbounded_channel();
        let served = CancellationToken::new();
        let connection = link::connect(self.input, self.output, sender, served.clone());
        let serving = async {
            let _served = served.drop_guard();
            server.serve(inbox).await
        };
        let (connection, serving) = tokio::join!(connection, serving);
        connection.and(serving)
    }
}

impl fmt::Debug for Acp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Acp")
            .field("name", &self.settings.name)
            .finish_non_exhaustive()
    }
}
