//! Offering the embedded model, and its one-time download.

use mia_core::local::{Download, LocalEngine, Progress};
use mia_core::runtime::text;
use mia_core::{Mia, ModelRef, NamedError, Result, names};

use super::advice;
use crate::host::Host;

/// The model to use: `chosen`, or the embedded one if there is none and the user agrees. If it is
/// an embedded one, it is on disk afterwards.
pub(super) async fn settle(
    chosen: Option<ModelRef>,
    mia: &Mia,
    host: &Host,
) -> Result<Option<ModelRef>> {
    let engine = LocalEngine::new();
    if let Some(model) = chosen {
        if model.provider() == LocalEngine::PROVIDER && !fetch(&engine, &model, host).await? {
            let message =
                format!("`{model}` has to be downloaded first; run the command again with --yes");
            return Err(NamedError::new(names::download::NOT_APPROVED, message));
        }
        return Ok(Some(model));
    }
    let model = LocalEngine::default_model();
    if engine.needs_download(&model) {
        if !host.flags.says_yes() && !host.terminal.is_interactive() {
            return Ok(None);
        }
        host.terminal
            .note(format!("Note: {}\n", advice(&mia.config())));
        let fetched = fetch(&engine, &model, host).await;
        let explain = |error: NamedError| {
            let message = format!("{}\nBesides, {}", error.message(), advice(&mia.config()));
            error.with_message(message)
        };
        if !fetched.map_err(explain)? {
            return Ok(None);
        }
    }
    host.reconfigure(mia, |loader| Ok(loader.model(model.clone())))?;
    Ok(Some(model))
}

/// Downloads `model` if it is missing. False if that needs a yes, and gets none.
async fn fetch(engine: &LocalEngine, model: &ModelRef, host: &Host) -> Result<bool> {
    let Some(download) = engine.missing(model).await? else {
        return Ok(true);
    };
    host.terminal.note(describe(&download));
    if !host.flags.says_yes() && !host.terminal.confirm("Download it?").await {
        return Ok(false);
    }
    let terminal = &host.terminal;
    let mut last_percent = None;
    let show = |progress: Progress| {
        let percent = progress.done_bytes * 100 / progress.total_bytes.max(1);
        let line = format!(
            "downloading: {percent}% of {}",
            gigabytes(progress.total_bytes)
        );
        match last_percent.replace(percent) {
            Some(last) if last == percent => {}
            _ if terminal.is_interactive() => terminal.set_live(vec![line]),
            Some(last) if last / 10 == percent / 10 => {}
            _ => terminal.note(line),
        }
    };
    download.run(show).await?;
    host.terminal.set_live(Vec::new());
    Ok(true)
}

fn describe(download: &Download) -> String {
    format!(
        "The embedded model, {}, needs a one-time download of {} into {}.",
        text::one_line(download.repository()),
        gigabytes(download.remaining_bytes()),
        download.destination().display(),
    )
}

fn gigabytes(bytes: u64) -> String {
    format!("{:.1} GB", bytes as f64 / 1e9)
}
