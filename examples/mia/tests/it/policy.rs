//! `mia policy`.

use std::fs::File;
use std::process::Command;

use serde_json::json;

use crate::support::{Outcome, Project};

const CONFIG: &str = r#"{
  "permission": { "bash": { "git push *": "deny" } },
  "agent": {
    "reviewer": {
      "prompt": "@prompts/the reviewer.md",
      "permission": { "edit": "deny", "task": "deny", "bash": { "*": "deny", "git diff *": "allow" } }
    }
  }
}"#;

fn project() -> Project {
    let project = Project::new();
    project.write("mia-code.json", CONFIG);
    project.write("prompts/the reviewer.md", "Review.");
    project
}

fn git(project: &Project, line: &str) -> String {
    let mut command = Command::new("git");
    command.args([
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.invalid",
    ]);
    let output = command
        .args(line.split(' '))
        .current_dir(project.root())
        .output();
    Outcome::of(output.unwrap()).exits(0).stdout
}

fn commit(project: &Project) {
    for line in ["init -q", "add -A", "commit -qm config"] {
        git(project, line);
    }
}

#[test]
fn check_explains_each_command_of_a_line() {
    let (project, arguments) = (project(), ["policy", "check", "bash", "ls && git push"]);
    let shown = project.mia(&arguments).exits(0).stdout;
    assert!(
        shown.contains("deny") && shown.contains("(mia-code.json:2)"),
        "{shown}"
    );

    let decision = project
        .mia(&[&arguments[..], &["--json"]].concat())
        .exits(0)
        .last();
    assert_eq!(decision["action"], "deny");
    assert!(
        decision["source"]
            .as_str()
            .unwrap()
            .ends_with("mia-code.json:2")
    );
    let parts = decision["parts"].as_array().unwrap().iter();
    let parts: Vec<_> = parts
        .map(|part| json!([part["permission"], part["subject"], part["action"]]))
        .collect();
    assert_eq!(
        json!(parts),
        json!([["bash", "ls", "allow"], ["bash", "git push", "deny"]])
    );
}

