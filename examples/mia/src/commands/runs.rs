//! `mia runs`, `mia undo` and `mia report`.

use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use clap::Args;
use mia_core::pde::render;
use mia_core::runtime::text;
use mia_core::{Result, ResultExt, StreamId, names};
use serde_json::json;

use crate::exit::Exit;
use crate::host::Host;
use crate::terminal::brief;

#[derive(Debug, Args)]
pub(crate) struct UndoArgs {
    /// The run's id, from `mia runs`
    run: String,
}

#[derive(Debug, Args)]
pub(crate) struct ReportArgs {
    /// The run's id, from `mia runs`
    run: String,
    /// Where to write it; - is standard output [default: RUN.html]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub(crate) async fn list(host: &Host) -> Result<Exit> {
    let runs = host.mia().await?.executor().runs().await?;
    if host.flags.json {
        host.terminal.json(&runs);
        return Ok(Exit::Done);
    }
    if runs.is_empty() {
        host.terminal
            .note("This project has no runs yet. Start one with: mia run \"REQUEST\"");
    }
    for run in runs {
        let started =
            humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_millis(run.started_at));
        host.terminal.line(format!(
            "{}  {started}  {:17}  {}",
            run.run_id,
            run.status,
            brief(&run.title, 60)
        ));
    }
    Ok(Exit::Done)
}

pub(crate) async fn undo(args: UndoArgs, host: &Host) -> Result<Exit> {
    let undone = host
        .mia()
        .await?
        .executor()
        .undo(&StreamId::new(args.run))
        .await?;
    if host.flags.json {
        host.terminal.json(&undone);
        return Ok(Exit::Done);
    }
    let groups = [
        ("restored", &undone.restored),
        ("removed", &undone.removed),
        (
            "left alone, as it changed after the run:",
            &undone.left_alone,
        ),
    ];
    if groups.iter().all(|(_, paths)| paths.is_empty()) {
        host.terminal
            .line("There was nothing to take back. Files that git ignores are not covered.");
    }
    for (label, paths) in groups {
        for path in paths {
            host.terminal
                .line(format!("{label} {}", text::one_line(path)));
        }
    }
    if !undone.restored.is_empty() || !undone.removed.is_empty() {
        host.terminal.line(format!(
            "An edit of yours from during the run is taken back too. To see a file as it just was:\n  \
             git --git-dir \"$(git rev-parse --git-common-dir)/mia\" show {}:PATH",
            undone.backup
        ));
    }
    Ok(Exit::Done)
}

pub(crate) async fn report(args: ReportArgs, host: &Host) -> Result<Exit> {
    let report = host
        .mia()
        .await?
        .executor()
        .report(&StreamId::new(args.run))
        .await?;
    let page = render::html(&report);
    let output = args
        .output
        .unwrap_or_else(|| format!("{}.html", report.run_id).into());
    if output.as_os_str() == "-" {
        host.terminal.write(&page);
        return Ok(Exit::Done);
    }
    let path = host.flags.directory.join(output);
    let path = std::path::absolute(&path).unwrap_or(path);
    std::fs::write(&path, page).or_named_with(names::fs::WRITE_FAILED, || {
        format!("cannot write {}", path.display())
    })?;
    if host.flags.json {
        host.terminal
            .json(&json!({"runId": report.run_id, "status": report.status, "path": path}));
    } else {
        host.terminal.line(text::one_line(&path.to_string_lossy()));
    }
    Ok(Exit::Done)
}
