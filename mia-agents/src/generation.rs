//! Having a model draft an agent from a description.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use mia_errors::{NamedError, Result, names, parse_or_error};
use mia_policy::Source;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::config::ConfigEditor;
use crate::tool::schema_of;
use crate::{Config, Context, Mode, ModelRequest, OutputSchema};

const INSTRUCTIONS: &str = "You define an agent for a coding assistant, from the user's description. \
Answer with JSON alone:
- key: a short name of lower-case letters, digits and hyphens.
- description: one sentence that says when to use the agent.
- mode: `primary` if the user talks to it, `subagent` if other agents delegate to it, `all` for both.
- prompt: its instructions, addressed to it as \"You\".
- permissions: all that it may do. Anything else is denied. Give the fewest that the job needs: \
an agent that reviews, explains or searches gets no `edit`. A pattern narrows a permission to some \
paths (`docs/*`) or commands (`git diff *`), and `*` means all. Give `bash` for named commands only.";

/// An agent that a model has drafted, and that would load as it is. Show it, then
/// [`save`](Self::save) it.
///
/// Its permissions are a `tools` list, which denies all else and never lifts a rule of the user's.
#[derive(Clone, Debug)]
pub struct AgentDraft {
    key: String,
    entry: Entry,
}

/// The draft as the config has it.
#[derive(Clone, Debug, Serialize)]
struct Entry {
    description: String,
    mode: Mode,
    tools: Vec<String>,
    prompt: String,
}

/// The draft as the model gives it.
#[derive(Deserialize, JsonSchema)]
struct Proposal {
    key: String,
    description: String,
    mode: Mode,
    prompt: String,
    permissions: Vec<Grant>,
}

#[derive(Deserialize, JsonSchema)]
struct Grant {
    permission: String,
    #[serde(default)]
    pattern: String,
}

impl Context {
    /// Has this context's model draft an agent for `description`, with the least permissions that
    /// fit. A draft that would not load, or whose key is taken, goes back to the model with the reason.
    pub async fn draft_agent(&self, description: &str) -> Result<AgentDraft> {
        if description.trim().is_empty() {
            let message = "the description is empty; say what the agent is for";
            return Err(NamedError::new(names::api::INVALID_REQUEST, message));
        }
        let specs = || self.agents().tools().iter().map(|tool| tool.spec());
        let judge = Arc::new(Judge {
            config: self.agents().config(),
            permissions: specs().map(|spec| spec.permission.clone()).collect(),
        });
        let mut schema = schema_of::<Proposal>();
        if !judge.permissions.is_empty() {
            schema["properties"]["permissions"]["items"]["properties"]["permission"]["enum"] =
                json!(judge.permissions);
        }
        let checker = Arc::clone(&judge);
        let schema = OutputSchema::new(schema, move |value| checker.accept(value).map(drop));

        let tools = specs().map(|spec| {
            let summary = spec.description.lines().next().unwrap_or_default();
            format!("\n- {}: {summary}", spec.permission)
        });
        let taken: Vec<_> = self.config().agents().map(|agent| agent.key()).collect();
        let system = format!(
            "{INSTRUCTIONS}\n\nThe permissions, with what each lets it do:{}\n\nThese keys are taken: {}.\n\n{}",
            tools.collect::<String>(),
            taken.join(", "),
            schema.instruction()
        );
        let request = ModelRequest::new(system, description);
        judge.accept(&self.generate_json(request, &schema).await?)
    }
}

impl AgentDraft {
    /// The agent's key.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// What would be saved under `agent.<key>`.
    pub fn entry(&self) -> &impl Serialize {
        &self.entry
    }

    /// Adds the agent to the config at `path`, which is created if need be. The rest of the file
    /// stays as it is.
    pub fn save(&self, path: impl Into<PathBuf>) -> Result<()> {
        let path = path.into();
        let mut editor = ConfigEditor::open(&path)?;
        if !editor.add(&["agent", &self.key], &self.entry)? {
            let (file, key) = (path.display(), &self.key);
            let message =
                format!("{file} has an agent `{key}` already; remove it, or draft another");
            return Err(NamedError::new(names::config::INVALID_FIELD, message).with("agent", key));
        }
        editor.save()
    }
}

/// Decides whether a proposal can be used.
struct Judge {
    config: Arc<Config>,
    permissions: BTreeSet<String>,
}

impl Judge {
    fn accept(&self, proposal: &Value) -> Result<AgentDraft> {
        let proposal: Proposal = parse_or_error(names::agent::INVALID_RESPONSE, proposal)?;
        let key = proposal.key.trim().to_owned();
        let is_defined = self.config.source(&["agent", &key]) != Source::BuiltIn;
        if is_defined || self.config.agent(&key).is_ok() {
            return Err(unusable(format!(
                "the key `{key}` is taken; choose another"
            )));
        }
        let mut tools = Vec::new();
        for grant in &proposal.permissions {
            let tool = self.listed(grant)?;
            if !tools.contains(&tool) {
                tools.push(tool);
            }
        }
        let entry = Entry {
            description: proposal.description.trim().to_owned(),
            mode: proposal.mode,
            tools,
            prompt: proposal.prompt.trim().to_owned(),
        };
        if entry.description.is_empty() || entry.prompt.is_empty() {
            return Err(unusable("`description` and `prompt` must not be empty"));
        }
        let layer = json!({ "agent": { &key: &entry } }).to_string();
        // The loader would replace these with a variable's value or a file's text.
        if layer.contains("{env:") || layer.contains("{file:") || entry.prompt.starts_with('@') {
            let message =
                "write plain text: no `{env:…}`, no `{file:…}`, and no `@` to open the prompt";
            return Err(unusable(message));
        }
        let alone = Config::loader(self.config.root())
            .bare()
            .json(layer)
            .load()?;
        alone.policy(&key)?;
        match alone.warnings().first() {
            Some(warning) => Err(warning.clone()),
            None => Ok(AgentDraft { key, entry }),
        }
    }

    /// A grant as an item of a `tools` list.
    fn listed(
        &self,
        Grant {
            permission,
            pattern,
        }: &Grant,
    ) -> Result<String> {
        if !self.permissions.contains(permission) {
            let known = json!(self.permissions);
            return Err(unusable(format!(
                "`{permission}` is no permission; use only {known}"
            )));
        }
        match pattern.trim() {
            "" | "*" => Ok(permission.clone()),
            // A bracket would end the item, and what follows would grant more.
            pattern if pattern.contains(['(', ')']) => Err(unusable(
                "a pattern cannot hold round brackets; use `*` in their place",
            )),
            pattern => Ok(format!("{permission}({pattern})")),
        }
    }
}

fn unusable(message: impl Into<String>) -> NamedError {
    NamedError::new(names::agent::INVALID_RESPONSE, message)
}
