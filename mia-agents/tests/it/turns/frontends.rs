//! What every frontend shows: titles, labels and diffs.

use mia_agents::events::{PermissionAsked, ToolFinished, ToolStarted};
use mia_agents::{Consent, Reply, ToolCall, ToolKind, ToolOutput};
use mia_runtime::Secret;

use super::*;

#[test]
fn a_call_has_a_title_of_one_line_and_a_kind() {
    use ToolKind::*;
    let check = |name: &str, arguments: Value, title: &str, kind| {
        let label = ToolCall::new(name, arguments).label();
        assert_eq!((label.title.as_str(), label.kind), (title, kind));
    };
    check("edit", at("a.rs"), "edit a.rs", Edit);
    check("Read", json!({"file_path": "/a"}), "Read /a", Read);
    let search = json!({"pattern": "fn", "path": "src"});
    check("grep", search, "grep fn in src", Search);
    let command = json!({"command": "a\n  b \u{1b}[2J"});
    check("bash", command, "bash a b \\u{1b}[2J", Execute);
    let task = json!({"subagent_type": "explore", "prompt": "find it"});
    check("task", task, "task @explore find it", Delegate);
    check("ticket", json!({"id": 7}), "ticket id=7", Other);
    check("ticket", json!("{broken"), "ticket", Other);
    let cut = format!("bash {}…", "é".repeat(94));
    check("bash", json!({"command": "é".repeat(500)}), &cut, Execute);
}

#[tokio::test]
async fn the_events_of_a_call_carry_its_label_with_no_part_of_a_secret() {
    let folder = "d".repeat(84);
    let engine = ScriptedEngine::new()
        .calls("edit", at(&format!("{folder}/sk-0123456789abcdef")))
        .says("ok");
    let agents = builder(&engine)
        .tool(Touched::default().tool())
        .approver(Consent::Once)
        .build(config(json!({"permission": {"edit": "ask"}})))
        .unwrap();
    let secret = Secret::new("sk-0123456789abcdef");
    agents.log().secrets().add(&secret);

    let (events, _) = watch(agents.new_session().await.unwrap().prompt("go")).await;

    let label = &all::<PermissionAsked>(&events)[0].label;
    assert_eq!(label.title, format!("edit {folder}/[redacted]"));
    assert_eq!(all::<ToolStarted>(&events)[0].label, *label);
    assert_eq!(all::<ToolFinished>(&events)[0].label, *label);
}

#[test]
fn a_diff_gives_both_sides_of_each_hunk() {
    let text = "--- a b.txt\n+++ a b.txt\n@@ -1,2 +1,2 @@\n same\r\n--- old\n+++ new\n\
                @@ -9 +9 @@\n-end\n\\ No newline at end of file\n+end\n";
    let with = |text: &str| {
        let output = ToolOutput::new("").with("diff", text);
        ToolResult::new(&ToolCall::new("edit", json!({})), output).diff()
    };
    let diff = with(text).unwrap();
    assert_eq!((diff.path.as_str(), diff.is_new), ("a b.txt", false));
    assert_eq!(diff.counts(), (2, 2));
    let hunks = diff.hunks();
    let sides = hunks.iter().map(|it| (it.line, &*it.before, &*it.after));
    assert_eq!(
        sides.collect::<Vec<_>>(),
        [
            (1, "same\r\n-- old\n", "same\r\n++ new\n"),
            (9, "end", "end\n")
        ]
    );
    assert!(with("--- /dev/null\n+++ new\n").unwrap().is_new);
    assert_eq!(with("not a diff"), None);
}

#[tokio::test]
async fn sessions_are_listed_newest_first_under_their_first_prompt() {
    let engine = ScriptedEngine::new().otherwise(|_| Ok(Reply::new("ok")));
    let agents = builder(&engine).build(config(json!({}))).unwrap();
    let first = agents.new_session().await.unwrap();
    for agent in ["plan", "build"].repeat(5) {
        first.switch_agent(agent).await.unwrap();
    }
    first.prompt("  fix\nthe build").await.unwrap();
    first.prompt("thanks").await.unwrap();
    first.fork().await.unwrap();
    let child = agents.new_session().parent(first.id().clone());
    child.await.unwrap();
    let named = agents.new_session().metadata("title", "Mine");
    named.await.unwrap();
    agents.new_session().await.unwrap();

    let listed = agents.session_summaries().await.unwrap();

    let titles: Vec<_> = listed.iter().map(|it| it.title.as_deref()).collect();
    let asked = Some("fix the build");
    assert_eq!(titles, [None, Some("Mine"), asked, asked]);
    assert_eq!(listed[3].session_id, *first.id());
}

#[tokio::test]
async fn work_done_outside_a_turn_is_known_to_the_next() {
    let engine = ScriptedEngine::new().says("ok");
    let agents = builder(&engine).build(config(json!({}))).unwrap();
    let session = agents.new_session().await.unwrap();
    session.add_exchange("ship it", "Shipped.").await.unwrap();

    session.prompt("and now?").await.unwrap();

    let sent = &engine.requests()[0].messages;
    let texts: Vec<_> = sent.iter().map(Message::text).collect();
    assert_eq!(texts, ["ship it", "Shipped.", "and now?"]);
}

#[tokio::test]
async fn only_its_parent_can_change_a_session_that_works_for_another() {
    let engine = ScriptedEngine::new().says("ok");
    let agents = builder(&engine).build(config(json!({}))).unwrap();
    let parent = agents.new_session().await.unwrap();
    let stranger = agents.new_session().await.unwrap();
    let child = agents.new_session().parent(parent.id().clone());
    let id = child.await.unwrap().id().clone();

    for opened in [
        agents.session(&id).await.unwrap(),
        agents.child_session(stranger.id(), &id).await.unwrap(),
    ] {
        for error in [
            opened.prompt("go").await.unwrap_err(),
            opened.resume().await.unwrap_err(),
            opened.switch_agent("plan").await.unwrap_err(),
            opened.add_exchange("go", "Gone.").await.unwrap_err(),
        ] {
            assert_eq!(error.name(), "session.read_only");
        }
        assert_eq!(opened.events().await.unwrap().len(), 1);
    }
    let own = agents.child_session(parent.id(), &id).await.unwrap();
    assert_eq!(own.prompt("go").await.unwrap().text, "ok");
}
