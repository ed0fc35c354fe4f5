//! Temporal's development server on loopback. The benchmark and the `mia` binary's tests use it too.
#![allow(dead_code, reason = "each user needs a part")]

use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

/// A child process that ends with its owner.
pub(crate) struct Process(pub(crate) Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _may_have_ended = self.0.kill();
        let _status = self.0.wait();
    }
}

pub(crate) struct Server {
    pub(crate) address: String,
    process: Process,
    home: TempDir,
}

impl Server {
    pub(crate) fn start() -> Self {
        // Another process may take one of its ports first.
        (0..3)
            .find_map(|_| Self::try_start())
            .expect("Temporal's server did not start")
    }

    /// What `temporal ARGUMENTS` prints, if it succeeds.
    pub(crate) fn cli(&self, arguments: &[&str]) -> Option<String> {
        let mut command = program(&self.home);
        let output = command.args(arguments).args(["--address", &self.address]);
        let output = output.output().unwrap();
        let printed = String::from_utf8(output.stdout).unwrap();
        output.status.success().then_some(printed)
    }

    fn try_start() -> Option<Self> {
        let home = tempfile::tempdir().unwrap();
        let free = TcpListener::bind("127.0.0.1:0").unwrap().local_addr();
        let port = free.unwrap().port().to_string();
        let child = program(&home)
            .args(["server", "start-dev", "--headless", "--log-level", "never"])
            .args(["--ip", "127.0.0.1", "--port", &port])
            .stdout(Stdio::null())
            .spawn()
            .expect("Temporal's CLI is missing; run .ci/install/temporal.sh");
        let mut server = Self {
            address: format!("127.0.0.1:{port}"),
            process: Process(child),
            home,
        };
        let start = Instant::now();
        while server.cli(&["workflow", "count"]).is_none() {
            let has_ended = server.process.0.try_wait().unwrap().is_some();
            if has_ended || start.elapsed() > Duration::from_secs(120) {
                return None;
            }
            std::thread::sleep(Duration::from_millis(250));
        }
        Some(server)
    }
}

fn program(home: &TempDir) -> Command {
    let peers = std::env::var_os("MIA_TEST_PEERS").expect("MIA_TEST_PEERS is not set");
    let mut command = Command::new(Path::new(&peers).join("temporal/bin/temporal"));
    command
        .env_clear()
        .env("HOME", home.path())
        .stdin(Stdio::null());
    command
}
