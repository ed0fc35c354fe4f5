//! Conversations with an agent that calls a tool, beside Rig.
//!
//! Both models answer at once and keep nothing. Both are handed the whole history.

use std::convert::Infallible;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use mia_benches::median;
use serde_json::{Value, json};

use crate::{Result, Row, ensure};

const SYSTEM: &str = "You add numbers with the tool.";
const QUESTION: &str = "What is 2 and 3?";
const ANSWER: &str = "It is 5.";
const DESCRIPTION: &str = "Adds two numbers";
const MOST_STEPS: usize = 2_000;

/// A turn is a request in mia's terms, and a model call in Rig's, so both are measured.
#[derive(Clone, Copy)]
struct Shape {
    requests: usize,
    /// The model makes this many, one at a time, before it answers.
    calls_a_request: usize,
}

impl Shape {
    fn calls(self) -> usize {
        self.requests * self.calls_a_request
    }

    fn messages(self) -> usize {
        2 * (self.requests + self.calls())
    }

    /// Whether the model's reply of this number, from 0, is a call and not an answer.
    fn is_call(self, reply: usize) -> bool {
        !(reply + 1).is_multiple_of(self.calls_a_request + 1)
    }
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
pub struct Sum {
    x: i64,
    y: i64,
}

fn arguments() -> Value {
    json!({"x": 2, "y": 3})
}

pub async fn compare() -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for is_one_request in [false, true] {
        for (turns, rounds) in [(10, 1001), (100, 41), (1_000, 5)] {
            let (work, requests, calls_a_request) = match is_one_request {
                false => (
                    format!("A request with one tool call, over {turns} requests"),
                    turns,
                    1,
                ),
                true => (
                    format!("A tool call, over {turns} in one request"),
                    1,
                    turns,
                ),
            };
            let shape = Shape {
                requests,
                calls_a_request,
            };
            let (rig, mia) = (theirs::agent(shape)?, ours::host(shape)?);
            let (mut theirs, mut ours) = (Vec::new(), Vec::new());
            for _ in 0..rounds {
                theirs.push(theirs::converse(&rig, shape).await?);
                ours.push(ours::converse(&mia, shape).await?);
            }
            let [theirs, ours] =
                [theirs, ours].map(|times| median(times).as_secs_f64() / turns as f64);
            rows.push(Row::timed(work, "Rig", theirs, ours));
        }
    }
    Ok(rows)
}

mod ours {
    use mia_core::policy::Request;
    use mia_core::{
        Context, Engine, Mia, ModelRequest, ReplyWriter, StopReason, ToolCall, async_trait, tool,
    };

    use super::*;

    static REPLIES: AtomicUsize = AtomicUsize::new(0);

    struct Model(Shape);

    #[async_trait]
    impl Engine for Model {
        async fn generate(
            &self,
            _: &ModelRequest,
            reply: &mut ReplyWriter,
            _: &Context,
        ) -> mia_core::Result<StopReason> {
            match self.0.is_call(REPLIES.fetch_add(1, Relaxed)) {
                true => reply.tool_call(ToolCall::new("add", arguments())),
                false => reply.text(ANSWER),
            }
            Ok(StopReason::Complete)
        }
    }

    pub(super) fn host(shape: Shape) -> Result<Mia> {
        let config = json!({
            "maxMessages": 1_000_000,
            "agent": {"adder": {"prompt": SYSTEM, "steps": MOST_STEPS, "permission": {"*": "deny", "add": {"*": "allow", "-*": "ask"}}}},
        });
        let add = tool("add", DESCRIPTION, |sum: Sum| async move {
            Ok(json!(sum.x + sum.y))
        })
        .with_needs(|sum| [Request::new("add", sum.x.to_string())]);
        let builder = Mia::bare(".").engine("mock", Model(shape)).tool(add);
        Ok(builder
            .config(|loader| loader.json(config.to_string()))
            .build()?)
    }

