//! The `council_session` tool.

use mia_agents::{Context, Tool, ToolOutput, ToolSpec, async_trait};
use mia_errors::{Result, names, parse_or_error};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{COUNCIL_SESSION, Council};

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// The question, with all that is needed to answer it.
    #[serde(alias = "prompt")]
    question: String,
    /// Which members to ask. Leave it out for the usual ones.
    preset: Option<String>,
}

pub(super) struct CouncilSession(ToolSpec);

impl CouncilSession {
    pub(super) fn new(presets: &[String]) -> Self {
        let description = format!(
            "Put one question to several models, which read the project and answer independently. \
             It is slow and costly. Presets: {}",
            presets.join(", ")
        );
        Self(ToolSpec::of::<Arguments>(COUNCIL_SESSION, description).read_only())
    }
}

#[async_trait]
impl Tool for CouncilSession {
    fn spec(&self) -> &ToolSpec {
        &self.0
    }

    async fn call(&self, arguments: &Value, cx: &Context) -> Result<ToolOutput> {
        let arguments: Arguments = parse_or_error(names::tool::INVALID_ARGUMENTS, arguments)?;
        let preset = arguments
            .preset
            .as_deref()
            .filter(|it| !it.trim().is_empty());
        let verdict = Council::convene(cx, &arguments.question, preset).await?;
        Ok(ToolOutput::new(verdict.to_string()).with("verdict", verdict))
    }
}
