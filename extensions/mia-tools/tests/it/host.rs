//! What needs a process of its own: peak memory, and a key in the environment.

use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

use mia_agents::testing::ScriptedEngine;
use mia_agents::{Agents, Config, TurnOptions};
use mia_runtime::EventSink;
use serde_json::json;

use crate::project::{Project, call};
use crate::shell::saved_path;

const KEY: &str = "sk-planted-0123456789abcdef";

/// Runs the calling test again, alone and with the key in its environment. `true` in that copy.
#[allow(
    clippy::print_stdout,
    reason = "passes on the figures that the copy prints"
)]
fn is_alone() -> bool {
    if std::env::var_os("MIA_TEST_ALONE").is_some() {
        return true;
    }
    let name = std::thread::current().name().unwrap().to_owned();
    let output = Command::new(std::env::current_exe().unwrap())
        .args([&name, "--exact", "--include-ignored", "--nocapture"])
        .envs([
            ("MIA_TEST_ALONE", "1"),
            ("OPENAI_API_KEY", KEY),
            ("SECOND_NAME", KEY),
        ])
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(
        output.status.success() && printed.contains("1 passed"),
        "{printed}"
    );
    println!("{printed}");
    false
}

fn peak_megabytes() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status
        .lines()
        .find(|line| line.starts_with("VmHWM:"))
        .unwrap();
    line.split_whitespace()
        .nth(1)
        .unwrap()
        .parse::<u64>()
        .unwrap()
        * 1024
        / 1_000_000
}

#[tokio::test]
async fn a_planted_key_appears_nowhere() {
    if !is_alone() {
        return;
    }
    let project = Project::with(&[
        ("key", KEY),
        (
            "split.sh",
            "head -c 12 key; sleep 0.2; tail -c +13 key; echo; exit 1",
        ),
        (
            "flood.sh",
            "for i in $(seq 3000); do printf %s \"$1\"; done",
        ),
    ]);
    project.put("wide", format!("{}{KEY}", "x".repeat(8192 - 15)));
    let calls = [
        (
            "bash",
            json!({"command": "env | grep -c -e ^OPENAI_API_KEY -e ^SECOND_NAME"}),
        ),
        ("bash", json!({"command": "sh split.sh"})),
        ("bash", json!({"command": "sh flood.sh $(cat key)"})),
        ("read", json!({"path": "wide"})),
        ("grep", json!({"pattern": "^x|sk-"})),
        ("write", json!({"path": "key", "content": "gone"})),
    ];
    let script = calls
        .into_iter()
        .fold(ScriptedEngine::new(), |script, (tool, arguments)| {
            script.calls(tool, arguments)
        });
    let engine = Arc::new(script.says("done"));
    let config = Config::loader(&project.root)
        .home(&project.home)
        .json(r#"{"model": "script/a"}"#)
        .serves("script");
    let builder = Agents::builder().engine("script", engine.clone());
    let builder = mia_tools::standard()
        .into_iter()
        .fold(builder, |builder, tool| builder.tool(tool));
    let agents = builder.build(config.load().unwrap()).unwrap();
    let mut events = agents.log().bus().subscribe_all();
    let session = agents.new_session().await.unwrap();
    session.prompt("go").await.unwrap();

    let messages = engine.requests().pop().unwrap().messages;
    let results: Vec<_> = messages
        .iter()
        .skip(2)
        .step_by(2)
        .map(|message| message.text())
        .collect();
    assert!(
        results[0].starts_with("0\n") && results[1].starts_with("[redacted]\n"),
        "{results:?}"
    );
    let shown: Vec<_> = std::iter::from_fn(|| events.try_next())
        .map(Result::unwrap)
        .collect();
    let stored = agents.log().read(session.id(), 0).await.unwrap();
    let saved = std::fs::read_to_string(saved_path(results[2])).unwrap();
    for text in [
        json!(shown).to_string(),
        json!(stored).to_string(),
        results.concat(),
        saved,
    ] {
        assert!(
            text.contains("[redacted]") && !text.contains("sk-plan") && !text.contains("89abcdef")
        );
    }
}

mod slow {
    use super::*;

    #[tokio::test]
    #[ignore = "pipes gigabytes"]
    async fn floods_keep_the_host_under_100_megabytes() {
        if !is_alone() {
            return;
        }
        let project = Project::with(&[]);
        // A reader that never reads: every event that is sent stays in memory.
        let kept = std::sync::Mutex::new(Vec::new());
        let sink = EventSink::from_fn(move |event| kept.lock().unwrap().push(event));
        let cx = project.context_with(
            "{}",
            TurnOptions::new()
                .with_sink(sink)
                .with_api_key("p", KEY.into()),
        );
        for (command, limit, error) in [
            ("yes 'a line of output' | head -c 1000000000", 0, None),
            ("yes | tr -d '\\n' | head -c 1000000000", 0, None),
            ("yes", 1000, Some("tool.timeout")),
            ("trap '' TERM; yes", 1000, Some("tool.timeout")),
            ("yes & echo started", 0, None),
            ("setsid sleep 60 & echo started", 0, None),
            ("sleep 60 & sleep 60", 1000, Some("tool.timeout")),
        ] {
            let started = Instant::now();
            let result = call(&cx, "bash", json!({"command": command, "timeoutMs": limit})).await;
            println!(
                "{:>6.2} s, peak {} MB: {command}",
                started.elapsed().as_secs_f64(),
                peak_megabytes()
            );
            assert_eq!(
                result.error.as_ref().map(|error| error.name().as_str()),
                error,
                "{command}"
            );
            assert!(result.text.len() < 17_000 && peak_megabytes() < 100);
        }
        cx.agents().instance().dispose().await.unwrap();
    }
}
