//! Whether a path may be edited, under 100 rules, beside Cedar with `like`.

use cedar_policy::{Authorizer, Context, Entities, PolicySet, RestrictedExpression};
use mia_benches::rules::{path_pattern, paths};
use mia_benches::seconds_per_call;
use mia_core::policy::{Action, Policy, Rule, Workspace, edit};

use crate::{Result, Row, ensure};

const RULES: usize = 100;

fn allows(rule: usize) -> bool {
    !rule.is_multiple_of(3)
}

pub fn compare() -> Result<Vec<Row>> {
    let paths = paths(RULES);

    let rule = |number| {
        let action = if allows(number) {
            Action::Allow
        } else {
            Action::Deny
        };
        Rule::new("edit", path_pattern(number), action)
    };
    let rules = [Rule::deny("edit", "*")]
        .into_iter()
        .chain((0..RULES).map(rule));
    let policy = Policy::builder().defaults().layer(rules).build()?;
    let workspace = Workspace::pure("/home/me/project").with_home("/home/me");
    let our_requests: Vec<_> = paths.iter().map(edit).collect();
    let ours =
        |index: usize| policy.decide(&our_requests[index], &workspace).action() == Action::Allow;

    let policies: PolicySet = (0..RULES).map(cedar_rule).collect::<String>().parse()?;
    let their_requests = paths
        .iter()
        .map(|path| cedar_request(path))
        .collect::<Result<Vec<_>>>()?;
    let (authorizer, entities) = (Authorizer::new(), Entities::empty());
    let theirs = |index: usize| {
        let response = authorizer.is_authorized(&their_requests[index], &policies, &entities);
        response.decision() == cedar_policy::Decision::Allow
    };

    let indices = 0..paths.len();
    let agree = indices.clone().all(|index| ours(index) == theirs(index));
    ensure(
        agree && indices.clone().any(ours),
        "mia and Cedar allow the same paths",
    )?;
    let time = |decide: &dyn Fn(usize) -> bool| {
        let mut indices = indices.clone().cycle();
        seconds_per_call(2_000, || indices.next().map(decide))
    };
    Ok(vec![Row::timed(
        "A decision at 100 rules",
        "Cedar",
        time(&theirs),
        time(&ours),
    )])
}

fn cedar_rule(number: usize) -> String {
    let effect = if allows(number) { "permit" } else { "forbid" };
    let pattern = path_pattern(number);
    format!(
        r#"{effect}(principal, action == Action::"edit", resource) when {{ context.path like "{pattern}" }};"#
    )
}

fn cedar_request(path: &str) -> Result<cedar_policy::Request> {
    let path = RestrictedExpression::new_string(path.into());
    Ok(cedar_policy::Request::new(
        r#"Agent::"build""#.parse()?,
        r#"Action::"edit""#.parse()?,
        r#"Project::"project""#.parse()?,
        Context::from_pairs([("path".to_owned(), path)])?,
        None,
    )?)
}
