//! The slash commands that are about the chat itself. All others come from the SDK's hooks.

use mia_core::events::{TurnFinished, TurnStarted};
use mia_core::{CommandOutput, CommandSpec, NamedError, Result, Session, StreamId, names};
use serde_json::json;

use super::{Chat, Next, Seat};
use crate::commands::sessions;
use crate::terminal::brief;
use crate::view::{count, spent};

const MOST_SESSIONS_LISTED: usize = 20;

/// The name, the arguments, and what it does.
const OWN: [(&str, &str, &str); 9] = [
    ("agent", "[KEY]", "List the agents, or switch to one"),
    ("help", "", "List the commands and the keys"),
    ("new", "", "Start a new session"),
    (
        "pde",
        "[REQUEST]",
        "Plan and run a request, or each from now on",
    ),
    ("quit", "", "Leave"),
    (
        "resume",
        "[N|ID]",
        "Go back to a session; by default the latest",
    ),
    (
        "retry",
        "",
        "Go on with a turn that failed or was cancelled",
    ),
    ("sessions", "", "List this project's other sessions"),
    ("usage", "", "Show what this session has used"),
];

const KEYS: [(&str, &str); 8] = [
    ("Tab", "Complete a /command or an @agent, or switch agent"),
    ("@agent", "Hand the request to a subagent first"),
    ("Alt-Enter", "Start a new line; so does \\ before Enter"),
    ("Up, Ctrl-R", "Recall or search what you typed before"),
    ("Ctrl-O", "Write the request in $VISUAL or $EDITOR"),
    ("Ctrl-L", "Clear the screen"),
    ("Ctrl-C", "Cancel the turn, or clear the line"),
    ("Ctrl-D", "Leave"),
];

