//! One reply: the choice between calling and answering, and the writing of either.

mod decoder;
mod grammar;
mod primer;
mod prompt;
mod prose;
mod schema;
mod task;

use std::path::Path;

use mia_agents::{ModelRequest, StopReason, ToolCall, ToolSpec, Usage};
use mia_errors::{NamedError, Result, names};
use mia_log::debug;

use crate::LOG;
use crate::model::{Interest, Model, Token};
use decoder::Decoder;
use task::Task;

pub(crate) const MAX_REPLY_TOKENS: usize = 1024;
/// A prompt must leave room for at least this much reply.
const MIN_REPLY_TOKENS: usize = 64;
/// A second choice that the model is this many nats less sure of is a guess, and is not run.
const MAX_RELUCTANCE: f32 = 6.0;

pub(crate) enum Piece {
    Text(String),
    Call(ToolCall),
    Usage(Usage),
}

pub(crate) fn reply(
    model: &mut Model,
    request: &ModelRequest,
    cwd: &Path,
    interest: Interest,
    send: &dyn Fn(Piece),
) -> Result<StopReason> {
    let request = &with_simpler_tools(request);
    let task = Task::of(request);
    task.check_progress()?;
    let prompt = fitting_prompt(model, request, cwd)?;
    let wanted = request
        .max_output_tokens
        .map_or(MAX_REPLY_TOKENS, |tokens| {
            usize::try_from(tokens).unwrap_or(usize::MAX)
        });
    let limit = wanted.min(model.context_tokens() - prompt.len());
    let mut decoder = Decoder::new(model, prompt, limit, interest, send)?;

    let leaning = decoder.leaning_to_call();
    debug!(
        LOG,
        "read the prompt",
        stage = format!("{:?}", task.stage),
        leaningToCall = leaning
    );
    if !request.tools.is_empty() && leaning + task.nudge_to_call() > 0.0 {
        let Some(calls) = new_calls(&mut decoder, &task)? else {
            return Ok(StopReason::Length);
        };
        if !calls.is_empty() {
            calls.into_iter().map(Piece::Call).for_each(send);
            return Ok(StopReason::Complete);
        }
        task.check_may_answer()?;
    }
    match &request.output_schema {
        Some(schema) => {
            let grammar = grammar::answer(&decoder.model.vocabulary, schema)?;
            decoder.write_within(grammar, |text| send(Piece::Text(text)))
        }
        None => decoder.write_prose(task.enough_prose_tokens(), request.tools.is_empty()),
    }
}

fn with_simpler_tools(request: &ModelRequest) -> ModelRequest {
    let mut request = request.clone();
    let mut tools = request.tools.to_vec();
    for tool in &mut tools {
        tool.schema = schema::without_optional_numbers(&tool.schema).into();
    }
    request.tools = tools.into();
    request
}

/// Empty when the model has nothing new to try; `None` when it was cut off.
fn new_calls(decoder: &mut Decoder, task: &Task) -> Result<Option<Vec<ToolCall>>> {
    let Some(first_choice) = write_calls(decoder, &task.tools.iter().collect::<Vec<_>>())? else {
        return Ok(None);
    };
    let others = task.alternatives_to(&first_choice);
    let new = task.without_repeats(first_choice);
    if !new.is_empty() || others.is_empty() {
        return Ok(Some(new));
    }
    let second_choice =
        write_calls(decoder, &others)?.filter(|_| decoder.reluctance < MAX_RELUCTANCE);
    Ok(Some(
        task.without_repeats(second_choice.unwrap_or_default()),
    ))
}

fn write_calls(decoder: &mut Decoder, tools: &[&ToolSpec]) -> Result<Option<Vec<ToolCall>>> {
    let mut text = String::new();
    let grammar = grammar::calls(&decoder.model.vocabulary, tools)?;
    let stop = decoder.write_within(grammar, |more| text.push_str(&more))?;
    debug!(
        LOG,
        "wrote calls",
        tools = tools.len(),
        reluctance = decoder.reluctance
    );
    (stop == StopReason::Complete)
        .then(|| grammar::parse_calls(&text))
        .transpose()
}

fn fitting_prompt(model: &Model, request: &ModelRequest, cwd: &Path) -> Result<Vec<Token>> {
    let context = model.context_tokens();
    let check = |tokens: usize| match tokens + MIN_REPLY_TOKENS <= context {
        true => Ok(()),
        false => {
            let message = format!(
                "the request has {tokens} tokens or more, and the embedded model's context holds {context} \
                 with the reply; shorten it, or use a larger model"
            );
            Err(NamedError::new(names::api::CONTEXT_OVERFLOW, message).with("limit", context))
        }
    };
    let turns = prompt::turns(request, cwd);
    check(
        model
            .vocabulary
            .fewest_tokens(turns.iter().map(|turn| turn.text.len()).sum()),
    )?;
    let prompt = prompt::encode(&turns, &model.vocabulary);
    check(prompt.len())?;
    Ok(prompt)
}
