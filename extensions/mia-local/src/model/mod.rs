//! A model in memory: its vocabulary, its network, and what it remembers of recent prompts.

mod architecture;
#[cfg(test)]
mod live;
mod memory;
mod network;
mod vocabulary;
mod weights;

use std::path::Path;

use mia_errors::{NamedError, Result, names};
use serde::de::DeserializeOwned;

pub(crate) use architecture::{Architecture, MAX_CONTEXT_TOKENS};
pub(crate) use vocabulary::{Token, Vocabulary};

use crate::failure::{broken, unreadable, unsupported};
use memory::Memories;
use network::Network;
use weights::Weights;

const CONFIG: &str = "config.json";
const TOKENIZER: &str = "tokenizer.json";
const WEIGHTS: &str = "model.safetensors";
const WEIGHTS_INDEX: &str = "model.safetensors.index.json";

/// How many prompt tokens go through the network together.
const BATCH_TOKENS: usize = 128;

/// Says whether anyone still waits for the work. Long loops ask it at every turn.
#[derive(Clone, Copy)]
pub(crate) struct Interest<'a>(pub(crate) &'a (dyn Fn() -> bool + Sync));

impl Interest<'_> {
    pub(crate) fn check(self) -> Result<()> {
        match (self.0)() {
            true => Ok(()),
            false => Err(NamedError::new(
                names::session::CANCELLED,
                "the reply is no longer wanted",
            )),
        }
    }
}

pub(crate) struct Model {
    pub(crate) vocabulary: Vocabulary,
    network: Network,
    memories: Memories,
}

/// What the model expects after a sequence.
pub(crate) struct Prediction {
    /// One for each token of the vocabulary.
    pub(crate) logits: Vec<f32>,
    /// How many tokens of the sequence were remembered, and so cost nothing.
    pub(crate) reused_tokens: usize,
}

impl Model {
    pub(crate) fn load(folder: &Path, interest: Interest) -> Result<Self> {
        if !folder.is_dir() {
            return Err(unreadable(folder, "there is no such folder"));
        }
        if let Some(name) = required_file_missing_from(|name| folder.join(name).is_file()) {
            return Err(unsupported(format!("{} has no {name}", folder.display())));
        }
        let architecture = Architecture::read(folder)?;
        let vocabulary = Vocabulary::read(&folder.join(TOKENIZER), architecture.vocab_size)?;
        let network = Network::load(architecture, &Weights::open(folder)?, interest)?;
        Ok(Self {
            vocabulary,
            network,
            memories: Memories::default(),
        })
    }

    pub(crate) fn context_tokens(&self) -> usize {
        self.network.architecture.context_tokens()
    }

    /// Only the tokens after the longest remembered prefix are computed.
    pub(crate) fn predict(&mut self, sequence: &[Token], interest: Interest) -> Result<Prediction> {
        let memory = self.memories.recall(sequence);
        let reused_tokens = memory.len();
        let mut last_state = None;
        for batch in sequence[reused_tokens..].chunks(BATCH_TOKENS) {
            last_state = Some(self.network.read(batch, memory, interest)?);
        }
        let last_state = last_state.ok_or_else(|| broken("the prompt is empty"))?;
        Ok(Prediction {
            logits: self.network.logits(&last_state).map_err(broken)?,
            reused_tokens,
        })
    }
}

pub(crate) fn is_weights_file(name: &str) -> bool {
    name == WEIGHTS || (name.starts_with("model-") && name.ends_with(".safetensors"))
}

pub(crate) fn is_model_file(name: &str) -> bool {
    [CONFIG, TOKENIZER, WEIGHTS_INDEX].contains(&name) || is_weights_file(name)
}

pub(crate) fn required_file_missing_from(has: impl Fn(&str) -> bool) -> Option<&'static str> {
    let weights = if has(WEIGHTS_INDEX) {
        WEIGHTS_INDEX
    } else {
        WEIGHTS
    };
    [CONFIG, TOKENIZER, weights]
        .into_iter()
        .find(|name| !has(name))
}

pub(crate) fn has_all_files(folder: &Path) -> bool {
    required_file_missing_from(|name| folder.join(name).is_file()).is_none()
        && weights::files_in(folder).is_ok_and(|files| files.iter().all(|file| file.is_file()))
}

fn read_text(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).map_err(|error| unreadable(path, error))?;
    mia_runtime::text::decode(&bytes).map_err(|error| unreadable(path, error))
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&read_text(path)?).map_err(|error| unreadable(path, error))
}
