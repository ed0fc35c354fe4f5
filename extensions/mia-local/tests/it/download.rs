//! Downloads from a mock hub.

use std::sync::{Arc, Mutex};

use aws_lc_rs::digest::{SHA256, digest};
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::get;
use axum::{Json, Router};
use mia_agents::{ModelRef, ModelRequest};
use mia_errors::{Result, names};
use mia_local::{Download, Hub, LocalEngine};
use serde_json::{Value, json};

use crate::{host, tiny};

const WEIGHTS: &str = "model.safetensors";

#[derive(Default)]
struct Behaviour {
    files: Vec<(&'static str, Vec<u8>)>,
    /// Changes the next reply that carries weights.
    fault: Option<fn(&mut Vec<u8>)>,
    ignores_ranges: bool,
    /// Each file asked for, with the offset.
    fetched: Vec<(String, usize)>,
    authorization: Option<String>,
}

type Shared = Arc<Mutex<Behaviour>>;

struct Mock {
    behaviour: Shared,
    endpoint: String,
    home: tempfile::TempDir,
}

impl Mock {
    async fn start() -> Self {
        let behaviour = Shared::default();
        behaviour.lock().unwrap().files = tiny::files(1).into();
        let router = Router::new()
            .route(
                "/api/models/a/tiny/revision/main",
                get(async || Json(json!({"sha": "c0ffee"}))),
            )
            .route("/api/models/a/tiny/tree/c0ffee", get(list))
            .route("/a/tiny/resolve/c0ffee/{name}", get(fetch))
            .with_state(behaviour.clone());
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, router).into_future());
        let home = tempfile::tempdir().unwrap();
        Self {
            behaviour,
            endpoint,
            home,
        }
    }

    fn engine_with(&self, more: &[(&str, &str)]) -> LocalEngine {
        let variables = [
            &[
                ("HF_ENDPOINT", &*self.endpoint),
                ("HF_HOME", self.home.path().to_str().unwrap()),
            ],
            more,
        ]
        .concat();
        LocalEngine::with_hub(Hub::from_variables(|name| {
            variables
                .iter()
                .find(|entry| entry.0 == name)
                .map(|entry| entry.1.into())
        }))
    }

    async fn missing(&self) -> Option<Download> {
        self.engine_with(&[]).missing(&model()).await.unwrap()
    }

    async fn download(&self) -> Result<std::path::PathBuf> {
        self.missing().await.unwrap().run(|_| {}).await
    }

    fn offsets_of_weights(&self) -> Vec<usize> {
        let behaviour = self.behaviour.lock().unwrap();
        behaviour
            .fetched
            .iter()
            .filter(|(name, _)| name == WEIGHTS)
            .map(|(_, offset)| *offset)
            .collect()
    }
}

async fn list(State(shared): State<Shared>, headers: HeaderMap) -> Json<Value> {
    let mut behaviour = shared.lock().unwrap();
    behaviour.authorization = headers
        .get("authorization")
        .map(|value| value.to_str().unwrap().into());
    let entries = behaviour.files.iter().map(|(name, bytes)| {
        let hash: String = digest(&SHA256, bytes).as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        json!({"path": name, "size": bytes.len(), "oid": hash[..40], "lfs": (*name == WEIGHTS).then(|| json!({"oid": hash}))})
    });
    Json(
        entries
            .chain([json!({"path": "README.md", "size": 9, "oid": "1"})])
            .collect(),
    )
}

async fn fetch(
    State(shared): State<Shared>,
    Path(name): Path<String>,
    headers: HeaderMap,
) -> (StatusCode, Vec<u8>) {
    let mut behaviour = shared.lock().unwrap();
    let range = headers.get("range").filter(|_| !behaviour.ignores_ranges);
    let offset = range.map(|range| {
        range
            .to_str()
            .unwrap()
            .trim_start_matches("bytes=")
            .trim_end_matches('-')
            .parse()
            .unwrap()
    });
    let mut bytes = behaviour
        .files
        .iter()
        .find(|file| file.0 == name)
        .unwrap()
        .1[offset.unwrap_or(0)..]
        .to_vec();
    if let Some(fault) = behaviour.fault.take_if(|_| name == WEIGHTS) {
        fault(&mut bytes);
    }
    behaviour.fetched.push((name, offset.unwrap_or(0)));
    (
        offset.map_or(StatusCode::OK, |_| StatusCode::PARTIAL_CONTENT),
        bytes,
    )
}

fn model() -> ModelRef {
    "local/a/tiny".parse().unwrap()
}

