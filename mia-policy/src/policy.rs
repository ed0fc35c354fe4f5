use std::sync::Arc;

use crate::judge::Judge;
use crate::request::canonical;
use crate::rules::RuleSet;
use crate::{Action, Approval, Decision, PolicyBuilder, Request, Rule, Workspace};

/// Rules, and the bounds on them. It is cheap to clone, and compiled on first use.
#[derive(Clone, Debug)]
pub struct Policy {
    /// The policy's own rules, then each bound. Never empty.
    pub(crate) sets: Arc<[Arc<RuleSet>]>,
}

impl Policy {
    /// Starts with no rules, so that everything asks, and with the destructive guard on.
    pub fn builder() -> PolicyBuilder {
        PolicyBuilder::new()
    }

    /// A policy that restricts only what `rules` restrict, to be given to [`Self::bounded_by`].
    pub fn ceiling(rules: impl IntoIterator<Item = Rule>) -> Self {
        let open = Self::builder().guard(false).rules([Rule::allow("*", "*")]);
        open.rules(rules).finish()
    }

    pub(crate) fn of(set: RuleSet) -> Self {
        let sets = Arc::new([Arc::new(set)]);
        Self { sets }
    }

    /// A policy that gives the stricter of the two answers. Where `other` has no matching rule it
    /// asks, like any policy: see [`Self::ceiling`].
    #[must_use]
    pub fn bounded_by(&self, other: &Self) -> Self {
        let sets = self.sets.iter().chain(other.sets.iter()).cloned().collect();
        Self { sets }
    }

    /// Every rule in order, followed by those of the bounds.
    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.sets
            .iter()
            .flat_map(|set| set.rules())
            .map(|rule| &**rule)
    }

    /// Answers a request.
    pub fn decide(&self, request: &Request, workspace: &Workspace) -> Decision {
        self.decide_with(request, workspace, &[])
    }

    /// Answers a request. An approval turns an `ask` into an `allow`, and never lifts a `deny`.
    pub fn decide_with(
        &self,
        request: &Request,
        workspace: &Workspace,
        approvals: &[Approval],
    ) -> Decision {
        Judge::new(self, workspace, approvals).decide(request)
    }

    /// Whether every request for this permission is denied, so that its tool need not be offered.
    pub fn always_denies(&self, permission: &str) -> bool {
        let permission = canonical(permission);
        let denies =
            |set: &Arc<RuleSet>| set.table(permission, None).mildest().action == Action::Deny;
        self.sets.iter().any(denies)
    }
}

impl Default for Policy {
    /// The built-in defaults, with the destructive guard.
    fn default() -> Self {
        Self::builder().defaults().finish()
    }
}
