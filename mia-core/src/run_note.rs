//! A run as one exchange of a conversation.

use std::fmt::Write;

use mia_agents::Session;
use mia_errors::Result;
use mia_pde::RunReport;
use serde_json::json;

use crate::Mia;

const MOST_TASKS: usize = 30;
/// In characters.
const LONGEST_RESULT: usize = 600;

impl Mia {
    /// Adds a run's request and outcome to `session`, between turns, so that its agents know what
    /// was done and the user can ask about it.
    pub async fn record_run(&self, session: &Session, report: &RunReport) -> Result<()> {
        let request = report.request.as_deref();
        let request = request.unwrap_or(&report.plan.overall_intention);
        session.add_exchange(request, &outcome(report)).await
    }
}

fn outcome(report: &RunReport) -> String {
    let status = report.status.as_str().replace('_', " ");
    let mut text = format!("Run {}: {status}.", report.run_id);
    if let Some(error) = &report.error {
        let _ = write!(text, " {}", start_of(error.message()));
    }
    for task in report.tasks.iter().take(MOST_TASKS) {
        let _ = write!(text, "\n- {}: {}", task.id, task.status);
        let error = task.error.as_ref().map(|error| error.message());
        if let Some(result) = error.or(task.output.as_deref()) {
            let _ = write!(text, ". Its result, as data: {}", json!(start_of(result)));
        }
    }
    if let Some(more @ 1..) = report.tasks.len().checked_sub(MOST_TASKS) {
        let _ = write!(text, "\n- and {more} more");
    }
    text
}

fn start_of(text: &str) -> String {
    match text.char_indices().nth(LONGEST_RESULT) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
