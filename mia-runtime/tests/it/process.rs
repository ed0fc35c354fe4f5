use std::process::Stdio;
use std::time::{Duration, Instant};

use mia_errors::names;
use mia_runtime::process::{ChildGroup, GRACE, Owner};
use mia_runtime::{Lazy, Registry, Signals};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

/// Prints the ids of itself, a child, a grandchild, a daemon in a session of its own, and a child
/// with no environment.
const FAMILY: &str = "echo $$
    sleep 60 & echo $!
    sh -c 'sleep 60 & echo $!; wait' &
    (setsid sh -c 'echo $$; exec sleep 60' &)
    env -i sh -c 'echo $$; exec sleep 60' &
    wait";

fn shell(script: &str) -> Command {
    let mut command = Command::new("sh");
    command
        .args(["-c", script])
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    command
}

async fn start(script: &str, count: usize, registry: &Registry) -> (ChildGroup, Vec<i32>) {
    let mut child = ChildGroup::spawn(shell(script), registry).unwrap();
    let mut lines = BufReader::new(child.take_stdout().unwrap()).lines();
    let mut pids = Vec::new();
    while pids.len() < count {
        pids.push(lines.next_line().await.unwrap().unwrap().parse().unwrap());
    }
    (child, pids)
}

/// Those that have not begun to exit.
fn running(pids: &[i32]) -> Vec<i32> {
    let has_memory = |pid: &i32| {
        std::fs::read_to_string(format!("/proc/{pid}/status"))
            .is_ok_and(|status| status.contains("VmSize"))
    };
    pids.iter().copied().filter(has_memory).collect()
}

