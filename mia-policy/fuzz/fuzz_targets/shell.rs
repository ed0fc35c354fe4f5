//! Any text, taken as a command line, gets a decision without a panic or a hang. Nothing is run.
//!
//! From `mia-policy`: `cargo fuzz run shell -- -dict=fuzz/shell.dict -timeout=10`

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use mia_policy::{Action, Policy, Rule, Workspace, bash};

static POLICY: LazyLock<Policy> = LazyLock::new(|| {
    let rules = [
        Rule::ask("bash", "* --f?rce*"),
        Rule::deny("bash", "git push *"),
        Rule::deny("read", "secrets/*"),
        Rule::deny("edit", "*.lock"),
    ];
    Policy::builder().defaults().layer(rules).build().unwrap()
});

fuzz_target!(|bytes: &[u8]| {
    let line = String::from_utf8_lossy(bytes);
    let workspace = Workspace::pure("/project").with_home("/home/me");
    let request = bash(line.as_ref());
    let decision = POLICY.decide(&request, &workspace);
    assert!(!decision.to_string().is_empty());

    let approved = POLICY.decide_with(&request, &workspace, &decision.suggested_approvals());
    assert_eq!(approved.action() == Action::Deny, decision.action() == Action::Deny);

    // Whatever follows, a denied command before it is never allowed.
    let after_push = POLICY.decide(&bash(format!("git push\n{line}")), &workspace);
    assert_ne!(after_push.action(), Action::Allow);
});
