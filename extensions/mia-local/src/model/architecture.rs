//! A model's `config.json`.

use std::path::Path;

use mia_errors::Result;
use serde::Deserialize;
use serde_json::Value;

use super::{CONFIG, read_json};
use crate::failure::{unreadable, unsupported};

/// Past this, a prompt takes a CPU too long and its attention cache too much memory.
pub(crate) const MAX_CONTEXT_TOKENS: usize = 8192;
const MAX_DIMENSION: usize = 1 << 20;

#[derive(Debug, Deserialize)]
pub(crate) struct Architecture {
    pub(super) vocab_size: usize,
    pub(super) hidden_size: usize,
    pub(super) intermediate_size: usize,
    pub(super) num_hidden_layers: usize,
    pub(super) num_attention_heads: usize,
    pub(super) rms_norm_eps: f32,
    #[serde(default)]
    pub(super) tie_word_embeddings: bool,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    max_position_embeddings: usize,
    rope_theta: Option<f64>,
    /// Where newer files keep `rope_theta`.
    #[serde(default)]
    rope_parameters: Value,
}

impl Architecture {
    pub(crate) fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(CONFIG);
        let config: Value = read_json(&path)?;
        if let Some(reason) = unsupported_feature(&config) {
            return Err(unsupported(reason));
        }
        let architecture = Self::deserialize(config).map_err(|error| unreadable(&path, error))?;
        if !architecture.is_consistent() {
            return Err(unreadable(&path, "its sizes do not fit together"));
        }
        Ok(architecture)
    }

    pub(super) fn key_heads(&self) -> usize {
        self.num_key_value_heads.unwrap_or(self.num_attention_heads)
    }

    pub(super) fn head_size(&self) -> usize {
        self.head_dim
            .unwrap_or(self.hidden_size / self.num_attention_heads.max(1))
    }

    pub(super) fn rotary_base(&self) -> f64 {
        self.rope_theta
            .or(self.rope_parameters["rope_theta"].as_f64())
            .unwrap_or(10_000.0)
    }

    pub(super) fn context_tokens(&self) -> usize {
        self.max_position_embeddings.min(MAX_CONTEXT_TOKENS)
    }

    fn is_consistent(&self) -> bool {
        let sizes = [
            self.vocab_size,
            self.hidden_size,
            self.intermediate_size,
            self.num_hidden_layers,
            self.num_attention_heads,
            self.key_heads(),
            self.head_size(),
            self.context_tokens(),
        ];
        sizes.iter().all(|size| (1..=MAX_DIMENSION).contains(size))
            && self.num_attention_heads.is_multiple_of(self.key_heads())
            && self.head_size().is_multiple_of(2)
    }
}

/// Anything that the network would otherwise ignore, and so compute nonsense.
fn unsupported_feature(config: &Value) -> Option<String> {
    if config["model_type"] != "llama" {
        return Some(format!(
            "its `model_type` is {}, not \"llama\"",
            config["model_type"]
        ));
    }
    let plain_values = [
        ("/hidden_act", Value::from("silu")),
        ("/attention_bias", false.into()),
        ("/mlp_bias", false.into()),
        ("/rope_scaling", Value::Null),
        ("/rope_parameters/rope_type", "default".into()),
        ("/quantization_config", Value::Null),
    ];
    let differs = |(key, plain): &(&str, Value)| {
        config
            .pointer(key)
            .is_some_and(|value| !value.is_null() && value != plain)
    };
    let (key, _) = plain_values.into_iter().find(differs)?;
    Some(format!("its config sets `{}`", &key[1..]))
}
