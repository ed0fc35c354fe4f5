use std::ops::Range;
use std::sync::Arc;

use mia_agents::files::{Style, with_lf};
use mia_agents::{Context, Tool, ToolOutput, ToolSpec};
use mia_errors::Result;
use mia_policy::Request;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Place;
use super::change::{self, Before, Rewrite};
use crate::builtin::{Call, builtin, failed, invalid};

/// The `edit` tool: replaces a text that occurs exactly once in a file, and reports a diff.
pub fn edit() -> Arc<dyn Tool> {
    let description = "Replace one exact, unique piece of text in a file.";
    builtin::<Edit>(ToolSpec::of::<Edit>("edit", description))
}

// Some servers make a model write arguments in the schema's order, which is alphabetical. These
// names put the old text before the new; the aliases are the names that models bring with them.
#[derive(Deserialize, JsonSchema)]
struct Edit {
    #[serde(alias = "filePath", alias = "file_path")]
    path: String,
    #[serde(alias = "oldString", alias = "old_string", alias = "oldText")]
    find: String,
    #[serde(alias = "newString", alias = "new_string", alias = "newText")]
    replace: String,
}

impl Call for Edit {
    fn needs(&self, _: &Context) -> Result<Vec<Request>> {
        if self.find.is_empty() {
            return Err(invalid(
                "find is empty; give the text to replace, or use write for a whole file",
            ));
        }
        // Whether a text is found tells what the file holds.
        Ok(vec![
            mia_policy::edit(&self.path),
            mia_policy::read(&self.path),
        ])
    }

    async fn run(self, cx: &Context) -> Result<ToolOutput> {
        change::apply(self, cx).await
    }

    async fn preview(self, cx: &Context) -> Option<String> {
        change::preview(self, cx).await
    }
}

impl Rewrite for Edit {
    const READS: bool = true;

    fn path(&self) -> &str {
        &self.path
    }

    fn new_text(&self, place: &Place, before: &Before, style: Style) -> Result<String> {
        let name = &place.name;
        let text = match before {
            Before::Text(text) => text,
            Before::Missing => {
                return Err(failed(format!(
                    "{name} does not exist; use write to create it"
                )));
            }
            Before::NotText(error) => {
                return Err(error
                    .clone()
                    .with_message(format!("{name} cannot be edited: {}", error.message())));
            }
        };
        let range = locate(text, &self.find)
            .map_err(|problem| failed(format!("in {name}, {problem}")).with("path", name))?;
        Ok([
            &text[..range.start],
            &style.with_line_ends(&self.replace),
            &text[range.end..],
        ]
        .concat())
    }
}

/// Where `wanted` is in `text`, whichever line ends either has.
fn locate(text: &str, wanted: &str) -> Result<Range<usize>, &'static str> {
    let (plain, wanted) = (with_lf(text), with_lf(wanted));
    let Some(start) = plain.find(&wanted) else {
        return Err("the text to find is not there; read the file and copy the text exactly");
    };
    if plain.rfind(&wanted) != Some(start) {
        return Err("the text to find occurs more than once; include the lines around it");
    }
    Ok(with_carriage_returns(text, start)..with_carriage_returns(text, start + wanted.len()))
}

/// Turns an offset into `with_lf(text)` into one into `text`.
fn with_carriage_returns(text: &str, mut offset: usize) -> usize {
    for (at, _) in text.match_indices("\r\n") {
        if at >= offset {
            break;
        }
        offset += 1;
    }
    offset
}
