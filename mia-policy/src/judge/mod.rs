//! Takes a request apart into subjects, and gives each its verdict.

mod paths;
mod shell;

use std::borrow::Cow;
use std::sync::Arc;

use crate::approval::exactly;
use crate::request::{BASH, EDIT, EXTERNAL_DIRECTORY, READ, canonical, takes_path};
use crate::rules::{RuleSet, Ruling, Space, Table, wildcards};
use crate::{Action, Approval, Cause, Decision, Part, Policy, Request, Rule, Workspace};

const MAX_SUBJECT_BYTES: usize = 1 << 20;

pub(crate) struct Judge<'a> {
    policy: &'a Policy,
    workspace: &'a Workspace,
    approvals: &'a [Approval],
    parts: Vec<Part>,
}

/// What one set of rules says about one subject.
struct Verdict {
    action: Action,
    cause: Cause,
    rule: Option<Arc<Rule>>,
    detail: Option<&'static str>,
}

impl Verdict {
    fn of(table: &Table, ruling: Ruling) -> Self {
        Self {
            action: ruling.action,
            cause: ruling.rule.map_or(Cause::NoRule, |_| Cause::Rule),
            rule: table.rule(ruling).cloned(),
            detail: None,
        }
    }

    fn beyond_limit(detail: &'static str) -> Self {
        Self {
            action: Action::Deny,
            cause: Cause::Limit,
            rule: None,
            detail: Some(detail),
        }
    }

    /// Asks, because the subject may turn out to meet `restriction`.
    fn doubt(table: &Table, restriction: Ruling, detail: &'static str) -> Self {
        Self {
            action: Action::Ask,
            cause: Cause::Unknown,
            rule: table.rule(restriction).cloned(),
            detail: Some(detail),
        }
    }

    /// On a subject that could be anything.
    fn on_unknown(table: &Table, detail: &'static str) -> Self {
        match table.configured_restriction() {
            Some(restriction) if table.mildest().action != Action::Deny => {
                Self::doubt(table, restriction, detail)
            }
            _ => Self::of(table, table.mildest()),
        }
    }

    /// What is not known may be denied, and an approval never lifts a deny.
    fn can_be_approved(&self) -> bool {
        self.action == Action::Ask && self.cause != Cause::Unknown
    }

    fn approve(&mut self) {
        (self.action, self.cause) = (Action::Allow, Cause::Approval);
    }

    /// The stricter of the two. Of two asks, the one that is harder to approve for good.
    fn or_stricter(self, other: Self) -> Self {
        let weight = |it: &Self| {
            (
                it.action,
                it.cause == Cause::Unknown,
                it.cause == Cause::Guard,
            )
        };
        if weight(&other) > weight(&self) {
            other
        } else {
            self
        }
    }
}

impl<'a> Judge<'a> {
    pub(crate) fn new(
        policy: &'a Policy,
        workspace: &'a Workspace,
        approvals: &'a [Approval],
    ) -> Self {
        Self {
            policy,
            workspace,
            approvals,
            parts: Vec::new(),
        }
    }

    pub(crate) fn decide(mut self, request: &Request) -> Decision {
        let subject = request.subject.as_str();
        match canonical(&request.permission) {
            permission if subject.len() > MAX_SUBJECT_BYTES => {
                self.beyond_limit(permission, subject, "it is longer than 1 MiB");
            }
            READ => self.path(READ, &self.workspace.expand_home(subject)),
            EDIT => self.path(EDIT, &self.workspace.expand_home(subject)),
            EXTERNAL_DIRECTORY => self.named_folder(&self.workspace.expand_home(subject)),
            BASH => self.shell(subject),
            permission => self.plain(permission, subject),
        }
        Decision::new(self.parts)
    }

    fn beyond_limit(&mut self, permission: &str, subject: &str, limit: &'static str) {
        let start = &subject[..subject.floor_char_boundary(200)];
        self.record(
            permission.to_owned(),
            start,
            Verdict::beyond_limit(limit),
            None,
        );
    }

    fn plain(&mut self, permission: &str, subject: &str) {
        let mut verdict = self.strictest(permission, |_, table| {
            Verdict::of(table, table.judge(subject, Space::Inside))
        });
        let suggestion = self.settle(&mut verdict, permission, subject, Space::Inside);
        self.record(permission.to_owned(), subject, verdict, suggestion);
    }

    /// The strictest verdict of the policy's own rules and its bounds.
    fn strictest(&self, permission: &str, judge: impl Fn(&RuleSet, &Table) -> Verdict) -> Verdict {
        let anchors = takes_path(permission).then_some(&self.workspace.anchors);
        let sets = self.policy.sets.iter();
        let verdicts = sets.map(|set| judge(set, &set.table(permission, anchors)));
        let strictest = verdicts.reduce(Verdict::or_stricter);
        strictest.unwrap_or_else(|| Verdict::beyond_limit("there is no policy"))
    }

    fn approved_patterns(&self, permission: &str) -> impl Iterator<Item = &str> {
        let approvals = self.approvals.iter();
        let approvals = approvals.filter(move |it| canonical(&it.permission) == permission);
        approvals.map(|approval| approval.pattern.as_str())
    }

    /// Lifts an `ask` that was approved before; else says which approval would.
    fn settle(
        &self,
        verdict: &mut Verdict,
        permission: &str,
        subject: &str,
        space: Space,
    ) -> Option<String> {
        if !verdict.can_be_approved() {
            return None;
        }
        let anchors = takes_path(permission).then_some(&*self.workspace.anchors);
        let folded = anchors.map_or(subject.into(), |anchors| anchors.fold(subject));
        let is_approved = self
            .approved_patterns(permission)
            .flat_map(|pattern| wildcards(pattern, space, anchors))
            .any(|pattern| pattern.matches(&folded));
        if is_approved {
            verdict.approve();
            return None;
        }
        Some(match permission {
            EXTERNAL_DIRECTORY => self.folder_suggestion(subject),
            // A file may be called `~`, which a pattern would take for the home folder.
            READ | EDIT if subject.starts_with(['~', '$']) => format!("./{}", exactly(subject)),
            _ if subject == "*" && anchors.is_none() => subject.to_owned(),
            _ => exactly(subject),
        })
    }

    fn record(
        &mut self,
        permission: impl Into<Cow<'static, str>>,
        subject: impl Into<String>,
        verdict: Verdict,
        suggestion: Option<String>,
    ) {
        self.parts.push(Part {
            permission: permission.into(),
            subject: subject.into(),
            action: verdict.action,
            cause: verdict.cause,
            rule: verdict.rule,
            detail: verdict.detail.map(Cow::Borrowed),
            suggestion,
        });
    }
}
