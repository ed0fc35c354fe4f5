//! Questions about every subject.

use mia_policy::ProofResult::{Proven, Refuted, Unknown};
use mia_policy::{
    Approval, FindingKind, Policy, PolicySet, ProofResult, Prover, Report, Request, Rule, Source,
    bash, edit,
};
use serde_json::json;

use crate::support::{policy, pure, rules};

fn prover(rules: &str) -> Prover {
    Prover::new(&policy(rules), &pure())
}

/// Each row is rules, a question (`never` or `always`, a permission, a pattern), and the answer.
#[rustfmt::skip]
const QUESTIONS: &[(&str, &str, ProofResult, Option<&str>)] = &[
    ("deny edit", "never edit *", Proven, None),
    ("deny edit", "never write *", Proven, None),
    ("deny edit; allow edit docs/*.md", "never edit *", Refuted, Some("docs/x.md")),
    ("deny edit; allow edit docs/*.md", "never edit *.rs", Proven, None),
    ("deny edit; allow edit docs/*.md", "always edit docs/api/*.md", Proven, None),
    ("deny edit; allow edit docs/*.md", "always edit docs/*", Refuted, Some("docs/x")),
    ("deny edit; allow edit docs/?.md", "always edit docs/a.md", Proven, None),
    ("deny edit; allow edit ~/project/src/*", "never edit src/*", Refuted, Some("src/x")),
    ("deny edit ?; deny edit ???*", "never edit *", Refuted, Some("xx")),
    ("", "never read *.env", Proven, None),
    ("", "never read .env*", Refuted, Some(".envx")),
    ("", "never read ~/.ssh/*", Proven, None),
    ("allow external_directory ~/*", "never read ~/.ssh/*", Refuted, Some("/home/me/.ssh/x")),
    ("allow external_directory ~/*; deny external_directory ~/.ssh/*", "never read ~/.ssh/*", Proven, None),
    ("allow external_directory /tmp/*", "never external_directory /tmp", Refuted, Some("/tmp/*")),
    ("allow external_directory /tmp/*", "never external_directory /etc/*", Proven, None),
    ("", "never edit src/", Unknown, None),
    ("ask bash git push *", "never bash git push *", Proven, None),
    ("ask bash git push*; allow bash git * --tags", "never bash git push *", Refuted, Some("git push x --tags")),
    ("ask bash; allow bash git -C *", "never bash git push *", Refuted, Some("git -C x push")),
    ("ask bash; allow bash kubectl -n *", "never bash kubectl apply *", Refuted, None),
    ("ask bash; allow bash ls", "never bash c*", Refuted, Some("cd x")),
    ("ask bash; allow bash npm start", "never bash NODE_ENV=production *", Refuted, Some("NODE_ENV=production npm start")),
    ("ask bash; allow bash ls", "never bash time *", Refuted, Some("time ls")),
    ("ask bash; allow bash ls", "never bash PATH=*", Proven, None),
    ("deny bash git add * && git push *", "never bash git add * && git push *", Unknown, None),
    ("", "never bash rm -rf *", Proven, None),
    ("", "never bash git push --force *", Proven, None),
    ("allow bash rm -rf target", "never bash rm -rf *", Refuted, Some("rm -rf target")),
    ("deny edit", "never bash rm a", Unknown, None),
    ("", "always bash cargo test *", Proven, None),
    ("", "always bash git push *", Refuted, Some("git push -f")),
    ("deny github_*; allow *_get", "never github_* *", Refuted, Some("x")),
    ("deny github_*; allow gitlab_*", "never github_* *", Proven, None),
    ("deny *", "never * *", Proven, None),
];

