use std::process::{Command, Stdio};
use std::time::Duration;

use mia_agents::{ModelRequest, TurnOptions};
use mia_cli_engines::GeminiCli;
use serde_json::json;

use crate::claude::{answer, start};
use crate::support::{Site, error_name, fake_claude, hear, say};

async fn until(holds: impl Fn() -> bool) {
    for _ in 0..3000 {
        if holds() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("it did not come about in a minute");
}

#[tokio::test]
async fn a_missing_program_says_how_to_install_it() {
    let site = Site::new();
    let engine = GeminiCli::new().with_program(site.path("absent"));
    let error = site.ask(engine, json!({})).await.unwrap_err();
    assert!(
        error
            .message()
            .contains("npm install -g @google/gemini-cli"),
        "{error}"
    );
}

#[tokio::test]
async fn an_exit_carries_its_code_and_the_end_of_stderr_but_no_key() {
    let script = r#"sleep 600 & yes noise | head -n 50000 >&2; echo "bad $SOME_KEY" >&2; exit 7"#;
    let engine = fake_claude(&[script.into()]).with_env("SOME_KEY", "planted-key-value");
    assert!(!format!("{engine:?}").contains("planted"));
    let error = Site::new().ask(engine, json!({})).await.unwrap_err();
    assert_eq!(error.name().to_string(), "agent.process_failed");
    assert_eq!(error.metadata()["exitCode"], 7);
    let stderr = error.metadata()["stderr"].as_str().unwrap();
    assert!(
        stderr.contains("bad") && !stderr.contains("planted") && stderr.len() < 4000,
        "{stderr}"
    );
}

#[tokio::test]
async fn silence_and_an_endless_line_are_cut_short() {
    let silent = fake_claude(&["sleep 600".into()]).with_silence_timeout(Duration::from_millis(50));
    assert_eq!(
        error_name(Site::new().ask(silent, json!({})).await),
        "agent.timeout"
    );
    let endless = fake_claude(&["cat /dev/zero".into()]);
    assert_eq!(
        error_name(Site::new().ask(endless, json!({})).await),
        "agent.invalid_response"
    );
}

#[tokio::test]
async fn a_long_prompt_gets_through_while_the_program_talks() {
    let started = json!({"type": "control_response", "response": {"subtype": "success"}});
    let talk = "head -c 300000 /dev/zero; echo; head -n 1 | wc -c >../length".to_owned();
    let site = Site::new();
    let session = site
        .session(
            fake_claude(&[hear(), say(started), talk, answer("ok")]),
            json!({}),
        )
        .await;
    session.prompt("x".repeat(1 << 20)).await.unwrap();
    assert!(site.get("length").unwrap().trim().parse::<usize>().unwrap() > 1 << 20);
}

#[tokio::test]
async fn dropping_the_request_leaves_no_process() {
    let site = Site::new();
    let engine = fake_claude(&[
        start(),
        "echo $$ >../pid.new; mv ../pid.new ../pid; exec sleep 600".into(),
    ]);
    let cx = site
        .agents(engine, "", json!({}))
        .context("build", TurnOptions::new())
        .unwrap();
    tokio::select! {
        outcome = cx.generate(ModelRequest::new("", "Do it.")) => panic!("{outcome:?}"),
        () = until(|| site.get("pid").is_some()) => {}
    }
    let probe = format!("kill -0 {}", site.get("pid").unwrap());
    until(|| {
        !Command::new("sh")
            .args(["-c", &probe])
            .stderr(Stdio::null())
            .status()
            .unwrap()
            .success()
    })
    .await;
}
