//! Assertions for plain `#[test]` functions.

use std::collections::HashSet;

use crate::{Action, Decision, Policy, Proof, Prover, Request, Rule, Source, Workspace};

/// A policy in a workspace, to make assertions about. A failure shows the request, the deciding
/// rule and where that was written. Assertions can be chained.
///
/// ```
/// use mia_policy::{Policy, PolicyTester, Rule, Workspace, bash, edit};
///
/// let rules = [Rule::deny("edit", "*"), Rule::deny("bash", "git push *")];
/// let policy = Policy::builder().defaults().layer(rules).build()?;
///
/// PolicyTester::new(policy, Workspace::pure("/project"))
///     .assert_allows(bash("git status"))
///     .assert_denies(bash("git status && git push"))
///     .assert_never(edit("*"));
/// # Ok::<(), mia_errors::NamedError>(())
/// ```
#[derive(Clone, Debug)]
pub struct PolicyTester {
    name: String,
    policy: Policy,
    workspace: Workspace,
}

impl PolicyTester {
    /// Tests `policy` in `workspace`.
    pub fn new(policy: Policy, workspace: Workspace) -> Self {
        let name = "the policy".to_owned();
        Self {
            name,
            policy,
            workspace,
        }
    }

    /// Names the agent in failures.
    #[must_use]
    pub fn with_name(mut self, name: impl AsRef<str>) -> Self {
        self.name = format!("`{}`", name.as_ref());
        self
    }

    /// The policy under test.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// The decision on a request, for assertions of your own.
    pub fn decide(&self, request: &Request) -> Decision {
        self.policy.decide(request, &self.workspace)
    }

    /// A prover, for questions of your own.
    pub fn prover(&self) -> Prover {
        Prover::new(&self.policy, &self.workspace)
    }

    /// Panics unless the request is allowed.
    #[track_caller]
    pub fn assert_allows(&self, request: Request) -> &Self {
        self.assert_action(&request, Action::Allow, "allow")
    }

    /// Panics unless the request needs approval.
    #[track_caller]
    pub fn assert_asks(&self, request: Request) -> &Self {
        self.assert_action(&request, Action::Ask, "ask about")
    }

    /// Panics unless the request is denied.
    #[track_caller]
    pub fn assert_denies(&self, request: Request) -> &Self {
        self.assert_action(&request, Action::Deny, "deny")
    }

    /// Panics unless it is [proven](Prover::never) that no request of this pattern is allowed outright.
    #[track_caller]
    pub fn assert_never(&self, requests: Request) -> &Self {
        self.assert_proven(
            &self.prover().never(&requests),
            &format!("never allow {requests}"),
        )
    }

    /// Panics unless it is [proven](Prover::always) that every request of this pattern is allowed.
    #[track_caller]
    pub fn assert_always(&self, requests: Request) -> &Self {
        self.assert_proven(
            &self.prover().always(&requests),
            &format!("always allow {requests}"),
        )
    }

    /// Panics unless it is [proven](Prover::no_wider_than) that no answer is milder than `base`'s.
    #[track_caller]
    pub fn assert_no_wider_than(&self, base: &Self) -> &Self {
        let proof = self.prover().no_wider_than(&base.policy);
        self.assert_proven(&proof, &format!("be no wider than {}", base.name))
    }

    #[track_caller]
    fn assert_action(&self, request: &Request, expected: Action, verb: &str) -> &Self {
        let decision = self.decide(request);
        let (name, action) = (&self.name, decision.action());
        assert!(
            action == expected,
            "{name} should {verb} {request}, but the answer is {action}:\n{decision}"
        );
        self
    }

    #[track_caller]
    fn assert_proven(&self, proof: &Proof, claim: &str) -> &Self {
        assert!(
            proof.is_proven(),
            "{} should {claim}, but that is {proof}",
            self.name
        );
        self
    }
}

/// Tells which rules a set of decisions reached.
#[derive(Clone, Debug, Default)]
pub struct Coverage {
    reached: HashSet<Rule>,
}

impl Coverage {
    /// Notes the rule behind each part of a decision.
    pub fn record(&mut self, decision: &Decision) {
        let rules = decision
            .parts()
            .iter()
            .filter_map(|part| part.rule.as_deref());
        self.reached.extend(rules.cloned());
    }

    /// The rules of these policies that no decision reached, each once. Built-in ones are left out.
    pub fn unreached<'a>(&self, policies: impl IntoIterator<Item = &'a Policy>) -> Vec<&'a Rule> {
        let mut seen = HashSet::new();
        let rules = policies.into_iter().flat_map(Policy::rules);
        let is_missed =
            |rule: &&Rule| rule.source != Source::BuiltIn && !self.reached.contains(rule);
        rules
            .filter(is_missed)
            .filter(|rule| seen.insert(*rule))
            .collect()
    }
}