#[test]
fn never_and_always_are_answered() {
    let mut wrong = Vec::new();
    for &(rules, question, result, counterexample) in QUESTIONS {
        let words: Vec<_> = question.splitn(3, ' ').collect();
        let ask = if words[0] == "never" {
            Prover::never
        } else {
            Prover::always
        };
        let proof = ask(&prover(rules), &Request::new(words[1], words[2]));
        if proof.result != result
            || counterexample.is_some_and(|it| proof.counterexample.as_deref() != Some(it))
        {
            wrong.push(format!("{rules}: {question}: {proof}"));
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn a_bound_counts_in_a_proof() {
    let bounded = policy("").bounded_by(&Policy::ceiling(rules("deny edit; allow edit docs/*")));
    let prover = Prover::new(&bounded, &pure());
    assert!(prover.never(&edit("src/*")).is_proven());
    assert_eq!(prover.never(&edit("*")).request(), Some(edit("docs/x")));
}

#[test]
fn the_work_limit_gives_unknown() {
    let prover = prover("deny edit *a*; deny bash *a*; allow bash b").with_work_limit(3);
    assert_eq!(prover.never(&edit("*a*")).result, Unknown);
    assert_eq!(prover.no_wider_than(&policy("deny bash")).result, Unknown);
    assert_eq!(kinds(&prover.dead_rules()), [FindingKind::Unknown]);
}

#[test]
fn a_proof_has_a_short_json_form() {
    let proven = serde_json::to_value(prover("deny edit").never(&edit("*"))).unwrap();
    assert_eq!(proven, json!({"result": "proven", "counterexample": null}));
    let refuted = serde_json::to_value(prover("").never(&bash("ls *"))).unwrap();
    assert_eq!(
        (&refuted["result"], &refuted["counterexample"]),
        (&json!("refuted"), &json!("ls"))
    );
}

fn kinds(report: &Report) -> Vec<FindingKind> {
    report.findings.iter().map(|finding| finding.kind).collect()
}

#[test]
#[rustfmt::skip]
fn a_diff_shows_each_widening() {
    let table: &[(&str, &str, &[&str])] = &[
        ("deny edit", "deny edit", &[]),
        ("ask bash", "deny bash; ask bash ls *", &[]),
        ("deny edit a*; deny edit b*", "deny edit b*; deny edit a*", &[]),
        ("deny edit", "deny edit; allow edit docs/a.md; ask edit b", &["edit \"docs/a.md\"", "edit \"b\""]),
        ("deny read secrets/*", "deny read secrets/*.txt", &["read \"secrets/x\"", "read \"secrets/x.env\"", "read \"secrets/x.env.x\"", "read \"secrets/x.key\"", "read \"secrets/x.pem\""]),
        ("deny github_*", "deny github_delete", &["github_other \"x\""]),
        ("ask bash; allow bash ls; ask bash cd a", "ask bash; allow bash ls", &["bash \"cd a\""]),
        ("", "allow bash rm -rf target", &["bash \"rm -rf target\""]),
        ("", "allow bash git * --force", &["bash \"git push --force\""]),
    ];
    for (before, after, expected) in table {
        let report = prover(after).diff(&policy(before));
        let mut found: Vec<_> = report.findings.iter().map(|it| it.request.as_ref().unwrap().to_string()).collect();
        found.retain(|it| !it.contains("example"));
        assert_eq!(found, *expected, "{report}");
        assert_eq!(report.ok, expected.is_empty());
        assert_eq!(prover(after).no_wider_than(&policy(before)).is_proven(), report.ok);
    }
    let unguarded = Policy::builder().defaults().guard(false).build().unwrap();
    let proof = Prover::new(&unguarded, &pure()).no_wider_than(&policy(""));
    assert_eq!(proof.request(), Some(bash("rm -rf")));
}

#[test]
#[rustfmt::skip]
fn dead_rules_are_found() {
    let table: &[(&str, &[&str])] = &[
        ("ask bash; allow bash git status *", &[]),
        ("allow bash git status *; ask bash", &["git status *"]),
        ("deny bash git push *; allow bash git *", &["git push *"]),
        ("deny read ?*; allow read ?; allow read ??*", &["?*"]),
        ("deny edit src/*; allow edit ./src/*", &["src/*"]),
        ("deny github_get; allow github_*", &["*"]),
        ("deny github_*; allow github_get", &[]),
        ("deny read secrets/; allow external_directory /tmp/file", &["secrets/", "/tmp/file"]),
        ("deny bash curl * | sh", &["curl * | sh"]),
    ];
    for (rules, expected) in table {
        let report = prover(rules).dead_rules();
        let found: Vec<_> = report.findings.iter().map(|it| &it.rule.as_ref().unwrap().pattern).collect();
        assert_eq!(found, *expected, "{report}");
    }
    assert_eq!(
        prover("allow bash ls; ask bash").dead_rules().to_string(),
        r#"the rule allow bash "ls" (code) never decides: bash "ls", for one, is decided by ask bash "*" (code)"#
    );
}

#[test]
fn rules_that_opencode_would_miss_are_noted() {
    let report = |file: &str, text| {
        let sourced = rules(text)
            .into_iter()
            .map(|rule: Rule| rule.with_source(Source::file(file, 1)));
        Prover::new(
            &Policy::builder().defaults().layer(sourced).build().unwrap(),
            &pure(),
        )
        .dead_rules()
    };
    let noted = report(
        "opencode.json",
        "deny read ~/.ssh/*; deny edit ./a; deny read **/b; deny read c/*",
    );
    assert_eq!(kinds(&noted), [FindingKind::NotInOpenCode; 3]);
    assert!(noted.ok);
    assert_eq!(
        kinds(&report("opencode.json", "deny read **/b; deny read b")),
        []
    );
    assert_eq!(kinds(&report("mia-code.json", "deny read ~/.ssh/*")), []);
}

#[test]
fn reach_follows_delegation_and_a_free_shell() {
    let read_only = |more: &str| policy(&format!("deny edit; ask bash; deny task; {more}"));
    let set = PolicySet::new(&pure())
        .with_primary("build", &policy(""))
        .with_primary("lead", &read_only("allow task mid*"))
        .with_primary("asker", &read_only("ask task"))
        .with_primary("caller", &read_only("allow task build; allow task loop"))
        .with_subagent(
            "loop",
            &read_only("allow task loop; allow bash git status *"),
        )
        .with_subagent("middle", &read_only("allow task writer"))
        .with_subagent("writer", &policy(""))
        .with_subagent("scripter", &read_only("allow bash python3 *"));
    let reach = |agent| set.never_reaches(agent, &edit("*"));
    assert_eq!(reach("lead").chain, ["lead", "middle", "writer"]);
    assert_eq!(reach("scripter").request(), Some(bash("python3 -c xx")));
    assert!(
        ["asker", "caller", "loop"]
            .into_iter()
            .all(|agent| reach(agent).is_proven())
    );
    assert_eq!(reach("nobody").result, Unknown);
    let report = set.lint();
    let reaching = report
        .findings
        .iter()
        .filter(|it| it.kind == FindingKind::Reach);
    let reaching: Vec<_> = reaching.filter_map(|it| it.agent.as_deref()).collect();
    assert_eq!(reaching, ["lead", "middle", "scripter"]);
}

#[test]
fn a_shared_rule_is_dead_only_if_it_is_for_every_agent() {
    let set = PolicySet::new(&pure()).with_primary("a", &policy("allow bash ls; ask bash"));
    assert_eq!(kinds(&set.lint()), [FindingKind::DeadRule]);
    assert!(set.with_primary("b", &policy("allow bash ls")).lint().ok);
}

#[test]
#[rustfmt::skip]
fn a_sandbox_learns_what_may_be_written() {
    let table: &[(&str, bool, &[&str])] = &[
        ("", true, &[]),
        ("deny edit; ask edit docs/*", true, &[]),
        ("deny edit; allow edit docs/*; deny edit d*", false, &[]),
        ("allow external_directory /data/*; allow external_directory ~/out/**; ask external_directory /a/*", true, &["/data", "/home/me/out"]),
        ("allow external_directory /data/*; deny edit", false, &[]),
        ("allow external_directory", true, &["/"]),
        ("allow external_directory; deny edit; allow edit /data/*", false, &["/data"]),
    ];
    for (rules, may_edit, folders) in table {
        let found = policy(rules).writable_folders(&pure(), &[]);
        assert_eq!(policy(rules).may_edit_project(&pure()), *may_edit, "{rules}");
        assert_eq!(found.iter().map(|it| it.to_str().unwrap()).collect::<Vec<_>>(), *folders, "{rules}");
    }
    let approvals = ["/data/*", "/home/?"].map(|it| Approval::new("external_directory", it));
    assert_eq!(policy("").writable_folders(&pure(), &approvals), [std::path::Path::new("/data")]);
}