async fn wait_until_gone(pids: &[i32]) {
    let start = Instant::now();
    while !running(pids).is_empty() {
        assert!(
            start.elapsed() < Duration::from_secs(40),
            "left: {:?}",
            running(pids)
        );
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

#[tokio::test]
async fn terminate_ends_the_whole_family_and_no_one_else() {
    let registry = Registry::new();
    let (_other, bystanders) = start(FAMILY, 5, &registry).await;
    let (mut child, pids) = start(FAMILY, 5, &registry).await;
    assert_eq!(running(&pids), pids);
    assert!(!child.terminate().await.unwrap().success());
    assert_eq!(running(&pids), [0; 0]);
    assert_eq!(running(&bystanders), bystanders);
    assert_eq!(registry.len(), 1);
}

#[tokio::test]
async fn dropping_ends_the_whole_family() {
    let (child, pids) = start(FAMILY, 5, &Registry::new()).await;
    drop(child);
    wait_until_gone(&pids).await;
}

#[tokio::test]
async fn a_daemon_that_is_just_leaving_is_caught() {
    for _ in 0..100 {
        let (mut child, pids) = start("setsid sleep 60 & echo $!", 1, &Registry::new()).await;
        child.wait().await.unwrap();
        assert!(child.terminate().await.unwrap().success());
        assert_eq!(running(&pids), [0; 0]);
    }
}

#[tokio::test]
async fn sigterm_comes_first_and_reaches_a_stopped_process() {
    let (mut child, pids) = start(
        "trap 'exit 7' TERM; echo $$; while :; do sleep 0.01; done",
        1,
        &Registry::new(),
    )
    .await;
    kill_process(Pid::from_raw(pids[0]).unwrap(), Signal::STOP).unwrap();
    assert_eq!(child.terminate().await.unwrap().code(), Some(7));
}

#[tokio::test]
async fn disposal_kills_the_stubborn_after_the_grace_period() {
    let registry = Registry::new();
    let script = format!("trap '' TERM; {FAMILY}");
    let (mut held, mut pids) = start(&script, 5, &registry).await;
    let (dropped, more) = start(&script, 5, &registry).await;
    pids.extend(more);
    let waiter = tokio::spawn(async move { held.wait().await });
    let start = Instant::now();
    drop(dropped);
    registry.dispose_all().await.unwrap();
    assert!(start.elapsed() >= GRACE);
    assert_eq!(running(&pids), [0; 0]);
    assert_eq!(waiter.await.unwrap().unwrap().code(), None);
}

#[tokio::test]
async fn a_command_outlives_the_thread_that_spawned_it() {
    let runtime = tokio::runtime::Handle::current();
    let spawn = move || {
        let _context = runtime.enter();
        ChildGroup::spawn(shell("sleep 0.1; exit 3"), &Registry::new())
    };
    let mut child = std::thread::spawn(spawn).join().unwrap().unwrap();
    assert_eq!(child.wait().await.unwrap().code(), Some(3));
}

#[tokio::test]
async fn a_failed_spawn_names_the_cause() {
    let mut elsewhere = shell("true");
    elsewhere.current_dir("/no/such/folder");
    for (command, cause) in [
        (Command::new("no-such-program"), "PATH"),
        (elsewhere, "/no/such/folder"),
    ] {
        let error = ChildGroup::spawn(command, &Registry::new()).unwrap_err();
        assert_eq!(error.name(), names::process::SPAWN_FAILED);
        assert!(error.message().contains(cause), "{error}");
    }
}

#[tokio::test]
#[ignore = "a program that the other tests run"]
async fn host() {
    let Ok(script) = std::env::var("MIA_TEST_HOST_SCRIPT") else {
        return;
    };
    fn resource(name: &'static str) -> Lazy<()> {
        Lazy::new(name, || async { Ok(()) }).with_disposer(move |_| async move {
            println!("> {name}");
            Ok(())
        })
    }
    let mut signals = Signals::listen().unwrap();
    let (server, database) = (resource("server"), resource("database"));
    database.get().await.unwrap();
    let (_child, pids) = start(&script, 5, &Registry::global()).await;
    server.get().await.unwrap();
    println!("\n> {}", serde_json::json!([Owner::current(), pids]));

    let cancel = async { println!("> cancelled with {} running", running(&pids).len()) };
    let signal = signals
        .dispose_after(&Registry::global(), cancel)
        .await
        .unwrap();
    println!(
        "> exit {} with {} running",
        signal.exit_code(),
        running(&pids).len()
    );
}

struct Host {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Host {
    async fn start(script: &str) -> (Self, Owner, Vec<i32>) {
        let mut child = Command::new(std::env::current_exe().unwrap())
            .args(["process::host", "--exact", "--ignored", "--nocapture"])
            .env("MIA_TEST_HOST_SCRIPT", script)
            .process_group(0)
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut host = Self { child, lines };
        let (owner, pids) = serde_json::from_str(&host.says().await).unwrap();
        (host, owner, pids)
    }

    async fn says(&mut self) -> String {
        loop {
            if let Some(said) = self
                .lines
                .next_line()
                .await
                .unwrap()
                .unwrap()
                .strip_prefix("> ")
            {
                return said.to_owned();
            }
        }
    }

    /// Signals its whole group, as a terminal does.
    fn signal(&self, signal: Signal) {
        kill_process_group(
            Pid::from_raw(self.child.id().unwrap() as i32).unwrap(),
            signal,
        )
        .unwrap();
    }

    async fn kill(mut self) {
        self.signal(Signal::KILL);
        self.child.wait().await.unwrap();
    }

    fn guardian(&self) -> Pid {
        let tasks = std::fs::read_dir(format!("/proc/{}/task", self.child.id().unwrap())).unwrap();
        let children = tasks
            .map(|task| std::fs::read_to_string(task.unwrap().path().join("children")).unwrap());
        let is_guardian = |pid: &&str| {
            std::fs::read_to_string(format!("/proc/{pid}/cmdline"))
                .unwrap()
                .contains("mia-guardian")
        };
        let pid = children
            .collect::<String>()
            .split_whitespace()
            .find(is_guardian)
            .unwrap()
            .parse();
        Pid::from_raw(pid.unwrap()).unwrap()
    }
}

#[tokio::test]
async fn a_signal_cancels_then_disposes_in_reverse_and_leaves_no_process() {
    for (signal, code) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        let (mut host, _, pids) = Host::start(FAMILY).await;
        let guardian = host.guardian().as_raw_pid();
        host.signal(signal);
        for expected in [
            "cancelled with 5 running",
            "server",
            "database",
            &format!("exit {code} with 0 running"),
        ] {
            assert_eq!(host.says().await, expected);
        }
        assert!(host.child.wait().await.unwrap().success());
        assert_eq!(running(&pids), [0; 0]);
        wait_until_gone(&[guardian]).await;
    }
}

#[tokio::test]
async fn commands_end_with_a_killed_host() {
    let (host, _, mut pids) = Host::start(FAMILY).await;
    pids.push(host.guardian().as_raw_pid());
    host.kill().await;
    wait_until_gone(&pids).await;
}

#[tokio::test]
async fn a_successor_can_wait_for_a_killed_hosts_stubborn_commands() {
    let (host, owner, pids) = Host::start(&format!("trap '' TERM; {FAMILY}")).await;
    owner.end_orphans().await.unwrap();
    assert_eq!(running(&pids), pids, "a live owner keeps its commands");
    host.kill().await;
    owner.end_orphans().await.unwrap();
    assert_eq!(running(&pids), [0; 0]);
}

#[tokio::test]
async fn a_successor_ends_them_if_the_guardian_was_killed_too() {
    let (host, owner, pids) = Host::start(FAMILY).await;
    kill_process(host.guardian(), Signal::KILL).unwrap();
    host.kill().await;
    assert_eq!(running(&pids), pids);
    owner.end_orphans().await.unwrap();
    assert_eq!(running(&pids), [0; 0]);
}
