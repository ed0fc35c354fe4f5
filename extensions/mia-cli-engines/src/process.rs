//! A running program that speaks in lines of JSON.

use std::process::Stdio;
use std::time::Duration;

use mia_agents::Context;
use mia_errors::{NamedError, Result, names};
use mia_runtime::process::ChildGroup;
use mia_runtime::text::one_line;
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::timeout;

use crate::launch::Launch;

const LONGEST_LINE: usize = 32 << 20;
const STDERR_KEPT: usize = 2000;
/// How long a program that has answered may take to save its session and exit.
const TIME_TO_EXIT: Duration = Duration::from_secs(5);

/// All three pipes are served together, so that none can fill up and stall the others.
pub(crate) struct Process<'a> {
    launch: &'a Launch,
    child: ChildGroup,
    has_exited: bool,
    stdin: ChildStdin,
    outgoing: Vec<u8>,
    sent: usize,
    stdout: ChildStdout,
    incoming: Vec<u8>,
    /// How much of `incoming` is known to hold no line end.
    scanned: usize,
    stderr: ChildStderr,
    is_stderr_open: bool,
    stderr_tail: Vec<u8>,
}

impl<'a> Process<'a> {
    pub(crate) fn start(launch: &'a Launch, mut command: Command, cx: &Context) -> Result<Self> {
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let registry = cx.agents().instance().registry();
        let mut child = ChildGroup::spawn(command, registry)
            .map_err(|cause| launch.program.cannot_start(cause))?;
        let pipes = (child.take_stdin(), child.take_stdout(), child.take_stderr());
        let (Some(stdin), Some(stdout), Some(stderr)) = pipes else {
            return Err(launch.program.reported(None, "it has no pipes"));
        };
        Ok(Self {
            launch,
            child,
            has_exited: false,
            stdin,
            outgoing: Vec::new(),
            sent: 0,
            stdout,
            incoming: Vec::new(),
            scanned: 0,
            stderr,
            is_stderr_open: true,
            stderr_tail: Vec::new(),
        })
    }

    /// Queues a message. It is written while the next one is awaited.
    pub(crate) fn send(&mut self, message: &Value) {
        self.outgoing
            .extend_from_slice(message.to_string().as_bytes());
        self.outgoing.push(b'\n');
    }

    /// The next JSON object. Other lines are skipped, and the end of the output is a failure.
    pub(crate) async fn next(&mut self, is_tool_running: bool) -> Result<Value> {
        let (limit, setter) = match is_tool_running {
            true => (self.launch.tool_timeout, "with_tool_timeout"),
            false => (self.launch.silence_timeout, "with_silence_timeout"),
        };
        match timeout(limit, self.next_object()).await {
            Ok(Ok(Some(message))) => Ok(message),
            Ok(Ok(None)) => Err(self.ended_early().await),
            Ok(Err(error)) => Err(error),
            Err(_) => {
                let advice = format!("check that it works when run by hand, or raise `{setter}`");
                let what = format!("said nothing for {limit:?}");
                Err(self.failure(names::agent::TIMEOUT, &what, &advice))
            }
        }
    }

    /// Ends the program and all that it started. One that `has_answered` may first exit by itself.
    pub(crate) async fn end(mut self, has_answered: bool) {
        drop(self.stdin);
        if has_answered {
            drop(timeout(TIME_TO_EXIT, self.child.wait()).await);
        }
        drop(self.child.terminate().await);
    }

    async fn next_object(&mut self) -> Result<Option<Value>> {
        while let Some(line) = self.next_line().await? {
            match serde_json::from_slice(&line).or_else(|_| parse_mended(&line)) {
                Ok(message @ Value::Object(_)) => return Ok(Some(message)),
                _ => continue,
            }
        }
        Ok(None)
    }

