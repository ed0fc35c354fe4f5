//! A conversation at the terminal, or with the lines of a pipe.

mod commands;
mod editor;
mod input;
mod jobs;
mod recap;
mod seats;
mod work;

use mia_core::events::{AgentSwitched, SessionCreated};
use mia_core::{Mia, ModelRef, Result, Session, names};

use self::input::Input;
use self::jobs::Jobs;
use self::seats::{Seat, Seats};
use crate::exit::Exit;
use crate::host::Host;
use crate::view::calls::dim;
use crate::view::{self, prose};

/// How a conversation starts.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Options {
    /// Requests are planned and run, and not put to an agent.
    pub(crate) pde: bool,
    /// The session is not new: its end is shown, and it is kept even if nothing is said.
    pub(crate) is_resumed: bool,
}

/// Talks in `session` until the user leaves. Call it under [`Host::supervise`].
pub(crate) async fn converse(
    host: &Host,
    mia: &Mia,
    session: Session,
    options: Options,
) -> Result<Exit> {
    let mut chat = Chat {
        host,
        mia,
        session,
        is_resumed: options.is_resumed,
        seats: Seats::new(options.pde),
        jobs: Jobs::new(mia),
        detaches_jobs: false,
        model: None,
    };
    let outcome = tokio::select! {
        outcome = chat.talk() => outcome,
        never = stop_on_hang_up(host) => match never {},
    };
    if let Err(error) = chat.leave_session().await {
        host.warn(&error);
    }
    outcome
}

struct Chat<'a> {
    host: &'a Host,
    mia: &'a Mia,
    session: Session,
    is_resumed: bool,
    seats: Seats,
    jobs: Jobs,
    /// Only the line editor can show jobs between turns. Without it, a turn waits for its own.
    detaches_jobs: bool,
    /// The model that was named last.
    model: Option<ModelRef>,
}

/// What comes after a line.
enum Next {
    GoOn,
    /// It did not end well, and that has been shown.
    Stumbled(Exit),
    Quit,
}

impl From<Exit> for Next {
    fn from(exit: Exit) -> Self {
        match exit {
            Exit::Done => Self::GoOn,
            exit => Self::Stumbled(exit),
        }
    }
}

impl Chat<'_> {
    async fn talk(&mut self) -> Result<Exit> {
        let (host, terminal) = (self.host, &self.host.terminal);
        self.refresh_seats().await?;
        self.settle_model().await?;
        let mut input = Input::open(host, self.mia);
        self.detaches_jobs = matches!(input, Input::Editor(_));
        if terminal.is_interactive() && self.is_resumed {
            self.recap().await?;
        }
        let mut has_warned = false;
        loop {
            let line = input.read(self).await?;
            if host.interruption.is_cancelled() {
                return Ok(Exit::Interrupted);
            }
            let Some(line) = line else {
                if self.may_leave(&mut has_warned) {
                    return Ok(Exit::Done);
                }
                continue;
            };
            if terminal.is_interactive() {
                host.start_foreground_work();
            }
            match self.obey(&line).await {
                _ if host.interruption.is_cancelled() => return Ok(Exit::Interrupted),
                Ok(Next::Quit) if self.may_leave(&mut has_warned) => return Ok(Exit::Done),
                Ok(Next::Quit) => continue,
                // A script's later lines count on its earlier ones.
                Ok(Next::Stumbled(exit)) if !terminal.is_interactive() => return Ok(exit),
                Err(error) if !terminal.is_interactive() => return Err(error),
                Err(error) if error.name() == names::session::CANCELLED => {
                    self.hint("Cancelled. /retry goes on with it.");
                }
                Err(error) => view::report(terminal, host.flags.json, &error),
                Ok(_) => {}
            }
            has_warned = false;
            self.refresh_seats().await?;
            if terminal.is_interactive() && !line.trim().is_empty() {
                terminal.note("");
            }
        }
    }

    async fn obey(&mut self, line: &str) -> Result<Next> {
        if let Seat::Agent(key) = self.seats.taken()
            && self.session.state().await?.agent != *key
        {
            self.session.switch_agent(key).await?;
        }
        if line.trim().is_empty() {
            return Ok(Next::GoOn);
        }
        if let Some(next) = self.own_command(line).await? {
            return Ok(next);
        }
        let command = self.host.interruptible(self.session.command(line));
        let Some(output) = command.await?? else {
            return self.request(line).await;
        };
        self.answer(&output);
        match &output.prompt {
            Some(prompt) => self.take_turn(self.session.prompt(prompt.as_str())).await,
            None => Ok(Exit::from(&output).into()),
        }
    }

    /// Leaving ends the jobs, so it takes two tries while there are any.
    fn may_leave(&self, has_warned: &mut bool) -> bool {
        if self.jobs.running() == 0 || std::mem::replace(has_warned, true) {
            return true;
        }
        let jobs = view::count(self.jobs.running(), "job");
        self.hint(&format!("Leave again to stop {jobs} still at work."));
        false
    }

    /// A command, or a turn, may have changed the config or the agent.
    async fn refresh_seats(&mut self) -> Result<()> {
        let active = self.session.state().await?.agent;
        self.seats.refresh(&self.mia.config(), active);
        Ok(())
    }

    /// Says how to come back to the session, or deletes it if nothing happened in it.
    async fn leave_session(&self) -> Result<()> {
        let events = self.session.events().await?;
        let is_unused = events
            .iter()
            .all(|event| event.is::<SessionCreated>() || event.is::<AgentSwitched>());
        if is_unused && !self.is_resumed {
            return self.mia.agents().delete_session(self.session.id()).await;
        }
        if !self.host.flags.json {
            // A harness may keep its sessions in a store of its own.
            let way = match self.host.harnesses.of_session(&self.session).await? {
                Some(running) => format!("harness run {}", running.harness().manifest().id()),
                None => "chat".to_owned(),
            };
            let command = format!("mia {way} --session {}", self.session.id());
            self.host.terminal.note(dim("To come back:"));
            self.host.terminal.note(dim(command));
        }
        Ok(())
    }

    fn answer(&self, output: &mia_core::CommandOutput) {
        view::command::show(output, &self.session, self.host);
    }

    fn hint(&self, hint: &str) {
        let terminal = &self.host.terminal;
        terminal.note(dim(prose::wrap(hint, terminal.width())));
    }
}

/// A closed window, or Ctrl-\, ends the chat as SIGTERM does: in order, with the terminal restored.
async fn stop_on_hang_up(host: &Host) -> std::convert::Infallible {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        // A piped chat may run under `nohup`.
        if host.terminal.is_interactive()
            && let Ok(mut hang_up) = signal(SignalKind::hangup())
            && let Ok(mut quit) = signal(SignalKind::quit())
        {
            tokio::select! {
                _ = hang_up.recv() => {}
                _ = quit.recv() => {}
            }
            host.interruption.cancel();
        }
    }
    #[cfg(not(unix))]
    let _ = host;
    std::future::pending().await
}
