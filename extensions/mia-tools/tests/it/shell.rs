use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use mia_agents::events::ToolProgress;
use mia_agents::{Clip, TurnOptions};
use serde_json::json;

use crate::project::{Project, call, fails, ok, run};

const KEY: &str = "sk-planted-0123456789";

pub(crate) fn saved_path(text: &str) -> PathBuf {
    let (_, rest) = text.split_once(" in /").unwrap();
    Path::new("/").join(rest.split_once(']').unwrap().0)
}

/// A zombie that nobody has collected yet does not count.
pub(crate) fn is_running(id: &str) -> bool {
    let listed = std::process::Command::new("ps")
        .args(["-o", "stat=", "-p", id])
        .output();
    listed
        .unwrap()
        .stdout
        .trim_ascii()
        .first()
        .is_some_and(|&state| state != b'Z')
}

#[tokio::test]
async fn a_command_gets_the_folder_the_variables_and_no_input() {
    let project = Project::with(&[]);
    let cx = project.context_with("{}", TurnOptions::new().with_env("GREETING", "hi"));
    let result = call(
        &cx,
        "bash",
        json!({"command": "pwd; echo $GREETING >&2; cat; echo ~", "timeoutMs": 0}),
    )
    .await;
    assert_eq!(result.metadata["exitCode"], 0);
    assert_eq!(
        ok(result),
        format!(
            "{}\nhi\n{}\n",
            project.root.display(),
            project.home.display()
        )
    );
    assert_eq!(
        ok(run(&cx, "true").await),
        "[The command succeeded with no output.]"
    );
}

#[tokio::test]
async fn a_failure_keeps_the_output() {
    let project = Project::with(&[]);
    let cx = project.context("{}");
    let result = run(&cx, "printf oops; exit 3").await;
    fails(
        &result,
        "tool.execution_failed",
        "oops\n[Error: the command failed with exit code 3.]",
    );
    assert_eq!(result.metadata["exitCode"], 3);
    fails(
        &run(&cx, "kill -9 $$").await,
        "tool.execution_failed",
        "SIGKILL",
    );
    fails(&run(&cx, " ").await, "tool.invalid_arguments", "empty");
}

#[tokio::test]
async fn a_time_limit_ends_every_process() {
    let project = Project::with(&[]);
    let arguments = json!({"command": "sleep 600 & echo $! $$; sleep 600", "timeoutMs": 3000});
    let result = call(&project.context("{}"), "bash", arguments).await;
    fails(&result, "tool.timeout", "stopped after 3000 ms");
    for id in result.text.lines().next().unwrap().split(' ') {
        assert!(
            id.parse::<u32>().is_ok() && !is_running(id),
            "{}",
            result.text
        );
    }
}

#[tokio::test]
async fn a_background_child_does_not_hold_the_call() {
    let project = Project::with(&[]);
    let text = ok(run(&project.context("{}"), "sleep 600 & echo $!").await);
    let (id, note) = text.split_once('\n').unwrap();
    assert_eq!(note, "[Background processes were ended with the command.]");
    assert!(!is_running(id));
}

#[tokio::test]
async fn output_is_shown_as_it_comes_and_kept_after_a_cancellation() {
    let project = Project::with(&[]);
    let token = tokio_util::sync::CancellationToken::new();
    let cx = project.context_with("{}", TurnOptions::new().with_cancellation(token.clone()));
    let mut progress = cx.agents().log().bus().subscribe::<ToolProgress>();
    let cancel = async {
        progress.next().await;
        token.cancel();
    };
    let (result, ()) = tokio::join!(run(&cx, "echo started; sleep 600"), cancel);
    fails(&result, "tool.interrupted", "started\n");
}

#[tokio::test]
async fn long_output_is_cut_and_saved_for_this_session_only() {
    let project = Project::with(&[]);
    let cx = project.context("{}");
    let text = ok(run(&cx, "seq 100000").await);
    assert!(text.starts_with("1\n2\n") && text.ends_with("\n100000\n") && text.len() < 17_000);
    let path = saved_path(&text);
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0);

    let middle = json!({"path": path, "offset": 50_000, "limit": 1, "pattern": "^50000$"});
    assert!(ok(call(&cx, "read", middle.clone()).await).starts_with("50000\n"));
    assert!(ok(call(&cx, "grep", middle.clone()).await).ends_with(":50000: 50000"));
    let other = cx.agents().context("build", TurnOptions::new()).unwrap();
    fails(
        &call(&other, "read", middle).await,
        "tool.permission_denied",
        "outside the project",
    );

    cx.agents().instance().dispose().await.unwrap();
    assert!(!path.parent().unwrap().exists());
}

#[tokio::test]
async fn saved_output_is_bounded_in_size_and_number() {
    let project = Project::with(&[]);
    let cx = project.context("{}");
    let first = saved_path(&Clip::text(&cx, &"x".repeat(17 << 20)).await);
    assert_eq!(first.metadata().unwrap().len(), 16 << 20);
    for _ in 0..40 {
        Clip::text(&cx, &"x".repeat(20_000)).await;
    }
    assert_eq!(first.parent().unwrap().read_dir().unwrap().count(), 32);
}

#[tokio::test]
async fn a_clip_is_the_same_wherever_its_input_is_split() {
    let project = Project::with(&[]);
    let cx = project.context_with("{}", TurnOptions::new().with_api_key("p", KEY.into()));
    let line = format!("é😀 sk-{KEY}{KEY} sk-plan\n");
    for (lines, size) in
        (1..line.len())
            .map(|size| (3, size))
            .chain([(600, 7), (600, 9000), (600, 99_999)])
    {
        let expected = line.replace(KEY, "[redacted]").repeat(lines) + "sk-p";
        let mut clip = Clip::new(&cx).await;
        let input = line.repeat(lines) + "sk-p";
        let shown: String = input
            .as_bytes()
            .chunks(size)
            .map(|chunk| clip.push(chunk))
            .collect();
        assert_eq!(shown + &clip.flush(), expected);
        match clip.finish() {
            text if lines == 3 => assert_eq!(text, expected),
            text => {
                assert!(text.starts_with(&expected[..expected.floor_char_boundary(8192)]));
                assert!(
                    text.ends_with(&expected[expected.ceil_char_boundary(expected.len() - 8192)..])
                );
                assert_eq!(
                    std::fs::read_to_string(saved_path(&text)).unwrap(),
                    expected
                );
            }
        }
    }
}

#[tokio::test]
async fn a_host_can_ask_for_the_output_alone() {
    let project = Project::with(&[]);
    let cx = project.context("{}");
    for (command, lines) in [("true", 0), ("exit 1", 0), ("seq 100000", 100_000)] {
        let result = call(&cx, "bash", json!({"command": command, "raw": true})).await;
        assert_eq!(result.text.lines().count(), lines, "{command}");
    }
}
