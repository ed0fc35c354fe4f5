//! One agent of a team, and how it gets into the config.

use mia_agents::Agent;
use mia_agents::config::{ExtensionContext, Layer};
use mia_policy::{Rule, Source};

use super::access::{Access, Selection};
use super::{Role, Team, prompts};
use crate::council::COUNCIL_SESSION;
use crate::profiles::RoleModels;

const SPECIALISTS: [(&str, Role); 9] = [
    ("orchestrator", Role::Coordinator),
    ("explorer", Role::Explorer),
    ("librarian", Role::Librarian),
    ("oracle", Role::Oracle),
    ("designer", Role::Designer),
    ("fixer", Role::Fixer),
    ("observer", Role::Observer),
    ("council", Role::Council),
    ("councillor", Role::Councillor),
];

const LAZY: [(&str, Role); 8] = [
    ("lazy", Role::Coordinator),
    ("lazy-explorer", Role::Explorer),
    ("lazy-librarian", Role::Librarian),
    ("lazy-oracle", Role::Oracle),
    ("lazy-designer", Role::Designer),
    ("lazy-fixer", Role::Fixer),
    ("lazy-observer", Role::Observer),
    ("lazy-councillor", Role::Councillor),
];

#[derive(Clone, Debug)]
pub(crate) struct Member {
    pub(crate) key: String,
    pub(crate) role: Role,
    pub(crate) team: Team,
    /// The layer that brings it in.
    pub(crate) home: Layer,
}

impl Member {
    pub(crate) fn all_of(team: Team, home: Layer) -> Vec<Self> {
        let roles = match team {
            Team::Specialists => SPECIALISTS.as_slice(),
            Team::Lazy => LAZY.as_slice(),
        };
        let member = |&(key, role): &(&str, Role)| Self {
            key: key.to_owned(),
            role,
            team,
            home,
        };
        roles.iter().map(member).collect()
    }

    pub(crate) fn default_access(&self) -> Access {
        let (skills, servers): (&[&str], &[&str]) = match (self.role, self.team) {
            (Role::Coordinator, _) => (&["*"], &["*"]),
            (Role::Librarian, _) => (&[], &["websearch", "context7", "gh_grep"]),
            (Role::Oracle | Role::Designer | Role::Fixer, Team::Lazy) => (&["lazy/*"], &[]),
            (Role::Oracle, _) => (&["simplify"], &[]),
            _ => (&[], &[]),
        };
        Access {
            skills: Selection::of(skills.iter().copied()),
            servers: Selection::of(servers.iter().copied()),
        }
    }

    pub(crate) fn convenes_the_council(&self) -> bool {
        self.role == Role::Council || (self.role, self.team) == (Role::Oracle, Team::Lazy)
    }

    /// The agent, without its limits.
    pub(super) fn agent(&self) -> Agent {
        let agent = self.role.agent(&self.key);
        match (self.role, self.team) {
            (Role::Coordinator, Team::Lazy) => agent.with_prompt(prompts::LAZY_COORDINATOR),
            (Role::Designer, Team::Lazy) => agent.with_temperature(0.7),
            (Role::Councillor, Team::Specialists) => agent.with_hidden(true),
            _ => agent,
        }
    }

    /// Adds the agent, with its limits and the models that a profile gives it.
    pub(crate) fn enrol(&self, context: &mut ExtensionContext<'_, '_>, access: &Access) {
        let mut limits = self.role.limits();
        if self.convenes_the_council() {
            limits.push(Rule::allow(COUNCIL_SESSION, "*"));
        }
        limits.extend(access.limits(&context.mcp_server_names()));
        let limits = limits.into_iter().map(|it| it.with_source(Source::BuiltIn));
        context.add(self.home, self.agent().with_limits(limits), Source::BuiltIn);
        if self.role == Role::Coordinator {
            context.put_in_charge(self.home, &self.key);
        }
        let profile = context.provided::<RoleModels>().unwrap_or_default();
        for choice in profile.of(self.role) {
            self.change(context, choice.layer, choice.source.clone(), |agent| {
                choice.given_to(agent)
            });
        }
    }

    /// The layer that a word on this agent counts as. What the user says of an agent that only an
    /// untrusted project brings must not turn it into one of the user's own.
    pub(super) fn layer_for(&self, context: &ExtensionContext<'_, '_>, said_by: Layer) -> Layer {
        match context.trusts(self.home) {
            true => said_by,
            false => self.home,
        }
    }

    /// Sets some of the agent's fields.
    pub(crate) fn change(
        &self,
        context: &mut ExtensionContext<'_, '_>,
        said_by: Layer,
        source: Source,
        set: impl FnOnce(Agent) -> Agent,
    ) {
        let layer = self.layer_for(context, said_by);
        context.add(layer, set(Agent::new(&self.key)), source);
    }
}
