//! Asking once whether a project's config is trusted, and remembering the answer by content.

use std::fs;

use mia_core::runtime::text;
use mia_core::{Config, Result, ResultExt, Trust, names};

use crate::private_file;
use crate::terminal::Terminal;

/// The trust to load the config with again, if the user has given any.
pub(crate) async fn settle(config: &Config, terminal: &Terminal) -> Result<Option<Trust>> {
    let Some(fingerprint) = config.fingerprint().filter(|_| !config.is_trusted()) else {
        return Ok(None);
    };
    // Not `Trusted`: the files could change between the question and the next load.
    let trust = Trust::Remembered(vec![fingerprint.to_owned()]);
    // No config has a say in this folder, so a project cannot bring a list of its own.
    let list = config.data_folder().map(|it| it.join("trusted-projects"));
    let remembered = list.as_ref().and_then(|list| fs::read_to_string(list).ok());
    if remembered.is_some_and(|text| text.lines().any(|line| line == fingerprint)) {
        return Ok(Some(trust));
    }
    if config.held_back().is_empty() || !terminal.confirm(&question(config)).await {
        return Ok(None);
    }
    if let Some(list) = list {
        private_file::append(&list, fingerprint).or_named_with(names::fs::WRITE_FAILED, || {
            format!("cannot remember the answer in {}", list.display())
        })?;
    }
    Ok(Some(trust))
}

fn question(config: &Config) -> String {
    let asks = config
        .held_back()
        .iter()
        .map(|ask| format!("  {}\n", text::one_line(ask.message())));
    format!(
        "This project's config asks for more than an untrusted one may:\n{}Trust it, until it changes?",
        asks.collect::<String>()
    )
}
