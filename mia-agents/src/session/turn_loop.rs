//! The turn loop: ask the model, run its calls, and repeat until it answers.
//!
//! What comes next is read from the history alone, which is why a resumed turn needs no code of
//! its own.

use mia_errors::{NamedError, Result, names};

use super::Answer;
use super::calls::{self, Repetition};
use crate::events::TurnStarted;
use crate::typed::Repairs;
use crate::{
    Context, ModelRequest, OutputSchema, PromptVariables, Reply, StopReason, TurnSetup, UserMessage,
};

/// Takes the turn. If it passes to another agent, `cx` becomes that one's context.
pub(super) async fn run(
    cx: &mut Context,
    input: Option<UserMessage>,
    schema: Option<&OutputSchema>,
) -> Result<Answer> {
    let mut request = begin(cx, input, schema).await?;
    let mut repairs = schema.map(Repairs::of);
    let mut repetition = Repetition::default();
    let mut steps = 0;
    loop {
        match cx.transcript(|transcript| transcript.current_reply().cloned()) {
            Some(reply) if !reply.tool_calls.is_empty() => {
                calls::run_waiting(cx, reply.stop, &mut repetition).await?;
            }
            Some(reply) => match conclude(cx, reply, repairs.as_mut(), steps == 0).await? {
                Ok(answer) => return Ok(answer),
                Err(message) => cx.add_message(message),
            },
            None => {}
        }
        if let Some(successor) = cx.successor()? {
            *cx = successor;
            // Only the host's `resume` starts stale jobs again.
            let is_resumed = cx.transcript(|transcript| transcript.is_resumed);
            request = Box::pin(begin(cx, None, schema)).await?;
            cx.transcript(|transcript| transcript.is_resumed = is_resumed);
        }
        if steps >= cx.agent().steps() {
            return Err(out_of_steps(cx));
        }
        steps += 1;
        let mut request = request.clone();
        // Many servers cannot call tools while they are held to a schema, so the schema is only
        // enforced when there are no tools, or once the model has tried to answer.
        if request.tools.is_empty() || repairs.as_ref().is_some_and(Repairs::any_used) {
            request.output_schema = schema.map(|schema| schema.schema().clone());
            request.tools = Default::default();
        }
        cx.take_step(request).await?;
    }
}

/// Lets the hooks shape the turn, records its start, and builds what every request shares.
async fn begin(
    cx: &mut Context,
    input: Option<UserMessage>,
    schema: Option<&OutputSchema>,
) -> Result<ModelRequest> {
    match input {
        Some(_) => calls::abandon_unfinished(cx).await?,
        None => calls::abandon_in_flight(cx).await?,
    }
    let mut setup = TurnSetup {
        input,
        instructions: Vec::new(),
        tools: cx.tools().to_vec(),
        models: cx.models_of_host().to_vec(),
    };
    for hook in cx.hooks() {
        cx.until_cancelled(hook.before_turn(&mut setup, cx))
            .await??;
    }
    if setup.input.is_none() && cx.history().is_empty() {
        let message = "this session has no turn to resume; send it a prompt";
        return Err(NamedError::new(names::session::NOTHING_TO_RESUME, message));
    }
    setup
        .instructions
        .extend(schema.map(OutputSchema::instruction));
    if !setup.models.is_empty() {
        *cx = cx.with_models(&setup.models);
    }
    cx.set_tools(setup.tools);
    cx.advance(TurnStarted {
        session_id: cx.session_id().clone(),
        agent: cx.agent().key().to_owned(),
        input: setup.input,
    });
    cx.commit().await?;
    Ok(shared_request(cx, &setup.instructions))
}

fn shared_request(cx: &Context, instructions: &[String]) -> ModelRequest {
    let (agent, policy) = (cx.agent(), cx.policy());
    let specs = cx.tools().iter().map(|tool| tool.spec());
    let offered: Vec<_> = specs
        .filter(|spec| !policy.always_denies(&spec.permission))
        .cloned()
        .collect();
    let names: Vec<_> = offered.iter().map(|spec| spec.name.as_str()).collect();
    let variables: PromptVariables = cx
        .agents()
        .prompt_variables()
        .clone()
        .with("cwd", cx.cwd().to_string_lossy())
        .with("projectRoot", cx.workspace().root().to_string_lossy())
        .with(
            "model",
            cx.models()
                .first()
                .map(ToString::to_string)
                .unwrap_or_default(),
        )
        .with("tools", names.join(", "));
    let mut system = cx.config().system_prompt(agent, &variables);
    for block in instructions {
        system.push_str("\n\n");
        system.push_str(block);
    }
    let mut request = ModelRequest::continuing(system, Default::default());
    request.tools = offered.into();
    request.temperature = agent.temperature();
    request.top_p = agent.top_p();
    request.variant = agent.variant().map(str::to_owned);
    request.options.clone_from(agent.options());
    request
}

/// Decides whether a reply without calls ends the turn, or which message sends the model back.
async fn conclude(
    cx: &Context,
    reply: Reply,
    repairs: Option<&mut Repairs<'_>>,
    is_from_earlier_turn: bool,
) -> Result<Result<Answer, UserMessage>> {
    let value = match (repairs, reply.stop) {
        (Some(repairs), _) => match repairs.judge(&reply)? {
            Ok(value) => Some(value),
            Err(complaint) => return Ok(Err(complaint.into())),
        },
        (None, StopReason::Complete) => None,
        (None, _) if is_from_earlier_turn => {
            return Ok(Err(UserMessage::new(
                "Your reply was cut off. Finish it, briefly.",
            )));
        }
        (None, stop) => return Err(incomplete(stop)),
    };
    for hook in cx.hooks() {
        if let Some(message) = cx
            .until_cancelled(hook.after_turn(&reply.text, cx))
            .await??
        {
            return Ok(Err(message));
        }
    }
    for hook in cx.hooks() {
        hook.on_answer(&reply.text, cx).await?;
    }
    Ok(Ok(Answer {
        text: reply.text,
        value,
        usage: cx.usage(),
    }))
}

fn incomplete(stop: StopReason) -> NamedError {
    let message = match stop {
        StopReason::Refused => {
            "the provider refused or filtered the reply; reword the request, or use another model"
        }
        _ => {
            "the token limit cut the reply off; ask the agent to go on, or raise the model's `limit.output`"
        }
    };
    NamedError::new(names::agent::INVALID_RESPONSE, message).with("stop", stop)
}

fn out_of_steps(cx: &Context) -> NamedError {
    let (agent, steps) = (cx.agent().key(), cx.agent().steps());
    let message = format!(
        "`{agent}` used its {steps} steps without answering; ask it to go on, or raise its `steps`"
    );
    NamedError::new(names::session::LIMIT_REACHED, message)
        .with("agent", agent)
        .with("steps", steps)
}