#[tokio::test]
async fn nothing_is_fetched_until_the_download_is_run() {
    let hub = Mock::start().await;
    let engine = hub.engine_with(&[]);
    let cx = host::context(&engine, model());
    let mut request = ModelRequest::new("", "Hello");
    request.max_output_tokens = Some(4);
    let error = cx.generate(request.clone()).await.unwrap_err();
    assert_eq!(
        (error.name(), &error.metadata()["reason"]),
        (names::agent::MODEL_UNAVAILABLE, &json!("not_downloaded"))
    );

    let download = hub.missing().await.unwrap();
    let size = tiny::files(1).iter().map(|file| file.1.len() as u64).sum();
    assert_eq!(
        (download.total_bytes(), download.remaining_bytes()),
        (size, size)
    );
    assert!(engine.needs_download(&model()) && hub.behaviour.lock().unwrap().fetched.is_empty());

    let mut seen = Vec::new();
    let folder = download
        .run(|progress| seen.push(progress.done_bytes))
        .await
        .unwrap();
    assert!(seen.is_sorted() && seen.last() == Some(&size), "{seen:?}");
    assert_eq!(
        folder,
        hub.home.path().join("hub/models--a--tiny/snapshots/c0ffee")
    );
    assert!(
        hub.engine_with(&[("HF_HUB_OFFLINE", "1")])
            .missing(&model())
            .await
            .unwrap()
            .is_none()
    );
    assert_eq!(cx.generate(request).await.unwrap().usage.output_tokens, 4);
}

#[tokio::test]
async fn a_failed_download_resumes_or_starts_afresh() {
    let cut: fn(&mut Vec<u8>) = |bytes| bytes.truncate(1000);
    let damage: fn(&mut Vec<u8>) = |bytes| bytes[5000] ^= 1;
    let weights = &tiny::files(1)[2].1;
    for (fault, ignores_ranges, kept, second_offset) in [
        (cut, false, 1000, 1000),
        (cut, true, 1000, 0),
        (damage, false, 0, 0),
    ] {
        let hub = Mock::start().await;
        hub.behaviour.lock().unwrap().fault = Some(fault);
        hub.behaviour.lock().unwrap().ignores_ranges = ignores_ranges;
        assert!(
            hub.download()
                .await
                .unwrap_err()
                .message()
                .contains("try again")
        );
        assert_eq!(
            hub.missing().await.unwrap().remaining_bytes(),
            weights.len() as u64 - kept
        );
        let folder = hub.download().await.unwrap();
        assert!(std::fs::read(folder.join(WEIGHTS)).unwrap() == *weights);
        assert_eq!(hub.offsets_of_weights(), [0, second_offset]);
    }
}

#[tokio::test]
async fn two_downloads_at_once_fetch_the_weights_once() {
    let hub = Mock::start().await;
    let (first, second) = (hub.missing().await.unwrap(), hub.missing().await.unwrap());
    tokio::try_join!(first.run(|_| {}), second.run(|_| {})).unwrap();
    assert_eq!(hub.offsets_of_weights(), [0]);
}

#[tokio::test]
async fn another_architecture_is_refused_before_its_weights() {
    let hub = Mock::start().await;
    hub.behaviour.lock().unwrap().files[0].1 = r#"{"model_type": "gpt2"}"#.into();
    assert_eq!(
        hub.download().await.unwrap_err().metadata()["reason"],
        "unsupported"
    );
    assert!(hub.offsets_of_weights().is_empty());
}

#[tokio::test]
async fn refusals_name_the_setting_that_helps() {
    let hub = Mock::start().await;
    let unknown = hub
        .engine_with(&[])
        .missing(&"local/a/other".parse().unwrap())
        .await;
    assert!(unknown.unwrap_err().message().contains("HF_TOKEN"));
    let offline = hub
        .engine_with(&[("HF_HUB_OFFLINE", "True")])
        .missing(&model())
        .await;
    assert!(offline.unwrap_err().message().contains("HF_HUB_OFFLINE"));
}

#[tokio::test]
async fn the_token_is_sent_and_never_shown() {
    let hub = Mock::start().await;
    std::fs::write(hub.home.path().join("token"), "hf_saved_token\n").unwrap();
    for (variable, expected) in [
        (
            ("HF_TOKEN", "hf_given_token"),
            Some("Bearer hf_given_token"),
        ),
        (("HF_TOKEN", ""), Some("Bearer hf_saved_token")),
        (("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1"), None),
    ] {
        let engine = hub.engine_with(&[variable]);
        let download = engine.missing(&model()).await.unwrap();
        assert_eq!(
            hub.behaviour.lock().unwrap().authorization.as_deref(),
            expected
        );
        let shown = format!("{engine:?} {download:?}");
        assert!(
            !shown.contains("hf_given") && !shown.contains("hf_saved"),
            "{shown}"
        );
    }
}
