use mia_agents::{Consent, TurnOptions};
use serde_json::json;

use crate::project::{Project, call, fails, ok};

fn sample() -> Project {
    let project = Project::with(&[
        (".gitignore", "target/\n"),
        (".git/config", "needle"),
        (".github/ci.yml", "on: push\r\n"),
        (".env", "needle=1"),
        ("src/a.rs", "fn a() {}\nneedle(1)\n"),
        ("src/deep/b.rs", "// needle\n"),
        ("target/c.rs", "needle"),
        ("binary", "\0needle"),
        ("../outside/open/x", "needle"),
        ("../outside/closed/y", "needle"),
    ]);
    project.link("to-env", ".env");
    project.link("to-outside", "../outside");
    project.fifo("src/pipe");
    project
}

#[tokio::test]
async fn searches_honour_git_and_the_policy() {
    let project = sample();
    let cx = project.context("{}");
    let plain = "src/a.rs:2: needle(1)\n[The pattern is not a valid one-line regex, so it was taken as plain text.]";
    for (tool, arguments, expected) in [
        (
            "glob",
            json!({"pattern": "*.rs"}),
            "src/a.rs\nsrc/deep/b.rs",
        ),
        ("glob", json!({"pattern": "./src/*.{rs,go}"}), "src/a.rs"),
        (
            "glob",
            json!({"pattern": project.root.join("**/b.rs")}),
            "src/deep/b.rs",
        ),
        (
            "glob",
            json!({"pattern": "*.rs", "path": "src/deep"}),
            "src/deep/b.rs",
        ),
        ("glob", json!({"pattern": "x"}), "No files match."),
        (
            "list",
            json!({}),
            ".env\n.github/\n.gitignore\nbinary\nsrc/\nto-env\nto-outside",
        ),
        ("list", json!({"path": "target"}), "target/c.rs"),
        (
            "grep",
            json!({"pattern": "needle"}),
            "src/a.rs:2: needle(1)\nsrc/deep/b.rs:1: // needle\n[Left out 1 file that you may not read.]",
        ),
        (
            "grep",
            json!({"pattern": "^on: push$", "include": "*.yml"}),
            ".github/ci.yml:1: on: push",
        ),
        (
            "grep",
            json!({"pattern": "needle(", "path": "src/a.rs"}),
            plain,
        ),
        (
            "grep",
            json!({"pattern": "x", "path": "src/pipe"}),
            "No matches.",
        ),
    ] {
        assert_eq!(
            ok(call(&cx, tool, arguments.clone()).await),
            expected,
            "{tool} {arguments}"
        );
    }
    fails(
        &call(&cx, "list", json!({"path": "gone"})).await,
        "fs.read_failed",
        "does not exist",
    );
    fails(
        &call(&cx, "glob", json!({"pattern": "../*"})).await,
        "tool.invalid_arguments",
        "relative",
    );
}

#[tokio::test]
async fn a_search_that_starts_somewhere_restricted_asks() {
    let project = sample();
    let cx = project.context("{}");
    for (tool, path) in [
        ("grep", "to-env"),
        ("grep", "to-outside"),
        ("glob", ".."),
        ("list", "~"),
    ] {
        let result = call(&cx, tool, json!({"pattern": "needle", "path": path})).await;
        fails(&result, "tool.permission_denied", "needs approval");
    }
}

#[tokio::test]
async fn approving_a_folder_does_not_open_one_with_its_own_rule() {
    let project = sample();
    let outside = project.outside.display();
    for action in ["ask", "deny"] {
        let config = format!(
            r#"{{"permission": {{"external_directory": {{"{outside}/closed/*": "{action}"}}}}}}"#
        );
        let cx = project.context_with(&config, TurnOptions::new().with_approver(Consent::Once));
        let found = call(
            &cx,
            "grep",
            json!({"pattern": "needle", "path": "to-outside"}),
        )
        .await;
        assert_eq!(ok(found), format!("{outside}/open/x:1: needle"));
        let named = call(&cx, "glob", json!({"pattern": "*", "path": "to-outside"})).await;
        assert_eq!(ok(named), format!("{outside}/open/x"));
    }
}

#[tokio::test]
async fn results_are_bounded() {
    let project = Project::with(&[]);
    project.put("many", "hit\n".repeat(5000));
    project.put("wide", format!("{0}needle{0}", "é".repeat(50_000)));
    let cx = project.context("{}");
    let many = ok(call(&cx, "grep", json!({"pattern": "hit"})).await);
    assert_eq!(many.lines().count(), 101);
    assert!(many.ends_with("Narrow the search.]"));
    let wide = ok(call(&cx, "grep", json!({"pattern": "needle"})).await);
    assert!(wide.len() < 400 && wide.contains("éneedleé"), "{wide}");
}

#[tokio::test]
async fn the_nearest_ignore_file_wins_and_an_endless_one_is_passed_over() {
    let project = Project::with(&[
        ("../.gitignore", "*"),
        (".git/info/exclude", "b/anchored"),
        ("b/anchored", ""),
        (".gitignore", "\u{feff}*.log\r\n/a/anchored\r\n[\r\n"),
        ("a/.gitignore", "!kept.log"),
        ("a/kept.log", ""),
        ("a/dropped.log", ""),
        ("a/anchored", ""),
        ("b/kept.log", ""),
        ("c/anchored", ""),
    ]);
    project.fifo("b/.gitignore");
    project.link("c/.gitignore", "/dev/zero");
    let cx = project.context("{}");
    for (path, expected) in [(".", "a/kept.log\nc/anchored"), ("a", "a/kept.log")] {
        let found = call(
            &cx,
            "glob",
            json!({"pattern": "{*.log,anchored}", "path": path}),
        )
        .await;
        assert_eq!(ok(found), expected);
    }
}