impl Chat<'_> {
    /// Every command, by name. A hook's stands in place of the chat's own.
    pub(super) fn commands(&self) -> Vec<CommandSpec> {
        let config = self.mia.config();
        let own = OWN.iter().map(|&(name, hint, description)| {
            let primary = config
                .agents()
                .filter(|it| name == "agent" && it.mode().is_primary() && !it.is_hidden());
            CommandSpec::new(name, description)
                .with_hint(hint)
                .with_choices(primary.map(|agent| agent.key()))
        });
        let mut all = self.mia.agents().commands();
        all.extend(own);
        all.sort_by(|a, b| a.name.cmp(&b.name));
        all.dedup_by(|a, b| a.name == b.name);
        all
    }

    /// Runs `line` if it is one of the chat's own commands.
    pub(super) async fn own_command(&mut self, line: &str) -> Result<Option<Next>> {
        let Some(line) = line.trim().strip_prefix('/') else {
            return Ok(None);
        };
        let (name, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let name = name.to_lowercase();
        if self
            .mia
            .agents()
            .commands()
            .iter()
            .any(|it| it.name == name)
        {
            return Ok(None);
        }
        match (name.as_str(), rest.trim()) {
            ("quit" | "exit", _) => return Ok(Some(Next::Quit)),
            ("help" | "?", _) => self.help(),
            ("agent" | "agents", "") => self.list_agents(),
            ("agent", key) => {
                let key = self.mia.config().find_agent(key)?.key().to_owned();
                self.session.switch_agent(&key).await?;
                self.seats.take(Seat::Agent(key));
            }
            ("pde", "") => self.seats.take(Seat::Pde),
            ("pde", request) => return self.plan_and_run(request).await.map(Some),
            ("retry", "") => return self.retry().await.map(Some),
            ("new" | "clear" | "resume", _) if self.jobs.running() > 0 => {
                let message = "this session has jobs at work; wait for them, or /jobs cancel ID";
                return Err(NamedError::new(names::session::BUSY, message));
            }
            ("new" | "clear", "") => {
                let agent = self.session.state().await?.agent;
                let session = self.mia.new_session().agent(agent).await?;
                self.move_to(session, false).await?;
            }
            ("sessions", "") => self.list_sessions().await?,
            ("resume", which) => self.resume(which).await?,
            ("usage", "") => {
                let state = self.session.state().await?;
                let text = count(state.history.len(), "message") + &spent(&state.usage);
                self.answer(&CommandOutput::new(text).with_data(json!(state.usage)));
            }
            (name, _) if OWN.iter().any(|(own, ..)| *own == name) => {
                return Err(crate::bad_usage(format!("/{name} takes no arguments")));
            }
            _ => return Ok(None),
        }
        Ok(Some(Next::GoOn))
    }

    async fn retry(&mut self) -> Result<Next> {
        let events = self.session.events().await?;
        let last = events
            .iter()
            .rfind(|event| event.is::<TurnStarted>() || event.is::<TurnFinished>());
        if !last.is_some_and(|event| event.is::<TurnStarted>()) {
            let message =
                "there is nothing to retry, as no turn was left unfinished; type a request";
            return Err(NamedError::new(names::session::NOTHING_TO_RESUME, message));
        }
        self.take_turn(self.session.resume()).await
    }

    fn help(&self) {
        let commands = self.commands();
        let rows = commands.iter().map(|command| {
            let usage = format!("/{} {}", command.name, command.hint);
            (usage, command.description.clone())
        });
        let keys = KEYS.map(|(key, effect)| (key.to_owned(), effect.to_owned()));
        let text = format!("{}\n\n{}", self.table(rows), self.table(keys));
        self.answer(&CommandOutput::new(text).with_data(json!(commands)));
    }

    fn list_agents(&self) {
        let config = self.mia.config();
        let listed = config.agents().filter(|agent| !agent.is_hidden());
        let rows = listed.clone().map(|agent| {
            let sign = if agent.mode().is_primary() { "" } else { "@" };
            let about = brief(agent.description(), 200);
            (format!("{sign}{}", agent.key()), about)
        });
        let keys: Vec<_> = listed.map(|agent| agent.key()).collect();
        self.answer(&CommandOutput::new(self.table(rows)).with_data(json!(keys)));
    }

    async fn list_sessions(&self) -> Result<()> {
        let others = self.other_sessions().await?;
        let width = self.host.terminal.result_width().min(120);
        let rows = others.iter().zip(1..=MOST_SESSIONS_LISTED);
        let mut lines: Vec<_> = rows
            .map(|(session, number)| {
                let head = format!("{number:>2}  {:>11}  ", sessions::age(session));
                let title = sessions::title(session, width.saturating_sub(head.len()));
                head + &title
            })
            .collect();
        lines.push(match lines.is_empty() {
            true => "This project has no other session.".to_owned(),
            false => "/resume N goes back to one.".to_owned(),
        });
        self.answer(&CommandOutput::new(lines.join("\n")).with_data(json!(others)));
        Ok(())
    }

    async fn resume(&mut self, which: &str) -> Result<()> {
        let number = if which.is_empty() { "1" } else { which };
        let id = match number.parse::<usize>() {
            Ok(number) => {
                let others = self.other_sessions().await?;
                let found = number.checked_sub(1).and_then(|index| others.get(index));
                let missing = || {
                    let message = format!("there is no session {number}; /sessions lists them");
                    NamedError::new(names::session::NOT_FOUND, message)
                };
                found.ok_or_else(missing)?.session_id.clone()
            }
            Err(_) => StreamId::new(which),
        };
        if id != *self.session.id() {
            self.move_to(self.mia.session(&id).await?, true).await?;
        }
        self.recap().await
    }

    async fn other_sessions(&self) -> Result<Vec<mia_core::SessionSummary>> {
        let mut sessions = self.mia.agents().session_summaries().await?;
        sessions.retain(|it| it.session_id != *self.session.id());
        Ok(sessions)
    }

    async fn move_to(&mut self, session: Session, is_resumed: bool) -> Result<()> {
        let harnesses = &self.host.harnesses;
        let leaves_harness = harnesses.of_session(&self.session).await?.is_some()
            && harnesses.of_session(&session).await?.is_none();
        self.leave_session().await?;
        if leaves_harness {
            self.hint("This session follows no harness: no mode bounds its agent.");
        }
        (self.session, self.is_resumed) = (session, is_resumed);
        Ok(())
    }

    /// Two columns. A description that does not fit beside its name goes under it.
    fn table(&self, rows: impl IntoIterator<Item = (String, String)>) -> String {
        const NAME_WIDTH: usize = 16;
        let room = self.host.terminal.result_width().saturating_sub(NAME_WIDTH);
        let margin = format!("\n{:NAME_WIDTH$}", "");
        let row = |(name, about): (String, String)| {
            let about = crate::view::prose::wrap(&about, room).replace('\n', &margin);
            match name.trim_end() {
                name if name.len() < NAME_WIDTH => format!("{name:NAME_WIDTH$}{about}"),
                name => format!("{name}{margin}{about}"),
            }
        };
        rows.into_iter().map(row).collect::<Vec<_>>().join("\n")
    }
}
