//! Confining what a command can write to, as the agent's policy implies.

mod approved;
mod caches;
mod git;
mod grants;
#[cfg(target_os = "linux")]
mod kernel;
#[cfg(not(target_os = "linux"))]
#[path = "kernel_fallback.rs"]
mod kernel;
mod scratch;

use std::fmt;
use std::sync::OnceLock;

use mia_agents::Context;
use mia_agents::config::SandboxMode;
use mia_errors::{NamedError, Result, names};
use mia_runtime::process::ChildGroup;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::process::Command;

use crate::builtin::blocking;
use crate::notice::report_once;
use scratch::Scratch;

/// How much of the sandbox this system can enforce. `Display` explains it to a person.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "support", content = "reason", rename_all = "camelCase")]
#[non_exhaustive]
pub enum SandboxSupport {
    /// All of it.
    Full,
    /// Some of it, which is enough for `auto` and not for `required`. The text says what is missing.
    Partial(String),
    /// None of it. The text says why.
    Unavailable(String),
}

impl SandboxSupport {
    /// Tries the sandbox, once in a process, on a thread of its own.
    pub fn detect() -> Self {
        static DETECTED: OnceLock<SandboxSupport> = OnceLock::new();
        DETECTED.get_or_init(kernel::probe).clone()
    }

    /// Whether to confine commands in this mode.
    fn serves(&self, mode: SandboxMode) -> Result<bool> {
        match (mode, self) {
            (SandboxMode::Off, _) | (SandboxMode::Auto, Self::Unavailable(_)) => Ok(false),
            (SandboxMode::Auto, _) | (_, Self::Full) => Ok(true),
            _ => Err(self.shortfall("no command runs while `sandbox` is `required`")),
        }
    }

    fn shortfall(&self, consequence: &str) -> NamedError {
        NamedError::new(
            names::tool::SANDBOX_UNAVAILABLE,
            format!("{self}; {consequence}"),
        )
    }
}

impl fmt::Display for SandboxSupport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Full => f.write_str("the sandbox is fully enforced, by Landlock"),
            Self::Partial(reason) => write!(f, "the sandbox is enforced in part: {reason}"),
            Self::Unavailable(reason) => write!(f, "the sandbox is not available: {reason}"),
        }
    }
}

/// Whether this agent's commands are confined. It fails if they must be and cannot.
pub(crate) async fn applies(cx: &Context) -> Result<bool> {
    match cx.config().sandbox().mode {
        SandboxMode::Off => Ok(false),
        mode => applies_with(SandboxSupport::detect(), mode, cx).await,
    }
}

async fn applies_with(support: SandboxSupport, mode: SandboxMode, cx: &Context) -> Result<bool> {
    let applies = support.serves(mode)?;
    if support != SandboxSupport::Full {
        report_once(
            support.shortfall("commands still run (set `sandbox` to `off` to silence this)"),
            cx,
        )
        .await?;
    }
    Ok(applies)
}

/// Starts `command`, which carries out the command line `line`, inside the sandbox.
pub(crate) async fn spawn(mut command: Command, line: &str, cx: &Context) -> Result<ChildGroup> {
    let (approvals, line) = (approved::remembered(cx).await?, line.to_owned());
    blocking(cx, move |cx| {
        let scratch = cx.session_state::<Scratch>().folder(cx)?;
        command.env("TMPDIR", &scratch);
        let mut writable = grants::writable(&command, &line, &approvals, cx);
        writable.push(scratch);
        mia_runtime::process::prepare();
        let runtime = tokio::runtime::Handle::current();
        kernel::confined(&writable, || {
            let _entered = runtime.enter();
            ChildGroup::spawn(command, cx.agents().instance().registry())
        })?
    })
    .await
}

#[cfg(test)]
mod tests {
    use mia_agents::{Agents, Config, TurnOptions};
    use mia_runtime::ErrorOccurred;

    use super::*;

    #[tokio::test]
    async fn a_shortfall_refuses_when_required_and_is_told_once_otherwise() {
        for (support, when_auto, when_required, notices) in [
            (SandboxSupport::Full, true, Some(true), 0),
            (SandboxSupport::Partial("old".into()), true, None, 1),
            (SandboxSupport::Unavailable("none".into()), false, None, 1),
        ] {
            let project = tempfile::tempdir().unwrap();
            let config = Config::loader(project.path()).bare().load().unwrap();
            let agents = Agents::builder().build(config).unwrap();
            let cx = agents.context("build", TurnOptions::new()).unwrap();
            let mut errors = agents.log().bus().subscribe::<ErrorOccurred>();
            let applies = |mode| applies_with(support.clone(), mode, &cx);
            assert_eq!(applies(SandboxMode::Required).await.ok(), when_required);
            assert_eq!(applies(SandboxMode::Auto).await, Ok(when_auto));
            assert_eq!(applies(SandboxMode::Auto).await, Ok(when_auto));
            assert_eq!(std::iter::from_fn(|| errors.try_next()).count(), notices);
        }
    }
}
