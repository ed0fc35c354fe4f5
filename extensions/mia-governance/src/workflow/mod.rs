//! The stage that a session's work is at, and what agents are told about it.

use mia_agents::{Context, Hook, TurnSetup, async_trait};
use mia_errors::Result;
use mia_policy::{Policy, Rule};

use crate::state::{Ledger, Work};
use crate::{Level, skills};

named_enum! {
    /// Where a piece of work stands.
    #[derive(Default)]
    Stage {
        /// Nothing has been asked for yet.
        #[default]
        Idle = "idle",
        /// The request is vague, and is being made clear.
        Grill = "grill",
        /// Its scope and success criteria are being written down.
        Specify = "specify",
        /// The work is being done.
        Build = "build",
        /// The changes are being reviewed.
        Review = "review",
        /// The changes are being made smaller.
        Simplify = "simplify",
        /// A fault is being tracked down.
        Debug = "debug",
        /// The work was closed.
        Closed = "closed",
    }
}

const DEEPWORK: &str = "You work alone, on one goal, and cannot delegate. Stay with it until it is \
done and verified, and leave everything else as it is.";

/// Gives the user's agent the skill of the stage, and holds it to deepwork.
pub(crate) struct Workflow;

#[async_trait]
impl Hook for Workflow {
    async fn before_turn(&self, turn: &mut TurnSetup, cx: &Context) -> Result<()> {
        let Some(work) = Ledger::work_in(cx).await?.filter(|_| cx.depth() == 0) else {
            return Ok(());
        };
        // Most work is building, and a small change needs no method.
        let skill = skills::of_stage(work.stage).filter(|_| work.stage != Stage::Build);
        turn.instructions.extend(skill.map(|it| it.body.to_owned()));
        if work.is_deepwork {
            let reason = "deepwork is one agent's; `/lazy close` or `/lazy start` ends it";
            let rules =
                ["task", "council_session"].map(|it| Rule::deny(it, "*").with_reason(reason));
            cx.restrict(&Policy::ceiling(rules));
            let goal = serde_json::Value::from(work.goal.unwrap_or_default());
            turn.instructions
                .push(format!("{DEEPWORK} The goal: {goal}"));
        }
        Ok(())
    }

    async fn on_answer(&self, _: &str, cx: &Context) -> Result<()> {
        let work = Ledger::work_in(cx).await?.filter(|_| cx.depth() == 0);
        if work.is_some_and(|it| it.is_reviewing) {
            let mark = |work: &mut Work| (work.is_reviewing, work.is_reviewed) = (false, true);
            Ledger::of(cx.agents())
                .await?
                .change(cx.root_id(), mark)
                .await?;
        }
        Ok(())
    }
}

/// Whether `cx` is part of high-risk, ambiguous or debug work.
pub(crate) async fn is_guarded_work(cx: &Context) -> Result<bool> {
    let work = Ledger::work_in(cx).await?.unwrap_or_default();
    Ok(work.stage == Stage::Debug || work.level >= Some(Level::Ambiguous))
}
