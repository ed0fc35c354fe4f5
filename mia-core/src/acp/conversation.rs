//! A session that the editor has open: its mode, its commands and its MCP servers.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use agent_client_protocol::v1::schema::{self as wire, SessionUpdate};
use mia_agents::config::{McpServer, McpTransport};
use mia_agents::{CancellationToken, CommandSpec, Session, TurnOptions};
use mia_errors::{NamedError, Result, names};
use mia_runtime::Secret;
use mia_runtime::support::lock;

use super::editor::Editor;
use super::projects::resolved;
use super::prompt::RunCommand;
use super::view::View;
use crate::Mia;

pub(super) struct Conversation {
    pub(super) mia: Mia,
    pub(super) session: Session,
    pub(super) editor: Editor,
    pub(super) options: TurnOptions,
    /// Held by a prompt. The next one waits for it.
    pub(super) floor: tokio::sync::Mutex<()>,
    /// The session's folder as the editor spells it, which is how it knows its files.
    cwd: PathBuf,
    closing: CancellationToken,
    state: Mutex<State>,
}

struct State {
    /// Cancels every prompt so far.
    prompts: CancellationToken,
    /// The mode that the editor shows.
    mode: String,
    /// Whether the session has yet to be switched to it.
    is_mode_pending: bool,
    commands: Vec<CommandSpec>,
    /// Shown with the first prompt.
    warnings: Vec<String>,
}

impl Conversation {
    pub(super) async fn open(
        mia: Mia,
        session: Session,
        editor: Editor,
        cwd: &Path,
        closing: CancellationToken,
    ) -> Result<Self> {
        let stored = session.state().await?;
        let config = mia.config();
        let warnings = config.warnings().iter();
        let state = State {
            prompts: closing.child_token(),
            mode: stored.agent,
            is_mode_pending: false,
            commands: Vec::new(),
            warnings: warnings.map(|it| it.message().to_owned()).collect(),
        };
        let is_same_folder = resolved(cwd)? == stored.cwd;
        Ok(Self {
            mia,
            session,
            editor,
            options: TurnOptions::new(),
            floor: tokio::sync::Mutex::default(),
            cwd: if is_same_folder {
                cwd.to_owned()
            } else {
                stored.cwd
            },
            closing,
            state: Mutex::new(state),
        })
    }

    /// The editor's servers belong to this session alone. One that the config names too stays the config's.
    pub(super) fn equipped(mut self, options: TurnOptions, servers: Vec<wire::McpServer>) -> Self {
        let (offered, config) = (servers.len(), self.mia.config());
        let usable = servers
            .into_iter()
            .filter_map(|it| mcp_server(it, &self.cwd));
        let mut servers: Vec<_> = usable.collect();
        if servers.len() < offered {
            let warning = "an MCP server of the editor's is left out; use stdio or streamable HTTP";
            lock(&self.state).warnings.push(warning.to_owned());
        }
        servers.retain(|server| config.mcp_servers().iter().all(|it| it.name != server.name));
        self.options = options.with_hook(mia_mcp::Mcp::of(servers));
        self
    }

    pub(super) fn view(&self) -> View {
        let (editor, id) = (self.editor.clone(), self.session.id().clone());
        View::new(editor, id, self.cwd.clone())
    }

    pub(super) async fn replay(&self) -> Result<()> {
        let events = self.session.events().await?;
        self.view().replay(&events);
        Ok(())
    }

