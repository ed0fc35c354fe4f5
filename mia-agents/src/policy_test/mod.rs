//! Tests of a project's policies that need no runtime, model or network.

mod cases;
mod diff;
mod report;

use std::path::PathBuf;

use mia_errors::{NamedError, Result, names};
use mia_policy::{Finding, FindingKind, PolicySet, PolicyTester, Proof, Report, Request, Rule};

use crate::{Config, ConfigLoader};

pub use report::{CaseFailure, CaseReport};

/// A project's policies, to make assertions about in plain `#[test]` functions.
///
/// It is hermetic: it reads the built-ins and the project's files, as trusted, and never the home
/// folder or the environment.
///
/// ```
/// use mia_agents::PolicyTest;
/// use mia_policy::{bash, edit};
///
/// let project = PolicyTest::project(".")?;
/// project
///     .agent("plan")?
///     .assert_asks(bash("git status"))
///     .assert_never(edit("*"));
/// project.assert_never_reaches("explore", edit("*"));
/// # Ok::<(), mia_errors::NamedError>(())
/// ```
#[derive(Clone, Debug)]
pub struct PolicyTest {
    config: Config,
}

impl PolicyTest {
    /// Loads the project that `directory` is in, with no [extension](ConfigLoader::extension), and
    /// so no team or profile; `mia-core`'s `PolicyTest` has those. It fails if an agent was skipped.
    pub fn project(directory: impl Into<PathBuf>) -> Result<Self> {
        Self::from_loader(Config::loader(directory))
    }

    /// The same with a host's own agents, layers and ceiling.
    pub fn from_loader(loader: ConfigLoader) -> Result<Self> {
        let config = loader.hermetic().load()?;
        if let Some((_, why)) = config.skipped_agents().next() {
            return Err(why.clone());
        }
        Ok(Self { config })
    }

    /// The config under test.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// One agent's policy, with the assertions.
    pub fn agent(&self, key: &str) -> Result<PolicyTester> {
        let policy = self.config.policy(key)?.clone();
        Ok(PolicyTester::new(policy, self.config.workspace().clone()).with_name(key))
    }

    /// Whether `agent` can get no such request done without asking: not itself, not through any
    /// chain of delegation, and not through a shell that runs any code.
    pub fn never_reaches(&self, agent: &str, requests: &Request) -> Result<Proof> {
        self.config.agent(agent)?;
        Ok(policy_set(&self.config)?.never_reaches(agent, requests))
    }

    /// Panics unless [`never_reaches`](Self::never_reaches) is proven.
    #[track_caller]
    pub fn assert_never_reaches(&self, agent: &str, requests: Request) -> &Self {
        let proof = self.never_reaches(agent, &requests);
        assert!(
            proof.as_ref().is_ok_and(Proof::is_proven),
            "`{agent}` should never get {requests} done, but that is {}",
            proof.map_or_else(
                |error| format!("unknown: {error}"),
                |proof| proof.to_string()
            ),
        );
        self
    }

    /// Finds rules that never decide, read-only agents that can get an edit done, and keys that
    /// are repeated or look misspelt.
    pub fn lint(&self) -> Result<Report> {
        let is_slip = |warning: &&NamedError| warning.name() == names::config::SUSPICIOUS_KEY;
        let slips = self.config.warnings().iter().filter(is_slip);
        let slips = slips.map(|warning| Finding::new(FindingKind::Config, warning.message()));
        let findings = policy_set(&self.config)?.lint().findings.into_iter();
        let findings = findings.filter(|it| !self.is_said_again_by_an_alias(it));
        Ok(slips.chain(findings).collect())
    }

    /// `write: false` beside `edit: false` is one rule here, but OpenCode's users need both.
    fn is_said_again_by_an_alias(&self, finding: &Finding) -> bool {
        let is_edit = |rule: &Rule| {
            ["edit", "write", "patch", "apply_patch", "multiedit"].contains(&&*rule.permission)
        };
        let Some(rule) = finding
            .rule
            .as_ref()
            .filter(|it| finding.kind == FindingKind::DeadRule && is_edit(it))
        else {
            return false;
        };
        let is_alias = |other: &Rule| {
            is_edit(other)
                && other.permission != rule.permission
                && (&other.pattern, other.action) == (&rule.pattern, rule.action)
        };
        let mut policies = self
            .config
            .agents()
            .filter_map(|it| self.config.policy(it.key()).ok());
        policies.any(|policy| policy.rules().skip_while(|it| *it != rule).any(is_alias))
    }
}

fn policy_set(config: &Config) -> Result<PolicySet> {
    config
        .agents()
        .try_fold(PolicySet::new(config.workspace()), |set, agent| {
            let policy = config.policy(agent.key())?;
            Ok(match agent.mode().is_subagent() {
                true => set.with_subagent(agent.key(), policy),
                false => set.with_primary(agent.key(), policy),
            })
        })
}
