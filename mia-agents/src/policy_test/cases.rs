//! Cases as data. A slip in the file is an error, so that no case passes by being misread.

use std::path::Path;

use mia_errors::{Result, names};
use mia_policy::{Action, Coverage, Request, Source};

use super::{CaseFailure, CaseReport, PolicyTest};
use crate::config::{Document, Field, as_meant, permission_meant};

const A_CASE: &str = "a case: `permission`, `subject` and `expect`, or `permission` and `never`";
const KEYS: [&str; 7] = [
    "agent",
    "permission",
    "subject",
    "pattern",
    "expect",
    "never",
    "always",
];
const NOTES: [&str; 5] = ["name", "description", "kind", "comment", "reason"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Expectation {
    Answer(Action),
    Never,
    Always,
}

const EXPECTATIONS: [(&str, Expectation); 5] = [
    ("allow", Expectation::Answer(Action::Allow)),
    ("ask", Expectation::Answer(Action::Ask)),
    ("deny", Expectation::Answer(Action::Deny)),
    ("never", Expectation::Never),
    ("always", Expectation::Always),
];

struct Case {
    source: Source,
    agent: String,
    request: Request,
    expectation: Expectation,
}

impl PolicyTest {
    /// Runs the cases in a YAML or JSON file. A case that names no agent is about the default one.
    ///
    /// ```yaml
    /// - { agent: reviewer, permission: bash, subject: git push, expect: deny }
    /// - { agent: reviewer, permission: edit, never: "*" }
    /// ```
    pub fn run_file(&self, path: impl AsRef<Path>) -> Result<CaseReport> {
        self.run_cases(&Document::read(path)?, None)
    }

    /// Runs the cases in a document. `agent` is for those that name none.
    pub fn run_cases(&self, document: &Document, agent: Option<&str>) -> Result<CaseReport> {
        let cases = self.read_cases(document, agent)?;
        let (mut coverage, mut findings) = (Coverage::default(), Vec::new());
        for case in &cases {
            findings.extend(self.run_case(case, &mut coverage)?);
        }
        let policies = self
            .config
            .agents()
            .map(|agent| self.config.policy(agent.key()));
        let unreached = coverage.unreached(policies.collect::<Result<Vec<_>>>()?);
        Ok(CaseReport {
            ok: findings.is_empty(),
            cases: cases.len(),
            findings,
            unreached: unreached.into_iter().cloned().collect(),
        })
    }

    fn read_cases(&self, document: &Document, agent: Option<&str>) -> Result<Vec<Case>> {
        // A repeated key is most often a second case that lacks its dash.
        if let Some(repeated) = document.warnings().first() {
            return Err(repeated.clone());
        }
        let root = document.root();
        let list = root.get("cases").unwrap_or_else(|| root.clone());
        if list.entries().is_ok_and(|entries| entries.is_empty()) {
            return Err(list.error(names::config::INVALID_FIELD, "has no cases"));
        }
        if !list.is_list() {
            return Err(list.invalid("a list of cases"));
        }
        if root.is_object() {
            only_keys(&root, &["agent", "cases", "$schema"])?;
        }
        let cases = list.items().into_iter().map(|entry| {
            let (request, expectation) = claim(&entry)?;
            let agent = match (entry.get("agent").or_else(|| root.get("agent")), agent) {
                (Some(field), _) => self.config.agent(field.text()?.trim()).map_err(|error| {
                    field.error(
                        names::agent::NOT_FOUND,
                        &format!("cannot be tested: {}", error.message()),
                    )
                })?,
                (None, Some(key)) => self.config.agent(key)?,
                (None, None) => self.config.default_agent()?,
            };
            self.check_spelling(&entry, agent.key(), &request.permission)?;
            Ok(Case {
                source: entry.source(),
                agent: agent.key().to_owned(),
                request,
                expectation,
            })
        });
        let cases = cases.collect::<Result<Vec<_>>>()?;
        match cases.is_empty() {
            true => Err(list.error(names::config::INVALID_FIELD, "has no cases")),
            false => Ok(cases),
        }
    }

    /// A case about `edti` would meet only the catch-all, and say nothing about `edit`.
    fn check_spelling(&self, entry: &Field<'_>, agent: &str, permission: &str) -> Result<()> {
        let Some(meant) = permission_meant(permission) else {
            return Ok(());
        };
        let mut rules = self.config.policy(agent)?.rules();
        if rules.any(|rule| rule.permission.eq_ignore_ascii_case(permission)) {
            return Ok(());
        }
        let note = format!("is about `{permission}`, which no rule names: did you mean `{meant}`?");
        Err(entry.error(names::config::INVALID_FIELD, &note))
    }

    fn run_case(&self, case: &Case, coverage: &mut Coverage) -> Result<Option<CaseFailure>> {
        let (tester, Case { agent, request, .. }) = (self.agent(&case.agent)?, case);
        let word = EXPECTATIONS
            .iter()
            .find(|(_, it)| *it == case.expectation)
            .map_or("", |(word, _)| word);
        let failure = |request, decision, message| CaseFailure {
            source: case.source.clone(),
            agent: agent.clone(),
            request,
            expected: word.to_owned(),
            decision,
            message,
        };
        let proof = match case.expectation {
            Expectation::Never => tester.prover().never(request),
            Expectation::Always => tester.prover().always(request),
            Expectation::Answer(expected) => {
                let decision = tester.decide(request);
                coverage.record(&decision);
                let found = decision.action();
                let message = || {
                    format!(
                        "`{agent}` should get {word} for {request}, but gets {found}\n{decision}"
                    )
                };
                return Ok((found != expected)
                    .then(|| failure(request.clone(), Some(decision.clone()), message())));
            }
        };
        // A claim reaches the rule that decides its plainest request.
        let plainest = Request::new(
            &request.permission,
            request.subject.replace(['*', '?'], "x"),
        );
        coverage.record(&tester.decide(&plainest));
        let message = format!("`{agent}` should {word} be allowed {request}, but that is {proof}");
        let shown = proof.request().unwrap_or_else(|| request.clone());
        Ok((!proof.is_proven()).then(|| failure(shown, proof.decision, message)))
    }
}

fn claim(entry: &Field<'_>) -> Result<(Request, Expectation)> {
    only_keys(entry, &KEYS)?;
    let stated = [
        ("expect", None),
        ("never", Some(Expectation::Never)),
        ("always", Some(Expectation::Always)),
    ];
    let mut stated = stated
        .into_iter()
        .filter_map(|(key, claim)| Some((entry.get(key)?, claim)));
    let (Some((field, claim)), None) = (stated.next(), stated.next()) else {
        return Err(entry.invalid(A_CASE));
    };
    let subject = entry.get_any(&["subject", "pattern"]);
    let (expectation, holder, subject) = match (claim, subject) {
        (None, subject) => (
            field.one_of(&EXPECTATIONS, "allow, ask, deny, never or always")?,
            entry,
            subject,
        ),
        (Some(claim), None) if field.is_object() => {
            only_keys(&field, &["permission", "pattern", "subject"])?;
            let holder = if field.get("permission").is_some() {
                &field
            } else {
                entry
            };
            (claim, holder, field.get_any(&["pattern", "subject"]))
        }
        (Some(claim), subject) if field.text() == Ok("true") => (claim, entry, subject),
        (Some(claim), None) => (claim, entry, Some(field.clone())),
        (Some(_), Some(_)) => return Err(field.invalid("the only pattern of its case")),
    };
    let permission = holder
        .get("permission")
        .ok_or_else(|| entry.invalid(A_CASE))?
        .text()?
        .trim();
    let subject = subject.map(|subject| subject.text()).transpose()?;
    Ok((
        Request::new(
            permission,
            as_meant(permission, subject.unwrap_or("*").to_owned()),
        ),
        expectation,
    ))
}

fn only_keys(entry: &Field<'_>, keys: &[&str]) -> Result<()> {
    for (key, field) in entry.entries().map_err(|_| entry.invalid(A_CASE))? {
        let is_one_of = |keys: &[&str]| keys.iter().any(|known| known.eq_ignore_ascii_case(key));
        if is_one_of(keys) && field.to_json().is_null() {
            return Err(
                field.invalid("given a value (put one that starts with `#` or `~` in quotes)")
            );
        }
        if !is_one_of(keys) && !is_one_of(&NOTES) {
            let unknown = || {
                field.error(
                    names::config::INVALID_FIELD,
                    &format!("is none of: {}", keys.join(", ")),
                )
            };
            return Err(field.near_miss(key, keys).unwrap_or_else(unknown));
        }
    }
    Ok(())
}
