//! The `skill` tool of one turn.

use async_trait::async_trait;
use mia_agents::{Context, Tool, ToolOutput, ToolSpec};
use mia_errors::{Result, names, parse_or_error};
use mia_policy::Request;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{SKILL, Skill};
use crate::builtin::{excerpt, invalid};

const MAX_BODY_BYTES: usize = 128 << 10;

pub(super) struct Load {
    spec: ToolSpec,
    skills: Vec<Skill>,
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    name: String,
}

impl Load {
    pub(super) fn new(skills: Vec<Skill>) -> Self {
        let spec = ToolSpec::of::<Arguments>(SKILL, "Load a skill's instructions.").read_only();
        Self { spec, skills }
    }
}

fn name_in(arguments: &Value) -> Result<String> {
    parse_or_error(names::tool::INVALID_ARGUMENTS, arguments).map(|Arguments { name }| name)
}

#[async_trait]
impl Tool for Load {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn needs(&self, arguments: &Value, _: &Context) -> Result<Vec<Request>> {
        Ok(vec![Request::new(SKILL, name_in(arguments)?)])
    }

    async fn call(&self, arguments: &Value, cx: &Context) -> Result<ToolOutput> {
        let name = name_in(arguments)?;
        let Some(skill) = self.skills.iter().find(|skill| skill.name == name) else {
            let known: Vec<_> = self
                .skills
                .iter()
                .map(|skill| skill.name.as_str())
                .collect();
            return Err(invalid(format!(
                "there is no skill {name:?}; the skills are: {}",
                known.join(", ")
            )));
        };
        let mut text = excerpt(cx, &skill.body, MAX_BODY_BYTES);
        if let Some(folder) = skill.file.as_ref().and_then(|file| file.parent()) {
            text += &format!("\n\n[This skill's files are in {}]", folder.display());
        }
        Ok(ToolOutput::new(text).with("name", name))
    }
}
