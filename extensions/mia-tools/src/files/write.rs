use std::sync::Arc;

use mia_agents::files::Style;
use mia_agents::{Context, Tool, ToolOutput, ToolSpec};
use mia_errors::Result;
use mia_policy::Request;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Place;
use super::change::{self, Before, Rewrite};
use crate::builtin::{Call, builtin, invalid};

/// The `write` tool: creates or replaces a file in one step, and reports a diff.
pub fn write() -> Arc<dyn Tool> {
    let description = "Create a file, or replace all of its content.";
    builtin::<Write>(ToolSpec::of::<Write>("write", description).with_permission("edit"))
}

#[derive(Deserialize, JsonSchema)]
struct Write {
    #[serde(alias = "filePath", alias = "file_path")]
    path: String,
    content: String,
}

impl Call for Write {
    fn needs(&self, _: &Context) -> Result<Vec<Request>> {
        if self.path.is_empty() || self.path.ends_with(std::path::is_separator) {
            return Err(invalid(
                "path must name a file; missing folders are created for you",
            ));
        }
        Ok(vec![mia_policy::edit(&self.path)])
    }

    async fn run(self, cx: &Context) -> Result<ToolOutput> {
        change::apply(self, cx).await
    }

    async fn preview(self, cx: &Context) -> Option<String> {
        change::preview(self, cx).await
    }
}

impl Rewrite for Write {
    const READS: bool = false;

    fn path(&self) -> &str {
        &self.path
    }

    fn new_text(&self, _: &Place, _: &Before, style: Style) -> Result<String> {
        Ok(style.with_line_ends(&self.content))
    }
}
