//! From a response to what the model is told.

use encoding_rs::{Encoding, UTF_8};
use mia_agents::{Clip, Context, ToolOutput};
use mia_errors::Result;
use reqwest::Response;
use reqwest::header::CONTENT_TYPE;
use url::Url;

use super::{markdown, unreachable};
use crate::builtin::{blocking, failed};
use crate::files::attachment;

const MAX_BYTES: usize = 5 << 20;

pub(super) async fn read(mut response: Response, url: Url, cx: &Context) -> Result<ToolOutput> {
    let status = response.status();
    let content_type = response
        .headers()
        .get(CONTENT_TYPE)
        .and_then(|value| value.to_str().ok());
    let content_type = content_type.unwrap_or_default().to_ascii_lowercase();
    let mut body = Vec::new();
    while let Some(chunk) = response
        .chunk()
        .await
        .map_err(|error| unreachable(&url, &error))?
    {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_BYTES {
            return Err(failed(format!("{url} is over {} MiB", MAX_BYTES >> 20)));
        }
    }
    let base = url.clone();
    let mut output = blocking(cx, move |_| Ok(convert(&body, &content_type, &base))).await?;
    output.text = Clip::text(cx, &output.text).await;
    if !status.is_success() {
        let error = failed(format!("{url} answered {status}"));
        output.text = format!("Error: {}\n{}", error.message(), output.text);
        output = output.with_error(error.with("status", status.as_u16()));
    }
    Ok(output
        .with("url", url.as_str())
        .with("status", status.as_u16()))
}

fn convert(body: &[u8], content_type: &str, url: &Url) -> ToolOutput {
    if let Some(attached) = attachment(url.as_str(), body, body.len() as u64) {
        return attached;
    }
    let start = String::from_utf8_lossy(&body[..body.len().min(1024)]).to_ascii_lowercase();
    let is_html =
        content_type.contains("html") || (content_type.is_empty() && start.contains("<html"));
    let encoding = charset(content_type).or_else(|| {
        charset(&start)
            .filter(|_| is_html)
            .map(Encoding::output_encoding)
    });
    let (text, ..) = encoding.unwrap_or(UTF_8).decode(body);
    let text = match is_html {
        true => markdown::from_html(&text, url),
        false if text.contains('\0') => format!("{url} is a binary file of {} bytes.", body.len()),
        false => text.into_owned(),
    };
    if text.trim().is_empty() {
        "The page has no text.".into()
    } else {
        text.into()
    }
}

/// The encoding named in a `Content-Type` header or a `<meta>` tag.
fn charset(text: &str) -> Option<&'static Encoding> {
    let (_, rest) = text.split_once("charset=")?;
    let label = rest
        .trim_start_matches(['"', '\''])
        .split(['"', '\'', ';', ' ', '>', '/'])
        .next()?;
    Encoding::for_label(label.as_bytes())
}
