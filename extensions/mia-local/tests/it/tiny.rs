//! A real model of a few kilobytes, with random weights and one token for each byte. Whatever
//! holds for its babble is guaranteed by the engine, not by a model's good will.

use std::path::Path;

use serde_json::{Map, Value, json};

pub(crate) const CONTEXT_TOKENS: u64 = 2048;
const VOCABULARY: usize = 258;
const HIDDEN: usize = 32;

pub(crate) fn config() -> Value {
    json!({
        "model_type": "llama",
        "vocab_size": VOCABULARY,
        "hidden_size": HIDDEN,
        "intermediate_size": 48,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "rms_norm_eps": 1e-5,
        "max_position_embeddings": CONTEXT_TOKENS,
    })
}

pub(crate) fn files(seed: u64) -> [(&'static str, Vec<u8>); 3] {
    [
        ("config.json", config().to_string().into()),
        ("tokenizer.json", tokenizer().to_string().into()),
        ("model.safetensors", weights(seed)),
    ]
}

pub(crate) fn folder(seed: u64) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files(seed) {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    folder
}

pub(crate) fn rewrite(folder: &Path, name: &str, change: impl FnOnce(Vec<u8>) -> Vec<u8>) {
    let path = folder.join(name);
    std::fs::write(&path, change(std::fs::read(&path).unwrap())).unwrap();
}

fn tokenizer() -> Value {
    let mut stand_ins = '\u{100}'..;
    let mut spell = |byte: u8| match byte {
        b'!'..=b'~' | 0xa1..=0xac | 0xae..=0xff => char::from(byte),
        _ => stand_ins.next().unwrap(),
    };
    let vocab: Map<_, _> = (0..=255)
        .map(|byte| (spell(byte).to_string(), byte.into()))
        .collect();
    let special = |id, content| json!({"id": id, "content": content, "special": true, "single_word": false, "lstrip": false, "rstrip": false, "normalized": false});
    let bytes = json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false, "use_regex": false});
    json!({
        "added_tokens": [special(256, "<|im_start|>"), special(257, "<|im_end|>")],
        "pre_tokenizer": bytes,
        "decoder": bytes,
        "model": {"type": "BPE", "vocab": vocab, "merges": []},
    })
}

fn weights(seed: u64) -> Vec<u8> {
    let mut shapes = vec![
        ("model.embed_tokens".to_owned(), vec![VOCABULARY, HIDDEN]),
        ("lm_head".to_owned(), vec![VOCABULARY, HIDDEN]),
        ("model.norm".to_owned(), vec![HIDDEN]),
    ];
    for layer in 0..2 {
        let parts = [
            ("input_layernorm", vec![HIDDEN]),
            ("post_attention_layernorm", vec![HIDDEN]),
            ("self_attn.q_proj", vec![HIDDEN, HIDDEN]),
            ("self_attn.k_proj", vec![HIDDEN / 2, HIDDEN]),
            ("self_attn.v_proj", vec![HIDDEN / 2, HIDDEN]),
            ("self_attn.o_proj", vec![HIDDEN, HIDDEN]),
            ("mlp.gate_proj", vec![48, HIDDEN]),
            ("mlp.up_proj", vec![48, HIDDEN]),
            ("mlp.down_proj", vec![HIDDEN, 48]),
        ];
        shapes.extend(parts.map(|(name, shape)| (format!("model.layers.{layer}.{name}"), shape)));
    }
    let mut random = fastrand::Rng::with_seed(seed);
    let (mut header, mut data) = (Map::new(), Vec::new());
    for (name, shape) in shapes {
        let start = data.len();
        data.extend(
            (0..shape.iter().product::<usize>()).flat_map(|_| (random.f32() - 0.5).to_le_bytes()),
        );
        header.insert(
            format!("{name}.weight"),
            json!({"dtype": "F32", "shape": shape, "data_offsets": [start, data.len()]}),
        );
    }
    let header = Value::from(header).to_string();
    [
        &(header.len() as u64).to_le_bytes(),
        header.as_bytes(),
        &data,
    ]
    .concat()
}
