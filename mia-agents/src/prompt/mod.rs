//! System prompts: an agent's template, filled in, then the project's instructions.

use std::collections::BTreeMap;

use crate::agent::Agent;
use crate::config::Config;

/// Past this size nothing more is filled in, so that a template cannot multiply a long value.
const MAX_BYTES: usize = 16 << 20;

/// For an agent that has no prompt of its own.
const PLAIN_PROMPT: &str =
    "You are {{agent.name}}, an assistant working in the user's project. {{agent.description}}";

/// Values for a prompt's `{{name}}` placeholders. They win over those that mia fills in itself.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PromptVariables(BTreeMap<String, String>);

impl PromptVariables {
    /// No values.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets one value.
    #[must_use]
    pub fn with(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.0.insert(name.into(), value.into());
        self
    }

    /// Fills in `template`. Unknown braces stay as they are, and no value is expanded again.
    ///
    /// ```
    /// let variables = mia_agents::PromptVariables::new().with("user", "{{date}}");
    /// assert_eq!(variables.fill("Hi {{ user }}, {{other}}"), "Hi {{date}}, {{other}}");
    /// ```
    pub fn fill(&self, template: &str) -> String {
        let mut filled = String::with_capacity(template.len());
        for piece in template.split_inclusive("}}") {
            let placeholder = piece
                .strip_suffix("}}")
                .and_then(|open| open.rsplit_once("{{"));
            match placeholder.and_then(|(before, name)| Some((before, self.0.get(name.trim())?))) {
                Some((before, value)) if filled.len() < MAX_BYTES => filled.extend([before, value]),
                _ => filled.push_str(piece),
            }
        }
        filled
    }
}

impl Config {
    /// The agent's prompt, then `AGENTS.md` and the `instructions` files, then a line on where
    /// and when it works. What changes most often comes last, so that providers' caches hit.
    pub fn system_prompt(&self, agent: &Agent, variables: &PromptVariables) -> String {
        let model = agent.models().first().or(self.models().first());
        let mut all = PromptVariables::new()
            .with("agent.key", agent.key())
            .with("agent.name", agent.name())
            .with("agent.description", agent.description())
            .with("projectRoot", self.root().to_string_lossy())
            .with("cwd", self.cwd().to_string_lossy())
            .with("date", today())
            .with("platform", std::env::consts::OS)
            .with("model", model.map(ToString::to_string).unwrap_or_default())
            .with("tools", "");
        all.0.extend(variables.0.clone());

        let template = Some(agent.prompt()).filter(|it| !it.trim().is_empty());
        let mut parts = vec![all.fill(template.unwrap_or(PLAIN_PROMPT)).trim().to_owned()];
        for file in self
            .instructions
            .iter()
            .filter(|it| !it.text.trim().is_empty())
        {
            let name = file.path.strip_prefix(self.root()).unwrap_or(&file.path);
            parts.push(format!(
                "Instructions from {}:\n{}",
                name.display(),
                file.text.trim()
            ));
        }
        // No absolute path: shown one, small models invent others. A prompt can ask for `{{cwd}}`.
        parts.push(all.fill(
            "Platform: {{platform}}. Date: {{date}}. Paths are relative to the working directory.",
        ));
        parts.join("\n\n")
    }
}

/// In UTC.
fn today() -> String {
    jiff::Timestamp::now().strftime("%Y-%m-%d").to_string()
}
