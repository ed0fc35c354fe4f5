//! A turn that is about to be taken, and its opening and closing.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use mia_errors::{NamedError, Result, names, parse_or_error};
use mia_runtime::support::catch_panic;
use mia_runtime::{EventSink, Journal};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tracing::Instrument;

use super::{Session, Turn, calls, turn_loop};
use crate::context::{Frame, Lineage, Outlet};
use crate::events::{TurnFailed, TurnFinished};
use crate::{Context, OutputSchema, TurnOptions, Usage, UserMessage, telemetry};

/// How a turn ended.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Answer {
    /// The agent's last reply.
    pub text: String,
    /// That reply as checked JSON, when the turn had an output schema.
    pub value: Option<Value>,
    /// What the turn used, subagents included.
    pub usage: Usage,
}

/// A turn that is about to be taken. Await it for the [`Answer`], or [`start`](Self::start) it.
#[must_use = "nothing happens until this is awaited or started"]
pub struct Prompt {
    session: Session,
    input: Option<UserMessage>,
    options: TurnOptions,
    schema: Option<OutputSchema>,
    lineage: Option<Lineage>,
}

impl Prompt {
    pub(super) fn new(session: Session, input: Option<UserMessage>) -> Self {
        Self {
            session,
            input,
            options: TurnOptions::new(),
            schema: None,
            lineage: None,
        }
    }

    /// Sets what the host adds to this turn.
    pub fn options(mut self, options: TurnOptions) -> Self {
        self.options = options;
        self
    }

    /// Requires an answer of this shape, which becomes [`Answer::value`].
    pub fn output_schema(mut self, schema: OutputSchema) -> Self {
        self.schema = Some(schema);
        self
    }

    /// Takes the turn, and returns its answer as a `T`.
    pub async fn typed<T: DeserializeOwned + JsonSchema>(self) -> Result<T> {
        let answer = self.output_schema(OutputSchema::of::<T>()).await?;
        parse_or_error(
            names::agent::INVALID_RESPONSE,
            &answer.value.unwrap_or_default(),
        )
    }

    /// Starts the turn in the background, and returns the handle that streams its events.
    pub fn start(mut self) -> Turn {
        let (sink, feed) = self.session.agents.log().feed();
        let outer = self.options.cancellation.take().unwrap_or_default();
        let cancellation = outer.child_token();
        self.options = self
            .options
            .with_sink(sink.clone())
            .with_cancellation(cancellation.clone());
        Turn::spawn(self.into_future(), sink, feed, cancellation)
    }

    pub(crate) fn within(mut self, lineage: Lineage) -> Self {
        self.lineage = Some(lineage);
        self
    }

    pub(crate) async fn claim(self) -> Result<ClaimedTurn> {
        let session = self.session;
        let sink = self.options.sink.clone().unwrap_or_else(EventSink::none);
        let (journal, transcript) = session.take(sink).await?;
        let parent = transcript.created.as_ref().and_then(|it| it.parent.clone());
        let lineage = match (self.lineage, parent) {
            (Some(lineage), _) => lineage,
            (None, Some(parent)) => Lineage::rooted_at(session.agents.top_of(parent).await?),
            (None, None) => Lineage::rooted_at(session.id.clone()),
        };
        let outlet = Outlet::Stored(journal.clone());
        let cx = Frame::new(
            &session.agents,
            &transcript.agent,
            self.options,
            outlet,
            lineage,
        )?
        .in_session(transcript, Arc::clone(&session.tool_state))
        .into_context();
        if let Err(missing) = check_features(&cx) {
            journal.close().await?;
            return Err(missing);
        }
        Ok(ClaimedTurn {
            session,
            journal,
            cx,
            input: self.input,
            schema: self.schema,
        })
    }
}

fn check_features(cx: &Context) -> Result<()> {
    let required = cx.transcript(|transcript| transcript.required_features.clone());
    let is_missing = |feature: &String| !cx.hooks().any(|hook| hook.provides(feature));
    let Some(feature) = required.into_iter().find(is_missing) else {
        return Ok(());
    };
    let message = format!(
        "the session `{}` is bound by the feature `{feature}`, which this host lacks; add its hook, or start a new session",
        cx.session_id()
    );
    Err(NamedError::new(names::api::INVALID_REQUEST, message).with("feature", feature))
}

/// A turn that holds its session, and has recorded nothing yet.
pub(crate) struct ClaimedTurn {
    session: Session,
    journal: Journal,
    cx: Context,
    input: Option<UserMessage>,
    schema: Option<OutputSchema>,
}

impl ClaimedTurn {
    pub(crate) fn last_seq(&self) -> u64 {
        self.journal.last_seq()
    }

    /// Boxed, since a turn can run turns.
    pub(crate) fn run(self) -> BoxFuture<'static, Result<Answer>> {
        Box::pin(self.run_to_end())
    }

    async fn run_to_end(self) -> Result<Answer> {
        let mut cx = self.cx;
        let jobs = cx.guard_jobs();
        let span = telemetry::agent_span(&cx);
        let steps = turn_loop::run(&mut cx, self.input, self.schema.as_ref());
        let outcome = catch_panic(names::agent::PANICKED, "an engine, hook or approver", steps)
            .instrument(span.clone())
            .await
            .map_err(|error| cx.explain_stop(error));
        telemetry::record_error(&span, outcome.as_ref().err());

        jobs.close(&cx, &outcome).await?;
        record_end(&cx, &outcome).await?;
        self.session
            .put_back(&self.journal, cx.transcript(std::mem::take))
            .await?;
        outcome
    }
}

async fn record_end(cx: &Context, outcome: &Result<Answer>) -> Result<()> {
    let session_id = cx.session_id().clone();
    match outcome {
        Ok(answer) => cx.record(&TurnFinished {
            session_id,
            text: answer.text.clone(),
            usage: answer.usage,
        }),
        Err(error) => {
            let settling = calls::abandon_unfinished(cx);
            catch_panic(names::agent::PANICKED, "a hook", settling).await?;
            cx.record(&TurnFailed {
                session_id,
                error: error.clone(),
            });
        }
    }
    Ok(())
}

impl IntoFuture for Prompt {
    type Output = Result<Answer>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let agents = self.session.agents.clone();
        Box::pin(async move {
            let turn = agents.reported(self.claim().await)?;
            agents.reported(turn.run().await)
        })
    }
}

impl std::fmt::Debug for Prompt {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Prompt")
            .field("session", &self.session)
            .finish_non_exhaustive()
    }
}