    pub(super) fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.state).warnings)
    }

    /// What cancels a prompt that arrives now.
    pub(super) fn cancellation(&self) -> CancellationToken {
        lock(&self.state).prompts.child_token()
    }

    pub(super) fn cancel(&self) {
        let next = self.closing.child_token();
        std::mem::replace(&mut lock(&self.state).prompts, next).cancel();
    }

    /// Cancels its work, and waits until that has stopped.
    pub(super) async fn close(&self) {
        self.closing.cancel();
        drop(self.floor.lock().await);
    }

    /// The primary agents. A hidden one is listed only while it is the session's.
    pub(super) fn modes(&self) -> wire::SessionModeState {
        let (config, current) = (self.mia.config(), lock(&self.state).mode.clone());
        let agents = config.agents().filter(|agent| {
            agent.key() == current || (agent.mode().is_primary() && !agent.is_hidden())
        });
        let modes = agents.map(|agent| {
            let description = Some(agent.description().to_owned()).filter(|it| !it.is_empty());
            wire::SessionMode::new(agent.key().to_owned(), agent.name()).description(description)
        });
        let modes = modes.collect();
        wire::SessionModeState::new(current, modes)
    }

    /// A turn keeps its agent, so a change in the middle of one waits for its end.
    pub(super) async fn set_mode(&self, key: &str) -> Result<()> {
        let modes = self.modes().available_modes;
        let keys: Vec<_> = modes.iter().map(|mode| &*mode.id.0).collect();
        if !keys.contains(&key) {
            let message = format!("there is no mode `{key}`; use one of {}", keys.join(", "));
            return Err(NamedError::new(names::agent::NOT_FOUND, message).with("agent", key));
        }
        let before = self.want_mode(key.to_owned());
        if let Ok(_floor) = self.floor.try_lock() {
            // After an error, the editor goes on showing the mode before.
            let settled = self.settle_mode().await;
            return settled.inspect_err(|_| drop(self.want_mode(before)));
        }
        let mut view = self.view();
        view.follow_text();
        view.warn(&format!(
            "`{key}` takes over with the next prompt; cancel this one to stop its agent"
        ));
        Ok(())
    }

    /// Switches to the mode that the editor asked for. If that fails, it is still pending, so that
    /// no turn is taken by another agent than the editor shows.
    pub(super) async fn settle_mode(&self) -> Result<()> {
        while let Some(key) = self.pending_mode() {
            if self.session.state().await?.agent != key {
                self.session.switch_agent(&key).await?;
            }
            let mut state = lock(&self.state);
            state.is_mode_pending = state.mode != key;
        }
        Ok(())
    }

    /// Tells the editor what a command or a hook has changed.
    pub(super) async fn report_changes(&self) -> Result<()> {
        self.settle_mode().await?;
        let agent = self.session.state().await?.agent;
        self.offer_commands();
        let mut state = lock(&self.state);
        if !state.is_mode_pending && state.mode != agent {
            state.mode.clone_from(&agent);
            let update = wire::CurrentModeUpdate::new(agent);
            self.editor.update(SessionUpdate::CurrentModeUpdate(update));
        }
        Ok(())
    }

    /// Sends the slash commands, unless the editor has them already.
    pub(super) fn offer_commands(&self) {
        let mut specs = self.mia.agents().commands();
        specs.extend(RunCommand::specs(&specs));
        if std::mem::replace(&mut lock(&self.state).commands, specs.clone()) == specs {
            return;
        }
        let commands = specs.into_iter().map(|spec| {
            let input = Some(spec.hint).filter(|hint| !hint.is_empty());
            let input = input.map(wire::UnstructuredCommandInput::new);
            wire::AvailableCommand::new(spec.name, spec.description)
                .input(input.map(wire::AvailableCommandInput::Unstructured))
        });
        let update = wire::AvailableCommandsUpdate::new(commands.collect());
        self.editor
            .update(SessionUpdate::AvailableCommandsUpdate(update));
    }

    /// Returns the mode before.
    fn want_mode(&self, key: String) -> String {
        let mut state = lock(&self.state);
        state.is_mode_pending = true;
        std::mem::replace(&mut state.mode, key)
    }

    fn pending_mode(&self) -> Option<String> {
        let state = lock(&self.state);
        state.is_mode_pending.then(|| state.mode.clone())
    }
}

fn mcp_server(server: wire::McpServer, cwd: &Path) -> Option<McpServer> {
    match server {
        wire::McpServer::Stdio(server) => {
            let program = server.command.to_string_lossy().into_owned();
            let variables = server.env.into_iter();
            let transport = McpTransport::Local {
                command: std::iter::once(program).chain(server.args).collect(),
                environment: variables
                    .map(|it| (it.name, Secret::new(it.value)))
                    .collect(),
                cwd: cwd.to_owned(),
            };
            Some(McpServer::new(server.name, transport))
        }
        wire::McpServer::Http(server) => {
            let headers = server.headers.into_iter();
            let transport = McpTransport::Remote {
                url: server.url,
                headers: headers.map(|it| (it.name, Secret::new(it.value))).collect(),
            };
            Some(McpServer::new(server.name, transport))
        }
        _ => None,
    }
}
