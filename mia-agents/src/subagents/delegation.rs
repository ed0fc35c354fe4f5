use std::sync::Arc;

use crate::{Hook, ModelRef, UserMessage};

const DEFAULT_MAX_DEPTH: usize = 4;

/// A piece of work for a subagent, for [`Context::delegate`](crate::Context::delegate) or
/// [`Context::start_job`](crate::Context::start_job).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Delegation {
    /// The subagent's key.
    pub agent: String,
    /// What it is asked.
    pub prompt: UserMessage,
    /// A few words for lists. When empty, the start of the prompt stands in.
    pub description: String,
    /// Whether it starts with the parent's history, as far as pruning would keep it.
    pub forked: bool,
    /// A model to use instead of the subagent's own.
    pub model: Option<ModelRef>,
    /// The id of an earlier delegation to the same agent, whose session takes this one too.
    pub continues: Option<usize>,
    /// The deepest that the subagent may be: 4 unless changed.
    pub max_depth: usize,
    pub(crate) is_whole_call: bool,
    pub(crate) hooks: Vec<Arc<dyn Hook>>,
}

impl Delegation {
    /// Gives `prompt` to `agent`, in a fresh context.
    pub fn new(agent: impl Into<String>, prompt: impl Into<UserMessage>) -> Self {
        Self {
            agent: agent.into(),
            prompt: prompt.into(),
            description: String::new(),
            forked: false,
            model: None,
            continues: None,
            max_depth: DEFAULT_MAX_DEPTH,
            is_whole_call: false,
            hooks: Vec::new(),
        }
    }

    /// Starts the subagent with a copy of the parent's history.
    #[must_use]
    pub fn forked(mut self) -> Self {
        self.forked = true;
        self
    }

    /// Uses this model instead of the subagent's own.
    #[must_use]
    pub fn with_model(mut self, model: ModelRef) -> Self {
        self.model = Some(model);
        self
    }

    /// Adds a hook for the subagent, and for those that it delegates to.
    #[must_use]
    pub fn with_hook(mut self, hook: impl Hook) -> Self {
        self.hooks.push(Arc::new(hook));
        self
    }

    /// Says that the running tool call does nothing but this delegation. A turn that is resumed
    /// after a crash then makes the call again, and the subagent goes on from its last recorded step.
    #[must_use]
    pub fn resumable(mut self) -> Self {
        self.is_whole_call = true;
        self
    }

    pub(crate) fn title(&self) -> String {
        const MOST_CHARACTERS: usize = 60;
        let text = match self.description.trim() {
            "" => self.prompt.text.trim(),
            given => given,
        };
        let line = text.lines().next().unwrap_or_default();
        line.chars().take(MOST_CHARACTERS).collect()
    }
}