#[test]
fn check_follows_trust_the_users_config_and_the_ceiling() {
    let project = Project::new();
    project.user_config(&json!({"permission": {"edit": "ask"}}));
    project.write("opencode.json", r#"{"permission": {"edit": "allow"}}"#);
    project.write("ceiling.yaml", "edit: deny");
    let action = |flags: &[&str]| {
        let arguments = [&["--json", "policy", "check", "edit", "a"], flags].concat();
        project.mia(&arguments).exits(0).last()["action"].clone()
    };
    assert_eq!(action(&[]), "ask");
    assert_eq!(action(&["--trust"]), "allow");
    assert_eq!(action(&["--trust", "--ceiling", "ceiling.yaml"]), "deny");
}

#[test]
fn a_batch_answers_each_line_in_order_even_past_a_bad_one() {
    let project = project();
    let lines = [
        r#"{"permission": "edit", "subject": "a", "note": 1}"#,
        "not json",
        r#"{"agent": "nobody", "permission": "edit", "subject": "a"}"#,
        "",
        r#"{"agent": "reviewer", "permission": "edit", "subject": "a"}"#,
    ];
    project.write("questions", format!("\u{feff}{}", lines.join("\r\n")));
    let mut command = project.command(&["--json", "policy", "check", "--batch"]);
    command.stdin(File::open(project.root().join("questions")).unwrap());
    let answers = Outcome::of(command.output().unwrap()).exits(2).lines();
    let answers: Vec<_> = answers
        .iter()
        .map(|it| it.get("action").unwrap_or(&it["name"]))
        .collect();
    assert_eq!(
        json!(answers),
        json!(["allow", "usage.invalid", "agent.not_found", "deny"])
    );
}

#[test]
fn test_ignores_the_users_config_and_exits_by_its_result() {
    let project = project();
    project.user_config(&json!({"permission": "deny"}));
    project.write("good.yaml", "- {permission: edit, subject: a, expect: allow}\n- {agent: reviewer, permission: edit, never: '*'}");
    project.write(
        "bad.json",
        r#"[{"permission": "bash", "subject": "git push", "expect": "allow"}]"#,
    );
    project.write("broken.yaml", "- {permission: edit}");

    let shown = project
        .mia(&["policy", "test", "good.yaml"])
        .exits(0)
        .stdout;
    assert!(
        shown.contains("git diff *") && shown.ends_with("2 passed, 0 failed\n"),
        "{shown}"
    );
    project
        .mia(&["policy", "test", "good.yaml", "--agent", "plan"])
        .exits(1);
    let report = project
        .mia(&["--json", "policy", "test", "bad.json"])
        .exits(1)
        .last();
    assert_eq!(
        (&report["ok"], &report["findings"][0]["decision"]["action"]),
        (&json!(false), &json!("deny"))
    );
    project.mia(&["policy", "test", "broken.yaml"]).exits(2);
    project.mia(&["policy", "test", "missing.yaml"]).exits(2);
}

#[test]
fn never_gives_a_counterexample_that_check_confirms() {
    let project = project();
    let proof = project
        .mia(&["--json", "policy", "never", "bash", "git push *"])
        .exits(0)
        .last();
    assert_eq!(proof, json!({"result": "proven", "counterexample": null}));

    let proof = project
        .mia(&[
            "--json", "--agent", "reviewer", "policy", "never", "bash", "git *",
        ])
        .exits(1)
        .last();
    assert_eq!(proof["result"], "refuted");
    let check = [
        "--json",
        "--agent",
        "reviewer",
        "policy",
        "check",
        "bash",
        proof["counterexample"].as_str().unwrap(),
    ];
    assert_eq!(project.mia(&check).last()["action"], "allow");
}

#[test]
fn lint_and_reach_see_what_a_plain_proof_does_not() {
    let project = project();
    assert_eq!(
        project.mia(&["--json", "policy", "lint"]).exits(0).last(),
        json!({"ok": true, "findings": []})
    );

    project.write("mia-code.json", CONFIG.replace(r#""task": "deny","#, ""));
    let never = ["--agent", "reviewer", "policy", "never", "edit", "*"];
    project.mia(&never).exits(0);
    project.mia(&[&never[..], &["--reach"]].concat()).exits(1);
    assert_eq!(
        project.mia(&["--json", "policy", "lint"]).exits(1).last()["findings"][0]["kind"],
        "reach"
    );

    project.write("mia-code.json", CONFIG.replace("\"allow\"", "\"alow\""));
    assert_eq!(
        project.mia(&["--json", "policy", "lint"]).exits(2).last()["name"],
        "config.invalid_field"
    );
}

#[test]
fn diff_fails_on_a_widening_only() {
    let project = project();
    project.write(
        "sub/opencode.json",
        r#"{"permission": {"webfetch": "deny"}}"#,
    );
    commit(&project);
    let diff = ["-C", "sub", "policy", "diff", "--base", "HEAD"];
    project.mia(&diff).exits(0);
    project.write("mia-code.json", CONFIG.replace("git push *", "git *"));
    project.mia(&diff).exits(0);

    project.write("mia-code.json", CONFIG.replace("git diff *", "git *"));
    project.write("sub/opencode.json", "{}");
    let shown = project.mia(&diff).exits(1).stdout;
    assert!(
        shown.contains("(HEAD:mia-code.json:6)") && shown.contains("(HEAD:sub/opencode.json:1)"),
        "{shown}"
    );
    assert_eq!(git(&project, "diff --cached"), "");

    for base in ["--base=no-such-branch", "--base=--output=x"] {
        assert_eq!(
            project
                .mia(&["--json", "policy", "diff", base])
                .exits(2)
                .last()["name"],
            "usage.invalid"
        );
    }
}

#[cfg(unix)]
#[test]
fn diff_follows_a_linked_config_folder() {
    let project = Project::new();
    project.write(
        "tools/ai/agents/build.md",
        "---\npermission:\n  edit: deny\n---",
    );
    std::os::unix::fs::symlink("tools/ai", project.root().join(".opencode")).unwrap();
    commit(&project);
    project.write("tools/ai/agents/build.md", "Anything goes.");
    let report = project
        .mia(&["--json", "policy", "diff", "--base", "HEAD"])
        .exits(1)
        .last();
    assert_eq!(report["findings"][0]["request"]["permission"], "edit");
}

#[test]
fn the_guide_does_what_it_says() {
    let guide = include_str!("../../../../docs/testing-policies.md");
    let blocks = |fence| {
        guide
            .split(fence)
            .skip(1)
            .filter_map(|it: &str| it.split("```").next())
            .collect::<Vec<_>>()
    };
    let (project, configs) = (Project::new(), blocks("```json\n"));
    project.write("mia-code.json", configs[0]);
    project.write("policy.yaml", blocks("```yaml\n")[0]);
    commit(&project);

    let check = [
        "--json",
        "--agent",
        "reviewer",
        "policy",
        "check",
        "bash",
        "git diff > notes.txt",
    ];
    assert_eq!(project.mia(&check).last()["action"], "deny");
    let shown = project
        .mia(&["policy", "test", "policy.yaml"])
        .exits(1)
        .stdout;
    for words in [
        "policy.yaml:4",
        "\"git *\"",
        "\"cargo test *\"",
        "3 passed, 1 failed",
    ] {
        assert!(shown.contains(words), "{shown}");
    }
    assert!(
        project
            .mia(&["policy", "lint"])
            .exits(1)
            .stdout
            .contains("general")
    );

    project.write("mia-code.json", configs[1]);
    project.mia(&["policy", "test", "policy.yaml"]).exits(0);
    project.mia(&["policy", "lint"]).exits(0);
    project.mia(&["policy", "diff", "--base", "HEAD"]).exits(0);
}
