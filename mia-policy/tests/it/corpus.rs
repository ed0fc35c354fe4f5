//! Real command lines and labelled cases. The lines are parsed, never run.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use mia_policy::{Action, Policy, Request, Rule, bash};
use serde::Deserialize;
use serde::de::{DeserializeOwned, MapAccess, Visitor};

use crate::support::{project, rules};

fn lines<T: DeserializeOwned>(file: &str) -> Vec<T> {
    let corpus = PathBuf::from(std::env::var_os("MIA_TEST_CORPUS").expect("set MIA_TEST_CORPUS"));
    let text = std::fs::read_to_string(corpus.join(file)).unwrap();
    let lines: Vec<T> = text
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(!lines.is_empty());
    lines
}

#[derive(Deserialize)]
struct Line {
    line: String,
    programs: Vec<String>,
}

/// Everything is allowed but one program.
fn without(program: &str) -> Policy {
    let policy = Policy::builder().guard(false).rules(rules("allow *"));
    policy
        .rules([Rule::deny("bash", format!("{program} *"))])
        .build()
        .unwrap()
}

#[test]
#[ignore = "reads the corpus"]
fn no_command_of_a_real_line_is_missed() {
    let project = project();
    let mut counts = BTreeMap::<Action, usize>::new();
    let mut missed = Vec::new();
    for Line { line, programs } in lines("shell/lines.jsonl") {
        for program in programs {
            let action = without(&program)
                .decide(&bash(&line), &project.workspace)
                .action();
            *counts.entry(action).or_default() += 1;
            if action != Action::Deny {
                println!("{action} without {program}: {line}");
            }
            missed.extend((action == Action::Allow).then(|| line.clone()));
        }
    }
    println!("{counts:?}");
    assert_eq!(missed, [""; 0]);
}

#[test]
#[ignore = "reads the corpus"]
fn most_real_lines_can_be_known() {
    let (project, policy) = (project(), without("unrelated-program"));
    let lines: Vec<Line> = lines("shell/lines.jsonl");
    let mut refused = BTreeMap::<String, Vec<&str>>::new();
    for Line { line, .. } in &lines {
        let decision = policy.decide(&bash(line), &project.workspace);
        if decision.action() != Action::Allow {
            let why = decision
                .deciding_part()
                .and_then(|part| part.detail.as_deref());
            refused
                .entry(why.unwrap_or_default().to_owned())
                .or_default()
                .push(line);
        }
    }
    for (why, lines) in &refused {
        println!("{} lines: {why}\n  {}", lines.len(), lines.join("\n  "));
    }
    let allowed = lines.len() - refused.values().map(Vec::len).sum::<usize>();
    println!("{allowed} of {} lines are allowed", lines.len());
    assert!(allowed * 100 >= lines.len() * 94);
}

/// A JSON object in the order written.
struct Ordered<T>(Vec<(String, T)>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Ordered<T> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Ordered(Vec::new()))
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Ordered<T> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Entry {
    All(Action),
    ByPattern(Ordered<Action>),
}

#[derive(Deserialize)]
struct Case {
    rules: Ordered<Entry>,
    permission: String,
    subject: String,
    expect: String,
}

#[test]
#[ignore = "reads the corpus"]
fn every_labelled_case_gives_its_result() {
    let workspace = &project();
    let workspace = &workspace.workspace;
    for case in lines::<Case>("policy-cases.jsonl") {
        let rules = case.rules.0.into_iter().flat_map(|(permission, entry)| {
            let patterns = match entry {
                Entry::All(action) => vec![("*".to_owned(), action)],
                Entry::ByPattern(patterns) => patterns.0,
            };
            patterns
                .into_iter()
                .map(move |(pattern, action)| Rule::new(&permission, pattern, action))
        });
        let policy = Policy::builder().defaults().layer(rules).build().unwrap();
        let subject = case
            .subject
            .replace("$PROJECT", workspace.root().to_str().unwrap());
        let subject = subject.replace("$HOME", workspace.home().unwrap().to_str().unwrap());
        let decision = policy.decide(&Request::new(case.permission, &subject), workspace);
        let is_right = match case.expect.as_str() {
            "not-allow" => decision.action() != Action::Allow,
            expected => decision.action().as_str() == expected,
        };
        assert!(
            is_right,
            "{subject:?} should be {}: {decision}",
            case.expect
        );
    }
}
