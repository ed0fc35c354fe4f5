//! The spans of a turn carry OpenTelemetry's GenAI names, and none of what was said.
#![allow(clippy::unwrap_used)]

use std::sync::{Arc, Mutex};

use mia_core::testing::ScriptedEngine;
use mia_core::{Mia, Reply, Usage};
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::Registry;

/// Every field of every span, as `parent/span field=value`.
#[derive(Clone, Default)]
struct Fields(Arc<Mutex<Vec<String>>>);

impl Fields {
    fn note(
        &self,
        id: &Id,
        cx: &Context<'_, Registry>,
    ) -> impl FnMut(&Field, &dyn std::fmt::Debug) {
        let path: Vec<_> = cx
            .span(id)
            .unwrap()
            .scope()
            .from_root()
            .map(|span| span.name())
            .collect();
        move |field, value| {
            self.0
                .lock()
                .unwrap()
                .push(format!("{} {field}={value:?}", path.join("/")))
        }
    }
}

impl Layer<Registry> for Fields {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, cx: Context<'_, Registry>) {
        attributes.record(&mut self.note(id, &cx));
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, cx: Context<'_, Registry>) {
        values.record(&mut self.note(id, &cx));
    }
}

#[tokio::test]
async fn a_turn_is_an_agent_span_around_chat_and_tool_spans() {
    let fields = Fields::default();
    let _subscriber = tracing::subscriber::set_default(Registry::default().with(fields.clone()));
    let engine = ScriptedEngine::new()
        .calls("missing", serde_json::json!({"words": "private"}))
        .replies(Reply::new("private").with_usage(Usage::new(7, 3).with_cache(10, 0)));
    let mia = Mia::bare(".").engine("script", engine).build().unwrap();

    mia.new_session()
        .await
        .unwrap()
        .prompt("private")
        .await
        .unwrap();

    let seen = fields.0.lock().unwrap();
    for expected in [
        r#"invoke_agent gen_ai.operation.name="invoke_agent""#,
        r#"invoke_agent gen_ai.agent.name="build""#,
        r#"invoke_agent/chat gen_ai.provider.name="script""#,
        r#"invoke_agent/chat otel.name="chat default""#,
        "invoke_agent/chat gen_ai.usage.input_tokens=17",
        "invoke_agent/chat gen_ai.usage.output_tokens=3",
        r#"invoke_agent/execute_tool gen_ai.tool.name="missing""#,
        r#"invoke_agent/execute_tool error.type="tool.not_found""#,
    ] {
        assert!(
            seen.iter().any(|field| field == expected),
            "no {expected} in {seen:#?}"
        );
    }
    assert!(seen.iter().all(|field| !field.contains("private")));
}
