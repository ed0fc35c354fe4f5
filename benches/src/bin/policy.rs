//! How long decisions and proofs take.
//!
//! `cargo run --release -p mia-benches --no-default-features --features policy --bin policy -- LINES`
//!
//! `LINES` is optional: a JSON Lines file with a shell command in each `line`. They are never run.

#![allow(clippy::print_stdout)]

use std::error::Error;
use std::time::{Duration, Instant};

use mia_benches::rules::{path_pattern, paths, word};
use mia_benches::{median, time_per_call};
use mia_policy::{Action, Policy, Prover, Rule, Workspace, bash, edit};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ACTIONS: [Action; 3] = [Action::Allow, Action::Ask, Action::Deny];

fn main() -> Result<()> {
    let workspace = Workspace::pure("/home/me/project").with_home("/home/me");
    decisions(&workspace)?;
    proofs(&workspace)?;
    match std::env::args().nth(1) {
        Some(file) => shell(&file, &workspace),
        None => Ok(()),
    }
}

fn command_pattern(number: usize) -> String {
    let name = word(number);
    match number % 5 {
        0 => format!("{name} *"),
        1 => format!("git {name} *"),
        2 => format!("* --{name}*"),
        3 => format!("npm run * {name}"),
        _ => format!("cargo {name}"),
    }
}

fn rules(permission: &str, pattern: fn(usize) -> String, count: usize) -> Vec<Rule> {
    let rule = |number| Rule::new(permission, pattern(number), ACTIONS[number % 3]);
    (0..count).map(rule).collect()
}

fn policy(rules: Vec<Rule>) -> Result<Policy> {
    Ok(Policy::builder().defaults().layer(rules).build()?)
}

fn decisions(workspace: &Workspace) -> Result<()> {
    for count in [100, 1_000, 10_000] {
        let policy = policy(rules("edit", path_pattern, count))?;
        let requests: Vec<_> = paths(count).iter().map(edit).collect();
        let start = Instant::now();
        let _ = policy.decide(&requests[0], workspace);
        let first = start.elapsed();
        let mut requests = requests.iter().cycle();
        let each = time_per_call(5_000, || {
            requests.next().map(|it| policy.decide(it, workspace))
        });
        println!(
            "path, {count} rules: {each:.2?} a decision (the first, which compiles: {first:.1?})"
        );
    }
    Ok(())
}

/// Each question starts from rules that are not compiled yet, and has to look at all of them.
fn proofs(workspace: &Workspace) -> Result<()> {
    let paths = rules("edit", path_pattern, 199);
    let commands = rules("bash", command_pattern, 199);
    for (base, asked) in [(paths, edit("*secret*")), (commands, bash("git push *"))] {
        let last = Rule::deny(&asked.permission, &asked.subject);
        let tightened = [base.clone(), vec![last]].concat();
        let time = |question: &str, ask: &dyn Fn(&Prover, &Policy) -> String| -> Result<()> {
            let (mut times, mut answer) = (Vec::new(), String::new());
            for _ in 0..11 {
                let (policy, base) = (policy(tightened.clone())?, policy(base.clone())?);
                let start = Instant::now();
                answer = ask(&Prover::new(&policy, workspace), &base);
                times.push(start.elapsed());
            }
            println!(
                "{question}, 200 {} rules: {:.1?} ({answer})",
                asked.permission,
                median(times)
            );
            Ok(())
        };
        time("never", &|prover, _| prover.never(&asked).to_string())?;
        time("no wider than", &|prover, base| {
            prover.no_wider_than(base).to_string()
        })?;
        time("dead rules", &|prover, _| {
            format!("{} found", prover.dead_rules().findings.len())
        })?;
    }
    Ok(())
}

fn shell(file: &str, workspace: &Workspace) -> Result<()> {
    let policy = policy(
        [
            rules("bash", command_pattern, 50),
            rules("edit", path_pattern, 50),
        ]
        .concat(),
    )?;
    let mut times: Vec<Duration> = Vec::new();
    for record in std::fs::read_to_string(file)?.lines() {
        let record: serde_json::Value = serde_json::from_str(record)?;
        let request = bash(record["line"].as_str().ok_or("a record has no `line`")?);
        times.push(time_per_call(1, || policy.decide(&request, workspace)));
    }
    times.sort_unstable();
    let slow = times
        .get(times.len() * 99 / 100)
        .copied()
        .unwrap_or_default();
    println!(
        "shell, {} lines, 100 rules: median {:.1?}, 99th percentile {slow:.1?}",
        times.len(),
        median(times)
    );
    Ok(())
}
