//! What a coordinator is told of the agents that it can really delegate to.

use mia_agents::{Agent, Context};
use mia_policy::{Action, Request};

use super::{Role, Roster};

const HOW_TO_DELEGATE: &str = "Delegate with the `task` tool, giving the name without its @. \
The agent sees nothing of this conversation, so give it the goal, the paths and what to report. \
Start independent tasks in one reply, and never give two agents the same file. These agents exist:";

pub(super) fn prompt(roster: &Roster, cx: &Context) -> String {
    let is_reachable = |agent: &Agent| {
        agent.mode().is_subagent()
            && !agent.is_hidden()
            && agent.key() != cx.agent().key()
            && roster.role_of(agent.key()) != Some(Role::Councillor)
            && cx.decide(&Request::new("task", agent.key())).action() != Action::Deny
    };
    let reachable = cx.config().agents().filter(|agent| is_reachable(agent));
    let lines: Vec<_> = reachable.map(|agent| line(agent, roster, cx)).collect();
    if lines.is_empty() {
        return "No other agent is available now. Do the work yourself.".to_owned();
    }
    format!("{HOW_TO_DELEGATE}\n{}", lines.join("\n"))
}

fn line(agent: &Agent, roster: &Roster, cx: &Context) -> String {
    let about = match roster.routing_lines.get(agent.key()) {
        Some(own) => with_display_names(own.trim(), cx),
        None => agent.description().trim().to_owned(),
    };
    match about.as_str() {
        "" => format!("- @{}", agent.name()),
        about => format!("- @{}: {}", agent.name(), about.replace('\n', "\n  ")),
    }
}

/// Rewrites each `@key` to the name that the rest of the prompt uses.
fn with_display_names(text: &str, cx: &Context) -> String {
    let mut pieces = text.split('@');
    let mut renamed = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let ends_a_key = |it: char| !it.is_alphanumeric() && !"-_/".contains(it);
        let (key, rest) = piece.split_at(piece.find(ends_a_key).unwrap_or(piece.len()));
        let is_mention = !renamed.ends_with(char::is_alphanumeric);
        let agent = cx.config().agent(key).ok().filter(|_| is_mention);
        renamed.extend(["@", agent.map_or(key, |agent| agent.name()), rest]);
    }
    renamed
}
