//! What each role is for, and what it may do.

use mia_agents::{Agent, Mode};
use mia_policy::Rule;

use super::prompts;
use crate::council::COUNCIL_SESSION;

/// What reads and searches the project. The last two only qualify another call.
const LOOKING: [&str; 7] = [
    "read",
    "glob",
    "grep",
    "list",
    "ast_grep_search",
    "external_directory",
    "doom_loop",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Coordinator,
    Explorer,
    Librarian,
    Oracle,
    Designer,
    Fixer,
    Observer,
    Council,
    Councillor,
    /// A subagent that the user's file adds.
    Custom,
}

impl Role {
    /// The role's agent, without its limits.
    pub(super) fn agent(self, key: &str) -> Agent {
        let (description, prompt) = match self {
            Self::Coordinator => (
                "Coordinates the team: splits the work, delegates it and checks the result",
                prompts::COORDINATOR,
            ),
            Self::Explorer => (
                "Searches the code: where something is, who calls it, how it is laid out. Read-only",
                prompts::EXPLORER,
            ),
            Self::Librarian => (
                "Researches documentation, library APIs and examples outside the project. Read-only",
                prompts::LIBRARIAN,
            ),
            Self::Oracle => (
                "Advises on design, reviews changes and finds the cause of hard bugs. Read-only",
                prompts::ORACLE,
            ),
            Self::Designer => (
                "Designs and builds user interfaces: layout, styling, interaction, accessibility",
                prompts::DESIGNER,
            ),
            Self::Fixer => (
                "Makes a bounded change that is already decided, and tests it",
                prompts::FIXER,
            ),
            Self::Observer => (
                "Reads images, screenshots and PDFs, and reports what they show. Read-only",
                prompts::OBSERVER,
            ),
            Self::Council => (
                "Puts a costly or disputed decision to several models. Slow, and read-only",
                prompts::COUNCIL,
            ),
            Self::Councillor => (
                "One independent voice in a council. Read-only",
                prompts::COUNCILLOR,
            ),
            Self::Custom => return Agent::new(key).with_mode(Mode::Subagent),
        };
        let mode = match self {
            Self::Coordinator => Mode::Primary,
            Self::Council => Mode::All,
            _ => Mode::Subagent,
        };
        let agent = Agent::new(key).with_description(description);
        agent.with_mode(mode).with_prompt(prompt)
    }

    /// Its limits, apart from skills, MCP servers and the council. A read-only role is denied whatever is not
    /// named here, so that a tool which the host adds later is denied too.
    pub(crate) fn limits(self) -> Vec<Rule> {
        let beyond_looking: &[&str] = match self {
            Self::Coordinator => return Vec::new(),
            Self::Designer | Self::Fixer | Self::Custom => {
                let reason = "this agent does its work itself";
                let denied = ["task", COUNCIL_SESSION].map(|it| Rule::deny(it, "*"));
                return denied.map(|rule| rule.with_reason(reason)).into();
            }
            Self::Librarian => &["webfetch", "websearch"],
            Self::Explorer | Self::Oracle | Self::Observer | Self::Council | Self::Councillor => {
                &[]
            }
        };
        let closed = Rule::deny("*", "*").with_reason("this agent only reads and searches");
        let open = LOOKING.iter().chain(beyond_looking);
        let open = open.map(|permission| Rule::allow(*permission, "*"));
        std::iter::once(closed).chain(open).collect()
    }
}
