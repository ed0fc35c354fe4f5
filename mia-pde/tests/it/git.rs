//! Parallel writers and undo, in real repositories that have no identity configured.
#![cfg(unix)]

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use mia_errors::names;
use mia_pde::events::TaskProduced;
use mia_pde::{Executor, Isolation, RunOptions, RunStatus, Task};
use tempfile::{TempDir, tempdir};

use crate::agents::{commanded, executor_in, obedient, plan_of};
use crate::doubles::{statuses, watch};

struct Project(TempDir);

impl Project {
    /// With commits, a stash, staged and unstaged work, ignored files, and settings that rewrite
    /// files on their way through git.
    fn in_use() -> Self {
        let project = Self::after(
            r#"git init -q; me="git -c user.name=t -c user.email=t@example.com"
            seq 20 > lines; echo 1 > staged; echo 1 > dirty; mkdir folder; echo 1 > folder/deep; echo 1 > swap
            printf 'a\r\nb\r\n' > crlf; echo '* text=auto' > .gitattributes; ln -s lines link
            echo 1 > private; chmod 600 private; echo 1 > forced.log; printf '*.log\nsecret\n' > .gitignore
            git add -A; git add -f forced.log; $me commit -qm first; echo 2 > dirty; $me stash -q
            echo 3 > staged; git add staged; echo 4 > staged; echo 5 > dirty; echo 6 > untracked; echo 7 > secret
            printf 'a\r\nb\r\n' > crlf; git config core.autocrlf input"#,
        );
        for hook in [
            "post-checkout",
            "post-index-change",
            "reference-transaction",
            "pre-commit",
        ] {
            let script = format!(
                "mkdir -p .git/hooks; printf '#!/bin/sh\\ntouch \"%s/hooked\"' \"$PWD\" > .git/hooks/{hook}; chmod +x .git/hooks/{hook}"
            );
            project.sh(&script);
        }
        project
    }

    fn after(script: &str) -> Self {
        let project = Self(tempdir().unwrap());
        project.sh(script);
        project
    }

    fn sh(&self, script: &str) -> String {
        let output = Command::new("sh")
            .args(["-ec", script])
            .current_dir(&self.0)
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    fn executor(&self) -> Executor {
        executor_in(self.0.path(), &obedient())
    }

    /// Every file and folder with its mode, `.git` included apart from `.git/mia`.
    fn state(&self) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
        let (mut state, mut open) = (BTreeMap::new(), vec![self.0.path().to_owned()]);
        while let Some(path) = open.pop() {
            let metadata = path.symlink_metadata().unwrap();
            if metadata.is_dir() {
                let entries = path.read_dir().unwrap().map(|entry| entry.unwrap().path());
                open.extend(entries.filter(|it| !it.ends_with(".git/mia")));
            }
            let target = path
                .read_link()
                .map(|it| it.into_os_string().into_encoded_bytes());
            let content = target.or_else(|_| fs::read(&path)).unwrap_or_default();
            state.insert(path, (metadata.permissions().mode(), content));
        }
        state
    }

    #[track_caller]
    fn assert_state(&self, expected: &BTreeMap<PathBuf, (u32, Vec<u8>)>) {
        let actual = self.state();
        let paths = actual.keys().chain(expected.keys());
        let differing: Vec<_> = paths
            .filter(|path| actual.get(*path) != expected.get(*path))
            .collect();
        assert!(differing.is_empty(), "{differing:#?}");
    }
}

fn in_worktrees() -> RunOptions {
    RunOptions::new().with_isolation(Isolation::Worktree)
}

const HAVOC: &str = r#"echo x >> lines; echo x > staged; rm dirty untracked; echo x >> crlf; echo x > private
    echo x > forced.log; chmod +x lines; rm link; echo x > link; rm swap; mkdir swap; echo x > swap/in
    rm folder/deep; rmdir folder; echo x > folder; mkdir -p new/er; echo x > new/er/file; : > .gitignore
    echo x > "$(printf -- '-odd\n"name\377')"; echo x > ':(glob)*'"#;

