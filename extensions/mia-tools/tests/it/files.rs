use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use mia_agents::testing::RecordingApprover;
use mia_agents::{Consent, TurnOptions};
use serde_json::json;

use crate::project::{Project, call, fails, ok};

fn utf16(text: &str, bytes_of: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes_of).collect()
}

#[test]
fn schemas_are_short_and_plain() {
    let schema = json!({
        "type": "object",
        "properties": {
            "command": {"type": "string"},
            "timeoutMs": {"type": "integer", "description": "Default 120000"},
        },
        "required": ["command"],
    });
    assert_eq!(*mia_tools::bash().spec().schema, schema);
}

#[tokio::test]
async fn read_shows_ranges_and_says_what_it_cannot_show() {
    let project = Project::with(&[
        ("a", "1\r\n2\r\n3\r\n4"),
        ("empty", ""),
        ("bin", "\x7fELF\0\0\0\x01"),
    ]);
    project.put("wide", utf16("\u{feff}héllo\n", u16::to_le_bytes));
    project.put("latin", b"caf\xe9 noir\n");
    project.put("long", format!("{}\nnext", "é".repeat(100_000)));
    let cx = project.context("{}");
    let long = format!("{} [cut]\nnext", "é".repeat(4096));
    for (arguments, expected) in [
        (json!({"path": "a"}), "1\n2\n3\n4"),
        (json!({"filePath": "a", "offset": 3, "limit": null}), "3\n4"),
        (
            json!({"path": "a", "offset": 2, "limit": 2}),
            "2\n3\n[Lines 2-3 shown. Use offset 4 for more.]",
        ),
        (json!({"path": "empty"}), "empty is empty."),
        (json!({"path": "bin"}), "bin is a binary file of 8 bytes."),
        (json!({"path": "wide"}), "héllo\n"),
        (json!({"path": "latin"}), "caf\u{fffd} noir\n"),
        (json!({"path": "long"}), &long),
    ] {
        assert_eq!(ok(call(&cx, "read", arguments).await), expected);
    }
    fails(
        &call(&cx, "read", json!({"path": "a", "offset": 9})).await,
        "tool.invalid_arguments",
        "only 4 lines",
    );
    fails(
        &call(&cx, "read", json!({"path": "b"})).await,
        "fs.read_failed",
        "b does not exist",
    );
}

#[tokio::test]
async fn read_attaches_images_and_documents_by_their_content() {
    let project = Project::with(&[("paper", "%PDF-1.7\n")]);
    project.put("misnamed.jpg", b"\x89PNG\r\n\x1a\n\0\0");
    let cx = project.context("{}");
    for (path, media_type) in [("paper", "application/pdf"), ("misnamed.jpg", "image/png")] {
        let result = call(&cx, "read", json!({ "path": path })).await;
        assert_eq!(result.attachments[0].media_type, media_type);
    }
}

#[tokio::test]
async fn what_is_not_a_plain_file_is_refused_and_kept() {
    let project = Project::with(&[("folder/a", "")]);
    project.fifo("pipe");
    project.link("loop", "loop");
    let cx = project.context_with("{}", TurnOptions::new().with_approver(Consent::Once));
    for (path, cause) in [
        ("pipe", "a pipe"),
        ("folder", "a folder"),
        ("loop", "symlink"),
    ] {
        fails(
            &call(&cx, "read", json!({ "path": path })).await,
            "fs.read_failed",
            cause,
        );
        fails(
            &call(&cx, "write", json!({"path": path, "content": "x"})).await,
            "fs.write_failed",
            cause,
        );
    }
    fails(
        &call(&cx, "read", json!({"path": "/dev/zero"})).await,
        "fs.read_failed",
        "device",
    );
}

#[tokio::test]
async fn a_huge_file_is_read_in_part_and_never_rewritten() {
    let project = Project::with(&[]);
    project.put("log", format!("{}\nsecond\nthird\n", "x".repeat(17 << 20)));
    fs::File::create(project.root.join("sparse"))
        .unwrap()
        .set_len(1 << 36)
        .unwrap();
    let cx = project.context("{}");
    assert_eq!(
        ok(call(&cx, "read", json!({"path": "log", "offset": 2})).await),
        "second\nthird\n"
    );
    assert!(ok(call(&cx, "read", json!({"path": "sparse"})).await).contains("binary"));
    let edited = call(
        &cx,
        "edit",
        json!({"path": "log", "find": "third", "replace": ""}),
    )
    .await;
    fails(&edited, "fs.write_failed", "over 16 MiB");
}

