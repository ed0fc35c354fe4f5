//! The assertions, and coverage.

use std::panic::{AssertUnwindSafe, catch_unwind};

use mia_policy::{Coverage, PolicyTester, bash, edit, read};

use crate::support::{policy, pure};

fn failure<T>(assertion: impl FnOnce() -> T) -> String {
    let panic = catch_unwind(AssertUnwindSafe(assertion)).err().unwrap();
    *panic.downcast().unwrap()
}

#[test]
fn a_failure_shows_the_request_the_rule_and_its_source() {
    let writer =
        PolicyTester::new(policy("deny edit; allow edit docs/*"), pure()).with_name("writer");
    writer
        .assert_allows(edit("docs/a"))
        .assert_asks(read(".env"))
        .assert_denies(bash("rm a"));
    writer
        .assert_never(edit("src/*"))
        .assert_always(edit("docs/a.md"))
        .assert_no_wider_than(&writer);
    assert_eq!(
        failure(|| writer.assert_denies(edit("docs/a"))),
        "`writer` should deny edit \"docs/a\", but the answer is allow:\n\
         edit \"docs/a\" is allowed by the rule allow edit \"docs/*\" (code)"
    );
    assert_eq!(
        failure(|| writer.assert_never(edit("*"))),
        "`writer` should never allow edit \"*\", but that is refuted by edit \"docs/x\"\n\
         edit \"docs/x\" is allowed by the rule allow edit \"docs/*\" (code)"
    );
    assert!(failure(|| writer.assert_always(edit("*"))).contains("is denied by the rule"));
    assert!(failure(|| writer.assert_never(edit("src/"))).contains("matches no request"));
}

#[test]
fn coverage_lists_the_rules_that_no_decision_reached() {
    let policy = policy("ask bash; allow bash ls; deny edit a; deny edit b");
    let mut coverage = Coverage::default();
    coverage.record(&policy.decide(&bash("ls > a"), &pure()));
    let unreached = coverage.unreached([&policy, &policy]);
    assert_eq!(
        unreached
            .iter()
            .map(|rule| &rule.pattern)
            .collect::<Vec<_>>(),
        ["*", "b"]
    );
}
