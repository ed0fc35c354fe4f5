//! What an untrusted project may set. Anything that is not let through here has no effect.
//! Its rules are not screened: they are bounded, in [`policies`](super::policies).

use mia_errors::Result;
use mia_policy::Source;

use super::Field;
use super::document::{Kind, Node};
use super::draft::Drafts;
use super::pass::{Pass, RUNS_A_PROGRAM};
use super::patch::Patch;
use super::provider::Providers;
use super::settings::{Settings, count, sandbox_mode};

/// The part of an untrusted layer's settings that can only tighten `baseline`.
pub(super) fn settings(
    pass: &mut Pass<'_>,
    layer: &Node,
    baseline: &Settings,
    providers: &Providers,
) -> Result<Node> {
    let mut kept = Vec::new();
    for (key, field) in Field::root(layer).entries()? {
        if field.node.is_unset() {
            continue;
        }
        let part = match key {
            "mcp" => Some(disabled_servers(pass, &field)),
            "sandbox" => stricter_sandbox(pass, &field, baseline)?,
            _ => match pass.or_warn(verdict(key, &field, baseline, providers)) {
                Some(Verdict::Keep) => Some(field.node.clone()),
                Some(Verdict::Hold(what)) => {
                    pass.hold(&field, what);
                    None
                }
                Some(Verdict::Drop) | None => None,
            },
        };
        kept.extend(part.map(|node| (key.to_owned(), node)));
    }
    Ok(layer.object_here(kept))
}

enum Verdict {
    Keep,
    Hold(&'static str),
    /// Not ours, or read elsewhere.
    Drop,
}

fn verdict(
    key: &str,
    field: &Field<'_>,
    baseline: &Settings,
    providers: &Providers,
) -> Result<Verdict> {
    let hold_if = |loosens, what| {
        if loosens {
            Verdict::Hold(what)
        } else {
            Verdict::Keep
        }
    };
    let replaces = |chosen: &Option<(String, Source)>| {
        let key = field.text()?.trim();
        let differs = chosen.as_ref().is_some_and(|(theirs, _)| theirs != key);
        Ok(hold_if(differs, "replace the agent that you chose"))
    };
    Ok(match key {
        "model" | "small_model" => {
            let mut models = field
                .items()
                .into_iter()
                .filter_map(|item| item.model().ok());
            let runs = models.any(|model| providers.runs_a_program(&model));
            hold_if(runs, RUNS_A_PROGRAM)
        }
        "default_agent" => return replaces(&baseline.default_agent),
        "executor" => return replaces(&baseline.executor),
        "maxMessages" => count(field).map(|_| Verdict::Keep)?,
        "maxParallel" => {
            let wanted = count(field)?;
            hold_if(
                baseline.max_parallel.is_some_and(|most| wanted > most),
                "raise your limit",
            )
        }
        "permissionGuard" => hold_if(
            !field.flag()? && baseline.guard,
            "switch off the destructive guard",
        ),
        "provider" if !field.entries()?.is_empty() => {
            Verdict::Hold("change where requests and keys are sent")
        }
        "store" => Verdict::Hold("move the store"),
        _ => Verdict::Drop,
    })
}

fn disabled_servers(pass: &mut Pass<'_>, mcp: &Field<'_>) -> Node {
    let mut kept = Vec::new();
    for (name, server) in pass.or_warn(mcp.entries()).unwrap_or_default() {
        if super::mcp::is_enabled(&server).unwrap_or(true) {
            pass.hold(&server, "start a program or call a server");
        } else {
            let off = Node {
                kind: Kind::Bool(false),
                ..server.node.object_here(Vec::new())
            };
            kept.push((
                name.to_owned(),
                server.node.object_here(vec![("enabled".to_owned(), off)]),
            ));
        }
    }
    mcp.node.object_here(kept)
}

fn stricter_sandbox(
    pass: &mut Pass<'_>,
    sandbox: &Field<'_>,
    baseline: &Settings,
) -> Result<Option<Node>> {
    if let Some(folders) = sandbox.get("folders").filter(|it| !it.items().is_empty()) {
        pass.hold(&folders, "let commands write to more folders");
    }
    let Some(mode) = sandbox.get("mode") else {
        return Ok(None);
    };
    if sandbox_mode(&mode)? < baseline.sandbox.mode {
        pass.hold(&mode, "weaken the sandbox");
        return Ok(None);
    }
    Ok(Some(
        sandbox
            .node
            .object_here(vec![("mode".to_owned(), mode.node.clone())]),
    ))
}

/// Takes out of an untrusted patch whatever would make one of the user's agents do more.
pub(super) fn agent(pass: &mut Pass<'_>, patch: &mut Patch, baseline: &Drafts) {
    let Some(theirs) = baseline.0.get(patch.agent.key()) else {
        return;
    };
    let ours = &mut patch.agent;
    let opens = |mode: &mut crate::Mode| {
        let theirs = theirs.agent.mode();
        mode.is_subagent() && !theirs.is_subagent() || mode.is_primary() && !theirs.is_primary()
    };
    let held = [
        (
            "disable",
            ours.disabled
                .take_if(|off| !*off && theirs.is_disabled())
                .is_some(),
            "enable an agent that you disabled",
        ),
        (
            "mode",
            ours.mode.take_if(opens).is_some(),
            "let the agent be used in a new way",
        ),
        (
            "steps",
            ours.steps
                .take_if(|steps| theirs.agent.steps.is_some_and(|most| *steps > most))
                .is_some(),
            "raise your limit",
        ),
    ];
    for (field, _, what) in held.into_iter().filter(|(_, held, _)| *held) {
        let sources = patch.sources.extract_if(.., |(name, _)| name == field);
        let source = sources
            .last()
            .map_or_else(|| patch.source.clone(), |(_, source)| source);
        let field = format!("agent.{}.{field}", patch.agent.key());
        pass.hold_at(&source, &field, what);
    }
}
