//! Slash commands: what a user asks of a feature, not of a model.

use std::sync::Arc;

use async_trait::async_trait;
use mia_errors::{NamedError, Result, names};
use mia_runtime::support::catch_panic;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Agents, Session};

/// Something that a user runs by typing `/name`. A [`Hook`](crate::Hook) offers it, and every
/// frontend reaches it through [`Session::command`]. A model cannot run one.
#[async_trait]
pub trait Command: Send + Sync + 'static {
    /// Its name, and what help and completion show.
    fn spec(&self) -> CommandSpec;

    /// Runs it. `arguments` is the rest of the line, trimmed.
    async fn run(&self, arguments: &str, session: &Session) -> Result<CommandOutput>;
}

/// What a frontend shows of a command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CommandSpec {
    /// The name, without its slash: lower-case letters, digits and hyphens.
    pub name: String,
    /// What it does, in a line.
    pub description: String,
    /// The arguments that it takes, such as `[NAME]`.
    pub hint: String,
    /// The words that its first argument can be, for completion.
    pub choices: Vec<String>,
}

impl CommandSpec {
    /// A command without arguments.
    pub fn new(name: impl Into<String>, description: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            hint: String::new(),
            choices: Vec::new(),
        }
    }

    /// Describes its arguments.
    #[must_use]
    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = hint.into();
        self
    }

    /// Adds words that its first argument can be.
    #[must_use]
    pub fn with_choices(mut self, choices: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.choices.extend(choices.into_iter().map(Into::into));
        self
    }
}

/// What a command gives back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CommandOutput {
    /// What to show, as plain text.
    pub text: String,
    /// The same as data, or null.
    pub data: Value,
    /// A prompt that the frontend sends next, as if the user had typed it.
    pub prompt: Option<String>,
}

impl CommandOutput {
    /// Text to show.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            data: Value::Null,
            prompt: None,
        }
    }

    /// Adds the same as data.
    #[must_use]
    pub fn with_data(mut self, data: Value) -> Self {
        self.data = data;
        self
    }

    /// Has the frontend send `prompt` next.
    #[must_use]
    pub fn with_prompt(mut self, prompt: impl Into<String>) -> Self {
        self.prompt = Some(prompt.into());
        self
    }
}

impl Agents {
    /// The commands that the hooks offer, by name.
    pub fn commands(&self) -> Vec<CommandSpec> {
        let offered = self.offered_commands().into_iter();
        offered.map(|(spec, _)| spec).collect()
    }

    /// Of two with one name, the later hook's stands.
    fn offered_commands(&self) -> Vec<(CommandSpec, Arc<dyn Command>)> {
        let config = self.config();
        let hooks = self.hooks().iter().rev();
        let commands = hooks.flat_map(|hook| hook.commands(&config));
        let mut offered: Vec<_> = commands.map(|command| (command.spec(), command)).collect();
        offered.sort_by(|(a, _), (b, _)| a.name.cmp(&b.name));
        offered.dedup_by(|(a, _), (b, _)| a.name == b.name);
        offered
    }
}

impl Session {
    /// Runs `line` if it is a slash command. `None` means that it is a prompt, as
    /// `/etc/hosts is wrong` and `/tmp is full` are.
    ///
    /// A lone `/word` that names no command, or a near miss of one, is `command.not_found`.
    pub async fn command(&self, line: &str) -> Result<Option<CommandOutput>> {
        let Some((name, arguments)) = split(line) else {
            return Ok(None);
        };
        let offered = self.agents().offered_commands();
        let outcome = match offered.iter().find(|(spec, _)| spec.name == name) {
            Some((_, command)) => {
                self.agents().reported(self.check_writable())?;
                let running = command.run(arguments, self);
                let output = catch_panic(names::agent::PANICKED, "a command", running).await;
                output.map(Some)
            }
            None => unknown(&name, arguments, offered.iter().map(|(spec, _)| spec)),
        };
        self.agents().reported(outcome)
    }
}

/// The name, in lower case, and the arguments of a line that looks like a command.
fn split(line: &str) -> Option<(String, &str)> {
    const LONGEST_NAME: usize = 64;
    let line = line.trim().strip_prefix('/')?;
    let (name, arguments) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let is_name = (1..=LONGEST_NAME).contains(&name.len())
        && name
            .bytes()
            .all(|it| it.is_ascii_alphanumeric() || it == b'-');
    is_name.then(|| (name.to_ascii_lowercase(), arguments.trim()))
}

fn unknown<'a>(
    name: &str,
    arguments: &str,
    mut known: impl Iterator<Item = &'a CommandSpec>,
) -> Result<Option<CommandOutput>> {
    let advice = match known.find(|spec| strsim::damerau_levenshtein(name, &spec.name) == 1) {
        Some(near) => format!("did you mean `/{}`?", near.name),
        None if arguments.is_empty() => "to send it as a prompt, add more words".to_owned(),
        None => return Ok(None),
    };
    let message = format!("there is no command `/{name}`; {advice}");
    Err(NamedError::new(names::command::NOT_FOUND, message).with("command", name))
}
