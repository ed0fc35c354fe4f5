//! Each write goes through a script, where the policy cannot see it and only the sandbox acts.

use mia_agents::{Consent, Context, TurnOptions};
use mia_tools::SandboxSupport;

use crate::project::{Project, ok, run};

fn project() -> Project {
    Project::with(&[("put.sh", "echo new > \"$TARGET\""), ("file", "old")])
}

/// Where the kernel has no sandbox, `required` must refuse, and there is nothing else to check.
async fn is_enforced(project: &Project) -> bool {
    let result = run(&project.context(r#"{"sandbox": "required"}"#), "true").await;
    let is_full = SandboxSupport::detect() == SandboxSupport::Full;
    assert_eq!(result.error.is_none(), is_full, "{}", result.text);
    is_full
}

async fn can_write(cx: &Context, target: &str) -> bool {
    let result = run(cx, &format!("TARGET={target} sh put.sh")).await;
    assert!(result.metadata.contains_key("exitCode"), "{}", result.text);
    result.error.is_none()
}

fn approving() -> TurnOptions {
    TurnOptions::new().with_approver(Consent::Once)
}

#[tokio::test]
async fn writes_follow_the_policy() {
    let project = project();
    if !is_enforced(&project).await {
        return;
    }
    let (outside, parent) = (
        project.outside.display(),
        project.root.parent().unwrap().display(),
    );
    let permission = |rules: &str| format!(r#"{{"permission": {{{rules}}}}}"#);
    let targets = ["file", "target/a", "../outside/a", "$TMPDIR/a", "/dev/null"];
    for (config, writable) in [
        ("{}".to_owned(), "yy-yy"),
        (r#"{"sandbox": "off"}"#.to_owned(), "yyy?y"),
        (permission(r#""edit": "deny""#), "---yy"),
        (
            permission(r#""edit": {"*": "deny", "docs/*.md": "allow"}"#),
            "yy-yy",
        ),
        (
            permission(r#""edit": {"*": "deny", "~/plans/*": "allow"}"#),
            "---yy",
        ),
        (permission(r#""external_directory": "allow""#), "yy-yy"),
        (
            permission(&format!(
                r#""external_directory": {{"{outside}/**": "allow"}}"#
            )),
            "yyyyy",
        ),
        (
            permission(&format!(
                r#""edit": "deny", "external_directory": {{"{parent}/*": "allow"}}"#
            )),
            "---yy",
        ),
        (
            r#"{"permission": {"edit": "deny"}, "sandbox": {"folders": ["target", ".."]}}"#
                .to_owned(),
            "-y-yy",
        ),
    ] {
        project.put("target/a", "");
        let cx = project.context_with(&config, approving());
        for (target, expected) in targets
            .iter()
            .zip(writable.chars())
            .filter(|(_, it)| *it != '?')
        {
            assert_eq!(
                can_write(&cx, target).await,
                expected == 'y',
                "{target} with {config}"
            );
        }
    }
}

#[tokio::test]
async fn a_read_only_agent_cannot_change_the_project_in_any_way() {
    let project = project();
    if !is_enforced(&project).await {
        return;
    }
    let cx = project.context_with(r#"{"permission": {"edit": "deny"}}"#, approving());
    for script in [
        "rm file",
        "truncate -s 0 file",
        "mv file $TMPDIR/",
        "mkdir folder",
        "ln file $TMPDIR/hard && echo new > $TMPDIR/hard",
        "ln -s $PWD/file $TMPDIR/soft && echo new > $TMPDIR/soft",
    ] {
        project.put("try.sh", script);
        assert_eq!(
            run(&cx, "sh try.sh").await.metadata["exitCode"]
                .as_i64()
                .map(i64::signum),
            Some(1),
            "{script}"
        );
        assert_eq!(project.get("file"), "old");
    }
    project.put("file", "the host is not confined");
}

#[tokio::test]
async fn an_outside_folder_opens_once_it_is_approved() {
    let project = project();
    if !is_enforced(&project).await {
        return;
    }
    for (consent, stays_open) in [(Consent::Once, false), (Consent::AlwaysInSession, true)] {
        let cx = project.context_with("{}", TurnOptions::new().with_approver(consent));
        assert!(!can_write(&cx, "../outside/a").await);
        ok(run(&cx, "echo new > ../outside/a").await);
        assert_eq!(can_write(&cx, "../outside/a").await, stays_open);
    }
    let cx = project.context_with("{}", approving());
    let reading = run(&cx, "cat ../outside/a; TARGET=../outside/a sh put.sh").await;
    assert!(
        reading.text.starts_with("new\n") && reading.text.contains("A sandbox limits"),
        "{}",
        reading.text
    );
}

#[tokio::test]
async fn files_that_an_agent_can_change_do_not_steer_a_grant() {
    let project = project();
    if !is_enforced(&project).await {
        return;
    }
    for name in ["HEAD", "objects/keep", "worktrees/other/gitdir"] {
        project.put(&format!("../outside/{name}"), "/");
    }
    project.link("target", "../outside");
    for link in ["gitdir: ../outside", "gitdir: ../outside/worktrees/other"] {
        project.put(".git", link);
        let cx = project.context_with(r#"{"sandbox": {"folders": ["target"]}}"#, approving());
        assert!(!can_write(&cx, "../outside/a").await);
    }
}

#[tokio::test]
async fn the_temporary_folder_is_private_to_a_session_and_removed() {
    let project = project();
    if !is_enforced(&project).await {
        return;
    }
    let (first, second) = (
        project.context_with("{}", approving()),
        project.context("{}"),
    );
    let folder = ok(run(&second, "printf %s $TMPDIR").await);
    assert_eq!(ok(run(&second, "printf %s $TMPDIR").await), folder);
    assert!(!can_write(&first, &format!("{folder}/a")).await);
    second.agents().instance().dispose().await.unwrap();
    assert!(!std::path::Path::new(&folder).exists());
}
