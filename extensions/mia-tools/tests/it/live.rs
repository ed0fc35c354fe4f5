//! Real programs inside the sandbox.

use std::process::Command;

use mia_agents::{Agents, TurnOptions};
use mia_policy::Workspace;

use crate::project::{Project, fails, ok, run};

const REQUIRED: &str = r#"{"sandbox": "required"}"#;

fn prepare(project: &Project, script: &str) {
    let output = Command::new("sh")
        .args(["-ec", script])
        .current_dir(&project.root)
        .env("HOME", &project.home)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
}

const REPOSITORY: &str = "git config --global user.name test; git config --global user.email test@example.com; git init -q; git add .; git commit -qm first";

#[tokio::test]
#[ignore = "needs python3 and Landlock"]
async fn a_read_only_agent_cannot_write_through_python() {
    let project = Project::with(&[("file", "old")]);
    let cx = project.context(r#"{"sandbox": "required", "permission": {"edit": "deny", "bash": {"*": "deny", "python3 *": "allow"}}}"#);
    for code in [
        "open('file', 'w')",
        "import os; os.truncate('file', 0)",
        "import os; os.remove('file')",
        "open('new', 'x')",
    ] {
        fails(
            &run(&cx, &format!("python3 -c \"{code}\"")).await,
            "tool.execution_failed",
            "PermissionError",
        );
    }
    let ordinary = "import multiprocessing, pty, tempfile; multiprocessing.Lock(); pty.openpty(); tempfile.mkstemp(); print(open('file').read())";
    assert_eq!(
        ok(run(&cx, &format!("python3 -c \"{ordinary}\"")).await),
        "old\n"
    );
}

#[tokio::test]
#[ignore = "needs cargo, git and Landlock"]
async fn cargo_fetches_builds_and_tests() {
    let project = Project::with(&[
        (
            "../outside/Cargo.toml",
            "[package]\nname = 'two'\nedition = '2024'",
        ),
        ("../outside/src/lib.rs", "pub const TWO: u8 = 2;"),
        (
            "src/lib.rs",
            "#[test]\nfn adds() { assert_eq!(1 + 1, two::TWO); }",
        ),
    ]);
    let dependency = format!("two = {{ git = 'file://{}' }}", project.outside.display());
    project.put(
        "Cargo.toml",
        format!("[package]\nname = 'sample'\nedition = '2024'\n[dependencies]\n{dependency}"),
    );
    prepare(&project, &format!("cd ../outside; {REPOSITORY}"));
    let text = ok(run(&project.context(REQUIRED), "cargo test").await);
    assert!(
        text.contains("test adds ... ok") && !text.contains("warning"),
        "{text}"
    );
    assert!(project.home.join(".cargo/git/checkouts").is_dir());
}

#[tokio::test]
#[ignore = "needs npm and Landlock"]
async fn npm_installs_and_tests() {
    let project = Project::with(&[
        ("two/package.json", r#"{"name": "two", "version": "1.0.0"}"#),
        ("two/index.js", "module.exports = 2"),
        ("package.json", r#"{"scripts": {"test": "node check.js"}}"#),
        (
            "check.js",
            "require('assert').equal(require('two'), 2); console.log('it passed')",
        ),
        (
            ".npmrc",
            "offline=true\naudit=false\nfund=false\nupdate-notifier=false",
        ),
    ]);
    let text = ok(run(
        &project.context(REQUIRED),
        "npm pack ./two && npm install ./two-1.0.0.tgz && npm test",
    )
    .await);
    assert!(text.contains("it passed"), "{text}");
    assert!(project.home.join(".npm/_cacache").is_dir());
}

#[tokio::test]
#[ignore = "needs git and Landlock"]
async fn git_commits_in_a_worktree_and_a_submodule_but_not_the_main_tree() {
    let project = Project::with(&[
        ("put.sh", "echo new > \"$TARGET\""),
        ("../outside/put.sh", "echo new > \"$TARGET\""),
    ]);
    let submodule = "git -c protocol.file.allow=always submodule -q add \"$PWD/../outside\" module";
    prepare(
        &project,
        &format!(
            "(cd ../outside; {REPOSITORY}); {REPOSITORY}; git worktree add -q ../tree; {submodule}"
        ),
    );
    let agents = project.agents(REQUIRED, Agents::builder());
    for folder in ["../tree", "module"] {
        let workspace = Workspace::new(project.root.join(folder)).with_home(&project.home);
        let cx = agents
            .context("build", TurnOptions::new().with_workspace(workspace))
            .unwrap();
        assert_eq!(
            ok(run(
                &cx,
                "echo a > a && git add a && git commit -qm second && git log -1 --format=%s"
            )
            .await),
            "second\n"
        );
        let escape = run(
            &cx,
            &format!("TARGET={}/a sh put.sh", project.root.display()),
        )
        .await;
        fails(&escape, "tool.execution_failed", "Permission denied");
    }
}
