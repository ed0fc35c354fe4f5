//! Plans of tasks that do nothing, beside LangGraph.

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use mia_benches::median;
use mia_benches::plans::{Idler, shaped, time_run};
use mia_core::pde::Executor;
use mia_core::runtime::EventLog;
use mia_core::sqlite::SqliteStore;
use mia_core::{Bus, Scope};

use crate::{Result, Row, ensure, path_from};

const TASKS: usize = 1_000;
/// Each side gets a slot for every task.
const SLOTS: usize = TASKS;
const THEIRS: &str = include_str!("../langgraph_plan.py");

pub async fn compare() -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for (kept, is_durable, rounds) in [("in memory", false, 15), ("durable", true, 5)] {
        for shape in ["chain", "fan-out"] {
            let (mut their_times, mut our_times) = (Vec::new(), Vec::new());
            for _ in 0..rounds {
                // Not the temporary folder, which may be in memory.
                let folder = tempfile::tempdir_in(".")?;
                let folder = is_durable.then_some(folder.path());
                their_times.push(theirs(shape, folder)?);
                our_times.push(ours(shape, folder).await?);
            }
            let [theirs, ours] =
                [their_times, our_times].map(|times| median(times).as_secs_f64() / TASKS as f64);
            rows.push(Row::timed(
                format!("A plan task, {kept}, {shape}"),
                "LangGraph",
                theirs,
                ours,
            ));
        }
    }
    Ok(rows)
}

/// The second run, as for the peer: the first creates the database and warms the caches.
async fn ours(shape: &str, folder: Option<&Path>) -> Result<Duration> {
    let (plan, mut executor) = (shaped(shape, TASKS), Executor::new(Idler));
    if let Some(folder) = folder {
        let store = Arc::new(SqliteStore::new(folder.join("mia.db")));
        executor = executor.log(EventLog::new(store, Scope::new("bench"), Bus::new()));
    }
    time_run(&executor, &plan, SLOTS).await?;
    Ok(time_run(&executor, &plan, SLOTS).await?)
}

fn theirs(shape: &str, folder: Option<&Path>) -> Result<Duration> {
    let output = Command::new(path_from("MIA_PEERS_PYTHON")?)
        .args(["-c", THEIRS, shape, &TASKS.to_string()])
        .args(folder.map(|folder| folder.join("langgraph.db")))
        .env_clear()
        .stderr(Stdio::inherit())
        .output()?;
    ensure(output.status.success(), "LangGraph ran its plan")?;
    let seconds = String::from_utf8(output.stdout)?.trim().parse()?;
    Ok(Duration::from_secs_f64(seconds))
}
