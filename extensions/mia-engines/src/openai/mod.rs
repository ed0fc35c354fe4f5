//! OpenAI's chat completions, as the many servers that copy it really speak it.

mod calls;
mod reply;
mod request;

use reqwest::Url;
use serde_json::Value;

use crate::call::Call;
use crate::format::{Decoder, Format, append, path_ends_with};

#[derive(Debug)]
pub(crate) struct OpenAi;

impl Format for OpenAi {
    fn route(&self, url: &mut Url, _: &str) {
        if !path_ends_with(url, "/chat/completions") {
            append(url, ["chat", "completions"]);
        }
    }

    fn key_header(&self) -> (&'static str, &'static str) {
        ("authorization", "Bearer ")
    }

    fn body(&self, call: &Call) -> Value {
        request::body(call)
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<reply::Chunks>::default()
    }
}
