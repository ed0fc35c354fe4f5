use std::sync::Arc;

use mia_agents::{Context, Question, Tool, ToolOutput, ToolSpec};
use mia_errors::Result;
use mia_policy::Request;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::builtin::{Call, builtin, in_order, invalid};

const NAME: &str = "ask_user";

/// The `ask_user` tool: puts a question to the host's approver.
pub fn ask_user() -> Arc<dyn Tool> {
    builtin::<Ask>(in_order(ToolSpec::of::<Ask>(
        NAME,
        "Ask the user a question.",
    )))
}

#[derive(Deserialize, JsonSchema)]
struct Ask {
    question: String,
    choices: Option<Vec<String>>,
}

impl Call for Ask {
    fn needs(&self, _: &Context) -> Result<Vec<Request>> {
        match self.question.trim().is_empty() {
            true => Err(invalid("the question is empty")),
            false => Ok(vec![Request::new(NAME, "*")]),
        }
    }

    async fn run(self, cx: &Context) -> Result<ToolOutput> {
        let question = Question::new(self.question).with_choices(self.choices.unwrap_or_default());
        let answer = cx.ask(question).await?;
        let text = match &answer {
            Some(answer) => format!("The user answered: {answer}"),
            None => "Nobody answered. Choose for yourself, and say what you assumed.".to_owned(),
        };
        Ok(ToolOutput::new(text).with("answer", answer))
    }
}
