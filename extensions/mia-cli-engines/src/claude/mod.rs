//! Claude Code, in its `stream-json` mode.

mod step;
mod tools;

use mia_agents::{Context, Engine, ModelRequest, ReplyWriter, StopReason, async_trait};
use mia_errors::Result;
use tokio::process::Command;

use self::step::{Ending, Step};
use crate::calls::offered;
use crate::conversation::{Prompt, Resumable, instructions};
use crate::launch::{Launch, Scratch, flag, settings};
use crate::process::Process;
use crate::program::Program;

const CLAUDE: Program = Program {
    name: "claude",
    package: "@anthropic-ai/claude-code",
    key_variable: "ANTHROPIC_API_KEY",
    own_variables: &["ANTHROPIC_", "CLAUDE_", "AWS_"],
};

const FLAGS: [&str; 11] = [
    "--print",
    "--verbose",
    "--input-format=stream-json",
    "--output-format=stream-json",
    "--include-partial-messages",
    "--permission-prompt-tool=stdio",
    "--permission-mode=manual",
    // Headless, it trusts any folder. A project's settings and MCP servers would start programs.
    "--setting-sources=user",
    "--strict-mcp-config",
    // A skill or command can run a shell line as it loads.
    "--disable-slash-commands",
    // Or a resumed session would keep the prompt of the agent that began it.
    "--system-prompt-snapshot=off",
];

const SWITCHES: [&str; 3] = [
    // `@file` in a prompt would read the file with no tool call.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS",
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS",
    "CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR",
];

/// Left alone it retries ten times, even after a 401, before the next model could take over.
const RETRIES: &str = "CLAUDE_CODE_MAX_RETRIES";
const EFFORTS: [&str; 5] = ["low", "medium", "high", "xhigh", "max"];
/// A schema travels as one argument, and systems limit their length.
const LONGEST_SCHEMA: usize = 30_000;

/// The user's `claude` program (Claude Code) as an engine.
///
/// The model is any name or alias that it accepts. `""` and `default` leave the choice to it.
#[derive(Clone, Debug)]
pub struct ClaudeCli(Launch);

settings!(ClaudeCli, CLAUDE);

#[async_trait]
impl Engine for ClaudeCli {
    async fn generate(
        &self,
        request: &ModelRequest,
        reply: &mut ReplyWriter,
        cx: &Context,
    ) -> Result<StopReason> {
        let mut session = Resumable::find(&CLAUDE, &request.messages, cx);
        loop {
            let ending = self.step(session.take(), request, reply, cx).await;
            match ending.map_err(|error| cx.agents().log().secrets().redact_error(error))? {
                Ending::Replied(stop) => return Ok(stop),
                Ending::SessionLost => {}
            }
        }
    }
}

impl ClaudeCli {
    async fn step(
        &self,
        session: Option<Resumable<'_>>,
        request: &ModelRequest,
        reply: &mut ReplyWriter,
        cx: &Context,
    ) -> Result<Ending> {
        let (scratch, schema) = (Scratch::new()?, enforceable_schema(request));
        let system = scratch.file("system.md", &instructions(request, schema.is_some()))?;
        let mut command = self.command(request, cx);
        // Its own prompt teaches its tools, and is only a cost without them.
        command.arg(match request.tools.is_empty() {
            true => flag("--system-prompt-file", system),
            false => flag("--append-system-prompt-file", system),
        });
        command.args(schema.as_ref().map(|schema| flag("--json-schema", schema)));
        command.args(session.as_ref().map(|session| flag("--resume", session.id)));

        let known = session.as_ref().map_or(0, |session| session.known);
        let prompt = Prompt::after(known, &request.messages);
        let step = Step::new(Process::start(&self.0, command, cx)?, request, reply, cx);
        step.expecting(session.is_some(), schema.is_some())
            .run(prompt)
            .await
    }

    fn command(&self, request: &ModelRequest, cx: &Context) -> Command {
        let mut command = self.0.command(request, cx);
        command.args(FLAGS).envs(SWITCHES.map(|name| (name, "1")));
        command.arg(flag("--tools", offered(tools::ALL, request, cx).join(",")));
        if !request.tools.is_empty() {
            command.arg(flag("--max-turns", cx.agent().steps().to_string()));
        }
        if cx.history().is_empty() {
            command.arg("--no-session-persistence");
        }
        let effort = request
            .variant
            .as_deref()
            .filter(|variant| EFFORTS.contains(variant));
        command.args(effort.map(|effort| flag("--effort", effort)));
        if !self.0.sets(RETRIES) {
            command.env(RETRIES, "2");
        }
        command
    }
}

/// The schema becomes a tool's, so it must describe an object. A meta-schema is refused.
fn enforceable_schema(request: &ModelRequest) -> Option<String> {
    let mut schema = request
        .output_schema
        .clone()
        .filter(|schema| schema["type"] == "object")?;
    schema.as_object_mut()?.remove("$schema");
    Some(schema.to_string()).filter(|text| text.len() <= LONGEST_SCHEMA)
}
