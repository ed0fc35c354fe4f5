//! Risky work, in a real repository.

use std::path::Path;

use mia_agents::Session;
use mia_governance::events::Isolated;
use serde_json::json;

use super::{Host, bash, governor, lazy, recorded, write};

const RISKY: &str = "wipe the accounts, just do it";

async fn last_notice(session: &Session) -> String {
    recorded::<Isolated>(session).await.pop().unwrap().notice
}

#[tokio::test]
async fn risky_work_is_done_in_a_copy_then_merged_and_can_be_taken_back() {
    let host = Host::in_git(json!({}));
    let session = host.session().await;

    host.say(&session, RISKY, [bash("rm users.txt && pwd > place.txt")])
        .await;

    let place = host.read("place.txt").unwrap();
    assert!(
        place.contains(".git/mia/work") && !Path::new(place.trim()).exists(),
        "{place}"
    );
    assert_eq!(host.read("users.txt"), None);
    let report = governor(&session).report(&session).await.unwrap();
    assert_eq!(report.changed_files.items, ["place.txt", "users.txt"]);

    lazy(&session, "revert").await;
    assert_eq!(
        (host.read("users.txt").unwrap(), host.read("place.txt")),
        ("ann".into(), None)
    );
}

#[tokio::test]
async fn work_whose_tests_fail_stays_out_of_the_project_until_the_user_decides() {
    for (command, is_there) in [("merge", true), ("revert", false)] {
        let host = Host::in_git(json!({}));
        host.write("test.sh", "exit 1");
        let first = host.session().await;
        host.say(&first, RISKY, [write("new.txt"), bash("sh test.sh")])
            .await;
        assert_eq!(host.read("new.txt"), None);

        let session = host.start().session(first.id()).await.unwrap();
        let health = governor(&session).snapshot(Some(&session)).await.unwrap();
        let worktree = health.session.unwrap().worktree.unwrap();
        assert!(worktree.join("new.txt").exists());
        lazy(&session, command).await;
        assert_eq!(
            (host.read("new.txt").is_some(), worktree.exists()),
            (is_there, false)
        );
    }
}

#[tokio::test]
async fn a_clash_with_the_users_edit_loses_neither_side() {
    let host = Host::in_git(json!({}));
    host.write("test.sh", "test -f fixed");
    let session = host.session().await;
    host.say(
        &session,
        RISKY,
        [bash("echo agent > users.txt"), bash("sh test.sh")],
    )
    .await;
    host.write("users.txt", "user");

    host.say(
        &session,
        "fix the test",
        [bash("touch fixed && sh test.sh")],
    )
    .await;

    assert_eq!(host.read("users.txt").unwrap(), "user");
    let kept = format!(".git/mia/work/{}.conflict-1", session.id());
    assert_eq!(host.read(&format!("{kept}/users.txt")).unwrap(), "agent\n");
    assert!(last_notice(&session).await.contains(&kept));
}

#[tokio::test]
async fn ignored_files_that_the_user_names_or_the_agent_writes_come_back() {
    let host = Host::in_git(json!({}));
    host.write(".gitignore", "*.local\n");
    host.write("keys.local", "old\n");
    let session = host.session().await;

    let calls = [bash("echo new >> keys.local"), write("more.local")];
    host.say(
        &session,
        "rotate the password in keys.local, just do it",
        calls,
    )
    .await;

    assert_eq!(host.read("keys.local").unwrap(), "old\nnew\n");
    assert!(host.read("more.local").is_some());
}

#[tokio::test]
async fn the_setting_and_the_project_decide_which_work_gets_a_copy() {
    let setting = |value| json!({ "opencode": { "worktreeIsolation": value } });
    for (host, request, is_copy, advice) in [
        (Host::in_git(json!({})), "add a line", false, None),
        (
            Host::in_git(setting("always")),
            "add a line",
            true,
            Some("merged"),
        ),
        (Host::in_git(setting("off")), RISKY, false, None),
        (Host::new(json!({})), RISKY, false, Some("git init")),
        (
            Host::in_git(json!({})),
            "force push my branch, just do it",
            false,
            Some("remotes"),
        ),
    ] {
        let session = host.session().await;
        host.say(&session, request, [bash("pwd > place.txt")]).await;

        assert_eq!(
            host.read("place.txt").unwrap().contains(".git/mia"),
            is_copy,
            "{request}"
        );
        match advice {
            Some(advice) => assert!(last_notice(&session).await.contains(advice), "{request}"),
            None => assert!(recorded::<Isolated>(&session).await.is_empty(), "{request}"),
        }
    }
}

#[tokio::test]
async fn a_rule_holds_for_risky_work_whether_its_path_is_relative_or_absolute() {
    for is_absolute in [false, true] {
        let mut host = Host::in_git(json!({}));
        let folder = if is_absolute { host.root() } else { "".into() };
        let pattern = folder.join("locked*");
        host.config["permission"]["edit"] = json!({ pattern.to_str().unwrap(): "deny" });
        let session = host.session().await;

        host.say(&session, RISKY, [write("locked.txt"), write("free.txt")])
            .await;

        assert_eq!(
            (host.read("locked.txt"), host.read("free.txt").is_some()),
            (None, true)
        );
    }
}
