//! Random policies, held against a slow evaluator that is plainly right, and against every short
//! subject.

use fastrand::Rng;
use mia_policy::Action::{Allow, Ask, Deny};
use mia_policy::{Action, Policy, ProofResult, Prover, Request, Rule, Source};

use crate::support::pure;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    File,
    Limits,
    Plain,
}

/// A policy and its bounds, each a list of layers.
#[derive(Clone, Debug)]
struct Model(Vec<Vec<(Kind, Vec<Rule>)>>);

const PERMISSIONS: [&str; 4] = ["edit", "bash", "tool_a", "tool_b"];

fn text(rng: &mut Rng, letters: &str, most: usize) -> String {
    (0..rng.usize(1..=most))
        .filter_map(|_| rng.choice(letters.chars().collect::<Vec<_>>()))
        .collect()
}

fn pattern(rng: &mut Rng) -> String {
    match rng.u8(..8) {
        0 | 1 => "*".to_owned(),
        2 => text(rng, "ab", 2) + " *",
        3 => text(rng, "ab*", 2) + "/" + &text(rng, "ab*?", 2),
        _ => text(rng, "aabé**?", 4),
    }
    .replace("**/", "*/")
}

impl Model {
    fn random(rng: &mut Rng, most_rules: usize) -> Self {
        let mut line = 0;
        let mut rule = |rng: &mut Rng| {
            line += 1;
            let permission = rng
                .choice(["edit", "bash", "tool_a", "tool_*", "*_b", "*"])
                .unwrap();
            let rule = Rule::new(
                permission,
                pattern(rng),
                rng.choice([Allow, Allow, Ask, Deny]).unwrap(),
            );
            rule.with_source(Source::file(format!("{line}.json"), line))
        };
        let mut layer = |rng: &mut Rng| {
            let kind = rng
                .choice([Kind::File, Kind::File, Kind::Limits, Kind::Plain])
                .unwrap();
            (
                kind,
                (0..rng.usize(..=most_rules)).map(|_| rule(rng)).collect(),
            )
        };
        let sets = 1 + usize::from(rng.u8(..4) == 0);
        Self(
            (0..sets)
                .map(|_| (0..rng.usize(1..4)).map(|_| layer(rng)).collect())
                .collect(),
        )
    }

    fn policy(&self) -> Policy {
        let sets = self.0.iter().map(|layers| {
            let add = |builder: mia_policy::PolicyBuilder, (kind, rules): &(Kind, Vec<Rule>)| {
                match kind {
                    Kind::File => builder.layer(rules.clone()),
                    Kind::Limits => builder.limits(rules.clone()),
                    Kind::Plain => builder.rules(rules.clone()),
                }
            };
            layers.iter().fold(Policy::builder(), add).build().unwrap()
        });
        sets.reduce(|policy, bound| policy.bounded_by(&bound))
            .unwrap()
    }

    fn action(&self, request: &Request) -> Action {
        let of_set = |layers: &Vec<(Kind, Vec<Rule>)>| {
            let (mut action, mut held) = (Ask, Allow);
            for (kind, rules) in layers {
                let applies = |rule: &&Rule| {
                    matches(&rule.permission, &request.permission)
                        && matches(&rule.pattern, &request.subject)
                };
                let Some(rule) = rules.iter().rfind(applies) else {
                    continue;
                };
                let narrow = rule.pattern.contains(|it| it != '*').then_some(rule.action);
                (action, held) = match kind {
                    Kind::Limits => (action.max(rule.action), held.max(narrow.unwrap_or(Allow))),
                    Kind::File if narrow.is_none() => (rule.action.max(held), held),
                    _ => (rule.action, narrow.unwrap_or(Allow)),
                };
            }
            action
        };
        self.0.iter().map(of_set).max().unwrap()
    }

    fn without(&self, rule: &Rule) -> Self {
        let mut model = self.clone();
        model
            .0
            .iter_mut()
            .flatten()
            .for_each(|(_, rules)| rules.retain(|other| other != rule));
        model
    }
}

fn matches(pattern: &str, text: &str) -> bool {
    fn whole(pattern: &str, text: &str) -> bool {
        let (mut wanted, mut letters) = (pattern.chars(), text.chars());
        match (wanted.next(), letters.next()) {
            (Some('*'), letter) => {
                whole(wanted.as_str(), text)
                    || (letter.is_some() && whole(pattern, letters.as_str()))
            }
            (Some(want), Some(letter)) => {
                (want == '?' || want == letter) && whole(wanted.as_str(), letters.as_str())
            }
            (want, letter) => want == letter,
        }
    }
    whole(pattern, text)
        || pattern
            .strip_suffix(" *")
            .is_some_and(|bare| whole(bare, text))
}

