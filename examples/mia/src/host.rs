//! What every command shares: the flags, the terminal, and the way to a config and a `Mia`.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use console::style;
use mia_core::harness::Harnesses;
use mia_core::runtime::{Signal, Signals};
use mia_core::{
    CancellationToken, Config, ConfigLoader, Mia, NamedError, Registry, Result, TurnOptions, names,
};

use crate::approver::TerminalApprover;
use crate::cli::Flags;
use crate::crew::Crew;
use crate::exit::Exit;
use crate::terminal::Terminal;
use crate::trust;

/// How long an interrupted command may take to record where it stopped.
const TIME_TO_STOP: std::time::Duration = std::time::Duration::from_secs(10);

#[derive(Debug)]
pub(crate) struct Host {
    pub(crate) flags: Flags,
    pub(crate) terminal: Terminal,
    pub(crate) harnesses: Harnesses,
    /// Cancelled by Ctrl-C and SIGTERM.
    pub(crate) interruption: CancellationToken,
    /// Set while Ctrl-C cancels this instead of the whole command.
    foreground: RefCell<Option<CancellationToken>>,
    /// How the `Mia` loaded its config.
    loader: RefCell<Option<ConfigLoader>>,
}

impl Host {
    pub(crate) fn new(flags: Flags, terminal: Terminal) -> Self {
        Self {
            flags,
            terminal,
            harnesses: Harnesses::of_project(),
            interruption: CancellationToken::new(),
            foreground: RefCell::default(),
            loader: RefCell::default(),
        }
    }

    /// Runs a command, and then disposes everything. A signal asks the command to stop, and a
    /// second one stops waiting for it.
    pub(crate) async fn supervise(
        &self,
        command: impl Future<Output = Result<Exit>>,
    ) -> Result<Exit> {
        let mut signals = Signals::listen()?;
        let impatience = async {
            while let Some(signal) = self.interruption.run_until_cancelled(signals.next()).await {
                match &*self.foreground.borrow() {
                    // Work that will not stop must not hold the user for ever.
                    Some(work) if signal == Signal::Interrupt && !work.is_cancelled() => {
                        work.cancel();
                    }
                    _ => break,
                }
            }
            self.interruption.cancel();
            let _ = tokio::time::timeout(TIME_TO_STOP, signals.next()).await;
        };
        let outcome = tokio::select! {
            outcome = command => outcome,
            () = impatience => Err(interrupted()),
        };
        self.terminal.set_live(Vec::new());
        if let Err(error) = Registry::global().dispose_all().await {
            self.warn(&error);
        }
        outcome
    }

    /// From now on Ctrl-C cancels only the work that begins after this call, and the command goes on.
    pub(crate) fn start_foreground_work(&self) {
        let work = self.interruption.child_token();
        self.foreground.replace(Some(work));
    }

    /// What a signal cancels of the work that begins now.
    pub(crate) fn cancellation(&self) -> CancellationToken {
        let foreground = self.foreground.borrow().clone();
        foreground.unwrap_or_else(|| self.interruption.clone())
    }

    /// Runs work that has nothing to record, and drops it on a signal.
    pub(crate) async fn interruptible<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        self.cancellation()
            .run_until_cancelled(work)
            .await
            .ok_or_else(interrupted)
    }

    /// A path from the command line. As with git, `-C` applies to it, and a file that is only
    /// found from where the command was typed is taken from there.
    pub(crate) fn path(&self, given: &Path) -> PathBuf {
        let in_project = self.flags.directory.join(given);
        if !in_project.exists() && given.exists() {
            given.to_owned()
        } else {
            in_project
        }
    }

    /// Changes the config of `mia` from here on, as a flag would have.
    pub(crate) fn reconfigure(
        &self,
        mia: &Mia,
        change: impl FnOnce(ConfigLoader) -> Result<ConfigLoader>,
    ) -> Result<()> {
        if let Some(loader) = self.loader.borrow_mut().as_mut() {
            *loader = change(loader.clone())?;
            mia.agents().set_config(loader.load()?);
        }
        Ok(())
    }

    /// The flags that say who works and within which bounds.
    pub(crate) fn crew(&self) -> Crew {
        let ceiling = self.flags.ceiling.as_ref().map(|file| self.path(file));
        Crew {
            models: self.flags.model.clone(),
            agent: self.flags.agent.clone(),
            governed: self.flags.governed,
            ceiling: ceiling.map(|file| std::path::absolute(&file).unwrap_or(file)),
        }
    }

    /// The project's config, with its trust settled. Its warnings are the caller's to show.
    pub(crate) async fn config(&self) -> Result<Config> {
        Ok(self.settled_loader().await?.1)
    }

    /// A `Mia` with the config, the flags and the approvers in place. The config's warnings are shown.
    pub(crate) async fn mia(&self) -> Result<Mia> {
        let mia = self.quiet_mia().await?;
        for warning in mia.config().warnings() {
            self.warn(warning);
        }
        Ok(mia)
    }

    /// The same, for a command that shows the warnings its own way.
    pub(crate) async fn quiet_mia(&self) -> Result<Mia> {
        let (loader, config) = self.settled_loader().await?;
        if let Some(agent) = &self.flags.agent {
            config.agent(agent)?;
        }
        self.loader.replace(Some(loader.clone()));
        let approver = TerminalApprover::new(self.terminal.clone(), &self.flags);
        let builder = Mia::builder(&self.flags.directory).config(|_| loader);
        builder
            .approver(approver.clone())
            .plan_approver(approver)
            .hook(self.harnesses.clone())
            .build()
    }

    /// What the flags add to a turn or a run.
    pub(crate) fn turn_options(&self, crew: &Crew) -> TurnOptions {
        let options = TurnOptions::new().with_cancellation(self.cancellation());
        crew.models
            .iter()
            .cloned()
            .fold(options, TurnOptions::with_model)
    }

    pub(crate) fn warn(&self, warning: &NamedError) {
        let label = style("warning:").for_stderr().yellow().bold().to_string();
        let whole = format!("warning: {}", warning.message());
        let whole = crate::view::prose::wrap(&whole, self.terminal.width());
        self.terminal.note(whole.replacen("warning:", &label, 1));
    }

    async fn settled_loader(&self) -> Result<(ConfigLoader, Config)> {
        let loader = Mia::loader(&self.flags.directory).trust(self.flags.trust);
        let mut loader = self.crew().apply(loader)?;
        let config = loader.load()?;
        match self
            .interruptible(trust::settle(&config, &self.terminal))
            .await??
        {
            Some(trust) => {
                loader = loader.trust(trust);
                let config = loader.load()?;
                Ok((loader, config))
            }
            None => Ok((loader, config)),
        }
    }
}

fn interrupted() -> NamedError {
    NamedError::new(names::session::CANCELLED, "interrupted")
}
