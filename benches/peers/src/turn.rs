//! A conversation in which every turn is a tool call and an answer, beside Rig.
//!
//! Both models answer at once and keep nothing. Both are handed the whole history.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use mia_benches::median;
use serde_json::{Value, json};

use crate::{Result, Row, ensure};

const SYSTEM: &str = "You add numbers with the tool.";
const QUESTION: &str = "What is 2 and 3?";
const ANSWER: &str = "It is 5.";
const DESCRIPTION: &str = "Adds two numbers";
const MESSAGES_A_TURN: usize = 4;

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
    for (turns, rounds) in [(10, 1001), (100, 41), (1_000, 5)] {
        let (rig, mia) = (theirs::agent()?, ours::host()?);
        let (mut theirs, mut ours) = (Vec::new(), Vec::new());
        for _ in 0..rounds {
            theirs.push(theirs::converse(&rig, turns).await?);
            ours.push(ours::converse(&mia, turns).await?);
        }
        let [theirs, ours] = [theirs, ours].map(|times| median(times).as_secs_f64() / turns as f64);
        let work = format!("A turn with one tool call, over {turns} turns");
        rows.push(Row::timed(work, "Rig", theirs, ours));
    }
    Ok(rows)
}

mod ours {
    use mia_core::policy::Request;
    use mia_core::{
        Context, Engine, Message, Mia, ModelRequest, ReplyWriter, StopReason, ToolCall,
        async_trait, tool,
    };

    use super::*;

    struct Model;

    #[async_trait]
    impl Engine for Model {
        async fn generate(
            &self,
            request: &ModelRequest,
            reply: &mut ReplyWriter,
            _: &Context,
        ) -> mia_core::Result<StopReason> {
            match request.messages.last() {
                Some(Message::Tool(_)) => reply.text(ANSWER),
                _ => reply.tool_call(ToolCall::new("add", arguments())),
            }
            Ok(StopReason::Complete)
        }
    }

    pub fn host() -> Result<Mia> {
        let config = json!({
            "maxMessages": 1_000_000,
            "agent": {"adder": {"prompt": SYSTEM, "permission": {"*": "deny", "add": {"*": "allow", "-*": "ask"}}}},
        });
        let add = tool("add", DESCRIPTION, |sum: Sum| async move {
            Ok(json!(sum.x + sum.y))
        })
        .with_needs(|sum| [Request::new("add", sum.x.to_string())]);
        let builder = Mia::bare(".").engine("mock", Model).tool(add);
        Ok(builder
            .config(|loader| loader.json(config.to_string()))
            .build()?)
    }

    pub async fn converse(mia: &Mia, turns: usize) -> Result<Duration> {
        let start = Instant::now();
        let session = mia.new_session().agent("adder").await?;
        for _ in 0..turns {
            session.prompt(QUESTION).await?;
        }
        let elapsed = start.elapsed();
        let history = session.state().await?.history;
        let sums = history
            .iter()
            .filter(|message| message.text() == "5")
            .count();
        ensure(
            sums == turns && history.len() == turns * MESSAGES_A_TURN,
            "mia ran the tool in each turn",
        )?;
        mia.agents().delete_session(session.id()).await?;
        Ok(elapsed)
    }
}

mod theirs {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use rig::completion::{AssistantContent, CompletionRequest, CompletionResponse, Usage};
    use rig::driver::{Exchange, Model, Opened, Opening, Transport};
    use rig::message::{Origin, ToolCall, ToolFunction, ToolName};
    use rig::test_utils::{MOCK_API, MOCK_PROVIDER, MockFrame, MockScript};
    use rig::tool::{Tool, ToolContext};
    use rig::{Agent, AgentBuilder};

    use super::*;

    static REQUESTS: AtomicUsize = AtomicUsize::new(0);
    static SUMS: AtomicUsize = AtomicUsize::new(0);

    /// Rig's own mock keeps every request and serialises every reply, which would count against it.
    #[derive(Clone)]
    struct Replies(ToolName);

    impl Transport<MockScript> for Replies {
        fn send(&self, _: CompletionRequest, _: Exchange) -> Opening<MockFrame> {
            let number = REQUESTS.fetch_add(1, Relaxed);
            let content = if number.is_multiple_of(2) {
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

    pub fn agent() -> Result<Agent> {
        let model = Model::new(MockScript::default(), Replies(ToolName::new(Add::NAME)?));
        let add = Add(schemars::schema_for!(Sum).to_value());
        let builder = AgentBuilder::new(model)
            .preamble(SYSTEM)
            .default_max_turns(3);
        Ok(builder.tool(add).build())
    }

    pub async fn converse(agent: &Agent, turns: usize) -> Result<Duration> {
        SUMS.store(0, Relaxed);
        let start = Instant::now();
        let mut history = Vec::new();
        for _ in 0..turns {
            agent.chat(QUESTION, &mut history).await?;
        }
        let elapsed = start.elapsed();
        let is_whole = SUMS.load(Relaxed) == turns && history.len() == turns * MESSAGES_A_TURN;
        ensure(is_whole, "Rig ran the tool in each turn")?;
        Ok(elapsed)
    }
}
