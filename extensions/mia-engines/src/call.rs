use mia_agents::{Attachment, Message, ModelInfo, ModelRequest, Reply};
use serde_json::Value;

use crate::LOG;
use crate::extra::Extra;
use crate::json::to_text;
use crate::options::{Options, same_name};
use crate::transport::Fault;

/// The options that ask for reasoning, in any format.
const REASONING_OPTIONS: [&str; 4] = ["reasoningEffort", "effort", "thinking", "thinkingConfig"];

/// A request as one server is to get it.
///
/// Servers that share a format differ in what they take, and so do the models of one provider. No
/// table of that stays true, so a call starts with everything and [gives up](Self::adapt_to) what a
/// refusal names.
#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub(crate) request: ModelRequest,
    /// The model's id on the wire.
    pub(crate) model: String,
    pub(crate) host: String,
    /// The model's own output limit, for a request that sets none.
    model_limit: Option<u64>,
    /// Whether the limit goes under OpenAI's newer name, `max_completion_tokens`.
    pub(crate) has_new_limit_name: bool,
    pub(crate) asks_for_usage: bool,
    sends_images: bool,
    sends_documents: bool,
    sends_state: bool,
}

impl Call {
    pub(crate) fn new(
        mut request: ModelRequest,
        model: &str,
        host: &str,
        info: &ModelInfo,
    ) -> Self {
        let options = Options(&request.options);
        let configured_limit = ["maxOutputTokens", "maxTokens", "maxCompletionTokens"]
            .iter()
            .find_map(|name| options.get(name)?.as_u64());
        request.max_output_tokens = request.max_output_tokens.or(configured_limit);
        // Configs often repeat the context size here, which would leave no room for the prompt.
        let leaves_room = |&output: &u64| info.context_tokens.is_none_or(|all| output < all);
        Self {
            request,
            model: model.to_owned(),
            host: host.to_owned(),
            model_limit: info
                .output_tokens
                .filter(|&output| output > 0)
                .filter(leaves_room),
            has_new_limit_name: host == "api.openai.com" || host.ends_with(".openai.azure.com"),
            asks_for_usage: true,
            sends_images: info.sees_images != Some(false),
            sends_documents: true,
            sends_state: true,
        }
    }

    pub(crate) fn provider(&self) -> &str {
        self.request.model.provider()
    }

    pub(crate) fn options(&self) -> Options<'_> {
        Options(&self.request.options)
    }

    pub(crate) fn output_limit(&self) -> Option<u64> {
        self.request.max_output_tokens.or(self.model_limit)
    }

    /// The reasoning effort, such as `high`.
    pub(crate) fn effort(&self) -> Option<&str> {
        let option = |name| self.options().get(name)?.as_str();
        let effort = self.request.variant.as_deref();
        let effort = effort
            .or_else(|| option("reasoningEffort"))
            .or_else(|| option("effort"));
        effort.filter(|effort| !matches!(*effort, "" | "default"))
    }

    /// The opaque state that this provider, and no other, left in `reply`.
    pub(crate) fn state<'a>(&self, reply: &'a Reply) -> &'a Value {
        let state = reply.provider_state.get(self.provider());
        state.filter(|_| self.sends_state).unwrap_or(&Value::Null)
    }

    /// Whether the model can be sent `attachment`. If not, it is told what it misses.
    pub(crate) fn takes(&self, attachment: &Attachment) -> bool {
        match attachment.media_type.as_str() {
            "image/png" | "image/jpeg" | "image/gif" | "image/webp" => self.sends_images,
            "application/pdf" => self.sends_documents,
            _ => false,
        }
    }

    /// The system prompt, with the output schema for a server that will not enforce it.
    pub(crate) fn system_with_schema(&self) -> String {
        let Some(schema) = &self.request.output_schema else {
            return self.request.system.to_string();
        };
        let (system, schema) = (&self.request.system, to_text(schema));
        let both = format!("{system}\n\nReply with JSON alone, fitting this JSON Schema: {schema}");
        both.trim_start().to_owned()
    }

    /// Leaves out the optional part that a refusal names, or gives the fault back. Each part goes
    /// at most once, so asking again after each success comes to an end.
    pub(crate) fn adapt_to(&mut self, fault: Fault) -> Result<(), Fault> {
        let named = Extra::named_in(&fault.complaint().unwrap_or_default());
        let part = named
            .into_iter()
            .find(|&extra| self.give_up(extra))
            .ok_or(fault)?;
        mia_log::warn!(LOG, "the server refused a part of the request; asking without it", part = ?part, model = self.model);
        Ok(())
    }

    /// Whether the call had `extra`, which it now has not.
    fn give_up(&mut self, extra: Extra) -> bool {
        use std::mem::{replace, take};
        match extra {
            Extra::TopP => self.request.top_p.take().is_some(),
            Extra::Temperature => self.request.temperature.take().is_some(),
            Extra::StreamOptions => take(&mut self.asks_for_usage),
            Extra::OldLimitName => !replace(&mut self.has_new_limit_name, true),
            Extra::ModelLimit => {
                self.request.max_output_tokens.is_none() && self.model_limit.take().is_some()
            }
            Extra::OutputSchema => {
                self.request.system = self.system_with_schema().into();
                self.request.output_schema.take().is_some()
            }
            Extra::EarlierReasoning => self.has_state() && take(&mut self.sends_state),
            Extra::Effort => {
                let options = &mut self.request.options;
                let before = options.len();
                options.retain(|key, _| !REASONING_OPTIONS.iter().any(|name| same_name(key, name)));
                self.request.variant.take().is_some() || options.len() < before
            }
            Extra::Documents => {
                !self.attachments().all(Attachment::is_image) && take(&mut self.sends_documents)
            }
            Extra::Images => {
                self.attachments().any(Attachment::is_image) && take(&mut self.sends_images)
            }
        }
    }

    fn has_state(&self) -> bool {
        let mut messages = self.request.messages.iter();
        messages.any(
            |message| matches!(message, Message::Assistant(reply) if !self.state(reply).is_null()),
        )
    }

    fn attachments(&self) -> impl Iterator<Item = &Attachment> {
        self.request
            .messages
            .iter()
            .flat_map(|message| match message {
                Message::User(message) => message.attachments.as_slice(),
                Message::Tool(result) => result.attachments.as_slice(),
                Message::Assistant(_) => &[],
            })
    }
}
