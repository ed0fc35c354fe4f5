//! What `/proc` says about other processes. Where there is none, it knows of no process.

use std::fs::{self, File};
use std::io::Read;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

/// Up to this many process ids are tried one by one; for more, listing `/proc` is quicker.
const MAX_PROBES: i32 = 128;

const FLAG_EXITING: u64 = 0x4;
const FLAG_KERNEL_THREAD: u64 = 0x20_0000;

pub(super) struct Status {
    pub(super) parent: i32,
    pub(super) group: i32,
    /// In clock ticks since boot. With the id, it tells a process from a later one.
    pub(super) started: u64,
    pub(super) is_exiting: bool,
    pub(super) is_zombie: bool,
    is_loading: bool,
}

pub(super) fn is_available() -> bool {
    cfg!(target_os = "linux") && fs::exists("/proc/self/stat").unwrap_or(false)
}

pub(super) fn status(pid: i32) -> Option<Status> {
    let bytes = read(&format!("/proc/{pid}/stat"))?;
    let text = String::from_utf8_lossy(&bytes);
    // The name before the parenthesis can hold anything. Fields are numbered as in proc(5).
    let fields: Vec<_> = text.rsplit_once(')')?.1.split_ascii_whitespace().collect();
    let number = |field: usize| fields.get(field - 3)?.parse::<u64>().ok();
    let flags = number(9)?;
    Some(Status {
        parent: number(4)? as i32,
        group: number(5)? as i32,
        started: number(22)?,
        is_exiting: flags & FLAG_EXITING != 0,
        is_zombie: matches!(fields.first(), Some(&("Z" | "X"))) && number(20)? <= 1,
        is_loading: flags & (FLAG_EXITING | FLAG_KERNEL_THREAD) == 0 && number(26)? == 0,
    })
}

pub(super) fn all() -> Vec<i32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .collect()
}

/// `first` and the ids given out since. The caller knows that they cannot have come full circle.
pub(super) fn since(first: i32) -> Vec<i32> {
    let last = read("/proc/sys/kernel/ns_last_pid")
        .and_then(|bytes| str::from_utf8(&bytes).ok()?.trim().parse::<i32>().ok());
    match last {
        Some(last) if (0..MAX_PROBES).contains(&(last - first)) => (first..=last).collect(),
        Some(last) if last >= first => all().into_iter().filter(|&pid| pid >= first).collect(),
        _ => all(),
    }
}

/// Whether a process was started with `mark` somewhere in its environment.
pub(super) fn has_mark(pid: i32, mark: &str) -> bool {
    let environment = || read(&format!("/proc/{pid}/environ"));
    let holds = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).contains(mark);
    match environment() {
        Some(bytes) if bytes.is_empty() => {
            wait_until_loaded(pid);
            environment().is_some_and(holds)
        }
        bytes => bytes.is_some_and(holds),
    }
}

/// In the middle of `exec` a process shows no environment, and a daemon that has only just left its
/// group is often there. Our own children are known by their group, and not waited for.
fn wait_until_loaded(pid: i32) {
    let ours = std::process::id() as i32;
    for _ in 0..250 {
        if !status(pid).is_some_and(|status| status.is_loading && status.parent != ours) {
            return;
        }
        std::thread::sleep(Duration::from_micros(200));
    }
}

pub(super) fn signal(pid: i32, signal: Signal) -> bool {
    pid > 1 && Pid::from_raw(pid).is_some_and(|pid| kill_process(pid, signal).is_ok())
}

/// These files report no size, so `fs::read` would start with tiny reads.
fn read(path: &str) -> Option<Vec<u8>> {
    let file = File::open(path).ok()?;
    let mut bytes = Vec::with_capacity(8192);
    file.take(u64::MAX).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}
