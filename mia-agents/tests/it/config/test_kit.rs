use std::panic::{AssertUnwindSafe, catch_unwind};

use mia_agents::config::Document;
use mia_agents::{Agent, CaseReport, PolicyTest};
use mia_errors::Result;
use mia_policy::{FindingKind, Rule, bash, edit, read};

use super::{Setup, USER, assert_mentions};

const REVIEWER: &str = "---
mode: subagent
permission:
  edit: deny
  task: deny
  bash:
    '*': deny
    git diff *: allow
    git log *: allow
---";

fn project(files: &[(&str, &str)]) -> (Setup, PolicyTest) {
    let setup = Setup::new(files);
    setup.write(".mia-code/agents/reviewer.md", REVIEWER);
    let test = PolicyTest::project(setup.path("")).unwrap();
    (setup, test)
}

fn run(yaml: &str) -> Result<CaseReport> {
    project(&[])
        .1
        .run_cases(&Document::from_yaml(yaml, "cases.yaml")?, None)
}

fn panic_of(assertion: impl FnOnce()) -> String {
    *catch_unwind(AssertUnwindSafe(assertion))
        .unwrap_err()
        .downcast()
        .unwrap()
}

#[test]
fn a_failed_assertion_shows_the_request_and_the_rules_line() {
    let (_setup, test) = project(&[]);
    let reviewer = test.agent("reviewer").unwrap();
    reviewer
        .assert_denies(bash("git diff && git push"))
        .assert_never(edit("*"));
    let message = panic_of(|| _ = reviewer.assert_denies(bash("git log -1")));
    assert!(
        message.contains("git log -1") && message.contains("reviewer.md:9"),
        "{message}"
    );
    test.assert_never_reaches("reviewer", edit("*"));
    let message = panic_of(|| _ = test.assert_never_reaches("build", edit("*")));
    assert!(message.contains("refuted"), "{message}");
}

#[test]
fn the_kit_trusts_the_project_and_reads_nothing_else() {
    let json = r#"{"permission": {"read": {".env": "allow", "~/.ssh/*": "deny"}},
        "agent": {"a": {"prompt": "[{env:X}{file:../home/private}]"}}}"#;
    let setup = Setup::new(&[
        ("mia-code.json", json),
        (USER, r#"{"permission": "deny"}"#),
        ("~/private", "x"),
    ]);
    let setup = setup.env("X", "x").env("OPENCODE_PERMISSION", "\"deny\"");
    let loader = setup
        .loader()
        .agent(Agent::new("a").with_rule(Rule::ask("edit", "*")));
    let test = PolicyTest::from_loader(loader).unwrap();
    assert_eq!(test.config().agent("a").unwrap().prompt(), "[]");
    let agent = test.agent("a").unwrap();
    agent
        .assert_allows(read(".env"))
        .assert_denies(read("~/.ssh/id"))
        .assert_asks(edit("a"));
}

