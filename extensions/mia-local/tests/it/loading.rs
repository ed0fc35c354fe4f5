//! Folders that hold something other than a model that can run.

use std::path::Path;

use mia_agents::ModelRequest;
use mia_errors::{Result, names};
use mia_local::LocalEngine;
use serde_json::{Value, json};

use crate::{host, tiny};

async fn ask(folder: &Path) -> Result<String> {
    let mut request = ModelRequest::new("", "Hello");
    request.max_output_tokens = Some(8);
    let cx = host::context(&LocalEngine::new(), host::in_folder(folder));
    cx.generate(request).await.map(|reply| reply.text)
}

fn set(folder: &Path, key: &str, value: Value) {
    let mut config = tiny::config();
    config[key] = value;
    tiny::rewrite(folder, "config.json", |_| config.to_string().into());
}

#[tokio::test]
async fn each_fault_is_named() {
    type Damage = fn(&Path);
    let faults: [(Damage, &str); 10] = [
        (
            |folder| set(folder, "model_type", json!("qwen2")),
            "\"qwen2\", not \"llama\"",
        ),
        (
            |folder| set(folder, "rope_scaling", json!({"factor": 8})),
            "sets `rope_scaling`",
        ),
        (
            |folder| set(folder, "num_attention_heads", json!(0)),
            "sizes do not fit",
        ),
        (
            |folder| set(folder, "intermediate_size", json!(64)),
            "does not have the shape",
        ),
        (
            |folder| set(folder, "num_hidden_layers", json!(3)),
            "no `model.layers.2.",
        ),
        (
            |folder| std::fs::remove_file(folder.join("model.safetensors")).unwrap(),
            "has no model.safetensors",
        ),
        (
            |folder| std::fs::remove_dir_all(folder).unwrap(),
            "no such folder",
        ),
        (
            |folder| {
                tiny::rewrite(folder, "model.safetensors", |bytes| {
                    bytes[..bytes.len() - 1].to_vec()
                })
            },
            "cut short",
        ),
        (
            |folder| {
                tiny::rewrite(folder, "model.safetensors", |_| {
                    "version 1\noid sha256:00".into()
                })
            },
            "Git LFS pointer",
        ),
        (
            |folder| {
                tiny::rewrite(folder, "tokenizer.json", |bytes| {
                    String::from_utf8(bytes)
                        .unwrap()
                        .replace("im_start", "header")
                        .into()
                })
            },
            "no special token <|im_start|>",
        ),
    ];
    for (spoil, expected) in faults {
        let folder = tiny::folder(1);
        spoil(folder.path());
        let error = ask(folder.path()).await.unwrap_err();
        assert_eq!(error.name(), names::agent::MODEL_UNAVAILABLE);
        assert!(error.message().contains(expected), "{expected}: {error}");
    }
}

#[tokio::test]
async fn an_index_of_shards_and_a_byte_order_mark_change_nothing() {
    let folder = tiny::folder(1);
    let folder = folder.path();
    let plain = ask(folder).await.unwrap();
    let shard = "model-00001-of-00001.safetensors";
    std::fs::rename(folder.join("model.safetensors"), folder.join(shard)).unwrap();
    let index = json!({"weight_map": {"lm_head.weight": shard}});
    std::fs::write(
        folder.join("model.safetensors.index.json"),
        index.to_string(),
    )
    .unwrap();
    tiny::rewrite(folder, "config.json", |bytes| {
        [b"\xef\xbb\xbf", &bytes[..]].concat()
    });
    assert_eq!(ask(folder).await.unwrap(), plain);
}
