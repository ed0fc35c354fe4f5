//! How a program is started: the host's settings, the environment, and files for one step.

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use mia_agents::{Context, ModelRequest};
use mia_errors::{NamedError, Result, names};
use mia_runtime::Secret;
use tempfile::TempDir;
use tokio::process::Command;

use crate::program::Program;

#[derive(Clone)]
pub(crate) struct Launch {
    pub(crate) program: &'static Program,
    pub(crate) path: PathBuf,
    pub(crate) environment: Vec<(String, String)>,
    pub(crate) silence_timeout: Duration,
    pub(crate) tool_timeout: Duration,
}

impl Launch {
    pub(crate) fn of(program: &'static Program) -> Self {
        Self {
            program,
            path: program.name.into(),
            environment: Vec::new(),
            silence_timeout: Duration::from_secs(5 * 60),
            tool_timeout: Duration::from_secs(60 * 60),
        }
    }

    /// The program with its folder, environment and model. The caller adds its own flags.
    pub(crate) fn command(&self, request: &ModelRequest, cx: &Context) -> Command {
        // A relative path is the host's; it must not come to mean a file of the project.
        let is_bare_name = self.path.components().count() == 1;
        let absolute = std::path::absolute(&self.path)
            .ok()
            .filter(|_| !is_bare_name);
        let mut command = Command::new(absolute.as_ref().unwrap_or(&self.path));
        command.current_dir(cx.cwd()).env("PWD", cx.cwd());
        self.set_environment(&mut command, request, cx);
        if !matches!(request.model.model(), "" | "default") {
            command.arg(flag("--model", request.model.model()));
        }
        command
    }

    fn set_environment(&self, command: &mut Command, request: &ModelRequest, cx: &Context) {
        let secrets = cx.agents().log().secrets();
        let own = self.program.own_variables;
        for name in cx.config().secret_variables() {
            if !own.iter().any(|prefix| name.starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        for (name, value) in &self.environment {
            if ["_KEY", "_TOKEN", "_SECRET"]
                .iter()
                .any(|end| name.ends_with(end))
            {
                secrets.add(&Secret::new(value.clone()));
            }
            command.env(name, value);
        }
        command.envs(cx.environment());
        if let Some(key) = cx.api_key(request.model.provider()) {
            command.env(self.program.key_variable, key.expose());
        }
    }

    pub(crate) fn sets(&self, variable: &str) -> bool {
        self.environment.iter().any(|(name, _)| name == variable)
            || std::env::var_os(variable).is_some()
    }
}

impl fmt::Debug for Launch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let variables: Vec<_> = self.environment.iter().map(|(name, _)| name).collect();
        f.debug_struct("Launch")
            .field("path", &self.path)
            .field("variables", &variables)
            .field("silence_timeout", &self.silence_timeout)
            .field("tool_timeout", &self.tool_timeout)
            .finish()
    }
}

/// `--name=value`, in which a value that starts with `-` cannot be taken for another flag.
pub(crate) fn flag(name: &str, value: impl Into<OsString>) -> OsString {
    let mut flag = OsString::from(format!("{name}="));
    flag.push(value.into());
    flag
}

/// Files that last for one step. They keep prompts off the command line, which anyone can read.
pub(crate) struct Scratch(TempDir);

impl Scratch {
    pub(crate) fn new() -> Result<Self> {
        let mut folder = tempfile::Builder::new();
        folder.prefix("mia-cli-");
        #[cfg(unix)]
        folder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        folder.tempdir().map(Self).map_err(unwritable)
    }

    pub(crate) fn file(&self, name: &str, content: &str) -> Result<PathBuf> {
        let path = self.0.path().join(name);
        std::fs::write(&path, content).map_err(unwritable)?;
        Ok(path)
    }
}

fn unwritable(error: std::io::Error) -> NamedError {
    let message = format!("cannot write a temporary file ({error}); check TMPDIR");
    NamedError::new(names::agent::PROCESS_FAILED, message).with_source(error)
}

/// The constructor and setters that both engines have.
macro_rules! settings {
    ($engine:ident, $program:ident) => {
        impl $engine {
            /// The provider name that this engine usually has.
            pub const PROVIDER: &'static str = $program.name;

            /// The program on `PATH`. Nothing is looked up or started before the first request.
            pub fn new() -> Self {
                Self($crate::launch::Launch::of(&$program))
            }

            /// Sets where the program is.
            #[must_use]
            pub fn with_program(mut self, path: impl Into<std::path::PathBuf>) -> Self {
                self.0.path = path.into();
                self
            }

            /// Sets an environment variable for the program, on top of this process's.
            #[must_use]
            pub fn with_env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
                self.0.environment.push((name.into(), value.into()));
                self
            }

            /// Sets how long the program may say nothing. The default is five minutes. Waiting for
            /// an approver does not count.
            #[must_use]
            pub fn with_silence_timeout(mut self, limit: std::time::Duration) -> Self {
                self.0.silence_timeout = limit;
                self
            }

            /// Sets how long it may say nothing while a tool of its runs. The default is an hour.
            #[must_use]
            pub fn with_tool_timeout(mut self, limit: std::time::Duration) -> Self {
                self.0.tool_timeout = limit;
                self
            }
        }

        impl Default for $engine {
            fn default() -> Self {
                Self::new()
            }
        }
    };
}
pub(crate) use settings;
