use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use mia_errors::{NamedError, Result, ResultExt, names};

const NOWHERE: &str = if cfg!(windows) { "NUL" } else { "/dev/null" };

/// One call of git.
pub(super) struct Git {
    command: Command,
    input: Vec<u8>,
}

impl Git {
    /// With the user's configuration, which says what is ignored. For reading only.
    pub(super) fn of_user(folder: &Path) -> Self {
        let mut command = Command::new("git");
        // Under a git hook, these would point at another repository or index.
        for (name, _) in std::env::vars_os() {
            let name_text = name.to_string_lossy();
            if name_text.starts_with("GIT_")
                && !name_text.starts_with("GIT_CONFIG")
                && name_text != "GIT_EXEC_PATH"
            {
                command.env_remove(name);
            }
        }
        command.current_dir(folder).env("GIT_OPTIONAL_LOCKS", "0");
        command.args(["-c", "core.fsmonitor=false"]);
        // Ctrl-C is for the host, and must not cut a restore short.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let input = Vec::new();
        Self { command, input }
    }

    /// With nobody's configuration.
    pub(super) fn pristine(folder: &Path) -> Self {
        let mut git = Self::of_user(folder);
        git.command
            .env_remove("GIT_CONFIG_COUNT")
            .env_remove("GIT_CONFIG_PARAMETERS");
        git.env("GIT_CONFIG_GLOBAL", NOWHERE)
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .args(["-c", &format!("core.hooksPath={NOWHERE}")])
            .args([
                "-c",
                "core.fsync=loose-object",
                "-c",
                "core.fsyncMethod=batch",
            ])
    }

    pub(super) fn args(mut self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub(super) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub(super) fn index(self, file: &Path) -> Self {
        self.env("GIT_INDEX_FILE", file)
    }

    /// Sends these on standard input, each ended by a NUL.
    pub(super) fn records(mut self, records: impl IntoIterator<Item: AsRef<[u8]>>) -> Self {
        for record in records {
            self.input.extend_from_slice(record.as_ref());
            self.input.push(0);
        }
        self
    }

    pub(super) fn output(&mut self) -> Result<Output> {
        let command = self
            .command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let context = || "git cannot be run; install it".to_owned();
        let mut child = command
            .spawn()
            .or_named_with(names::run::GIT_FAILED, context)?;
        let (stdin, input) = (child.stdin.take(), &self.input);
        let output = std::thread::scope(|scope| {
            if let Some(mut stdin) = stdin.filter(|_| !input.is_empty()) {
                // If git stops reading, its exit status says why.
                scope.spawn(move || stdin.write_all(input));
            }
            child.wait_with_output()
        });
        output.or_named(names::run::GIT_FAILED)
    }

    pub(super) fn run(mut self) -> Result<Vec<u8>> {
        let output = self.output()?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let mut words = self.command.get_args().map(OsStr::to_string_lossy);
        let verb = words
            .find(|word| word != "-c" && !word.contains('='))
            .unwrap_or_default();
        let message = format!(
            "`git {verb}` failed: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        );
        Err(NamedError::new(names::run::GIT_FAILED, message))
    }

    pub(super) fn line(self) -> Result<Vec<u8>> {
        let mut line = self.run()?;
        line.pop_if(|last| *last == b'\n');
        Ok(line)
    }

    pub(super) fn id(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.line()?).into_owned())
    }

    /// The output's records, each of which ends with a NUL.
    pub(super) fn list(self) -> Result<Vec<Vec<u8>>> {
        let output = self.run()?;
        let records = output.split(|&byte| byte == 0).filter(|it| !it.is_empty());
        Ok(records.map(<[u8]>::to_vec).collect())
    }
}

#[cfg(unix)]
pub(super) fn path_of(bytes: &[u8]) -> PathBuf {
    <OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into()
}

#[cfg(not(unix))]
pub(super) fn path_of(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}
