//! The commands that begin a stage. Each gives the frontend the prompt to send next.

use mia_agents::{CommandOutput, Session};
use mia_errors::Result;
use serde_json::json;

use crate::state::{Ledger, Work, as_kept};
use crate::{GateAction, GateDecision, Stage, gate};

pub(super) fn decided(decision: &GateDecision) -> CommandOutput {
    let mut text = format!("{decision}\nMode: {}", decision.mode);
    text.extend(decision.notice.iter().flat_map(|notice| ["\n", notice]));
    CommandOutput::new(text).with_data(json!(decision))
}

pub(super) async fn start(
    task: &str,
    is_deepwork: bool,
    session: &Session,
) -> Result<CommandOutput> {
    let decision = admit(task, session).await?;
    let is_blocked = decision.action == GateAction::Block;
    let goal = as_kept(session.agents(), task);
    let begin = |work: &mut Work| {
        work.reopen();
        work.goal = Some(work.freed.clone().unwrap_or(goal));
        work.is_deepwork = is_deepwork;
        work.judged_prompt = (!is_blocked).then(|| gate::digest(task));
    };
    change(session, begin).await?;
    Ok(match is_blocked {
        true => decided(&decision),
        false => decided(&decision).with_prompt(task),
    })
}

/// A review or a simplification of the work so far. Only the user's `focus` is a request to judge.
pub(super) async fn look_over(
    stage: Stage,
    focus: &str,
    session: &Session,
) -> Result<CommandOutput> {
    let verb = if stage == Stage::Review {
        "Review"
    } else {
        "Simplify"
    };
    let prompt = format!("{verb} the changes made in this work. {focus}");
    enter(stage, focus, prompt.trim(), session).await
}

pub(super) async fn debug(message: &str, session: &Session) -> Result<CommandOutput> {
    let prompt = format!("Find the cause of this, and fix it: {message}");
    enter(Stage::Debug, message, &prompt, session).await
}

async fn enter(
    stage: Stage,
    words: &str,
    prompt: &str,
    session: &Session,
) -> Result<CommandOutput> {
    let decision = match words {
        "" => None,
        words => Some(admit(words, session).await?),
    };
    let enter = |work: &mut Work| {
        work.reopen();
        (work.stage, work.is_reviewing) = (stage, stage == Stage::Review);
        work.judged_prompt = Some(gate::digest(prompt));
        if decision.is_none() {
            work.freed = None;
        }
    };
    change(session, enter).await?;
    let skill = format!("lazy/{stage}");
    let mut text = format!("Stage: {stage}, with the skill {skill}");
    let notice = decision.iter().filter(|it| it.action == GateAction::Block);
    text.extend(
        notice
            .filter_map(|it| it.notice.as_deref())
            .flat_map(|notice| ["\n", notice]),
    );
    let data = json!({ "stage": stage, "skill": skill, "decision": decision });
    Ok(CommandOutput::new(text).with_data(data).with_prompt(prompt))
}

async fn admit(text: &str, session: &Session) -> Result<GateDecision> {
    let history = session.state().await?.history;
    gate::admit(session.agents(), session.id(), &history, text).await
}

pub(super) async fn change(session: &Session, change: impl FnOnce(&mut Work)) -> Result<()> {
    let history = session.state().await?.history;
    gate::recover(session.agents(), session.id(), &history).await?;
    Ledger::of(session.agents())
        .await?
        .change(session.id(), change)
        .await
}
