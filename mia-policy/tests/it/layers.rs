//! Wildcards, the order of rules, layers and bounds.

use mia_errors::names;
use mia_policy::Action::{Allow, Ask, Deny};
use mia_policy::{
    Action, Decision, Policy, PolicyBuilder, Request, Rule, Source, bash, edit, read,
    wildcard_matches,
};
use serde_json::json;

use crate::support::{check, policy, pure, rules};

#[test]
#[rustfmt::skip]
fn a_pattern_matches_the_whole_subject() {
    let table = [
        ("*", "", true), ("a*", "a/b\nc", true), ("a", "ab", false), ("?", "é", true), ("?", "", false), ("*?é", "é", false),
        ("git *", "git", true), ("git *", "gitk", false), ("[a]{b}", "[a]{b}", true), ("[a]", "a", false), ("a/**/b", "a/b", false), ("A", "a", false),
    ];
    for (pattern, subject, expected) in table {
        assert_eq!(wildcard_matches(pattern, subject), expected, "{pattern:?} on {subject:?}");
    }
}

fn builder() -> PolicyBuilder {
    Policy::builder().defaults()
}

#[test]
#[rustfmt::skip]
fn layers_combine_in_order() {
    let in_file = |text| rules(text).into_iter().map(|rule| rule.with_source(Source::file("a.json", 1)));
    let table: [(PolicyBuilder, Request, Action); 17] = [
        (Policy::builder(), read("a"), Ask),
        (builder().layer(rules("deny bash ls; allow bash")), bash("ls"), Allow),
        (builder().layer(rules("deny bash ls")).layer(rules("allow bash")), bash("ls"), Deny),
        (builder().layer(rules("deny bash ls")).layer(rules("ask bash")).layer(rules("allow *")), bash("ls"), Deny),
        (builder().layer(rules("deny bash ls")).layer(rules("allow bash l*")), bash("ls"), Allow),
        (builder().layer(rules("deny bash ls")).rules(rules("allow bash")), bash("ls"), Allow),
        (builder().layer(rules("deny bash")).layer(rules("allow bash")), bash("ls"), Allow),
        (builder().layer(rules("allow bash ls")).layer(rules("deny bash")), bash("ls"), Deny),
        (builder().layer(in_file("deny bash ls")).layer(in_file("allow bash")), bash("ls"), Allow),
        (builder().layer(rules("deny *; allow read")), read(".env"), Ask),
        (builder().layer(rules("allow read *.env")), read(".env"), Allow),
        (builder().layer(rules("allow edit a")).limits(rules("deny edit")), edit("a"), Deny),
        (builder().layer(rules("deny bash")).limits(rules("ask bash")), bash("ls"), Deny),
        (builder().limits(rules("deny edit")).layer(rules("allow edit")), edit("a"), Allow),
        (builder().layer(rules("deny Write")), Request::new("patch", "a"), Deny),
        (builder().layer(rules("deny github_*; allow github_get_*")), Request::new("github_get_issue", "*"), Allow),
        (builder().layer(rules("deny github_*; allow github_get_*")), Request::new("github_close", "*"), Deny),
    ];
    for (row, (builder, request, expected)) in table.into_iter().enumerate() {
        assert_eq!(builder.build().unwrap().decide(&request, &pure()).action(), expected, "row {row}");
    }
}

#[test]
fn the_stricter_of_a_policy_and_its_bound_wins() {
    let bounded =
        policy("deny edit a; allow edit b").bounded_by(&Policy::ceiling(rules("ask edit ?")));
    check(
        &bounded,
        &pure(),
        "edit",
        &[(Deny, &["a"]), (Ask, &["b"]), (Allow, &["cc"])],
    );
    check(
        &bounded,
        &pure(),
        "bash",
        &[(Ask, &["rm b"]), (Allow, &["rm cc"])],
    );
}

#[test]
fn a_tool_that_can_never_be_used_is_known() {
    assert!(policy("deny edit").always_denies("write"));
    assert!(policy("allow edit a; deny *").always_denies("edit"));
    assert!(
        policy("")
            .bounded_by(&Policy::ceiling(rules("deny bash")))
            .always_denies("bash")
    );
    assert!(!policy("deny edit; ask edit a").always_denies("edit"));
    assert!(!policy("deny edit ?").always_denies("edit"));
}

#[test]
fn a_decision_explains_itself() {
    let rule = Rule::deny("bash", "git push *")
        .with_reason("CI pushes")
        .with_source(Source::file("mia-code.json", 7));
    let decision = builder()
        .layer([rule])
        .build()
        .unwrap()
        .decide(&bash("ls && git push"), &pure());
    assert_eq!(
        decision.to_string(),
        r#"bash "git push" is denied by the rule deny bash "git push *" (mia-code.json:7): CI pushes"#
    );
    let json = serde_json::to_value(&decision).unwrap();
    assert_eq!(
        [&json["action"], &json["source"]],
        ["deny", "mia-code.json:7"]
    );
    assert_eq!(
        [&json["parts"][0]["subject"], &json["parts"][0]["action"]],
        [&json!("ls"), &json!("allow")]
    );
    assert_eq!(serde_json::from_value::<Decision>(json).unwrap(), decision);
    assert!(
        !policy("")
            .decide(&read("\x1b[2J.env"), &pure())
            .to_string()
            .contains('\x1b')
    );
}

#[test]
fn bad_rules_are_refused() {
    let many = |count| {
        builder()
            .layer(vec![Rule::allow("read", "a"); count])
            .build()
    };
    assert!(many(10_000).is_ok());
    for error in [
        many(11_000).unwrap_err(),
        builder().layer([Rule::deny("", "a")]).build().unwrap_err(),
    ] {
        assert_eq!(error.name(), names::policy::INVALID_RULE);
    }
    assert!(
        "block"
            .parse::<Action>()
            .unwrap_err()
            .message()
            .contains("allow, ask or deny")
    );
}
