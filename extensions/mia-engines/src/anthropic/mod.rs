//! Anthropic's Messages API.

mod reply;
mod request;
mod tuning;

use reqwest::Url;
use serde_json::Value;

use crate::call::Call;
use crate::format::{Decoder, Format, append, path_ends_with};

#[derive(Debug)]
pub(crate) struct Anthropic;

impl Format for Anthropic {
    fn route(&self, url: &mut Url, _: &str) {
        // Anthropic's SDKs take a base URL without the version, and OpenCode one with it.
        if !path_ends_with(url, "/messages") {
            let version = (!path_ends_with(url, "/v1")).then_some("v1");
            append(url, version.into_iter().chain(["messages"]));
        }
    }

    fn key_header(&self) -> (&'static str, &'static str) {
        ("x-api-key", "")
    }

    /// Not the newest version, but the one that compatible servers and gateways know too.
    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[("anthropic-version", "2023-06-01")]
    }

    fn body(&self, call: &Call) -> Value {
        request::body(call)
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<reply::Events>::default()
    }
}