#[tokio::test]
async fn undo_restores_the_tree_and_touches_nothing_of_the_users() {
    let project = Project::in_use();
    project.sh(&format!("cat > havoc.sh <<'END'\n{HAVOC}\nEND"));
    let before = project.state();
    let executor = project.executor();
    let (_, report) = watch(executor.execute(plan_of([Task::shell("a", "sh -e havoc.sh")]))).await;
    assert_eq!(
        (&report.error, &report.warnings, report.can_undo()),
        (&None, &Vec::new(), true)
    );

    let undo = executor.undo(&report.run_id).await.unwrap();
    project.assert_state(&before);
    assert_eq!(
        (
            undo.restored.len(),
            undo.removed.len(),
            undo.left_alone.len()
        ),
        (11, 5, 0),
        "{undo:?}"
    );
    assert_eq!(executor.runs().await.unwrap()[0].status, RunStatus::Undone);
    assert_eq!(
        executor.resume(&report.run_id).await.unwrap_err().name(),
        names::run::UNDONE
    );
}

#[tokio::test]
async fn what_changed_after_the_run_or_between_resumes_is_left_alone() {
    let project =
        Project::after("git init -q; echo 0 > a; echo 0 > b; echo 0 > c; mkdir d; echo 0 > d/e");
    let executor = project.executor();
    let tasks = [
        Task::shell(
            "first",
            "echo 1 > a; echo 1 > b; echo 1 > c; echo 1 > new; rm d/e; rmdir d",
        ),
        Task::shell("second", "test -e mine && echo 2 > c").with_dependency("first"),
    ];
    let id = watch(executor.execute(plan_of(tasks))).await.1.run_id;
    project.sh("echo user > a; echo user > mine");
    assert_eq!(watch(executor.resume(&id)).await.1.error, None);
    project.sh("echo user > new; echo user > d");

    let undo = executor.undo(&id).await.unwrap();
    assert_eq!(
        (undo.left_alone, undo.restored),
        (
            vec!["a".into(), "d/e".into(), "new".into()],
            vec!["b".into(), "c".into()]
        )
    );
    assert_eq!(
        project.sh("cat a b c d mine new"),
        "user\n0\n0\nuser\nuser\nuser\n"
    );
}

#[tokio::test]
async fn outside_a_repository_undo_and_worktrees_say_what_is_missing() {
    let project = Project::after("true");
    let (executor, plan) = (
        project.executor(),
        plan_of([Task::shell("a", "touch made")]),
    );
    let isolated = executor.execute_with(plan.clone(), in_worktrees());
    assert_eq!(isolated.await.unwrap_err().name(), names::run::NO_SNAPSHOT);
    let report = executor.execute(plan).await.unwrap();
    assert_eq!(
        executor.undo(&report.run_id).await.unwrap_err().name(),
        names::run::NO_SNAPSHOT
    );
}

#[tokio::test]
async fn in_one_directory_two_writers_take_turns() {
    let project = Project::after("seq 3 > lines");
    let rewrite = |id| {
        commanded(
            id,
            &[&format!(
                r#"text=$(sed '1s/$/{id}/' lines); sleep 0.2; echo "$text" > lines"#
            )],
        )
    };
    let (_, report) = watch(project.executor().execute(plan_of(["a", "b"].map(rewrite)))).await;
    assert_eq!(
        (report.error, project.sh("cat lines")),
        (None, "1ab\n2\n3\n".into())
    );
}

/// Each task waits until both have their worktree, and the second until the first is merged.
fn rivals(project: &Project, first: &str, second: &str) -> [Task; 2] {
    let root = project.0.path().display();
    let until = |test: &str| format!("for i in $(seq 600); do {test} && break; sleep 0.1; done");
    let both_began = until(&format!(
        "test $(find {root}/.git/mia/work -name mia-base | wc -l) = 2"
    ));
    let first_is_merged = until(&format!("test -e {root}/a.txt"));
    project.sh(&format!(
        "cat > a.sh <<'END'\n{both_began}; {first}; touch a.txt\nEND"
    ));
    project.sh(&format!(
        "cat > b.sh <<'END'\n{first_is_merged}; {second}; touch b.txt\nEND"
    ));
    [commanded("a", &["sh a.sh"]), commanded("b", &["sh b.sh"])]
}