/// Every subject of up to four characters that is both a clean path and a plain command.
fn subjects() -> Vec<String> {
    let mut all = vec![String::new()];
    for length in 0..4 {
        let shorter: Vec<_> = all
            .iter()
            .filter(|it| it.chars().count() == length)
            .cloned()
            .collect();
        all.extend(
            shorter
                .iter()
                .flat_map(|start| "abcé/ ".chars().map(move |it| format!("{start}{it}"))),
        );
    }
    all.retain(|it| it.split(['/', ' ']).all(|name| !name.is_empty()));
    all
}

/// A command that starts with a folder has a second spelling, which the model does not know.
fn requests<'a>(permission: &'a str, subjects: &'a [String]) -> impl Iterator<Item = Request> + 'a {
    let is_plain = move |subject: &&String| permission != "bash" || !subject.contains('/');
    subjects
        .iter()
        .filter(is_plain)
        .map(move |subject| Request::new(permission, subject))
}

#[test]
fn the_fast_evaluator_agrees_with_the_slow_one() {
    let (subjects, workspace) = (subjects(), pure());
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let model = Model::random(rng, 24);
        let policy = model.policy();
        for permission in PERMISSIONS {
            for request in requests(permission, &subjects).filter(|_| rng.u8(..32) == 0) {
                let action = policy.decide(&request, &workspace).action();
                assert_eq!(action, model.action(&request), "seed {seed}: {request}");
                assert!(
                    action == Deny || !policy.always_denies(permission),
                    "seed {seed}"
                );
            }
        }
    }
}

#[test]
fn no_subject_contradicts_never_or_always() {
    let (subjects, workspace) = (subjects(), pure());
    let (mut proven, mut refuted) = (0, 0);
    for seed in 0..600 {
        let rng = &mut Rng::with_seed(seed);
        let model = Model::random(rng, 8);
        let (policy, is_never) = (model.policy(), rng.bool());
        let asked = Request::new(rng.choice(PERMISSIONS).unwrap(), pattern(rng));
        let prover = Prover::new(&policy, &workspace);
        let proof = if is_never {
            prover.never(&asked)
        } else {
            prover.always(&asked)
        };
        if let Some(request) = proof.request() {
            refuted += 1;
            assert!(
                matches(&asked.subject, &request.subject) || asked.permission == "bash",
                "seed {seed}: {proof}"
            );
            assert_eq!(
                policy.decide(&request, &workspace).action() == Allow,
                is_never,
                "seed {seed}: {proof}"
            );
        }
        if proof.is_proven() {
            proven += 1;
            for request in requests(&asked.permission, &subjects)
                .filter(|it| matches(&asked.subject, &it.subject))
            {
                assert_ne!(
                    model.action(&request) == Allow,
                    is_never,
                    "seed {seed}: {request}"
                );
            }
        }
    }
    assert!(
        proven > 150 && refuted > 150 && proven + refuted > 590,
        "{proven} proven, {refuted} refuted"
    );
}

#[test]
fn no_subject_contradicts_no_wider_than() {
    let (subjects, workspace) = (subjects(), pure());
    let (mut proven, mut refuted) = (0, 0);
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let before = Model::random(rng, 5);
        let base = before.policy();
        let Some(dropped) = rng.choice(base.rules().collect::<Vec<_>>()) else {
            continue;
        };
        let after = before.without(dropped);
        let policy = after.policy();
        let proof = Prover::new(&policy, &workspace).no_wider_than(&base);
        if let Some(request) = proof.request() {
            refuted += 1;
            assert!(
                policy.decide(&request, &workspace).action()
                    < base.decide(&request, &workspace).action(),
                "seed {seed}"
            );
        }
        if proof.result == ProofResult::Proven {
            proven += 1;
            for request in PERMISSIONS
                .iter()
                .flat_map(|it| requests(it, &subjects))
                .filter(|_| rng.u8(..4) == 0)
            {
                assert!(
                    after.action(&request) >= before.action(&request),
                    "seed {seed}: {request}"
                );
            }
        }
    }
    assert!(
        proven > 40 && refuted > 20,
        "{proven} proven, {refuted} refuted"
    );
}

#[test]
fn a_dead_rule_decides_nothing() {
    let (subjects, workspace) = (subjects(), pure());
    let mut dead = 0;
    for seed in 0..60 {
        let policy = Model::random(&mut Rng::with_seed(seed), 8).policy();
        let findings = Prover::new(&policy, &workspace).dead_rules().findings;
        let rules: Vec<_> = findings
            .iter()
            .map(|finding| finding.rule.as_ref().unwrap())
            .collect();
        dead += rules.len();
        for request in PERMISSIONS
            .iter()
            .flat_map(|it| requests(it, &subjects))
            .filter(|_| !rules.is_empty())
        {
            let decision = policy.decide(&request, &workspace);
            assert!(
                decision.rule().is_none_or(|rule| !rules.contains(&rule)),
                "seed {seed}: {decision}"
            );
        }
    }
    assert!(dead > 60, "{dead}");
}
