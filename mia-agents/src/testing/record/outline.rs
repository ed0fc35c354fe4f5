//! A request as lines of text, which are what is stored, compared and shown in a diff.
//!
//! Call ids, reasoning and provider state are left out: they come from earlier replies, or are made
//! up anew in each run. So is the provider's name, which a replay is free to change.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::masks::rewrite_strings;
use crate::{Attachment, Message, ModelRequest};

pub(super) fn of(request: &ModelRequest, clean: &mut dyn FnMut(&str) -> String) -> Vec<String> {
    let mut outline = Outline {
        lines: Vec::new(),
        clean,
    };
    outline.json("model", &request.model.model().into());
    outline.json("settings", &settings(request));
    outline.text("system", &request.system);
    for tool in request.tools.iter() {
        outline.text(&format!("tool {}", tool.name), &tool.description);
        outline.json("  arguments", &tool.schema);
    }
    if let Some(schema) = &request.output_schema {
        outline.json("output schema", schema);
    }
    request
        .messages
        .iter()
        .for_each(|message| outline.message(message));
    outline.lines
}

fn settings(request: &ModelRequest) -> Value {
    let mut settings = json!({
        "temperature": request.temperature,
        "topP": request.top_p,
        "variant": request.variant,
        "maxOutputTokens": request.max_output_tokens,
        "options": Some(&request.options).filter(|options| !options.is_empty()),
    });
    if let Value::Object(fields) = &mut settings {
        fields.retain(|_, value| !value.is_null());
    }
    hide_credentials(&mut settings);
    settings
}

/// An agent's options may hold a key that the event log has not been told about.
fn hide_credentials(options: &mut Value) {
    const WORDS: [&str; 6] = ["auth", "cookie", "key", "password", "secret", "token"];
    for (name, value) in options.as_object_mut().into_iter().flatten() {
        if value.is_string() && WORDS.iter().any(|word| name.to_lowercase().contains(word)) {
            *value = "[redacted]".into();
        }
        hide_credentials(value);
    }
}

struct Outline<'a> {
    lines: Vec<String>,
    clean: &'a mut dyn FnMut(&str) -> String,
}

impl Outline<'_> {
    fn message(&mut self, message: &Message) {
        match message {
            Message::User(user) => {
                self.text("user", &user.text);
                self.attachments(&user.attachments);
            }
            Message::Assistant(reply) => {
                self.text("assistant", &reply.text);
                for call in &reply.tool_calls {
                    self.json(&format!("call {}", call.name), &call.arguments);
                }
            }
            Message::Tool(result) => {
                let kind = if result.error.is_some() {
                    "failure"
                } else {
                    "result"
                };
                self.text(&format!("{kind} of {}", result.name), &result.text);
                self.attachments(&result.attachments);
            }
        }
    }

    /// The margin keeps a line of the text from passing for a heading.
    fn text(&mut self, heading: &str, text: &str) {
        self.lines.push(format!("{}:", (self.clean)(heading)));
        let text = (self.clean)(text);
        self.lines
            .extend(text.lines().map(|line| format!("  | {line}")));
    }

    fn json(&mut self, heading: &str, value: &Value) {
        let mut value = value.clone();
        value.sort_all_objects();
        rewrite_strings(&mut value, self.clean);
        self.lines
            .push(format!("{}: {value}", (self.clean)(heading)));
    }

    fn attachments(&mut self, attachments: &[Attachment]) {
        for attachment in attachments {
            let digest = Sha256::digest(&attachment.base64);
            let digest: String = digest
                .iter()
                .take(8)
                .map(|byte| format!("{byte:02x}"))
                .collect();
            self.lines
                .push(format!("  attached {} {digest}", attachment.media_type));
        }
    }
}