#[tokio::test]
async fn a_conflict_fails_the_later_task_and_keeps_its_work() {
    let project = Project::after("git init -q; seq 3 > lines");
    let tasks = rivals(&project, "sed -i 1s/$/a/ lines", "sed -i 1s/$/b/ lines");
    let (_, report) = watch(
        project
            .executor()
            .execute_with(plan_of(tasks), in_worktrees()),
    )
    .await;
    assert_eq!(statuses(&report), "failed: a=succeeded b=failed");
    let error = report.tasks[1].error.as_ref().unwrap();
    assert_eq!(error.name(), names::task::CONFLICT);
    let kept = error.metadata()["worktree"].as_str().unwrap();
    assert_eq!(
        project.sh(&format!("head -qn1 lines {kept}/lines; test ! -e b.txt")),
        "1a\n1b\n"
    );
}

#[tokio::test]
async fn worktrees_begin_from_uncommitted_work_and_are_merged_back() {
    let project = Project::in_use();
    let first = "sed -i 1s/$/a/ lines; cat dirty untracked > seen; rm folder/deep";
    let [a, b] = rivals(&project, first, "sed -i 20s/$/b/ lines; echo x > out.log");
    let tasks = [
        a.with_verify("git diff --stat | grep lines"),
        b.with_expected_output("out.log"),
    ];
    let (before, executor) = (project.state(), project.executor());
    let (_, report) = watch(executor.execute_with(plan_of(tasks), in_worktrees())).await;
    assert_eq!(report.error, None);
    assert_eq!(
        project.sh("sed -n '1p;20p' lines; cat seen out.log; ls .git/mia/work; test ! -e folder"),
        "1a\n20b\n5\n6\nx\n"
    );

    executor.undo(&report.run_id).await.unwrap();
    project.sh("rm out.log");
    project.assert_state(&before);
}

#[tokio::test]
async fn a_resume_finds_the_work_in_its_worktree_or_says_that_it_is_gone() {
    for is_deleted in [false, true] {
        let project = Project::after("git init -q");
        let go = project.0.path().join("go");
        let wait = format!(
            "for i in $(seq 600); do test -e {} && break; sleep 0.1; done",
            go.display()
        );
        project.sh(&format!("echo '{wait}' > wait.sh"));
        let plan = plan_of([commanded("a", &["echo x >> made"]).with_verify("sh wait.sh")]);
        let executor = project.executor();
        let mut run = executor.execute_with(plan, in_worktrees());
        while !run.next().await.unwrap().is::<TaskProduced>() {}
        run.cancel();
        let id = run.await.unwrap().run_id;
        project.sh("touch go; test ! -e made");
        if is_deleted {
            fs::remove_dir_all(project.0.path().join(".git/mia/work")).unwrap();
        }
        let (_, report) = watch(executor.resume(&id)).await;
        match is_deleted {
            true => assert_eq!(
                report.tasks[0].error.as_ref().unwrap().name(),
                names::task::CONFLICT
            ),
            false => assert_eq!((report.error, project.sh("cat made")), (None, "x\n".into())),
        }
    }
}

#[tokio::test]
async fn ignored_files_come_back_if_the_task_named_them_and_are_listed_if_not() {
    let project = Project::after(
        "git init -q; printf 'dist\\nout\\n*.log\\n' > .gitignore; mkdir dist; echo old > dist/app
        echo 'echo new >> dist/app; echo 1 > dist/map; mkdir out; echo 2 > out/x; touch $(seq -f %g.log 30)' > make.sh",
    );
    let task = commanded("a", &["sh make.sh"])
        .with_writes("dist")
        .with_expected_output("out/")
        .with_verify("test -e dist/map");
    let executor = project.executor();
    let (_, report) = watch(executor.execute_with(plan_of([task]), in_worktrees())).await;
    assert_eq!(report.error, None);
    assert_eq!(
        project.sh("cat dist/app dist/map out/x; test ! -e 1.log"),
        "old\nnew\n1\n2\n"
    );
    let (warning, dropped) = (&report.warnings[0], report.warnings[0].metadata());
    assert_eq!(warning.name(), names::task::FILES_DROPPED);
    assert!(warning.message().contains("`1.log`") && dropped["count"] == 30);
    assert_eq!(dropped["files"].as_array().unwrap().len(), 10);
}