#[tokio::test]
async fn write_creates_folders_and_shows_a_diff_before_and_after() {
    let project = Project::with(&[]);
    let approver = Arc::new(RecordingApprover::new(Consent::Once));
    let options = TurnOptions::new().with_approver(approver.clone());
    let cx = project.context_with(r#"{"permission": {"edit": "ask"}}"#, options);
    let result = call(&cx, "write", json!({"path": "a/b.txt", "content": "hi\n"})).await;
    let diff = "--- /dev/null\n+++ a/b.txt\n@@ -0,0 +1 @@\n+hi\n";
    assert_eq!(approver.asked()[0].preview.as_deref(), Some(diff));
    assert_eq!(
        (&result.metadata["diff"], &result.metadata["path"]),
        (&json!(diff), &json!("a/b.txt"))
    );
    assert_eq!(ok(result), "Created a/b.txt (1 line).");
    assert_eq!(project.get("a/b.txt"), "hi\n");
}

#[tokio::test]
async fn changes_keep_mode_encoding_and_line_ends() {
    let styles: [fn(&str) -> Vec<u8>; 7] = [
        |text| text.into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| utf16(&format!("\u{feff}{text}"), u16::to_le_bytes),
        |text| utf16(&format!("\u{feff}{text}"), u16::to_be_bytes),
        |text| utf16(text, u16::to_le_bytes),
        |text| utf16(text, u16::to_be_bytes),
    ];
    for save in styles {
        let project = Project::with(&[]);
        let path = project.root.join("f");
        project.put("f", save("one\ntwo\nthree\n"));
        fs::set_permissions(&path, Permissions::from_mode(0o751)).unwrap();
        let cx = project.context("{}");
        ok(call(
            &cx,
            "edit",
            json!({"path": "f", "find": "\ntwo\n", "replace": "\né\n2\n"}),
        )
        .await);
        assert_eq!(fs::read(&path).unwrap(), save("one\né\n2\nthree\n"));
        ok(call(&cx, "write", json!({"path": "f", "content": "a\nb\n"})).await);
        assert_eq!(fs::read(&path).unwrap(), save("a\nb\n"));
        assert_eq!(
            fs::metadata(&path).unwrap().permissions().mode() & 0o777,
            0o751
        );
        assert_eq!(fs::read_dir(&project.root).unwrap().count(), 1);
    }
}

#[tokio::test]
async fn edit_touches_only_a_unique_text() {
    let project = Project::with(&[("f", "aaa\r\nb\nc\r\nd\n")]);
    let cx = project.context("{}");
    for (find, problem) in [("aa", "more than once"), ("z", "not there")] {
        let result = call(
            &cx,
            "edit",
            json!({"path": "f", "find": find, "replace": ""}),
        )
        .await;
        fails(&result, "tool.execution_failed", problem);
    }
    ok(call(
        &cx,
        "edit",
        json!({"file_path": "f", "old_string": "c", "new_string": "C"}),
    )
    .await);
    assert_eq!(project.get("f"), "aaa\r\nb\nC\r\nd\n");
}

#[tokio::test]
async fn a_file_that_changed_since_it_was_read_is_refused() {
    let project = Project::with(&[("f", "old")]);
    let cx = project.context("{}");
    ok(call(&cx, "read", json!({"path": "f"})).await);
    project.put("f", "new");
    let write = json!({"path": "./f", "content": "mine"});
    fails(
        &call(&cx, "write", write.clone()).await,
        "tool.execution_failed",
        "changed since",
    );
    assert_eq!(project.get("f"), "new");
    ok(call(&cx, "read", json!({"path": "f"})).await);
    ok(call(&cx, "write", write).await);
    assert_eq!(project.get("f"), "mine");
}

#[tokio::test]
async fn agents_that_edit_one_file_at_once_lose_nothing() {
    let project = Project::with(&[("f", "a b c d e f g h")]);
    let mut edits = tokio::task::JoinSet::new();
    for letter in "abcdefgh".chars() {
        let cx = project.context("{}");
        let edit = json!({"path": "f", "find": letter, "replace": letter.to_ascii_uppercase()});
        edits.spawn(async move { ok(call(&cx, "edit", edit).await) });
    }
    edits.join_all().await;
    assert_eq!(project.get("f"), "A B C D E F G H");
}

#[tokio::test]
async fn a_symlink_is_judged_and_written_as_its_target() {
    let project = Project::with(&[(".env", "KEY=1"), ("real", "old"), ("../outside/f", "old")]);
    project.link("innocent", ".env");
    project.link("away", "../outside");
    project.link("alias", "real");
    let cx = project.context("{}");
    for (tool, path) in [
        ("read", "innocent"),
        ("edit", "innocent"),
        ("write", "away/f"),
    ] {
        let arguments = json!({"path": path, "content": "", "find": "KEY", "replace": ""});
        fails(
            &call(&cx, tool, arguments).await,
            "tool.permission_denied",
            "needs approval",
        );
    }
    ok(call(&cx, "write", json!({"path": "alias", "content": "new"})).await);
    assert_eq!(project.get("real"), "new");
    assert!(project.root.join("alias").is_symlink());
}

#[tokio::test]
async fn a_redacted_secret_is_not_written_back() {
    let project = Project::with(&[("f", "key=sk-planted-0123456789\nport=1\n")]);
    let cx = project.context_with(
        "{}",
        TurnOptions::new().with_api_key("p", "sk-planted-0123456789".into()),
    );
    let seen = ok(call(&cx, "read", json!({"path": "f"})).await);
    let written = call(
        &cx,
        "write",
        json!({"path": "f", "content": seen.replace('1', "2")}),
    )
    .await;
    fails(&written, "tool.execution_failed", "holds a secret");
    let edited = call(
        &cx,
        "edit",
        json!({"path": "f", "find": "port=1", "replace": "port=2"}),
    )
    .await;
    assert!(!format!("{edited:?}").contains("planted"));
    assert_eq!(project.get("f"), "key=sk-planted-0123456789\nport=2\n");
}

#[tokio::test]
async fn a_diff_shows_the_old_content_only_if_it_may_be_read() {
    let project = Project::with(&[(".env", "before\n"), ("open", "before\n")]);
    let cx = project.context("{}");
    for (path, is_shown) in [(".env", false), ("open", true)] {
        let result = call(&cx, "write", json!({"path": path, "content": "after\n"})).await;
        assert_eq!(
            result.metadata["diff"].to_string().contains("before"),
            is_shown,
            "{path}"
        );
    }
}