    pub(super) async fn converse(mia: &Mia, shape: Shape) -> Result<Duration> {
        REPLIES.store(0, Relaxed);
        let start = Instant::now();
        let session = mia.new_session().agent("adder").await?;
        for _ in 0..shape.requests {
            session.prompt(QUESTION).await?;
        }
        let elapsed = start.elapsed();
        let history = session.state().await?.history;
        let sums = history
            .iter()
            .filter(|message| message.text() == "5")
            .count();
        ensure(
            sums == shape.calls() && history.len() == shape.messages(),
            "mia ran the tool in each turn",
        )?;
        mia.agents().delete_session(session.id()).await?;
        Ok(elapsed)
    }
}

mod theirs {
    use rig::completion::{AssistantContent, CompletionRequest, CompletionResponse, Usage};
    use rig::driver::{Exchange, Model, Opened, Opening, Transport};
    use rig::message::{Origin, ToolCall, ToolFunction, ToolName};
    use rig::test_utils::{MOCK_API, MOCK_PROVIDER, MockFrame, MockScript};
    use rig::tool::{Tool, ToolContext};
    use rig::{Agent, AgentBuilder};

    use super::*;

    static REPLIES: AtomicUsize = AtomicUsize::new(0);
    static SUMS: AtomicUsize = AtomicUsize::new(0);

    /// Rig's own mock keeps every request and serialises every reply, which would count against it.
    #[derive(Clone)]
    struct Replies(ToolName, Shape);

    impl Transport<MockScript> for Replies {
        fn send(&self, _: CompletionRequest, _: Exchange) -> Opening<MockFrame> {
            let number = REPLIES.fetch_add(1, Relaxed);
            let content = if self.1.is_call(number) {
                let function = ToolFunction::new(self.0.clone(), arguments());
                AssistantContent::ToolCall(ToolCall::from_wire(format!("call_{number}"), function))
            } else {
                AssistantContent::text(ANSWER)
            };
            let origin = Origin::new(MOCK_API, MOCK_PROVIDER, "");
            let response =
                CompletionResponse::new(vec![content], Usage::default(), origin, Value::Null);
            let frame = MockFrame::Response(Box::new(response));
            Opening::ready(Opened::new(futures_util::stream::iter([Ok(frame)])))
        }
    }

    struct Add(Value);

    impl Tool for Add {
        const NAME: &'static str = "add";
        type Error = Infallible;
        type Args = Sum;
        type Output = i64;

        fn description(&self) -> String {
            DESCRIPTION.to_owned()
        }

        fn parameters(&self) -> Value {
            self.0.clone()
        }

        async fn call(
            &self,
            _: &mut ToolContext,
            sum: Sum,
        ) -> std::result::Result<i64, Infallible> {
            SUMS.fetch_add(1, Relaxed);
            Ok(sum.x + sum.y)
        }
    }

    pub(super) fn agent(shape: Shape) -> Result<Agent> {
        let model = Model::new(
            MockScript::default(),
            Replies(ToolName::new(Add::NAME)?, shape),
        );
        let add = Add(schemars::schema_for!(Sum).to_value());
        let builder = AgentBuilder::new(model)
            .preamble(SYSTEM)
            .default_max_turns(MOST_STEPS);
        Ok(builder.tool(add).build())
    }

    pub(super) async fn converse(agent: &Agent, shape: Shape) -> Result<Duration> {
        REPLIES.store(0, Relaxed);
        SUMS.store(0, Relaxed);
        let start = Instant::now();
        let mut history = Vec::new();
        for _ in 0..shape.requests {
            agent.chat(QUESTION, &mut history).await?;
        }
        let elapsed = start.elapsed();
        let is_whole = SUMS.load(Relaxed) == shape.calls() && history.len() == shape.messages();
        ensure(is_whole, "Rig ran the tool in each turn")?;
        Ok(elapsed)
    }
}
