//! Verdicts on what a command line does.

use std::cell::Cell;

use super::{Judge, Verdict};
use crate::request::{BASH, EDIT, READ};
use crate::rules::{Ruling, Space, Table};
use crate::shell::{Command, Finding, analyse};
use crate::wildcard::{OutOfWork, Product, Wildcard};
use crate::{Action, Cause, wildcard_matches};

/// The steps that one line may spend on what its unknown arguments could turn into.
const WORK: usize = 2_000_000;

impl Judge<'_> {
    pub(super) fn shell(&mut self, line: &str) {
        let findings = analyse(line, self.workspace);
        let work = Cell::new(WORK);
        for finding in &findings {
            match finding {
                Finding::Command(command) => self.command(command, &work),
                Finding::Path {
                    permission,
                    path,
                    is_tree: false,
                } => self.path(permission, path),
                Finding::Path {
                    permission,
                    path,
                    is_tree: true,
                } => self.tree(permission, path),
                Finding::UnknownPath { permission, text } => self.unknown_path(permission, text),
                Finding::Folder(folder) => self.entered_folder(folder),
                Finding::Unknown { text, why } => self.unknown_command(text, why),
                Finding::Limit(limit) => self.beyond_limit(BASH, line, limit),
            }
        }
        // A line without a command, such as `> file`, still uses the shell.
        if !self.parts.iter().any(|part| part.permission == BASH) {
            self.plain(BASH, line.trim());
        }
    }

    fn command(&mut self, command: &Command, work: &Cell<usize>) {
        let is_guarded = |pattern: &str| {
            command
                .danger
                .as_ref()
                .filter(|it| !it.is_spelled_out_by(pattern))
        };
        let mut verdict = self.strictest(BASH, |set, table| {
            let mut ruling = ruling_on(command, table);
            let mut verdict = Verdict::of(table, ruling);
            if ruling.action > Action::Allow && needs_no_rule(command, table) {
                (ruling.action, ruling.rule) = (Action::Allow, None);
                verdict = Verdict {
                    cause: Cause::Preparation,
                    ..Verdict::of(table, ruling)
                };
            }
            let pattern = table.rule(ruling).map_or("", |rule| &rule.pattern);
            if let Some(danger) =
                is_guarded(pattern).filter(|_| set.guard && ruling.action == Action::Allow)
            {
                (verdict.action, verdict.cause, verdict.detail) =
                    (Action::Ask, Cause::Guard, Some(danger.what));
            }
            let stricter = command
                .shapes
                .iter()
                .find_map(|shape| stricter_instance(shape, ruling, table, work));
            match stricter {
                Some(stricter) => verdict.or_stricter(Verdict::doubt(
                    table,
                    stricter,
                    "an argument is known only when it runs",
                )),
                None => verdict,
            }
        });
        let mut suggestion = None;
        if verdict.can_be_approved() {
            let has_guard = self.policy.sets.iter().any(|set| set.guard);
            let covers = |pattern: &str| {
                wildcard_matches(pattern, command.plain())
                    && !(has_guard && is_guarded(pattern).is_some())
            };
            match self.approved_patterns(BASH).any(covers) {
                true => verdict.approve(),
                false => suggestion = command.suggestion().filter(|it| covers(it)),
            }
        }
        self.record(BASH, &command.written, verdict, suggestion);
    }

    /// Could be anything, so it asks if any rule restricts commands or the files that they use.
    fn unknown_command(&mut self, text: &str, why: &'static str) {
        let verdict = self.strictest(BASH, |set, table| {
            let on_files = [READ, EDIT].into_iter().find_map(|permission| {
                let table = set.table(permission, Some(&self.workspace.anchors));
                Some(Verdict::doubt(&table, table.configured_restriction()?, why))
            });
            let verdict = Verdict::of(table, table.judge(text, Space::Inside));
            let verdict = verdict.or_stricter(Verdict::on_unknown(table, why));
            on_files.into_iter().fold(verdict, Verdict::or_stricter)
        });
        self.record(BASH, text, verdict, None);
    }
}

/// Whoever may run some command may `cd` first, unless a rule names that.
fn needs_no_rule(command: &Command, table: &Table) -> bool {
    let mut spellings = command
        .spellings
        .iter()
        .chain([&command.written])
        .chain(&command.redirected);
    command.only_prepares
        && table.mildest().action == Action::Allow
        && spellings.all(|it| table.restriction(it, Space::Inside).is_none())
}

fn ruling_on(command: &Command, table: &Table) -> Ruling {
    let mut ruling = table.judge(&command.written, Space::Inside);
    if command.plain() != command.written && !table.is_narrow(ruling) {
        ruling = table.judge(command.plain(), Space::Inside);
    }
    let restriction = |spelling: &String| table.restriction(spelling, Space::Inside);
    // Only a rule about redirections is held against them.
    let is_about_redirections = |ruling: &Ruling| {
        table
            .rule(*ruling)
            .is_some_and(|rule| rule.pattern.contains(['<', '>']))
    };
    let redirected = command
        .redirected
        .as_ref()
        .and_then(restriction)
        .filter(is_about_redirections);
    // A rule that matches the command as written has had its say: `git --no-pager diff *` may
    // follow `git *` as an exception to it.
    let is_unheard = |ruling: &Ruling| {
        let rule = table.rule(*ruling);
        rule.is_none_or(|rule| !wildcard_matches(&rule.pattern, &command.written))
    };
    let is_explicit = table.is_narrow(ruling) && command.plain() == command.written;
    command
        .spellings
        .iter()
        .map(|spelling| restriction(spelling).filter(|it| !is_explicit || is_unheard(it)))
        .fold(ruling.or_stricter(redirected), Ruling::or_stricter)
}

/// A ruling stricter than `known` that some command of this shape would get.
fn stricter_instance(
    shape: &Wildcard,
    known: Ruling,
    table: &Table,
    work: &Cell<usize>,
) -> Option<Ruling> {
    let index = table.index(Space::Inside);
    index.patterns.iter().find_map(|(rule, pattern)| {
        let own = table.ruling_of(*rule);
        if own.action <= known.action || !pattern.may_overlap(shape) {
            return None;
        }
        let mut left = work.get();
        let wildcards = [shape, pattern];
        let mut instances = Product::new(&wildcards, index.singles);
        let found = loop {
            match instances.next(&mut left) {
                Ok(Some(text)) => match table.judge(&text, Space::Inside) {
                    ruling if ruling.action > known.action => break Some(ruling),
                    _ => left = left.saturating_sub(text.len()),
                },
                Ok(None) => break None,
                Err(OutOfWork) => break Some(own),
            }
        };
        work.set(left);
        found
    })
}
