//! What the built-in tools share: typed arguments, short schemas and work off the async threads.

use std::sync::Arc;

use async_trait::async_trait;
use mia_agents::{Context, Tool, ToolOutput, ToolSpec};
use mia_errors::{NamedError, Result, ResultExt, names, parse_or_error};
use mia_policy::Request;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// The arguments of one call, which know how to carry it out.
pub(crate) trait Call: DeserializeOwned + Send + 'static {
    fn needs(&self, cx: &Context) -> Result<Vec<Request>>;

    fn run(self, cx: &Context) -> impl Future<Output = Result<ToolOutput>> + Send;

    fn preview(self, _: &Context) -> impl Future<Output = Option<String>> + Send {
        async { None }
    }
}

struct Builtin<C> {
    spec: ToolSpec,
    parse: fn(&Value) -> Result<C>,
}

pub(crate) fn builtin<C: Call>(mut spec: ToolSpec) -> Arc<dyn Tool> {
    shorten(Arc::make_mut(&mut spec.schema));
    Arc::new(Builtin::<C> {
        spec,
        parse: |arguments| parse_or_error(names::tool::INVALID_ARGUMENTS, arguments),
    })
}

/// Says that a tool changes nothing in the project, although the order of its calls matters.
pub(crate) fn in_order(mut spec: ToolSpec) -> ToolSpec {
    spec.read_only = true;
    spec
}

/// Takes out of a schema what tells a model nothing: it reads every token on every step.
fn shorten(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else {
        return;
    };
    schema.retain(|key, _| !matches!(key.as_str(), "format" | "minimum" | "default"));
    if let Some(kind) = schema.get_mut("type")
        && let Some([only, null]) = kind.as_array().map(Vec::as_slice)
        && null == "null"
    {
        *kind = only.clone();
    }
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.values_mut().for_each(shorten);
    }
    if let Some(items) = schema.get_mut("items") {
        shorten(items);
    }
}

#[async_trait]
impl<C: Call> Tool for Builtin<C> {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    async fn call(&self, arguments: &Value, cx: &Context) -> Result<ToolOutput> {
        (self.parse)(arguments)?.run(cx).await
    }

    fn needs(&self, arguments: &Value, cx: &Context) -> Result<Vec<Request>> {
        (self.parse)(arguments)?.needs(cx)
    }

    async fn preview(&self, arguments: &Value, cx: &Context) -> Option<String> {
        (self.parse)(arguments).ok()?.preview(cx).await
    }
}

/// Runs `work` on a thread that may block. It runs to its end even if the caller gives up.
pub(crate) async fn blocking<T: Send + 'static>(
    cx: &Context,
    work: impl FnOnce(&Context) -> Result<T> + Send + 'static,
) -> Result<T> {
    let cx = cx.clone();
    let finished = tokio::task::spawn_blocking(move || work(&cx)).await;
    finished.or_named(names::tool::EXECUTION_FAILED)?
}

pub(crate) fn stop_if_cancelled(cx: &Context) -> Result<()> {
    match cx.is_cancelled() {
        true => Err(NamedError::new(
            names::session::CANCELLED,
            "the work was cancelled",
        )),
        false => Ok(()),
    }
}

pub(crate) fn invalid(message: impl Into<String>) -> NamedError {
    NamedError::new(names::tool::INVALID_ARGUMENTS, message)
}

pub(crate) fn failed(message: impl Into<String>) -> NamedError {
    NamedError::new(names::tool::EXECUTION_FAILED, message)
}

/// At most `limit` bytes of `text`. Secrets go first, as half of one would not be recognised later.
pub(crate) fn excerpt(cx: &Context, text: &str, limit: usize) -> String {
    let text = cx.agents().log().secrets().redact(text);
    match text.len() > limit {
        true => format!("{} [cut]", &text[..text.floor_char_boundary(limit)]),
        false => text.into_owned(),
    }
}

pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