    async fn next_line(&mut self) -> Result<Option<Vec<u8>>> {
        loop {
            let fresh = &self.incoming[self.scanned..];
            if let Some(offset) = fresh.iter().position(|&byte| byte == b'\n') {
                let end = std::mem::take(&mut self.scanned) + offset;
                return Ok(Some(self.incoming.drain(..=end).collect()));
            }
            self.scanned = self.incoming.len();
            if self.scanned > LONGEST_LINE {
                let what = format!("printed a line of over {} MiB", LONGEST_LINE >> 20);
                return Err(self.failure(names::agent::INVALID_RESPONSE, &what, "ask for less"));
            }
            if !self.serve_pipes().await {
                self.scanned = 0;
                let last = std::mem::take(&mut self.incoming);
                return Ok(Some(last).filter(|line| !line.is_empty()));
            }
        }
    }

    /// Waits until something happens, and says whether the output is still open.
    async fn serve_pipes(&mut self) -> bool {
        let (mut output, mut errors) = ([0; 8192], [0; 1024]);
        let unsent = &self.outgoing[self.sent..];
        tokio::select! {
            read = self.stdout.read(&mut output) => match read {
                Ok(length @ 1..) => self.incoming.extend_from_slice(&output[..length]),
                _ => return false,
            },
            read = self.stderr.read(&mut errors), if self.is_stderr_open => match read {
                Ok(length @ 1..) => self.keep_stderr(&errors[..length]),
                _ => self.is_stderr_open = false,
            },
            written = self.stdin.write(unsent), if !unsent.is_empty() => match written {
                Ok(length @ 1..) if self.sent + length < self.outgoing.len() => self.sent += length,
                // All is sent; or it no longer listens, and its exit will say why.
                _ => (self.outgoing, self.sent) = (Vec::new(), 0),
            },
            _ = self.child.wait(), if !self.has_exited => {
                self.has_exited = true;
                // What it left running would hold the pipes open.
                drop(self.child.terminate().await);
            }
        }
        true
    }

    fn keep_stderr(&mut self, bytes: &[u8]) {
        self.stderr_tail.extend_from_slice(bytes);
        let excess = self.stderr_tail.len().saturating_sub(STDERR_KEPT);
        self.stderr_tail.drain(..excess);
    }

    async fn ended_early(&mut self) -> NamedError {
        drop(timeout(TIME_TO_EXIT, self.child.wait()).await);
        let status = self.child.terminate().await.ok();
        let rest_of_stderr = async {
            let mut errors = [0; 1024];
            while let Ok(length @ 1..) = self.stderr.read(&mut errors).await {
                self.keep_stderr(&errors[..length]);
            }
        };
        let _ = timeout(TIME_TO_EXIT, rest_of_stderr).await;
        let how = status
            .map(|status| format!(" ({status})"))
            .unwrap_or_default();
        let what = format!("ended before its reply did{how}");
        let advice = "check that it works when run by hand, and that it is up to date";
        self.failure(names::agent::PROCESS_FAILED, &what, advice)
            .with("exitCode", status.and_then(|status| status.code()))
    }

    fn failure(
        &self,
        name: mia_errors::ErrorName<'static>,
        what: &str,
        advice: &str,
    ) -> NamedError {
        let stderr = String::from_utf8_lossy(&self.stderr_tail);
        let mut message = format!("`{}` {what}; {advice}", self.launch.program.name);
        if !stderr.trim().is_empty() {
            message += &format!(". Its last words: {}", one_line(stderr.trim()));
        }
        NamedError::new(name, message).with("stderr", stderr.trim())
    }
}

/// JavaScript cuts text in the middle of a surrogate pair and prints the half, which is not
/// Unicode. To skip such a line would leave a request unanswered.
fn parse_mended(line: &[u8]) -> serde_json::Result<Value> {
    let line = String::from_utf8_lossy(line);
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut mended, mut rest) = (String::with_capacity(line.len()), &*line);
    while let Some(start) = rest.find('\\') {
        mended.push_str(&rest[..start]);
        rest = &rest[start..];
        let (length, is_whole) = match (unit(rest), rest.get(6..).and_then(unit)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => (12, true),
            (Some(0xD800..=0xDFFF), _) => (6, false),
            _ if rest.starts_with("\\\\") => (2, true),
            _ => (1, true),
        };
        mended.push_str(if is_whole {
            &rest[..length]
        } else {
            "\u{FFFD}"
        });
        rest = &rest[length..];
    }
    serde_json::from_str(&(mended + rest))
}
