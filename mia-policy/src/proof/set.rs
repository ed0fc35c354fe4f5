//! Questions about several agents at once.

use std::collections::{HashSet, VecDeque};

use super::{DEFAULT_WORK, Finding, FindingKind, Proof, ProofResult, Prover, Report};
use crate::request::{BASH, EDIT, EXTERNAL_DIRECTORY, READ, TASK, canonical};
use crate::{Action, Policy, Request, Workspace, bash, edit, wildcard_matches};

/// Whoever may run one of these with any text may do whatever a program can.
const INTERPRETERS: [&str; 13] = [
    "python3 -c *",
    "python -c *",
    "node -e *",
    "perl -e *",
    "ruby -e *",
    "php -r *",
    "lua -e *",
    "bun -e *",
    "deno eval *",
    "awk BEGIN*",
    "npx -y *",
    "uv run python -c *",
    "make --eval *",
];

/// The policies of agents that may delegate to each other.
#[derive(Clone, Debug)]
pub struct PolicySet {
    workspace: Workspace,
    members: Vec<Member>,
    work_limit: usize,
}

#[derive(Clone, Debug)]
struct Member {
    name: String,
    policy: Policy,
    takes_tasks: bool,
}

impl PolicySet {
    /// A set with no agent in it.
    pub fn new(workspace: &Workspace) -> Self {
        Self {
            workspace: workspace.without_disk(),
            members: Vec::new(),
            work_limit: DEFAULT_WORK,
        }
    }

    /// Adds an agent that others can delegate to.
    #[must_use]
    pub fn with_subagent(self, name: impl Into<String>, policy: &Policy) -> Self {
        self.with(name.into(), policy, true)
    }

    /// Adds an agent that nobody can delegate to.
    #[must_use]
    pub fn with_primary(self, name: impl Into<String>, policy: &Policy) -> Self {
        self.with(name.into(), policy, false)
    }

    /// See [`Prover::with_work_limit`].
    #[must_use]
    pub fn with_work_limit(mut self, steps: usize) -> Self {
        self.work_limit = steps;
        self
    }

    /// `agent` can get no request like this done without asking: not itself, not through a chain of
    /// delegation, and not through a shell in which it may run any code.
    pub fn never_reaches(&self, agent: &str, requests: &Request) -> Proof {
        let Some(start) = self.member(agent) else {
            return Proof::unknown(format!("there is no agent {agent:?}"));
        };
        let mut answer = Proof::proven();
        let mut seen = HashSet::from([agent]);
        let mut waiting = VecDeque::from([(start, vec![agent.to_owned()])]);
        while let Some((member, chain)) = waiting.pop_front() {
            for proof in self.attempts(member, requests) {
                match proof.result {
                    ProofResult::Refuted => return Proof { chain, ..proof },
                    ProofResult::Unknown => answer = proof,
                    ProofResult::Proven => {}
                }
            }
            for next in self.members.iter().filter(|next| next.takes_tasks) {
                let task = member
                    .policy
                    .decide(&Request::new(TASK, &next.name), &self.workspace);
                if task.action() == Action::Allow && seen.insert(&next.name) {
                    waiting.push_back((
                        next,
                        [&chain[..], std::slice::from_ref(&next.name)].concat(),
                    ));
                }
            }
        }
        answer
    }

    /// The rules that are [dead](Prover::dead_rules) for every agent that has them, and the agents
    /// that are denied every edit but can get one done.
    pub fn lint(&self) -> Report {
        let reports: Vec<_> = self
            .members
            .iter()
            .map(|it| self.prover(&it.policy).dead_rules())
            .collect();
        let mut findings: Vec<Finding> = Vec::new();
        for (member, report) in self.members.iter().zip(&reports) {
            for finding in &report.findings {
                let is_same =
                    |other: &Finding| other.kind == finding.kind && other.rule == finding.rule;
                let has_rule = |member: &Member| {
                    member
                        .policy
                        .rules()
                        .any(|rule| Some(rule) == finding.rule.as_ref())
                };
                let holders: Vec<_> = self
                    .members
                    .iter()
                    .zip(&reports)
                    .filter(|(it, _)| has_rule(it))
                    .collect();
                let is_dead_for_all = holders
                    .iter()
                    .all(|(_, report)| report.findings.iter().any(is_same));
                if (is_dead_for_all || finding.kind != FindingKind::DeadRule)
                    && !findings.iter().any(is_same)
                {
                    let agent = (holders.len() < 2).then(|| member.name.clone());
                    findings.push(Finding {
                        agent,
                        ..finding.clone()
                    });
                }
            }
        }
        let read_only = self
            .members
            .iter()
            .filter(|it| it.policy.always_denies(EDIT));
        findings
            .into_iter()
            .chain(read_only.filter_map(|it| self.reach_of(&it.name)))
            .collect()
    }

    /// The [diff](Prover::diff) of each agent. A new agent is held against `fallback`, and so is
    /// found to widen if it may do more than that.
    pub fn diff(&self, base: &Self, fallback: &Policy) -> Report {
        let findings = self.members.iter().flat_map(|member| {
            let before = base
                .member(&member.name)
                .map_or(fallback, |old| &old.policy);
            let findings = self
                .prover(&member.policy)
                .diff(before)
                .findings
                .into_iter();
            findings.map(|finding| Finding {
                agent: Some(member.name.clone()),
                ..finding
            })
        });
        findings.collect()
    }

    fn reach_of(&self, agent: &str) -> Option<Finding> {
        let proof = self.never_reaches(agent, &edit("*"));
        let kind = match proof.result {
            ProofResult::Proven => return None,
            ProofResult::Refuted => FindingKind::Reach,
            ProofResult::Unknown => FindingKind::Unknown,
        };
        let explanation = proof.to_string().replace('\n', "; ");
        Some(Finding {
            agent: Some(agent.to_owned()),
            rule: proof.decision.as_ref().and_then(|it| it.rule().cloned()),
            request: proof.request(),
            ..Finding::new(
                kind,
                format!("it may not edit, but that it cannot get an edit done is {explanation}"),
            )
        })
    }

    /// Whether the agent never makes the request itself, and then whether it never could by code.
    fn attempts(&self, member: &Member, requests: &Request) -> impl Iterator<Item = Proof> {
        let prover = self.prover(&member.policy);
        let direct = prover.never(requests);
        let by_code = [EDIT, READ, BASH, EXTERNAL_DIRECTORY, "webfetch"];
        let is_possible = by_code
            .iter()
            .any(|it| wildcard_matches(canonical(&requests.permission), it));
        let through_shell = INTERPRETERS
            .iter()
            .filter(move |_| is_possible)
            .map(move |pattern| {
                // Only a command with some code in it will do.
                let mut proof = prover.never(&bash(pattern.replace(" *", " x*")));
                if proof.result == ProofResult::Refuted {
                    proof.reason =
                        Some("it can run any code, which only a sandbox can hold".to_owned());
                }
                proof
            });
        [direct].into_iter().chain(through_shell)
    }

    fn with(mut self, name: String, policy: &Policy, takes_tasks: bool) -> Self {
        self.members.retain(|member| member.name != name);
        self.members.push(Member {
            name,
            policy: policy.clone(),
            takes_tasks,
        });
        self
    }

    fn member(&self, name: &str) -> Option<&Member> {
        self.members.iter().find(|member| member.name == name)
    }

    fn prover(&self, policy: &Policy) -> Prover {
        Prover::new(policy, &self.workspace).with_work_limit(self.work_limit)
    }
}
