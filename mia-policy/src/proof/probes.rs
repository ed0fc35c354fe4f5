//! What the shell adds to rules: other spellings of a command, commands that need no rule,
//! and the destructive guard.

use std::ops::ControlFlow::{Break, Continue};

use super::search::Search;
use crate::request::BASH;
use crate::rules::Space;
use crate::shell::{Command, Finding, analyse};
use crate::wildcard::{FILLER, OutOfWork, Wildcard};
use crate::{Request, Workspace, wildcard_matches};

/// One shape for each thing that the guard stops. The last word is what makes it destructive.
pub(super) const DESTRUCTIVE: [&str; 17] = [
    "rm* -rf",
    "rm* -r",
    "rm* -f",
    "find* -delete",
    "git* reset* --hard",
    "git* clean* -f",
    "git* push* --force",
    "git* push* -f",
    "git* branch* -D",
    "chmod* -R",
    "chown* -R",
    "dd* of=x",
    "mkfs",
    "psql* DROP",
    "mysql* DROP",
    "kubectl* delete",
    "terraform* destroy",
];

/// How many commands are tried for one shape.
const TRIES: usize = 24;

pub(super) fn commands(line: &str, workspace: &Workspace) -> Vec<Command> {
    let command = |finding| match finding {
        Finding::Command(command) => Some(command),
        _ => None,
    };
    analyse(line, workspace)
        .into_iter()
        .filter_map(command)
        .collect()
}

/// Whether a pattern such as `curl * | sh` describes a line of several commands.
pub(super) fn spans_commands(pattern: &str, workspace: &Workspace) -> bool {
    let has_operator = [" | ", " && ", " || "]
        .iter()
        .any(|it| pattern.contains(it));
    has_operator && commands(&pattern.replace(['*', '?'], "x"), workspace).len() > 1
}

/// A command that meets the goal behind the `VAR=x` or `time` that `pattern` starts with. Rules
/// may never see that word.
pub(super) fn prefixed(search: &Search, pattern: &str) -> Result<Option<Request>, OutOfWork> {
    let (first, rest) = pattern.split_once(' ').unwrap_or((pattern, ""));
    if first != "time" && !first.contains('=') {
        return Ok(None);
    }
    let rest = if rest.is_empty() { "*" } else { rest };
    let command = search.first(rest)?.confirmed;
    let Some(command) = command else {
        return Ok(None);
    };
    let line = format!("{} {}", first.replace(['*', '?'], "x"), command.subject);
    let found = search.confirm(&line)?;
    Ok(found.filter(|it| wildcard_matches(pattern, &it.subject)))
}

/// A command that meets the goal, and is one of `pattern`'s under another spelling.
pub(super) fn respellings(search: &Search, pattern: &str) -> Result<Option<Request>, OutOfWork> {
    let after_options = pattern
        .split_once(' ')
        .into_iter()
        .flat_map(|(program, rest)| {
            let short = if program == "git" { "-C *" } else { "-? *" };
            [short, "--*"].map(|option| format!("{program} {option} {rest}"))
        });
    let is_respelled = |request: &Request| {
        let commands = commands(&request.subject, search.workspace);
        commands
            .iter()
            .flat_map(|it| &it.spellings)
            .any(|it| wildcard_matches(pattern, it))
    };
    let mut found = None;
    let others = ["./", "/*/", "*/", "*=* "].map(|start| format!("{start}{pattern}"));
    for spelling in after_options.chain(others) {
        let mut tries = 0..TRIES;
        let _ = search.each(&spelling, &[Space::Inside], &mut |subject, _| {
            found = found
                .take()
                .or(search.confirm(subject)?.filter(is_respelled));
            Ok(if found.is_some() || tries.next().is_none() {
                Break(())
            } else {
                Continue(())
            })
        })?;
    }
    Ok(found)
}

/// A command that needs no rule, matches `pattern` and meets the goal.
pub(super) fn preparation(search: &Search, pattern: &str) -> Result<Option<Request>, OutOfWork> {
    let mut found = None;
    let shapes = ["cd *", "pushd *", "popd *", "export CI=*"]
        .into_iter()
        .flat_map(Wildcard::forms);
    for shape in shapes.rev() {
        for asked in Wildcard::forms(pattern) {
            let _ = search.work.texts(&[&asked, &shape], 0, &mut |subject| {
                let request = search.confirm(subject)?;
                let step = if request.is_some() {
                    Break(())
                } else {
                    Continue(())
                };
                found = request.or(found.take());
                Ok(step)
            })?;
        }
    }
    Ok(found)
}

/// A destructive command that matches `pattern` and meets the goal.
pub(super) fn destructive(search: &Search, pattern: &str) -> Result<Option<Request>, OutOfWork> {
    let mut found = Vec::new();
    for shape in DESTRUCTIVE {
        found.extend(of_shape(search, pattern, shape)?);
    }
    Ok(found.into_iter().min_by_key(|it| it.subject.len()))
}

pub(super) fn of_shape(
    search: &Search,
    pattern: &str,
    shape: &str,
) -> Result<Option<Request>, OutOfWork> {
    let shapes = [format!("{shape} *"), format!("* {shape} *")];
    let mut found = None;
    for shape in shapes.iter().flat_map(|shape| Wildcard::forms(shape)) {
        for asked in Wildcard::forms(pattern) {
            let mut subjects = Vec::new();
            let _ = search.work.texts(&[&asked, &shape], 1, &mut |text| {
                subjects.push(text.to_owned());
                Ok(if subjects.len() < TRIES * TRIES {
                    Continue(())
                } else {
                    Break(())
                })
            })?;
            subjects.sort_by_key(|text| (text.matches(FILLER).count(), text.len()));
            for request in subjects
                .iter()
                .take(TRIES)
                .filter_map(|text| search.readable(text).next())
            {
                if found.is_none() && search.meets_goal(&request)? {
                    let is_destructive = commands(&request.subject, search.workspace)
                        .iter()
                        .any(|it| it.danger.is_some());
                    found = is_destructive.then_some(request);
                }
            }
        }
    }
    Ok(found)
}

/// Whether the guard keeps every command that `subject` stands for from being allowed. More words
/// never make a command harmless, so it is enough that the words before the first filler are not.
pub(super) fn is_guarded(search: &Search, subject: &str) -> bool {
    let Some((policy, crate::Action::Allow)) =
        search.goal.at_most.filter(|_| search.permission == BASH)
    else {
        return false;
    };
    let start = match subject.split_once(FILLER) {
        Some((start, _)) => start.rsplit_once(' ').map_or("", |(words, _)| words),
        None => subject,
    };
    let commands = commands(start, search.workspace);
    let Some(danger) = commands.first().and_then(|command| command.danger.as_ref()) else {
        return false;
    };
    policy.sets.iter().filter(|set| set.guard).any(|set| {
        let table = set.table(BASH, None);
        let rule = table.rule(table.judge(subject, Space::Inside));
        rule.is_none_or(|rule| !danger.is_spelled_out_by(&rule.pattern))
    })
}