#[test]
fn a_skipped_agent_fails_the_kit() {
    let setup = Setup::new(&[("mia-code.json", r#"{"agent": {"a": {"permission": "no"}}}"#)]);
    assert_mentions(
        &PolicyTest::project(setup.path("")).unwrap_err(),
        &["\"a\" is skipped"],
    );
}

#[test]
fn a_report_has_the_failures_and_the_rules_that_no_case_reached() {
    let report = run("agent: reviewer
cases:
- {permission: bash, subject: git diff main, expect: allow}
- {permission: bash, subject: git push, expect: Allow}
- {permission: edit, never: '*'}
- {agent: build, permission: edit, never: '*.lock'}")
    .unwrap();
    assert!(!report.ok && report.cases == 4);
    let failures: Vec<_> = report
        .findings
        .iter()
        .map(|it| (it.source.to_string(), &*it.expected))
        .collect();
    assert_eq!(
        failures,
        [
            ("cases.yaml:4".into(), "allow"),
            ("cases.yaml:6".into(), "never")
        ]
    );
    assert!(
        report.findings[0].message.contains("reviewer.md:7"),
        "{report}"
    );
    assert!(
        report.findings[1].request.subject.ends_with(".lock"),
        "{report}"
    );
    let unreached: Vec<_> = report
        .unreached
        .iter()
        .map(|it| (&*it.permission, &*it.pattern))
        .collect();
    assert_eq!(unreached, [("task", "*"), ("bash", "git log *")]);
}

#[test]
fn each_way_to_write_a_claim_can_pass_and_fail() {
    let claims = [
        "permission: edit\n  never: *",
        "permission: edit\n  never: true\n  pattern: src/*",
        "permission: edit\n  subject: src/*\n  expect: never",
        "never: {permission: edit, pattern: src/*}",
        "permission:\u{a0}bash\n\tnever: git\u{a0}push *",
        "Permission: Edit\n  Subject: a: b\n  Expect: DENY",
    ];
    for claim in claims {
        assert!(
            run(&format!("- agent: reviewer\n  {claim}")).unwrap().ok,
            "{claim}"
        );
        assert!(!run(&format!("- {claim}")).unwrap().ok, "{claim}");
    }
    assert!(run("- {permission: grep, always: '*'}").unwrap().ok);
    assert!(!run("- {permission: read, always: '*'}").unwrap().ok);
}

#[test]
fn a_slip_in_a_case_file_is_an_error() {
    let cases = [
        ("", "has no cases"),
        ("permission: edit", "a list of cases"),
        ("```yaml\n- a: b\n```", "code fence"),
        ("[]", "has no cases"),
        ("- {permission: edti, never: '*'}", "did you mean `edit`"),
        ("- {permission: edit, subject: a}", "a case"),
        ("- {subject: a, expect: deny}", "a case"),
        (
            "- {permission: edit, subjet: a, expect: deny}",
            "did you mean `subject`",
        ),
        (
            "- {permission: edit, subject: a, expect: no}",
            "allow, ask, deny",
        ),
        ("- {permission: edit, subject: a, never: b}", "only pattern"),
        ("- {permission: edit, expect: deny, never: b}", "a case"),
        (
            "- {agent: reviwer, permission: edit, expect: deny}",
            "did you mean \"reviewer\"",
        ),
        (
            "- permission: bash\n  subject: # rm\n  expect: deny",
            "is empty",
        ),
        (
            "- permission: bash\n  expect: deny\n  permission: edit",
            "repeated",
        ),
    ];
    for (yaml, words) in cases {
        assert_mentions(&run(yaml).unwrap_err(), &["cases.yaml:", words]);
    }
}

#[test]
fn lint_finds_dead_rules_reach_and_slips() {
    let aliases = r#"{"agent": {"a": {"tools": {"write": true, "edit": true}}}}"#;
    assert_eq!(
        project(&[("mia-code.json", aliases)])
            .1
            .lint()
            .unwrap()
            .findings,
        []
    );
    let json = r#"{"permision": {}, "agent": {"a": {"permission": {"edit": "deny", "bash": {"ls": "allow", "*": "ask"}}}}}"#;
    let report = project(&[("mia-code.json", json)]).1.lint().unwrap();
    let kinds: Vec<_> = report.findings.iter().map(|it| it.kind).collect();
    assert_eq!(
        kinds,
        [
            FindingKind::Config,
            FindingKind::DeadRule,
            FindingKind::Reach
        ]
    );
}

#[test]
fn diff_finds_each_kind_of_widening_and_nothing_else() {
    let boss =
        r#""boss": {"permission": {"edit": "deny", "bash": "deny", "task": {"general": "deny"}}}"#;
    let (closed, opened) = (
        format!(r#"{{"agent": {{{boss}}}}}"#),
        format!(r#"{{"agent": {{{boss}, "build": {{"mode": "all"}}}}}}"#),
    );
    let cases = [
        (
            r#"{"permission": {"bash": {"git push *": "deny"}}}"#,
            "{}",
            "git push",
        ),
        ("{}", r#"{"permissionGuard": false}"#, "bash"),
        (r#"{"default_agent": "plan"}"#, "{}", "as the default agent"),
        (r#"{"executor": "plan"}"#, "{}", "as the executor"),
        (
            "{}",
            r#"{"agent": {"new": {"permission": {"external_directory": "allow"}}}}"#,
            "new: ",
        ),
        (
            "{}",
            r#"{"agent": {"plan": {"permission": {"task": "allow"}}}}"#,
            "plan: task",
        ),
        (
            r#"{"permission": {"edit": "deny", "bash": "ask"}}"#,
            "{}",
            "build: edit",
        ),
        (&closed, &opened, "boss → build"),
        ("{}", r#"{"sandbox": "off"}"#, "is now off"),
        (
            "{}",
            r#"{"mcp": {"db": {"command": ["a"]}}}"#,
            "server \"db\"",
        ),
        ("{}", r#"{"sandbox": {"folders": ["target"]}}"#, "./target"),
    ];
    let load = |json| project(&[("mia-code.json", json)]).1;
    for (strict, loose, words) in cases {
        let (strict, loose) = (load(strict), load(loose));
        let report = loose.diff(strict.config()).unwrap();
        assert!(
            !report.ok && report.to_string().contains(words),
            "no {words:?} in {report}"
        );
        assert_eq!(strict.diff(loose.config()).unwrap().findings, []);
    }
    let same = r#"{"store": "runs", "sandbox": {"folders": ["target"]}, "permission": {"external_directory": "allow"}}"#;
    assert_eq!(load(same).diff(load(same).config()).unwrap().findings, []);
}
