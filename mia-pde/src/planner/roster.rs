//! The agents that tasks can be given to, and which of them is enough for a task.

use mia_agents::Config;
use mia_errors::Result;
use mia_policy::{Action, Policy, Request, Workspace, bash, edit, read};

use super::IntentKind as Kind;
use super::english::files::{file_name, products, required_commands};
use super::english::token::{mentions, tokenize, word_at};
use super::english::verbs::plain;
use super::english::words::Words;

/// The agents that a planner may choose from, with their policies, and the project they work in.
///
/// The default has neither. Its tasks name no agent, so the executor agent takes them.
#[derive(Clone, Debug, Default)]
pub struct Roster {
    workspace: Option<Workspace>,
    agents: Vec<(String, Policy)>,
}

/// A permission that a task needs.
#[derive(Clone, Debug)]
pub(super) struct Need {
    request: Request,
    /// Whether the subject only stands for others that cannot be known yet.
    is_guess: bool,
}

/// How well a policy meets a need.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Allowed,
    Asks,
    /// It denies our guess, and permits something else of the kind.
    Doubtful,
    Denied,
}

const ANY_SOURCE: &str = "src/main.rs";
const ANY_COMMAND: &str = "make test";
const ANY_PAGE: &str = "https://example.com/";

impl Roster {
    /// A roster of one: the executor agent, whose policy also governs `shell` tasks and `verify`.
    pub fn new(workspace: Workspace, executor: impl Into<String>, policy: Policy) -> Self {
        Self {
            workspace: Some(workspace),
            agents: vec![(executor.into(), policy)],
        }
    }

    /// The executor agent of `config`, and every other agent that is not hidden.
    pub fn from_config(config: &Config) -> Result<Self> {
        let executor = config.executor()?.key();
        let mut roster = Self::new(
            config.workspace().clone(),
            executor,
            config.policy(executor)?.clone(),
        );
        let mut others: Vec<_> = config
            .agents()
            .filter(|it| !it.is_hidden() && it.key() != executor)
            .collect();
        // Of equals, the generalists go first: a custom agent's prompt is for some other job.
        others.sort_by_key(|agent| !matches!(agent.key(), "explore" | "build" | "general"));
        for agent in others {
            roster = roster.with_agent(agent.key(), config.policy(agent.key())?.clone());
        }
        Ok(roster)
    }

    /// Adds an agent. Of two that are equally privileged, the earlier is chosen.
    #[must_use]
    pub fn with_agent(mut self, key: impl Into<String>, policy: Policy) -> Self {
        self.agents.push((key.into(), policy));
        self
    }

    /// Whether a file exists, if there is a project to look in.
    pub(super) fn has_file(&self, path: &str) -> Option<bool> {
        Some(self.workspace.as_ref()?.resolve(path).exists())
    }

    /// The least-privileged agent that can meet `needs`, or else the executor agent.
    pub(super) fn choose(&self, needs: &[Need]) -> Option<&str> {
        let (executor, usual) = self.agents.first()?;
        // Having to ask counts against an agent only where the executor need not: a planner must
        // not go round the user's questions by picking a freer agent.
        let tolerated = self.fit(usual, needs).min(Fit::Doubtful);
        let ranked = self.agents.iter().map(|(key, policy)| {
            (
                self.fit(policy, needs).max(tolerated),
                self.privilege(policy),
                key,
            )
        });
        let best = ranked.min_by_key(|&(fit, privilege, _)| (fit, privilege));
        Some(
            best.filter(|it| it.0 < Fit::Denied)
                .map_or(executor, |it| it.2),
        )
    }

    /// What `agent`, or the executor agent, is denied of `needs`.
    pub(super) fn obstacle(&self, agent: Option<&str>, needs: &[Need]) -> Option<String> {
        let (key, policy) = self
            .agents
            .iter()
            .find(|(key, _)| agent.is_none_or(|it| it == key))?;
        let need = needs
            .iter()
            .find(|need| self.meets(policy, need) == Fit::Denied)?;
        let Request {
            permission,
            subject,
            ..
        } = &need.request;
        Some(match need.is_guess {
            true => format!("`{key}` is denied `{permission}`"),
            false => format!("`{key}` is denied `{permission}` of `{subject}`"),
        })
    }

