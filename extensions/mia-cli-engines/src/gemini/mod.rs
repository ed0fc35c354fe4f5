//! Gemini CLI, over the Agent Client Protocol: the only mode in which it asks its host.

mod step;
mod tools;

use mia_agents::{Context, Engine, ModelRequest, ReplyWriter, StopReason, async_trait};
use mia_errors::{NamedError, Result, names};
use tokio::process::Command;

use self::step::Step;
use crate::calls::offered;
use crate::conversation::instructions;
use crate::launch::{Launch, Scratch, flag, settings};
use crate::process::Process;
use crate::program::Program;

const GEMINI: Program = Program {
    name: "gemini",
    package: "@google/gemini-cli",
    key_variable: "GEMINI_API_KEY",
    own_variables: &["GEMINI_", "GOOGLE_"],
};

/// The user's `gemini` program (Gemini CLI) as an engine.
///
/// The model is any name or alias that it accepts. `""` and `default` leave the choice to it.
#[derive(Clone, Debug)]
pub struct GeminiCli(Launch);

settings!(GeminiCli, GEMINI);

#[async_trait]
impl Engine for GeminiCli {
    async fn generate(
        &self,
        request: &ModelRequest,
        reply: &mut ReplyWriter,
        cx: &Context,
    ) -> Result<StopReason> {
        let scratch = Scratch::new()?;
        let process = Process::start(&self.0, self.command(&scratch, request, cx)?, cx)?;
        let ending = Step::new(process, request, reply, cx).run().await;
        ending.map_err(|error| cx.agents().log().secrets().redact_error(error))
    }
}

impl GeminiCli {
    fn command(&self, scratch: &Scratch, request: &ModelRequest, cx: &Context) -> Result<Command> {
        let policy = scratch.file("policy.toml", &policy(&offered(tools::ALL, request, cx)))?;
        if policy.to_string_lossy().contains(',') {
            let message = "`gemini` cannot load a policy from a path with a comma; change TMPDIR";
            return Err(NamedError::new(names::agent::PROCESS_FAILED, message));
        }
        let mut command = self.0.command(request, cx);
        command
            .args(["--acp", "--approval-mode=default"])
            // The first outranks every allow-list, but is ignored where the system has policies.
            .args([flag("--admin-policy", &policy), flag("--policy", &policy)])
            .env(
                "GEMINI_SYSTEM_MD",
                scratch.file("system.md", &instructions(request, false))?,
            )
            // A trusted folder's settings, hooks and MCP servers would start programs.
            .env("GEMINI_CLI_TRUST_WORKSPACE", "false")
            .env("GEMINI_CLI_NO_RELAUNCH", "true");
        Ok(command)
    }
}

/// Gemini's own policy: `tools` ask, and the rest are not offered. Its subagents are among the
/// rest, because their calls never reach the host.
fn policy(tools: &[&str]) -> String {
    let mut policy = "[[rule]]\ntoolName = \"*\"\ndecision = \"deny\"\npriority = 998\n".to_owned();
    for tool in tools {
        // Under a rule with no `argsPattern`, it runs commands such as `cat` without asking.
        policy += &format!(
            "[[rule]]\ntoolName = \"{tool}\"\nargsPattern = \".\"\ndecision = \"ask_user\"\npriority = 999\n"
        );
    }
    policy
}
