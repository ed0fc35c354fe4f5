//! A terminal window: a tmux server of its own, with one pane.

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::support::Project;

pub(super) const COLUMNS: usize = 60;

/// This shell has no job control, so it repairs nothing that `mia` leaves behind.
const SCRIPT: &str = r#"
trap : INT QUIT
stty -g > "$0/before"
sh -c 'echo $$ > "$0/pid"; exec "$@"' "$0" "$@"
code=$?
stty -g > "$0/after"
echo "[exit $code]"
exec cat
"#;

pub(super) struct Window {
    folder: TempDir,
}

impl Window {
    /// Runs `mia chat ARGUMENTS`, with `NO_COLOR` unless `has_colour`.
    pub(super) fn open(project: &Project, arguments: &[&str], has_colour: bool) -> Self {
        let window = Self {
            folder: tempfile::tempdir().unwrap(),
        };
        let folder = window.folder.path();
        let mut tmux = window.tmux();
        tmux.env("HOME", project.home()).current_dir(project.root());
        if !has_colour {
            tmux.env("NO_COLOR", "1");
        }
        let record = format!("cat > '{}/output'", folder.display());
        tmux.args(["new-session", "-d", "-y", "24", "-x", &COLUMNS.to_string()])
            .args(["sh", "-c", SCRIPT])
            .arg(folder)
            .args([env!("CARGO_BIN_EXE_mia"), "chat"])
            .args(arguments)
            .args([";", "pipe-pane", &record]);
        assert!(tmux.status().expect("tmux is installed").success());
        window
    }

    pub(super) fn press(&self, key: &str) -> &Self {
        self.ask_tmux(&["send-keys", key]);
        self
    }

    pub(super) fn types(&self, text: &str) -> &Self {
        self.ask_tmux(&["send-keys", "-l", text]);
        self
    }

    pub(super) fn says(&self, line: &str) -> &Self {
        self.types(line).press("Enter")
    }

    pub(super) fn pastes(&self, text: &str) -> &Self {
        self.ask_tmux(&["set-buffer", text, ";", "paste-buffer", "-p"]);
        self
    }

    pub(super) fn signal(&self, signal: Signal) -> &Self {
        let pid = Pid::from_raw(self.file("pid").trim().parse().unwrap());
        kill_process(pid.unwrap(), signal).unwrap();
        self
    }

    /// The scrollback and the screen, with lines that the terminal had to break joined again.
    pub(super) fn text(&self) -> String {
        let all = self.ask_tmux(&["capture-pane", "-p", "-J", "-S", "-"]);
        let lines: Vec<_> = all.trim_end().lines().map(str::trim_end).collect();
        lines.join("\n")
    }

    #[track_caller]
    pub(super) fn shows(&self, text: &str) -> &Self {
        self.wait(text, || self.text().contains(text))
    }

    /// Waits for an empty prompt.
    #[track_caller]
    pub(super) fn prompts(&self, label: &str) -> &Self {
        let prompt = format!("{label}>");
        self.wait(&prompt, || {
            self.text().lines().rev().nth(1) == Some(&prompt)
        })
    }

    /// Waits for the end, and checks that the terminal is as it was.
    #[track_caller]
    pub(super) fn exits(&self, code: i32) -> &Self {
        self.shows(&format!("[exit {code}]"));
        assert_eq!(self.file("before"), self.file("after"));
        assert_eq!(self.ask_tmux(&["display", "-p", "#{cursor_flag}"]), "1\n");
        self.wait("its output", || self.output().contains("[exit "));
        let output = self.output();
        assert!(output.rfind("\x1b[?2004h") < output.rfind("\x1b[?2004l"));
        self
    }

    /// Every byte that the terminal was sent.
    pub(super) fn output(&self) -> String {
        self.file("output")
    }

    #[track_caller]
    fn wait(&self, what: &str, holds: impl Fn() -> bool) -> &Self {
        let start = Instant::now();
        while !holds() {
            let is_in_time = start.elapsed() < Duration::from_secs(60);
            assert!(is_in_time, "never shown: {what}\n{}", self.text());
            std::thread::sleep(Duration::from_millis(25));
        }
        self
    }

    fn file(&self, name: &str) -> String {
        let bytes = fs::read(self.folder.path().join(name)).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    fn ask_tmux(&self, arguments: &[&str]) -> String {
        let output = self.tmux().args(arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    fn tmux(&self) -> Command {
        let mut tmux = Command::new("tmux");
        tmux.env_clear()
            .env("PATH", "/usr/local/bin:/usr/bin:/bin:/opt/homebrew/bin")
            .env("LANG", "C.UTF-8")
            .args(["-u", "-f", "/dev/null", "-S"])
            .arg(self.folder.path().join("socket"));
        tmux
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        let _ = self.tmux().arg("kill-server").status();
    }
}
