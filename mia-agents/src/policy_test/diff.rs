use std::path::{Path, PathBuf};

use mia_errors::Result;
use mia_policy::{Finding, FindingKind, Policy, ProofResult, Prover, Report, edit};

use super::{PolicyTest, policy_set};
use crate::Config;
use crate::agent::builtin::{PLAN, is_new_delegate_of_plan};
use crate::config::{McpServer, McpTransport};

impl PolicyTest {
    /// What this config permits that `base` did not: milder answers, a more powerful agent in
    /// charge, new ways to an edit, a weaker sandbox, and new MCP servers. A new agent is held
    /// against the base's default agent.
    ///
    /// Load `base` with [`hermetic`](crate::ConfigLoader::hermetic). It may lie in another folder.
    pub fn diff(&self, base: &Config) -> Result<Report> {
        let now = &self.config;
        let fallback = match base.default_agent() {
            Ok(agent) => base.policy(agent.key())?.clone(),
            Err(_) => Policy::default(),
        };
        let mut findings = policy_set(now)?
            .diff(&policy_set(base)?, &fallback)
            .findings;
        if let (Ok(plan), Ok(before)) = (now.agent(PLAN), base.policy(PLAN)) {
            findings.retain(|it| {
                it.agent.as_deref() != Some(PLAN)
                    || !is_new_delegate_of_plan(plan, it, before, now.workspace())
            });
        }
        findings.extend(new_roles(now, base)?);
        findings.extend(new_reach(now, base)?);
        findings.extend(weaker_sandbox(now, base));
        findings.extend(new_servers(now, base));
        Ok(findings.into_iter().collect())
    }
}

fn widening(agent: Option<&str>, message: String) -> Finding {
    let mut finding = Finding::new(FindingKind::Widening, message);
    finding.agent = agent.map(str::to_owned);
    finding
}

fn new_roles(now: &Config, base: &Config) -> Result<Vec<Finding>> {
    let roles = [
        ("default agent", now.default_agent(), base.default_agent()),
        ("executor", now.executor(), base.executor()),
    ];
    let mut findings = Vec::new();
    for (role, new, old) in roles {
        let (Ok(new), Ok(old)) = (new.map(|it| it.key()), old.map(|it| it.key())) else {
            continue;
        };
        if new != old {
            let report = Prover::new(now.policy(new)?, now.workspace()).diff(base.policy(old)?);
            findings.extend(report.findings.into_iter().take(1).map(|mut finding| {
                finding.message =
                    format!("it replaces {old:?} as the {role}, and {}", finding.message);
                finding.agent = Some(new.to_owned());
                finding
            }));
        }
    }
    Ok(findings)
}

/// An agent's own rules may be the same while it gains someone to delegate to.
fn new_reach(now: &Config, base: &Config) -> Result<Vec<Finding>> {
    let (new_set, old_set, edits) = (policy_set(now)?, policy_set(base)?, edit("*"));
    let were_harmless = (now.agents().map(|agent| agent.key()))
        .filter(|key| base.agent(key).is_ok() && old_set.never_reaches(key, &edits).is_proven());
    let findings = were_harmless.filter_map(|key| {
        let proof = new_set.never_reaches(key, &edits);
        let is_news = proof.chain.len() > 1 || proof.result == ProofResult::Unknown;
        let explanation = proof.to_string().replace('\n', "; ");
        is_news.then(|| {
            widening(
                Some(key),
                format!("it could get no edit done, and now that is {explanation}"),
            )
        })
    });
    Ok(findings.collect())
}

fn weaker_sandbox(now: &Config, base: &Config) -> Vec<Finding> {
    fn folders(config: &Config) -> impl Iterator<Item = PathBuf> {
        let from_root = |folder: &PathBuf| {
            Path::new(".").join(folder.strip_prefix(config.root()).unwrap_or(folder))
        };
        config.sandbox().folders.iter().map(from_root)
    }
    let mut messages = Vec::new();
    let (new, old) = (now.sandbox().mode, base.sandbox().mode);
    if new < old {
        messages.push(format!(
            "the sandbox was {old}, and is now {new} ({})",
            now.source(&["sandbox", "mode"])
        ));
    }
    for folder in folders(now).filter(|new| !folders(base).any(|old| old == *new)) {
        let source = now.source(&["sandbox", "folders"]);
        messages.push(format!(
            "commands may now write to {} ({source})",
            folder.display()
        ));
    }
    messages
        .into_iter()
        .map(|message| widening(None, message))
        .collect()
}

/// No rule changes, yet a program starts and its tools fall under the catch-all.
fn new_servers(now: &Config, base: &Config) -> Vec<Finding> {
    fn target(server: &McpServer) -> &[String] {
        match &server.transport {
            McpTransport::Local { command, .. } => command,
            McpTransport::Remote { url, .. } => std::slice::from_ref(url),
        }
    }
    let is_new = |new: &&McpServer| {
        let mut before = base.mcp_servers().iter();
        !before.any(|old| old.name == new.name && target(old) == target(new))
    };
    let finding = |server: &McpServer| {
        let (name, source) = (&server.name, now.source(&["mcp", &server.name]));
        let message = format!("the MCP server {name:?} is new, or has a new command or address");
        widening(None, format!("{message} ({source})"))
    };
    now.mcp_servers()
        .iter()
        .filter(is_new)
        .map(finding)
        .collect()
}
