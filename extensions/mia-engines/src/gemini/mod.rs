//! The Gemini API's `streamGenerateContent`.

mod reply;
mod request;

use reqwest::Url;
use serde_json::Value;

use crate::call::Call;
use crate::format::{Decoder, Format, append};

#[derive(Debug)]
pub(crate) struct Gemini;

impl Format for Gemini {
    fn route(&self, url: &mut Url, model: &str) {
        if url.path() == "/" {
            append(url, ["v1beta"]);
        }
        let named = model
            .split_once('/')
            .filter(|(kind, _)| matches!(*kind, "models" | "tunedModels"));
        let (kind, model) = named.unwrap_or(("models", model));
        append(url, [kind, &format!("{model}:streamGenerateContent")]);
        url.query_pairs_mut().append_pair("alt", "sse");
    }

    fn key_header(&self) -> (&'static str, &'static str) {
        ("x-goog-api-key", "")
    }

    fn body(&self, call: &Call) -> Value {
        request::body(call)
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<reply::Responses>::default()
    }
}
