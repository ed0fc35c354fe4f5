//! Many sessions at once, and a client that does not read.
#![allow(clippy::print_stdout, reason = "the docs give this test's figures")]

use std::sync::Arc;

use futures_util::future::join_all;
use mia_core::{Context, EventType, tool_with_context};
use serde_json::value::{RawValue, to_raw_value};
use tokio::sync::Barrier;

use super::*;

const SESSIONS: usize = 200;
const FLOOD_MIB: usize = 256;
const ALONE: &str = "MIA_TEST_ALONE";

/// Its text is escaped once, which a debug build would otherwise spend most of the test on.
#[derive(serde::Serialize, Deserialize, JsonSchema)]
struct Noise {
    #[schemars(with = "String")]
    text: Box<RawValue>,
}

impl EventType for Noise {
    const TYPE: &'static str = "test.noise";
}

/// The most memory that this process has had, where the system tells.
fn peak_mib() -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.trim_end_matches("kB").trim().parse::<usize>().ok()? >> 10)
}

/// Memory is measured for a process, so the work gets one of its own.
#[test]
fn two_hundred_sessions_with_one_stalled_reader_complete_in_bounded_memory() {
    if std::env::var_os(ALONE).is_some() {
        return work();
    }
    let mut test = std::process::Command::new(std::env::current_exe().unwrap());
    test.args(["http::load::two_hundred", "--nocapture"]);
    let output = test.env(ALONE, "1").output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(stdout.contains("ok. 1 passed"), "{stdout}{stderr}");
    println!("{stdout}");
}

#[tokio::main(worker_threads = 2)]
async fn work() {
    // No call returns until every session is in one, so they do run at the same time.
    let all = Arc::new(Barrier::new(SESSIONS));
    let everyone = Arc::clone(&all);
    let meet = tool("meet", "", move |_: Nothing| {
        let everyone = Arc::clone(&everyone);
        async move {
            everyone.wait().await;
            Ok("met")
        }
    });
    let flood = tool_with_context("flood", "", move |_: Nothing, cx: Context| {
        let all = Arc::clone(&all);
        async move {
            let text = to_raw_value(&"x".repeat(64 << 10)).unwrap();
            let noise = Noise { text };
            for _ in 0..FLOOD_MIB * 16 {
                cx.show(&noise);
                tokio::task::yield_now().await;
            }
            all.wait().await;
            Ok("met")
        }
    });
    let server = Server::with(|mia| mia.tool(meet).tool(flood), |api| api).await;
    let before = peak_mib();

    let noisy = server.session().await;
    let mut stalled = server.follow(&noisy, 0).await;
    let mut seen = stalled.through("approvals.changed").await;
    let others = (1..SESSIONS).map(|_| async {
        let session = server.session().await;
        let mut events = server.follow(&session, 0).await;
        server.prompt(&session, "call meet", false).await;
        events.until("turn.finished").await
    });
    let (flooded, others) =
        tokio::join!(server.prompt(&noisy, "call flood", true), join_all(others));
    assert!(
        others
            .iter()
            .chain([&flooded])
            .all(|it| it["text"] == "met")
    );
    if let (Some(before), Some(after)) = (before, peak_mib()) {
        println!("peak memory went from {before} to {after} MiB");
        assert!(after - before < FLOOD_MIB / 2);
    }

    seen.extend(stalled.through("turn.finished").await);
    assert!(seen.iter().any(|event| event["type"] == "feed.lagged"));
    assert_eq!(only_stored(seen), only_stored(server.stored(&noisy).await));
}
