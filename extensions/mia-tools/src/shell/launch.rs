//! Starting a command line.

use std::process::Stdio;

use mia_agents::Context;
use mia_errors::Result;
use mia_runtime::process::ChildGroup;
use tokio::process::Command;

/// Waits until its input is closed, and then becomes bash, with both outputs in one pipe so that
/// their order is kept.
const LAUNCHER: &str = r#"read -r go; exec bash -c -- "$1" </dev/null 2>&1"#;

/// These make bash do something other than what the policy read in the command line.
const STEERING: [&str; 5] = ["BASH_ENV", "BASHOPTS", "CDPATH", "GLOBIGNORE", "SHELLOPTS"];

pub(super) async fn start(line: &str, is_sandboxed: bool, cx: &Context) -> Result<ChildGroup> {
    let mut child = match is_sandboxed {
        true => crate::sandbox::spawn(command(line, cx), line, cx).await?,
        false => ChildGroup::spawn(command(line, cx), cx.agents().instance().registry())?,
    };
    // Only now may it begin. The thread that started it shared both its sandbox and our memory.
    drop(child.take_stdin());
    Ok(child)
}

fn command(line: &str, cx: &Context) -> Command {
    let mut command = Command::new(if cfg!(unix) { "/bin/sh" } else { "sh" });
    command
        .args(["-c", LAUNCHER, "sh", line])
        .current_dir(cx.cwd());
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    remove_secrets(&mut command, cx);
    for name in STEERING {
        command.env_remove(name);
    }
    // `~` must be the folder that the policy took it for.
    command.envs(cx.workspace().home().map(|home| ("HOME", home)));
    command
        .env("PWD", cx.cwd())
        .env("GIT_TERMINAL_PROMPT", "0")
        .envs(cx.environment());
    command
}

/// By name, and by value too: a key may be exported under a second name.
fn remove_secrets(command: &mut Command, cx: &Context) {
    for name in cx.config().secret_variables() {
        command.env_remove(name);
    }
    let secrets = cx.agents().log().secrets();
    for (name, value) in std::env::vars_os() {
        let value = value.to_string_lossy();
        if secrets.redact(&value) != value {
            command.env_remove(name);
        }
    }
}
