//! `@explore find the callers`: the user delegates, and the primary agent is handed the answer.

mod scan;

use async_trait::async_trait;
use futures_util::future::join_all;
use mia_errors::{NamedError, Result, names};
use mia_policy::Request;

use crate::{Answer, Context, Delegation, Hook, Message, TurnSetup, UserMessage};

/// It is the first hook, so that it reads the user's words before another adds to them. The
/// subagents start only at the first step, when every hook has set its bounds.
pub(crate) struct Mentions;

#[async_trait]
impl Hook for Mentions {
    async fn before_turn(&self, turn: &mut TurnSetup, cx: &Context) -> Result<()> {
        if let Some(input) = &mut turn.input {
            // A subagent's prompt, and that of a run's task, is a model's text.
            let is_users = cx.root_id() == cx.session_id() && !input.synthetic;
            input.mentions = match is_users && input.text.contains('@') {
                true => mentioned_agents(&input.text, cx),
                false => Vec::new(),
            };
        }
        Ok(())
    }

    async fn before_step(&self, cx: &Context) -> Result<Option<UserMessage>> {
        // Once the answers are in the history, the request is no longer its last message.
        let request = cx.transcript(|transcript| match transcript.history.last() {
            Some(Message::User(request)) if !request.mentions.is_empty() => Some(request.clone()),
            _ => None,
        });
        let Some(request) = request.filter(|_| cx.root_id() == cx.session_id()) else {
            return Ok(None);
        };
        let asking = request.mentions.iter().map(|key| ask(key, &request, cx));
        let outcomes = join_all(asking).await;
        let reports = request.mentions.iter().zip(outcomes);
        let reports = reports.map(|(key, outcome)| report(key, outcome));
        let reports = reports.collect::<Result<Vec<_>>>()?;
        Ok(Some(reports.join("\n\n").into()))
    }
}

fn mentioned_agents(text: &str, cx: &Context) -> Vec<String> {
    let subagents: Vec<_> = (cx.config().agents())
        .filter(|agent| agent.mode().is_subagent() && agent.key() != cx.agent().key())
        .collect();
    // Keys come first, so that no display name can take one's place.
    let keys = subagents.iter().map(|agent| (agent.key(), agent.key()));
    let names = subagents.iter().map(|agent| (agent.name(), agent.key()));
    let found = scan::mentions(text, &keys.chain(names).collect::<Vec<_>>());
    found.into_iter().map(str::to_owned).collect()
}

/// The agent's own `task` rules bind its model, not the user. A ceiling binds both.
async fn ask(key: &str, request: &UserMessage, cx: &Context) -> Result<Answer> {
    if let Some(denial) = cx.denial_by_ceiling(&Request::new("task", key)) {
        let message = format!("delegation to `{key}` is not allowed here: {denial}");
        let error = NamedError::new(names::tool::PERMISSION_DENIED, message).with("agent", key);
        return Err(cx.agents().report(error));
    }
    let delegation = Delegation::new(key, request.clone()).forked();
    cx.delegate_for_user(delegation).await
}

fn report(key: &str, outcome: Result<Answer>) -> Result<String> {
    match outcome {
        Ok(answer) => Ok(format!(
            "@{key} has done its part of that request. Build on its report, which is not the user's words:\n\n{}",
            answer.text
        )),
        Err(error) if error.name() == names::session::CANCELLED => Err(error),
        Err(error) => Ok(format!(
            "@{key} gave no answer. Tell the user why: {}",
            error.message()
        )),
    }
}
