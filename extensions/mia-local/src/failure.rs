//! The errors that this crate returns.

use std::fmt::Display;
use std::path::Path;

use mia_errors::{NamedError, names};

pub(crate) fn unavailable(message: impl Into<String>) -> NamedError {
    NamedError::new(names::agent::MODEL_UNAVAILABLE, message)
}

pub(crate) fn unsupported(reason: impl Display) -> NamedError {
    unavailable(format!(
        "this model cannot run in-process: {reason}. Choose a Llama-architecture model with \
         safetensors weights and the ChatML format, such as `local/default`, or serve it with \
         llama.cpp or Ollama"
    ))
    .with("reason", "unsupported")
}

pub(crate) fn unreadable(path: &Path, cause: impl Display) -> NamedError {
    let path = path.display().to_string();
    unavailable(format!(
        "cannot read the model file {path}: {cause}. Check the folder, or delete the file and \
         download it again"
    ))
    .with("reason", "unreadable")
    .with("path", path)
}

/// For a fault in the arithmetic or the grammar, which no input should cause.
pub(crate) fn broken(cause: impl Display) -> NamedError {
    unavailable(format!(
        "the embedded model failed: {cause}. Try another model"
    ))
    .with("reason", "failed")
}
