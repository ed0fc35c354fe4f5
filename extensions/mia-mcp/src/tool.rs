//! One tool of a server, as a mia tool.

use std::sync::Arc;

use mia_agents::{Attachment, Clip, Context, Tool, ToolOutput, ToolSpec, async_trait};
use mia_errors::{NamedError, Result, names};
use rmcp::model::{CallToolRequestParams, ContentBlock, ResourceContents};
use serde_json::Value;

use crate::naming::tool_name;
use crate::server::Server;

/// What every provider that takes attachments accepts.
const ATTACHABLE: [&str; 5] = [
    "image/png",
    "image/jpeg",
    "image/gif",
    "image/webp",
    "application/pdf",
];

pub(crate) struct McpTool {
    server: Arc<Server>,
    /// What the server calls it.
    own_name: String,
    spec: ToolSpec,
}

impl McpTool {
    pub(crate) fn new(server: Arc<Server>, listed: &rmcp::model::Tool) -> Self {
        let mut spec = ToolSpec::new(
            tool_name(&server.settings().name, &listed.name),
            listed.description.as_deref().unwrap_or_default(),
            Value::Object(listed.input_schema.as_ref().clone()),
        );
        // The server's word is good enough for scheduling, and not for `read_only`, which hooks rely on.
        spec.concurrent = listed
            .annotations
            .as_ref()
            .and_then(|hints| hints.read_only_hint)
            == Some(true);
        Self {
            server,
            own_name: listed.name.to_string(),
            spec,
        }
    }
}

#[async_trait]
impl Tool for McpTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    async fn call(&self, arguments: &Value, cx: &Context) -> Result<ToolOutput> {
        let arguments = arguments.as_object().cloned().unwrap_or_default();
        let call = CallToolRequestParams::new(self.own_name.clone()).with_arguments(arguments);
        let calling = async { self.server.connection(cx).await?.call(call).await };
        let result = cx.until_cancelled(calling).await??;

        let mut output = ToolOutput::default();
        let mut texts: Vec<_> = result
            .content
            .into_iter()
            .map(|block| take(block, &mut output.attachments))
            .collect();
        if texts.is_empty() {
            texts.extend(result.structured_content.map(|value| value.to_string()));
        }
        output.text = Clip::text(cx, &texts.join("\n")).await;
        if result.is_error == Some(true) {
            let error = NamedError::new(names::tool::EXECUTION_FAILED, output.text.clone());
            output = output.with_error(error.with("server", &self.server.settings().name));
        }
        Ok(output)
    }
}

/// The block as text. What can be attached is, and other binary content is named.
fn take(block: ContentBlock, attachments: &mut Vec<Attachment>) -> String {
    let (media_type, base64) = match block {
        ContentBlock::Text(content) => return content.text,
        ContentBlock::ResourceLink(link) => return format!("[{}: {}]", link.name, link.uri),
        ContentBlock::Image(image) => (image.mime_type, image.data),
        ContentBlock::Audio(audio) => (audio.mime_type, audio.data),
        ContentBlock::Resource(embedded) => match embedded.resource {
            ResourceContents::TextResourceContents { text, .. } => return text,
            ResourceContents::BlobResourceContents {
                mime_type, blob, ..
            } => (mime_type.unwrap_or_default(), blob),
            _ => return "[A resource of an unknown kind.]".into(),
        },
        _ => return "[Content of an unknown kind.]".into(),
    };
    if !ATTACHABLE.contains(&media_type.as_str()) {
        return format!("[Binary content ({media_type}), which is not shown.]");
    }
    let note = format!("[Attached: {media_type}.]");
    attachments.push(Attachment::from_base64(media_type, base64));
    note
}
