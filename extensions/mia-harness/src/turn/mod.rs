//! The hook that holds a turn to its mode.

mod models;
mod plan;
mod subagent;
mod toolbox;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use mia_agents::{
    Agents, Command, Config, Context, Hook, ModelRequest, ToolCall, TurnSetup, UserMessage,
    async_trait,
};
use mia_errors::{NamedError, Result, names};
use mia_policy::{Policy, Request, Rule};
use mia_runtime::StreamId;
use mia_runtime::support::lock;

pub(crate) use models::ModelChoice;
pub use plan::SUBMIT_PLAN;
pub(crate) use toolbox::{BUILTINS, Builtin, matches_name};

use crate::command::HarnessCommand;
use crate::harness::Mode;
use crate::session::{Standing, stream_of};
use crate::{Harness, HarnessState, Harnesses};
use toolbox::Toolbox;

/// What a harness's session requires of any host that takes its turns.
pub(crate) const FEATURE: &str = "harness";

/// What `before_turn` leaves for the rest of its turn.
#[derive(Clone, Default)]
struct Current {
    /// The names of the tools that a mode's `tools` left, which no later hook adds to.
    own_tools: Option<Arc<[String]>>,
    memory: Option<Arc<dyn Hook>>,
}

fn current(cx: &Context) -> Arc<Mutex<Current>> {
    cx.session_state()
}

#[async_trait]
impl Hook for Harnesses {
    async fn before_turn(&self, turn: &mut TurnSetup, cx: &Context) -> Result<()> {
        let is_subagent = cx.root_id() != cx.session_id();
        if cx.depth() > 0 && !self.limits_models() {
            return Ok(());
        }
        let Some(standing) = Standing::in_turn(cx).await? else {
            return Ok(());
        };
        if is_subagent && cx.depth() == 0 {
            return Err(prompted_directly(&standing, cx));
        }
        let harness = self.get(&standing.harness, cx.agents())?;
        if is_subagent {
            return ModelChoice::default().apply(&harness, turn, cx);
        }
        let mode = harness.mode(&standing.mode)?;
        bind(&harness, mode, cx)?;
        mode.model.apply(&harness, turn, cx)?;
        let memory = harness.parts().memory.clone();
        turn.instructions
            .extend(instructions(&harness, mode, &standing));
        if let Some(memory) = &memory {
            memory.before_turn(turn, cx).await?;
        }
        let toolbox = Toolbox {
            harness: harness.clone(),
            mode: standing.mode.clone(),
            builtins: mode.builtins.clone(),
        };
        toolbox::add(&mut turn.tools, mode.additional_tools.as_ref());
        toolbox.equip(&mut turn.tools, &[mode.tools.as_ref()], cx);
        if harness.parts().state.is_declared {
            let state = HarnessState::in_turn(&harness, cx).get().await?;
            // Last, since it changes most often and providers cache what comes before.
            turn.instructions
                .push(format!("The state that all modes share is now: {state}"));
        }
        let left = turn.tools.iter().map(|tool| tool.spec().name.clone());
        *lock(&current(cx)) = Current {
            own_tools: mode.tools.is_some().then(|| left.collect()),
            memory,
        };
        Ok(())
    }

    async fn before_model(&self, request: &mut ModelRequest, cx: &Context) -> Result<()> {
        let own_tools = lock(&current(cx)).own_tools.clone();
        if let Some(own) = own_tools {
            let came_later = |name: &String| cx.tool_spec(name).is_some() && !own.contains(name);
            let offered = request.tools.iter().filter(|it| !came_later(&it.name));
            request.tools = offered.cloned().collect();
        }
        Ok(())
    }

    async fn before_tool(&self, call: &ToolCall, needs: &[Request], cx: &Context) -> Result<()> {
        let own_tools = lock(&current(cx)).own_tools.clone();
        let Some(own) = own_tools else {
            return Ok(());
        };
        toolbox::check_call(call, needs, cx, |name| own.iter().any(|it| it == name))
    }

    async fn after_turn(&self, answer: &str, cx: &Context) -> Result<Option<UserMessage>> {
        let memory = lock(&current(cx)).memory.clone();
        match memory {
            Some(memory) => memory.after_turn(answer, cx).await,
            None => Ok(None),
        }
    }

    fn commands(&self, _: &Config) -> Vec<Arc<dyn Command>> {
        vec![Arc::new(HarnessCommand(self.clone()))]
    }

    fn provides(&self, feature: &str) -> bool {
        feature == FEATURE
    }

    async fn session_deleted(&self, session: &StreamId, agents: &Agents) -> Result<()> {
        self.open.close(agents, session).await;
        let (log, state) = (agents.log(), stream_of(session));
        match log.store().read(log.scope(), &state, 0, 1).await {
            Ok(first) if first.is_empty() => Ok(()),
            _ => log.delete(&state).await,
        }
    }
}

/// Gives the turn to the mode's agent, under the mode's rules. A manifest can only narrow a policy.
fn bind(harness: &Harness, mode: &Mode, cx: &Context) -> Result<()> {
    let agent = &mode.info.agent;
    if cx.agent().key() != agent {
        // Calls that were waiting run before the turn changes hands.
        cx.restrict_until_hand_over(cx.config().policy(agent)?);
        cx.hand_over(agent)?;
    }
    if let Some(ceiling) = &mode.ceiling {
        cx.restrict_until_hand_over(ceiling);
    }
    let mut rules = vec![Rule::ask(SUBMIT_PLAN, "*").with_reason("a plan needs your approval")];
    let manifest = spellings(harness.manifest().file(), cx).into_iter();
    let reason = "it is the manifest of this harness";
    rules.extend(manifest.map(|path| Rule::ask("edit", path).with_reason(reason)));
    let database = harness.parts().storage.file.iter();
    let database = database.flat_map(|file| spellings(file, cx));
    let reason = "it is the store of this harness";
    rules.extend(database.map(|path| Rule::ask("edit", format!("{path}*")).with_reason(reason)));
    cx.restrict_until_hand_over(&Policy::ceiling(rules));
    Ok(())
}

/// A file's real path, and that from the project's root, which also names its copy in a worktree.
fn spellings(file: &Path, cx: &Context) -> Vec<String> {
    let project = cx.config().workspace();
    let absolute = std::path::absolute(file).unwrap_or_else(|_| file.to_owned());
    let real = project.resolve(&absolute.to_string_lossy());
    let relative = real.strip_prefix(project.root()).ok().map(PathBuf::from);
    let paths = relative.into_iter().chain([real]);
    paths.map(|path| path.display().to_string()).collect()
}

/// A subagent gets the mode's limits from the turn that delegates to it, and would have none.
fn prompted_directly(standing: &Standing, cx: &Context) -> NamedError {
    let (harness, root) = (&standing.harness, cx.root_id());
    let message = format!(
        "this is a subagent's session under the harness `{harness}`; prompt the session `{root}` instead"
    );
    NamedError::new(names::api::INVALID_REQUEST, message).with("harness", harness)
}

fn instructions(harness: &Harness, mode: &Mode, standing: &Standing) -> Vec<String> {
    let (name, info) = (harness.manifest().name(), &mode.info);
    let opening = format!(
        "You are in the mode \"{}\" of \"{name}\". {}",
        info.name, info.description
    );
    let mut blocks = vec![opening.trim_end().to_owned()];
    blocks.extend(mode.prompt.iter().cloned());
    if standing.awaits_plan(mode) {
        blocks.push(format!(
            "When your plan is ready, call `{SUBMIT_PLAN}` with it. The work starts only once the user has approved it."
        ));
    }
    blocks
}
