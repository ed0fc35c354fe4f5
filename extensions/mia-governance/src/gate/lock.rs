//! How a block is enforced: a ceiling on the turn's policy, which its subagents inherit.

use mia_agents::{Context, ToolCall, ToolSpec};
use mia_errors::{NamedError, Result, names};
use mia_policy::{Policy, Request, Rule};

/// No tool has this permission. Its rule is how a subagent's hooks know of the block.
const MARK: &str = "gate.blocked";
const REASON: &str = "the gate has blocked this request, so nothing may be changed; tell the user what would lift the block";

/// Tools whose work is done by agents, which the same ceiling binds.
const DELEGATING: [&str; 2] = ["task", "council_session"];
/// What an engine that runs its own tools may still need.
const LOOKING: [&str; 7] = [
    "read",
    "glob",
    "grep",
    "list",
    "webfetch",
    "websearch",
    "external_directory",
];

pub(super) fn close(cx: &Context) {
    let rules = ["edit", "bash", MARK].map(|it| Rule::deny(it, "*").with_reason(REASON));
    cx.restrict(&Policy::ceiling(rules));
}

pub(super) fn is_closed(cx: &Context) -> bool {
    cx.policy().rules().any(|rule| rule.permission == MARK)
}

pub(super) fn changes_nothing(tool: &ToolSpec) -> bool {
    tool.read_only || DELEGATING.contains(&tool.permission.as_str())
}

/// A rule can only name a permission, and a host's tool or an MCP server's brings its own. So
/// every tool that does not say that it only reads is refused here.
pub(super) fn check(call: &ToolCall, needs: &[Request], cx: &Context) -> Result<()> {
    let only_looks = || {
        let looks = |need: &Request| LOOKING.contains(&need.permission.as_str());
        !needs.is_empty() && needs.iter().all(looks)
    };
    if cx
        .tool_spec(&call.name)
        .map_or_else(only_looks, changes_nothing)
        || !is_closed(cx)
    {
        return Ok(());
    }
    Err(NamedError::new(names::gate::BLOCKED, REASON).with("tool", &call.name))
}
