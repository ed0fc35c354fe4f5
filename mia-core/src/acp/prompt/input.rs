//! The blocks of a prompt, as one message.

use agent_client_protocol::v1::schema::{ContentBlock, EmbeddedResourceResource as Resource};
use mia_agents::{Attachment, UserMessage};
use mia_errors::Result;
use mia_runtime::text;
use url::Url;

use crate::acp::link::invalid;
use crate::acp::markdown::fenced;

/// A file is named where the user mentioned it. Its content follows the user's words, in a code
/// block, where nothing in it counts as theirs.
pub(super) fn message(blocks: Vec<ContentBlock>) -> Result<UserMessage> {
    let (mut message, mut contents) = (UserMessage::default(), String::new());
    for block in blocks {
        let words = match block {
            ContentBlock::Text(block) => block.text,
            ContentBlock::ResourceLink(link) => name(&link.uri),
            ContentBlock::Image(image) => {
                let image = Attachment::from_base64(image.mime_type, image.data);
                message.attachments.push(image);
                continue;
            }
            ContentBlock::Resource(embedded) => match embedded.resource {
                Resource::TextResourceContents(file) => {
                    let name = name(&file.uri);
                    contents += &format!("\n\n{name}:\n{}", fenced("", &file.text));
                    name
                }
                Resource::BlobResourceContents(file) => {
                    // Of any other file, a model can only use the name.
                    let kind = file.mime_type;
                    let kind =
                        kind.filter(|it| it.starts_with("image/") || it == "application/pdf");
                    let attachment = kind.map(|kind| Attachment::from_base64(kind, file.blob));
                    message.attachments.extend(attachment);
                    name(&file.uri)
                }
                _ => return Err(invalid("that kind of resource cannot be sent to a model")),
            },
            _ => {
                return Err(invalid(
                    "a prompt can hold text, images and files, and no audio",
                ));
            }
        };
        let touches = |end: Option<char>| end.is_some_and(|it| !it.is_whitespace());
        if touches(message.text.chars().next_back()) && touches(words.chars().next()) {
            message.text.push(' ');
        }
        message.text += &words;
    }
    message.text += &contents;
    if message.text.trim().is_empty() && message.attachments.is_empty() {
        return Err(invalid("the prompt is empty; say what you want"));
    }
    Ok(message)
}

/// A file's path, as tools take it, or else the URI.
fn name(uri: &str) -> String {
    let file = Url::parse(uri).ok().filter(|url| url.scheme() == "file");
    let path = file.as_ref().and_then(|url| url.to_file_path().ok());
    let name = path.map_or_else(|| uri.to_owned(), |path| path.display().to_string());
    let name = text::one_line(&name);
    match file.as_ref().and_then(Url::fragment) {
        Some(lines) => format!("`{name}` ({lines})"),
        None => format!("`{name}`"),
    }
}
