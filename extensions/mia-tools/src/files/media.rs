//! Images and documents that a model can look at.

use mia_agents::{Attachment, ToolOutput};

use super::disk::MAX_BYTES;

/// In base64 this is 5 MB, the lowest limit among the providers.
const MAX_IMAGE_BYTES: usize = 3_750_000;
const PDF: &str = "application/pdf";

/// The output for a file of `size` bytes that starts with `bytes`, if it is an image or a PDF.
pub(crate) fn attachment(name: &str, bytes: &[u8], size: u64) -> Option<ToolOutput> {
    media_type(bytes).map(|media_type| attach(name, media_type, bytes, size))
}

/// Goes by content, since providers refuse an image whose type is misnamed.
fn media_type(bytes: &[u8]) -> Option<&'static str> {
    const STARTS: [(&[u8], &str); 5] = [
        (b"\x89PNG\r\n\x1a\n", "image/png"),
        (b"\xFF\xD8\xFF", "image/jpeg"),
        (b"GIF87a", "image/gif"),
        (b"GIF89a", "image/gif"),
        (b"%PDF-", PDF),
    ];
    if bytes.starts_with(b"RIFF") && bytes.get(8..12) == Some(b"WEBP") {
        return Some("image/webp");
    }
    let known = STARTS.iter().find(|(start, _)| bytes.starts_with(start));
    known.map(|&(_, media_type)| media_type)
}

fn attach(name: &str, media_type: &str, bytes: &[u8], size: u64) -> ToolOutput {
    let limit = if media_type == PDF {
        MAX_BYTES
    } else {
        MAX_IMAGE_BYTES
    };
    if bytes.len() > limit {
        return format!("{name} ({media_type}, {size} bytes) is too large to attach; the limit is {limit} bytes.").into();
    }
    ToolOutput::new(format!("{name} is attached."))
        .with_attachment(Attachment::new(media_type, bytes))
}
