//! `shell` tasks and `verify` commands.

use std::fs::File;
use std::io::{ErrorKind, Write};

use mia_agents::TurnOptions;
use mia_errors::{NamedError, Result, ResultExt, names};
use serde_json::json;
use tempfile::TempDir;

use super::AgentRunner;
use super::prompt::clipped;
use crate::file_name::file_name;
use crate::{RunContext, TaskContext, TaskOutput};

const TOOL: &str = "bash";
/// The variable that names the folder with a file for each dependency's result.
const RESULTS: &str = "MIA_RESULTS";
/// How much of a failed command's output goes in its error, in bytes.
const EVIDENCE: usize = 3000;

impl AgentRunner {
    pub(super) fn check_has_shell(&self) -> Result<()> {
        if self
            .agents
            .tools()
            .iter()
            .any(|tool| tool.spec().name == TOOL)
        {
            return Ok(());
        }
        let message =
            "the plan has `shell` tasks, and this host has no `bash` tool; add the built-in tools";
        Err(NamedError::new(names::tool::NOT_FOUND, message).with("tool", TOOL))
    }

    pub(super) async fn run_shell_task(&self, cx: &TaskContext) -> Result<TaskOutput> {
        let context = || "the results of its dependencies cannot be written out".to_owned();
        let results = write_results(cx).or_named_with(names::fs::WRITE_FAILED, context)?;
        let options = self
            .options(cx.run(), None)
            .with_env(RESULTS, results.path().to_string_lossy());
        Ok(self
            .run_command(cx.run(), &cx.task().prompt, options)
            .await?
            .into())
    }

    /// The command's output. The task has the time limit, so the tool is given none.
    pub(super) async fn run_command(
        &self,
        run: &RunContext,
        command: &str,
        options: TurnOptions,
    ) -> Result<String> {
        let cx = self.agents.context(&self.executor_key()?, options)?;
        run.show_command(cx.session_id());
        let result = cx
            .call_tool(
                TOOL,
                json!({"command": command, "timeoutMs": 0, "raw": true}),
            )
            .await?;
        let Some(error) = result.error else {
            return Ok(result.text);
        };
        let Some(exit_code) = result.metadata.get("exitCode") else {
            return Err(error);
        };
        let message = format!(
            "{}\n{}",
            error.message(),
            clipped(result.text.trim_end(), EVIDENCE)
        );
        Err(error
            .with_message(message.trim_end())
            .with("exitCode", exit_code))
    }
}

/// Results travel as files, so that no text of theirs is ever parsed by a shell.
fn write_results(cx: &TaskContext) -> std::io::Result<TempDir> {
    let mut folder = tempfile::Builder::new();
    #[cfg(unix)]
    folder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let folder = folder.prefix("mia-results-").tempdir()?;
    for (place, input) in cx.inputs().enumerate() {
        let name = file_name(&input.task.id);
        let mut file = match File::create_new(folder.path().join(&name)) {
            // Two ids can share a name: long ones, or on a file system that ignores case.
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                File::create_new(folder.path().join(format!("{name}~{place}")))
            }
            created => created,
        }?;
        file.write_all(input.output.as_bytes())?;
    }
    Ok(folder)
}
