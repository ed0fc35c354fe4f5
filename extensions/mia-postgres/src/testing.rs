//! A real PostgreSQL server for tests.

use std::fs;
use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use mia_errors::{NamedError, Result, names};
use tempfile::TempDir;

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

/// A server on loopback, with its data in a scratch folder. Dropping it ends and removes both.
///
/// Its programs are those in `$MIA_TEST_PEERS/postgres/bin`. Every method blocks.
#[derive(Debug)]
pub struct Cluster {
    programs: PathBuf,
    folder: TempDir,
    is_root: bool,
    port: u16,
}

impl Cluster {
    /// The password in [`url`](Self::url).
    pub const PASSWORD: &'static str = "scratch-password";

    /// Creates a server, and waits until it takes connections.
    pub fn start() -> Result<Self> {
        let peers = PathBuf::from(std::env::var_os("MIA_TEST_PEERS").unwrap_or_default());
        let programs = peers.join("postgres/bin").canonicalize().map_err(|_| {
            failed("it is not in $MIA_TEST_PEERS/postgres; run .ci/install/postgres.sh")
        })?;
        let cluster = Self::prepare(programs).map_err(failed)?;
        let password = format!("--pwfile={}", cluster.folder().join("password").display());
        let options = [
            "-U",
            "mia",
            "-A",
            "scram-sha-256",
            "-E",
            "UTF8",
            "--no-sync",
        ];
        run(cluster.program("initdb").args(options).arg(password))?;
        // Ending the server loses nothing that it wrote: only ending the machine would.
        cluster.configure(&format!(
            "listen_addresses = '127.0.0.1'\nport = {}\nunix_socket_directories = ''\n\
             fsync = off\nshared_buffers = 16MB",
            cluster.port
        ))?;
        cluster.resume()?;
        Ok(cluster)
    }

    /// The URL of its database. It has no `?`, so parameters can be added.
    pub fn url(&self) -> String {
        let (password, port) = (Self::PASSWORD, self.port);
        format!("postgres://mia:{password}@127.0.0.1:{port}/postgres")
    }

    /// Its port on 127.0.0.1.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The scratch folder, which belongs to the server's user.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Adds lines to `postgresql.conf`, for the next start.
    pub fn configure(&self, lines: &str) -> Result<()> {
        let path = self.folder().join("data/postgresql.conf");
        let file = fs::File::options().append(true).open(path);
        file.and_then(|mut file| writeln!(file, "{lines}"))
            .map_err(failed)
    }

    /// Ends the server as a crash would, with no checkpoint.
    pub fn crash(&self) -> Result<()> {
        run(self.program("pg_ctl").args(["stop", "-m", "immediate"])).map(drop)
    }

    /// Starts it again, and waits until it has recovered.
    pub fn resume(&self) -> Result<()> {
        let started = run(self.program("pg_ctl").args(["start", "-l", "log"]));
        started.map(drop).map_err(|error| {
            let log = fs::read_to_string(self.folder().join("log"));
            error.with("log", log.unwrap_or_default())
        })
    }

    /// Runs SQL, and returns its rows as lines.
    pub fn sql(&self, sql: &str) -> Result<String> {
        run(self.program("psql").args(["-XAtqc", sql, &self.url()]))
    }

    fn prepare(programs: PathBuf) -> io::Result<Self> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("password"), Self::PASSWORD)?;
        let is_root = folder.path().metadata()?.uid() == 0;
        if is_root {
            chown(folder.path(), Some(NOBODY), Some(NOBODY))?;
            chown(folder.path().join("password"), Some(NOBODY), Some(NOBODY))?;
        }
        // Below the ports of outgoing connections, one of which could take it during a restart.
        let ports = (0..100).map(|_| 20_000 + crate::key::random().rem_euclid(10_000) as u16);
        let mut free = ports.filter(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok());
        Ok(Self {
            programs,
            folder,
            is_root,
            port: free.next().ok_or(io::ErrorKind::AddrInUse)?,
        })
    }

    fn program(&self, name: &str) -> Command {
        let mut command = Command::new(self.programs.join(name));
        command
            .current_dir(self.folder())
            .stdin(Stdio::null())
            .env_clear()
            .env("HOME", self.folder())
            .env("PGDATA", self.folder().join("data"))
            .env("PGCTLTIMEOUT", "300");
        if self.is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let _may_be_down = self.crash();
    }
}

fn run(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(failed)?;
    if !output.status.success() {
        return Err(failed(String::from_utf8_lossy(&output.stderr)));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn failed(cause: impl std::fmt::Display) -> NamedError {
    NamedError::new(
        names::store::UNAVAILABLE,
        format!("the scratch PostgreSQL failed: {cause}"),
    )
}
