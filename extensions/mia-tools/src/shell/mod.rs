//! The tool that runs a command line.

mod launch;
mod output;

use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use mia_agents::{Clip, Context, Tool, ToolOutput, ToolSpec};
use mia_errors::{NamedError, Result, names};
use mia_policy::Request;
use mia_runtime::process::ChildGroup;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::builtin::{Call, builtin, failed, invalid};
use crate::sandbox;
use output::Output;

const DEFAULT_TIMEOUT_MS: u64 = 120_000;
/// How long the pipe may stay open after the command has exited, for a helper that is flushing.
const LINGER: Duration = Duration::from_millis(250);
const MAX_RAW_BYTES: usize = 4 << 20;
/// Linux takes no longer argument.
const MAX_COMMAND_BYTES: usize = (128 << 10) - 1;

/// The `bash` tool: runs a command line in its own process group, with closed input.
///
/// The result's text is the output, and its metadata has `exitCode`. Whatever the command leaves
/// in the background is ended with it.
pub fn bash() -> Arc<dyn Tool> {
    builtin::<Bash>(ToolSpec::of::<Bash>(
        "bash",
        "Run a shell command in the project folder.",
    ))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Bash {
    command: String,
    #[schemars(description = "Default 120000")]
    timeout_ms: Option<u64>,
    /// For a host's own call: the output alone, with no notes.
    #[serde(default)]
    #[schemars(skip)]
    raw: bool,
}

enum Ending {
    Exited(ExitStatus),
    TimedOut,
    Cancelled,
}

impl Call for Bash {
    fn needs(&self, _: &Context) -> Result<Vec<Request>> {
        if self.command.trim().is_empty() || self.command.contains('\0') {
            return Err(invalid("the command is empty or holds a NUL character"));
        }
        if self.command.len() > MAX_COMMAND_BYTES {
            return Err(invalid(
                "the command is over 128 KiB; put it in a script and run that",
            ));
        }
        Ok(vec![mia_policy::bash(&self.command)])
    }

    async fn run(self, cx: &Context) -> Result<ToolOutput> {
        let is_raw = self.raw && cx.history().is_empty();
        let clip = match is_raw {
            true => Clip::new(cx).await.with_limit(MAX_RAW_BYTES),
            false => Clip::new(cx).await,
        };
        let is_sandboxed = sandbox::applies(cx).await?;
        let mut child = launch::start(&self.command, is_sandboxed, cx).await?;
        let mut output = Output::new(child.take_stdout(), clip, cx);
        let ending = output.during(self.wait(&mut child, cx)).await?;
        let left_children =
            matches!(ending, Ending::Exited(_)) && !output.ends_within(LINGER).await;
        output.during(child.terminate()).await?;
        output.ends_within(LINGER).await;

        let mut result = self.report(output.finish(), ending);
        if !is_raw {
            add_notes(&mut result, left_children, is_sandboxed);
        }
        Ok(result.with("sandboxed", is_sandboxed))
    }
}

impl Bash {
    fn limit_ms(&self) -> u64 {
        self.timeout_ms.unwrap_or(DEFAULT_TIMEOUT_MS)
    }

    async fn wait(&self, child: &mut ChildGroup, cx: &Context) -> Result<Ending> {
        tokio::select! {
            biased;
            status = child.wait() => status.map(Ending::Exited),
            () = cx.cancelled() => Ok(Ending::Cancelled),
            () = tokio::time::sleep(Duration::from_millis(self.limit_ms())), if self.limit_ms() > 0 => Ok(Ending::TimedOut),
        }
    }

    fn report(&self, text: String, ending: Ending) -> ToolOutput {
        let (code, error) = match ending {
            Ending::Exited(status) if status.success() => {
                return ToolOutput::new(text).with("exitCode", 0);
            }
            Ending::Exited(status) => {
                let how = status
                    .code()
                    .map_or_else(|| status.to_string(), |code| format!("exit code {code}"));
                (
                    status.code(),
                    failed(format!("the command failed with {how}")),
                )
            }
            Ending::TimedOut => {
                let limit = self.limit_ms();
                let message = format!(
                    "the command was stopped after {limit} ms; raise timeoutMs if it needs longer"
                );
                (None, NamedError::new(names::tool::TIMEOUT, message))
            }
            Ending::Cancelled => {
                let message = "the command was interrupted; check what it did before repeating it";
                (None, NamedError::new(names::tool::INTERRUPTED, message))
            }
        };
        ToolOutput::new(text)
            .with("exitCode", code)
            .with_error(error.with("exitCode", code))
    }
}

/// Tells the model what the output alone does not.
fn add_notes(result: &mut ToolOutput, left_children: bool, is_sandboxed: bool) {
    let text = &mut result.text;
    if left_children {
        add_note(text, "Background processes were ended with the command.");
    }
    match &result.error {
        Some(error) => {
            if is_sandboxed && text.to_ascii_lowercase().contains("permission denied") {
                add_note(
                    text,
                    "A sandbox limits where commands can write. Use $TMPDIR for temporary files.",
                );
            }
            add_note(text, &format!("Error: {}.", error.message()));
        }
        None if text.is_empty() => add_note(text, "The command succeeded with no output."),
        None => {}
    }
}

fn add_note(text: &mut String, note: &str) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text.extend(["[", note, "]"]);
}
