//! Questions that are answered for every subject.

mod dead;
mod diff;
mod permissions;
mod probes;
mod report;
mod sandbox;
mod search;
mod set;
mod tier;

pub use report::{Finding, FindingKind, Proof, ProofResult, Report};
pub use set::PolicySet;

use crate::request::{BASH, canonical};
use crate::wildcard::OutOfWork;
use crate::{Action, Policy, Request, Workspace};
use search::{Goal, Search, Work};

/// A few seconds' worth.
const DEFAULT_WORK: usize = 50_000_000;

/// Answers questions about every request, for one policy in one workspace.
///
/// ```
/// use mia_policy::{Policy, Prover, Rule, Workspace, bash};
///
/// let rules = [Rule::deny("bash", "git push *"), Rule::allow("bash", "git * --dry-run")];
/// let policy = Policy::builder().defaults().layer(rules).build()?;
/// let proof = Prover::new(&policy, &Workspace::pure("/project")).never(&bash("git push *"));
/// assert!(!proof.is_proven());
/// println!("{proof}"); // shows a push that gets through, and the rule that lets it
/// # Ok::<(), mia_errors::NamedError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Prover {
    policy: Policy,
    workspace: Workspace,
    work_limit: usize,
}

impl Prover {
    /// The workspace gives meaning to absolute and `~` patterns. The disk is never read.
    pub fn new(policy: &Policy, workspace: &Workspace) -> Self {
        Self {
            policy: policy.clone(),
            workspace: workspace.without_disk(),
            work_limit: DEFAULT_WORK,
        }
    }

    /// Sets the steps that one question may take before its answer is "unknown".
    #[must_use]
    pub fn with_work_limit(mut self, steps: usize) -> Self {
        self.work_limit = steps;
        self
    }

    /// No request like this is allowed outright. Its permission and subject are read as patterns.
    pub fn never(&self, requests: &Request) -> Proof {
        let goal = Goal {
            at_most: Some((&self.policy, Action::Allow)),
            at_least: None,
        };
        let proof = self.refute(requests, goal, |search, pattern| {
            let found = probes::preparation(search, pattern)?;
            let found = found.or(probes::respellings(search, pattern)?);
            Ok(found.or(probes::prefixed(search, pattern)?))
        });
        let is_line = canonical(&requests.permission) == BASH
            && probes::spans_commands(&requests.subject, &self.workspace);
        match is_line && proof.is_proven() {
            true => Proof::unknown(format!(
                "{requests} describes several commands, and each is judged alone; ask about each"
            )),
            false => proof,
        }
    }

    /// Every request like this is allowed outright. Its permission and subject are read as patterns.
    pub fn always(&self, requests: &Request) -> Proof {
        let goal = Goal {
            at_most: None,
            at_least: Some((&self.policy, Action::Ask)),
        };
        self.refute(requests, goal, probes::destructive)
    }

    /// Looks for a request that meets `goal`. For the shell, `probe` tries what rules do not show.
    fn refute(&self, requests: &Request, goal: Goal, probe: Probe) -> Proof {
        let work = Work::new(self.work_limit);
        let pattern = requests.subject.as_str();
        let attempt = || {
            let mut answer = Proof::unknown(format!("{requests} matches no request"));
            let mut doubt = None;
            let names =
                permissions::classes(&[&self.policy], canonical(&requests.permission), &work)?;
            for permission in &names {
                let search = Search::new(permission, goal, &self.workspace, &work);
                if !search.has_subjects(pattern)? {
                    continue;
                }
                let found = search.first(pattern)?;
                let probed = match (&found.confirmed, permission.as_str()) {
                    (None, BASH) => probe(&search, pattern)?,
                    _ => None,
                };
                if let Some(request) = found.confirmed.or(probed) {
                    let decision = self.policy.decide(&request, &self.workspace);
                    return Ok(Proof::refuted(request, decision));
                }
                doubt = doubt.or(found.unconfirmed);
                answer = Proof::proven();
            }
            Ok(doubt.map_or(answer, |request| Proof::unconfirmed(&request)))
        };
        attempt().unwrap_or_else(|OutOfWork| Proof::out_of_work())
    }
}

type Probe = fn(&Search, &str) -> Result<Option<Request>, OutOfWork>;
