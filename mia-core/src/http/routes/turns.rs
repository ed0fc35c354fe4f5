//! Turns, which go on whether or not their client stays.

use mia_agents::events::{QuestionAsked, TurnStarted};
use mia_agents::{Answer, Attachment, Prompt, Turn, Usage, UserMessage};
use mia_errors::{NamedError, Result, ResultExt, names};
use mia_runtime::StreamId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use super::{Cancellation, Nothing, sessions};
use crate::http::call::{Call, shutting_down};
use crate::http::live::Claim;
use crate::http::wire::invalid;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewTurn {
    /// What the user says.
    text: String,
    /// Images and documents that go with it.
    #[serde(default)]
    attachments: Vec<Attachment>,
    /// Respond when the turn has ended, instead of when it has begun.
    #[serde(default)]
    wait: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Resumption {
    /// Respond when the turn has ended, instead of when it has begun.
    #[serde(default)]
    wait: bool,
}

/// A turn that has begun.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Turn")]
pub(super) struct TurnView {
    /// The turn's events are those of its session after this `seq`.
    after: u64,
    /// With `wait`: the agent's last reply.
    text: Option<String>,
    /// With `wait`: what the turn used.
    usage: Option<Usage>,
}

pub(super) async fn prompt(call: Call, turn: NewTurn) -> Result<TurnView> {
    let session = sessions::open(&call).await?;
    if turn.text.trim().is_empty() && turn.attachments.is_empty() {
        return Err(invalid("the prompt is empty; put some words in `text`"));
    }
    let attachments = turn.attachments.into_iter();
    let message = attachments.fold(UserMessage::new(turn.text), UserMessage::with_attachment);
    begin(&call, session.prompt(message), turn.wait).await
}

pub(super) async fn resume(call: Call, turn: Resumption) -> Result<TurnView> {
    let session = sessions::open(&call).await?;
    begin(&call, session.resume(), turn.wait).await
}

pub(super) async fn cancel(call: Call, _: Nothing) -> Result<Cancellation> {
    sessions::find(&call, &call.id).await?;
    let cancelled = call.live().works.cancel(&call.key(&call.id)).await;
    Ok(Cancellation { cancelled })
}

async fn begin(call: &Call, prompt: Prompt, waits: bool) -> Result<TurnView> {
    let (live, key) = (call.live(), call.key(&call.id));
    if live.works.stopping.is_cancelled() {
        return Err(shutting_down());
    }
    let claim = live.works.claim(key.clone()).await.ok_or_else(|| {
        let message = "the session is in a turn; wait for it, or cancel it";
        NamedError::new(names::session::BUSY, message).with("sessionId", &call.id)
    })?;
    let approver = call.approver();
    approver.file_under(key);
    let turn = prompt.options(call.turn_options(approver)).start();
    let (announce, begun) = oneshot::channel();
    let ended = tokio::spawn(drive(turn, call.id.clone(), claim, announce));

    let after = begun.await.ok();
    let answer = match after {
        Some(_) if !waits => None,
        _ => Some(ended.await.or_named(names::agent::PANICKED)??),
    };
    Ok(TurnView {
        after: after.unwrap_or_default(),
        usage: answer.as_ref().map(|answer| answer.usage),
        text: answer.map(|answer| answer.text),
    })
}

/// A turn that fails before it has begun is never announced, so that its error is the response.
async fn drive(
    mut turn: Turn,
    session: StreamId,
    claim: Claim,
    announce: oneshot::Sender<u64>,
) -> Result<Answer> {
    let (mut announce, mut after, mut is_cancelled) = (Some(announce), None, false);
    loop {
        let event = tokio::select! {
            event = turn.next() => event,
            () = claim.cancelled(), if !is_cancelled => {
                is_cancelled = true;
                turn.cancel();
                continue;
            }
        };
        let Some(event) = event else {
            return turn.finish().await;
        };
        let Some(seq) = event.seq().filter(|_| *event.stream() == session) else {
            continue;
        };
        let after = *after.get_or_insert(seq - 1);
        // A hook may ask the user before it lets the turn start.
        let has_begun = event.is::<TurnStarted>() || event.is::<QuestionAsked>();
        if let Some(announce) = announce.take_if(|_| has_begun) {
            let _ = announce.send(after);
        }
    }
}
