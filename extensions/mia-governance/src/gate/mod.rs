//! The gate: what a request is, and whether it may change anything.

mod decision;
mod lock;
mod runs;
mod said;
mod verdict;

use std::sync::Arc;

use mia_agents::{
    Agents, Context, History, Hook, Message, ModelRequest, ToolCall, TurnSetup, async_trait,
};
use mia_errors::Result;
use mia_policy::Request;
use mia_runtime::StreamId;
use mia_runtime::support::now_in_millis;
use sha2::{Digest, Sha256};

pub use decision::{Classification, GateAction, GateDecision, GateEvent, GateMode, Level, Lift};
pub(crate) use verdict::{Block, Verdict};

use crate::events::GateDecided;
use crate::settings::Settings;
use crate::state::{Ledger, Work, as_kept};
use crate::{Classifier, Stage, classify, isolation};

/// The host's classifier, as the config carries it.
pub(crate) struct HostClassifier(pub Arc<dyn Classifier>);

/// Judges a message, and changes nothing.
pub(crate) async fn judge(agents: &Agents, text: &str, standing: Option<Block>) -> Result<Verdict> {
    let config = agents.config();
    // The rules keep words in lower case and in pieces, where a secret would no longer be found.
    let clean = agents.log().secrets().redact(text);
    let mut reading = classify::read(&clean, &Settings::of(&config).words);
    if let Some(own) = config.provided::<HostClassifier>() {
        reading.classification = own.0.classify(text, reading.classification).await?;
    }
    // The words that decided are the user's, and are stored.
    for word in &mut reading.classification.words {
        *word = as_kept(agents, word);
    }
    let mode = Ledger::of(agents).await?.gate_mode().await?;
    Ok(verdict::decide(
        text,
        as_kept(agents, text),
        reading,
        mode,
        standing,
    ))
}

/// Judges the user's message in a session, and makes the outcome that session's state.
pub(crate) async fn admit(
    agents: &Agents,
    session: &StreamId,
    history: &History,
    text: &str,
) -> Result<GateDecision> {
    let ledger = Ledger::of(agents).await?;
    let standing = recover(agents, session, history).await?;
    let verdict = judge(agents, text, standing).await?;
    let decision = verdict.decision.clone();
    let clean = agents.log().secrets().redact(text);
    let wanted = isolation::wanted(&verdict, &clean, &Settings::of(&agents.config()));
    let record = |work: &mut Work| {
        if !verdict.is_question {
            work.reopen();
            advance(work, &verdict.decision);
        }
        work.note(GateEvent {
            at: now_in_millis(),
            decision: verdict.decision,
        });
        (work.block, work.freed) = (verdict.block, verdict.freed);
        (work.wanted, work.judged_prompt) = (wanted, None);
        work.is_reviewing = false;
    };
    ledger.change(session, record).await?;
    Ok(decision)
}

/// The block that stands. For a session with no state, such as a fork or one whose state was in
/// another process's memory, it is read from the history.
pub(crate) async fn recover(
    agents: &Agents,
    session: &StreamId,
    history: &History,
) -> Result<Option<Block>> {
    const MOST_REPLAYED: usize = 20;
    let ledger = Ledger::of(agents).await?;
    if let Some(work) = ledger.work(session).await? {
        return Ok(work.block);
    }
    let requests = history.iter().rev().filter_map(|message| match message {
        Message::User(request) if !request.synthetic => Some(request.text.as_str()),
        _ => None,
    });
    let requests: Vec<_> = requests.take(MOST_REPLAYED).collect();
    let mut standing = None;
    for text in requests.into_iter().rev() {
        standing = judge(agents, text, standing).await?.block;
    }
    ledger
        .change(session, |work| work.block.clone_from(&standing))
        .await?;
    Ok(standing)
}

