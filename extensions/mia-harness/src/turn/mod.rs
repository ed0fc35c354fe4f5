//! The hook that holds a turn to its mode.

mod models;
mod plan;
mod subagent;
mod toolbox;

use std::sync::{Arc, Mutex};

use mia_agents::{
    Agents, Command, Config, Context, Hook, ToolCall, TurnSetup, UserMessage, async_trait,
};
use mia_errors::Result;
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

/// What `before_turn` leaves for the rest of its turn.
#[derive(Clone, Default)]
struct Current {
    has_own_tools: bool,
    memory: Option<Arc<dyn Hook>>,
}

fn current(cx: &Context) -> Arc<Mutex<Current>> {
    cx.session_state()
}

#[async_trait]
impl Hook for Harnesses {
    async fn before_turn(&self, turn: &mut TurnSetup, cx: &Context) -> Result<()> {
        let is_subagent = cx.root_id() != cx.session_id();
        if is_subagent && !self.limits_models() {
            return Ok(());
        }
        let Some(standing) = Standing::in_turn(cx).await? else {
            return Ok(());
        };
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
        *lock(&current(cx)) = Current {
            has_own_tools: mode.tools.is_some(),
            memory,
        };
        Ok(())
    }

    async fn before_tool(&self, call: &ToolCall, needs: &[Request], cx: &Context) -> Result<()> {
        let has_own_tools = lock(&current(cx)).has_own_tools;
        match has_own_tools {
            true => toolbox::check_call(call, needs, cx),
            false => Ok(()),
        }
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
        cx.restrict(cx.config().policy(agent)?);
        cx.hand_over(agent)?;
    }
    if let Some(ceiling) = &mode.ceiling {
        cx.restrict(ceiling);
    }
    let real = |path: &std::path::Path| {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        cx.workspace()
            .resolve(&path.to_string_lossy())
            .display()
            .to_string()
    };
    let mut rules = vec![
        Rule::ask(SUBMIT_PLAN, "*").with_reason("a plan needs your approval"),
        Rule::ask("edit", real(harness.manifest().file()))
            .with_reason("it is the manifest of this harness"),
    ];
    rules.extend(harness.parts().storage.file.as_deref().map(|database| {
        Rule::ask("edit", format!("{}*", real(database)))
            .with_reason("it is the store of this harness")
    }));
    cx.restrict(&Policy::ceiling(rules));
    Ok(())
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
