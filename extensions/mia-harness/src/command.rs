//! `/harness`.

use mia_agents::{Command, CommandOutput, CommandSpec, Session, async_trait};
use mia_errors::{NamedError, Result, names};
use serde_json::json;

use crate::{HarnessSession, Harnesses};

pub(crate) const NAME: &str = "harness";
const USAGE: &str = "[list | start ID | mode ID | approve | state [JSON]]";

pub(crate) struct HarnessCommand(pub Harnesses);

#[async_trait]
impl Command for HarnessCommand {
    fn spec(&self) -> CommandSpec {
        CommandSpec::new(
            NAME,
            "Show or change this session's harness, mode and state",
        )
        .with_hint(USAGE)
        .with_choices(["status", "list", "start", "mode", "approve", "state"])
    }

    async fn run(&self, arguments: &str, session: &Session) -> Result<CommandOutput> {
        let (verb, rest) = arguments
            .split_once(char::is_whitespace)
            .unwrap_or((arguments, ""));
        let (verb, rest) = (verb.to_ascii_lowercase(), rest.trim());
        if (verb.as_str(), rest) == ("list", "") {
            return self.list(session);
        }
        match (self.0.of_session(session).await?, verb.as_str(), rest) {
            (None, "" | "status", "") => self.list(session),
            (None, "start", id) if !id.is_empty() => status(&self.start(id, session).await?).await,
            (None, "mode" | "approve" | "state", _) => Err(misused(
                "this session follows no harness; use `/harness start ID`",
            )),
            (Some(_), "start", _) => Err(misused(
                "this session follows a harness already; start a new session for another",
            )),
            (Some(running), "" | "status" | "mode" | "state", "") => status(&running).await,
            (Some(running), "mode", id) => {
                running.switch_mode(id).await?;
                status(&running).await
            }
            (Some(running), "approve", "") => {
                running.approve_plan().await?;
                Ok(status(&running)
                    .await?
                    .with_prompt("I approve the plan. Go on."))
            }
            (Some(running), "state", changes) => {
                let changes = serde_json::from_str(changes).map_err(|error| {
                    misused(format!("that is not JSON ({error}); write the keys to change, as in {{\"done\": true}}"))
                })?;
                running.state().merge(changes).await?;
                status(&running).await
            }
            _ => Err(misused(format!("use /harness {USAGE}"))),
        }
    }
}

impl HarnessCommand {
    fn list(&self, session: &Session) -> Result<CommandOutput> {
        let (mut lines, mut data) = (Vec::new(), Vec::new());
        for id in self.0.ids(session.agents())? {
            let harness = self.0.get(&id, session.agents());
            match harness.as_ref().map(|it| it.manifest()) {
                Ok(it) => {
                    lines.push(
                        format!("{id}: {}. {}", it.name(), it.description())
                            .trim_end()
                            .to_owned(),
                    );
                    data.push(
                        json!({"id": id, "name": it.name(), "description": it.description()}),
                    );
                }
                Err(error) => {
                    lines.push(format!("{id} cannot be used: {}", error.message()));
                    data.push(json!({"id": id, "error": error}));
                }
            }
        }
        if lines.is_empty() {
            lines.push("There are no harnesses.".to_owned());
        }
        Ok(CommandOutput::new(lines.join("\n")).with_data(json!({"harnesses": data})))
    }

    /// This session cannot move to another store or folder, and has no handle to own background work.
    async fn start(&self, id: &str, session: &Session) -> Result<HarnessSession> {
        let harness = self.0.get(id, session.agents())?;
        let parts = harness.parts();
        let own = [
            (parts.storage.store.is_some(), "storage"),
            (parts.workspace.is_some(), "workspace"),
            (!parts.heartbeats.is_empty(), "heartbeats"),
            (parts.observer.is_some(), "observability"),
        ];
        if let Some((_, key)) = own.into_iter().find(|(is_set, _)| *is_set) {
            return Err(misused(format!(
                "`{id}` has its own `{key}`, and so cannot take over this session; run it in one of its own"
            )));
        }
        let running = HarnessSession::new(harness, session.clone());
        running.begin().await?;
        Ok(running)
    }
}

async fn status(running: &HarnessSession) -> Result<CommandOutput> {
    let (status, harness) = (running.status().await?, running.harness());
    let mut lines = vec![format!(
        "{} {}",
        harness.manifest().name(),
        harness.manifest().version()
    )];
    for mode in harness.modes() {
        let mark = if mode.id == status.mode { '*' } else { ' ' };
        let line = format!("{mark} {} ({}) {}", mode.id, mode.agent, mode.description);
        lines.push(line.trim_end().to_owned());
    }
    if status.awaits_plan {
        lines.push("This mode holds until its plan is approved.".to_owned());
    }
    lines.push(format!("State: {}", status.state));
    Ok(CommandOutput::new(lines.join("\n")).with_data(json!(status)))
}

fn misused(message: impl Into<String>) -> NamedError {
    NamedError::new(names::command::INVALID_ARGUMENTS, message)
}