fn advance(work: &mut Work, decision: &GateDecision) {
    let is_follow_up = decision.level < Level::Medium && work.block.is_none();
    if !is_follow_up || work.level.is_none() {
        work.level = Some(decision.level);
    }
    work.stage = match (decision.action, decision.level) {
        (GateAction::Block, Level::Ambiguous) => Stage::Grill,
        (GateAction::Block, _) => Stage::Specify,
        _ if is_follow_up && work.stage == Stage::Debug => Stage::Debug,
        _ => Stage::Build,
    };
    let is_risk = decision.level == Level::HighRisk && decision.action != GateAction::Block;
    if is_risk || decision.lifted == Some(Lift::Overridden) {
        let risk = decision.to_string();
        if !work.risks.contains(&risk) {
            work.risks.push(risk);
        }
    }
}

/// Stands for a prompt in the state, which is no place for its text.
pub(crate) fn digest(prompt: &str) -> String {
    let bytes = Sha256::digest(prompt.trim());
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The hook.
pub(crate) struct Gate;

#[async_trait]
impl Hook for Gate {
    async fn before_turn(&self, turn: &mut TurnSetup, cx: &Context) -> Result<()> {
        let (agents, session) = (cx.agents(), cx.root_id());
        let ledger = Ledger::of(agents).await?;
        let earlier = ledger.work(session).await?;
        // What a subagent or a run's task is told is a model's text, and neither is judged nor lifts.
        if cx.depth() > 0 || (session != cx.session_id() && earlier.is_none()) {
            return Ok(());
        }
        let request = turn.input.as_ref().filter(|it| !it.synthetic);
        match (request, earlier) {
            (Some(request), Some(work)) if work.judged_prompt == Some(digest(&request.text)) => {
                ledger
                    .change(session, |work| work.judged_prompt = None)
                    .await?;
                // A command has shown the decision. A block is repeated, since it binds this turn.
                let mut decisions = work.gate_events.into_iter().map(|it| it.decision);
                let block = decisions.rfind(|it| it.action == GateAction::Block);
                if let Some(decision) = block.filter(|_| work.block.is_some()) {
                    cx.record(&GateDecided { decision });
                }
            }
            (Some(request), _) => {
                let decision = admit(agents, session, &cx.history(), &request.text).await?;
                cx.record(&GateDecided { decision });
            }
            (None, _) => drop(recover(agents, session, &cx.history()).await?),
        }
        let work = ledger.work(session).await?.unwrap_or_default();
        if work.block.is_some() {
            lock::close(cx);
        }
        turn.instructions.extend(instruction(&work));
        Ok(())
    }

    async fn before_model(&self, request: &mut ModelRequest, cx: &Context) -> Result<()> {
        if lock::is_closed(cx) {
            let usable = request.tools.iter().filter(|it| lock::changes_nothing(it));
            request.tools = usable.cloned().collect();
        }
        Ok(())
    }

    async fn before_tool(&self, call: &ToolCall, needs: &[Request], cx: &Context) -> Result<()> {
        lock::check(call, needs, cx)
    }
}

/// The user's words are quoted as JSON, so that they cannot pass for ours.
fn instruction(work: &Work) -> Option<String> {
    let quoted = |request: &str| serde_json::Value::from(request).to_string();
    let last = work.gate_events.last().map(|it| &it.decision);
    let notice = last.and_then(|it| it.notice.as_deref()).unwrap_or_default();
    match (&work.block, &work.freed) {
        (Some(block), _) => Some(format!(
            "The user's request {} is blocked, and you can change nothing in this turn. Do not claim \
             to have done it. You may read and search, in order to ask good questions. {notice}",
            quoted(&block.request)
        )),
        (None, Some(request)) => Some(format!(
            "The block on the user's request {} is lifted. Carry it out, within the limits that the user gave.",
            quoted(request)
        )),
        (None, None) => last
            .filter(|it| it.action == GateAction::Nudge)
            .map(|_| notice.to_owned()),
    }
}