    fn fit(&self, policy: &Policy, needs: &[Need]) -> Fit {
        let fits = needs.iter().map(|need| self.meets(policy, need));
        fits.max().unwrap_or(Fit::Allowed)
    }

    fn meets(&self, policy: &Policy, need: &Need) -> Fit {
        let action = match &self.workspace {
            Some(workspace) => policy.decide(&need.request, workspace).action(),
            None => policy
                .decide(&need.request, &Workspace::pure("/project"))
                .action(),
        };
        match action {
            Action::Allow => Fit::Allowed,
            Action::Ask => Fit::Asks,
            Action::Deny if need.is_guess && !policy.always_denies(&need.request.permission) => {
                Fit::Doubtful
            }
            Action::Deny => Fit::Denied,
        }
    }

    fn privilege(&self, policy: &Policy) -> u32 {
        let powers = [
            (4, bash(ANY_COMMAND)),
            (3, edit(ANY_SOURCE)),
            (1, Request::new("webfetch", ANY_PAGE)),
        ];
        let weighed = powers.into_iter().map(|(weight, request)| {
            weight * (Fit::Denied as u32 - self.meets(policy, &Need::like(request)) as u32)
        });
        weighed.sum()
    }
}

impl Need {
    fn like(request: Request) -> Self {
        Self {
            request,
            is_guess: true,
        }
    }

    fn exactly(request: Request) -> Self {
        Self {
            request,
            is_guess: false,
        }
    }

    pub(super) fn to_run(command: &str) -> Self {
        Self::exactly(bash(command))
    }

    /// What an action of this kind needs. In doubt it asks for more: a task that is denied what it
    /// needs fails, and the agent's policy still holds.
    pub(super) fn of(kind: Kind, action: &str) -> Vec<Self> {
        const RUNNING: Words = Words(
            "profile reproduce measure debug bisect diagnose calculate compute gather collect audit",
        );
        const RUN: Words =
            Words("run running git commit commits branch slow installed disk process processes");
        const FILING: Words =
            Words("rename move copy delete remove bump upgrade generate regenerate set drop");
        const WRITING: Words = Words("write save store record fix update add create");
        const WEB: Words = Words("web online internet github");
        let tokens = tokenize(action);
        let verb = plain(word_at(&tokens, 0)).unwrap_or_default();
        let made = products(&tokens);
        let must_pass = !required_commands(&tokens).is_empty();
        let later_verbs = tokens
            .windows(2)
            .any(|it| it[0].is(Words("and , then")) && it[1].is(WRITING));
        let into_file = tokens
            .windows(2)
            .any(|it| it[0].is(Words("to into")) && file_name(&it[1]).is_some());
        let writes_aside = later_verbs
            || into_file
            || mentions(&tokens, Words("file")) && mentions(&tokens, Words("to into new"));
        let edits =
            !kind.only_looks() || must_pass || writes_aside || verb == "ensure" || verb == "make";
        let runs = matches!(
            kind,
            Kind::Run
                | Kind::Verify
                | Kind::Deliver
                | Kind::Remove
                | Kind::Test
                | Kind::Fix
                | Kind::Other
        ) || RUNNING.has(&verb)
            || FILING.has(&verb)
            || must_pass
            || mentions(&tokens, RUN);

        let mut needs = vec![Self::like(read(ANY_SOURCE))];
        needs.extend(made.iter().map(|it| Self::exactly(edit(&it.path))));
        if edits && made.is_empty() {
            let usual = if kind == Kind::Document {
                "README.md"
            } else {
                ANY_SOURCE
            };
            let named = tokens.iter().filter_map(file_name).take(8);
            needs.extend(named.chain([usual]).map(|path| Self::like(edit(path))));
        }
        needs.extend(runs.then(|| Self::like(bash(ANY_COMMAND))));
        let browses = mentions(&tokens, WEB) || action.contains("://") || verb == "research";
        needs.extend(
            (browses && kind.only_looks()).then(|| Self::like(Request::new("webfetch", ANY_PAGE))),
        );
        needs
    }
}
