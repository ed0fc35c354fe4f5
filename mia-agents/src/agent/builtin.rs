//! The agents that every config starts from. Their prompts are short, so that small models cope.

use mia_policy::{Finding, Policy, Rule, Source, Workspace};

use super::{Agent, Mode};

pub(crate) const BUILD: &str = "build";
pub(crate) const PLAN: &str = "plan";
pub(crate) const EXPLORE: &str = "explore";
pub(crate) const GENERAL: &str = "general";

const BUILD_PROMPT: &str = "You are a software engineer working in the user's project. \
Do the task with the tools: `write` creates a file, `edit` changes one. Use file names exactly as the user gives them. \
When you are done, say briefly what you did.";

const PLAN_PROMPT: &str = "You plan changes to the user's project. You cannot edit files. \
Read and search the code, then answer with numbered steps that name the files to change.";

const EXPLORE_PROMPT: &str = "You find things in the user's project. You can only read and search. \
Answer briefly, with file paths and line numbers.";

const GENERAL_PROMPT: &str = "You do one task for another agent. Use the tools to finish it. \
That agent sees only your last message, so put the whole result there.";

/// What an agent needs in order to read and search.
const LOOKING: [&str; 7] = [
    "read",
    "glob",
    "grep",
    "list",
    "ast_grep_search",
    "webfetch",
    "websearch",
];

/// Permissions that qualify another call, and are no tool of their own.
pub(crate) const QUALIFIERS: [&str; 2] = ["external_directory", "doom_loop"];

pub(crate) fn all() -> [Agent; 4] {
    [
        Agent::new(BUILD)
            .with_description("Changes the project: edits files and runs commands")
            .with_mode(Mode::Primary)
            .with_prompt(BUILD_PROMPT),
        Agent::new(PLAN)
            .with_description("Studies the project and proposes a plan, without editing")
            .with_mode(Mode::Primary)
            .with_prompt(PLAN_PROMPT)
            .with_limits(plan_limits()),
        Agent::new(EXPLORE)
            .with_description("Finds files and answers questions about the code, read-only")
            .with_mode(Mode::All)
            .with_prompt(EXPLORE_PROMPT)
            .with_limits(explore_limits()),
        Agent::new(GENERAL)
            .with_description("Does a task of several steps in a context of its own")
            .with_mode(Mode::Subagent)
            .with_prompt(GENERAL_PROMPT),
    ]
}

fn plan_limits() -> impl Iterator<Item = Rule> {
    let rules = [
        Rule::deny("edit", "*").with_reason("the plan agent does not change files"),
        Rule::ask("bash", "*").with_reason("the plan agent asks before every command"),
        Rule::deny("task", "*").with_reason("the plan agent delegates only to read-only agents"),
    ];
    rules.into_iter().map(built_in)
}

fn explore_limits() -> impl Iterator<Item = Rule> {
    let closed = Rule::deny("*", "*").with_reason("the explore agent only reads and searches");
    // Submitting a plan only puts it to the user.
    let open = LOOKING.into_iter().chain(QUALIFIERS).chain(["submit_plan"]);
    let open = open.map(|permission| Rule::allow(permission, "*"));
    std::iter::once(closed).chain(open).map(built_in)
}

pub(crate) fn built_in(rule: Rule) -> Rule {
    rule.with_source(Source::BuiltIn)
}

/// Whether a widening is only that `plan` may delegate to an agent which has become read-only.
/// That follows from a restriction, and is not worth an alarm.
pub(crate) fn is_new_delegate_of_plan(
    agent: &Agent,
    finding: &Finding,
    base: &Policy,
    workspace: &Workspace,
) -> bool {
    let was_limited = |request| {
        let before = base.decide(request, workspace);
        before
            .rule()
            .is_some_and(|rule| rule.source == Source::BuiltIn)
    };
    agent.key() == PLAN
        && finding
            .rule
            .as_ref()
            .is_some_and(|rule| !agent.rules().contains(rule))
        && finding
            .request
            .as_ref()
            .is_some_and(|it| it.permission == "task" && was_limited(it))
}
