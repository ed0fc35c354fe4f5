//! Commands that the record cannot give back, because secrets are taken out of it.

use mia_errors::{NamedError, Result, names};
use mia_runtime::Secrets;

use super::ledger::Ledger;
use crate::events::RunWarned;
use crate::plan::quoted;
use crate::{Plan, Task, TaskStatus};

const MOST_NAMED: usize = 5;

/// A `shell` task's own command, and then its checks.
pub(super) fn commands_of(task: &Task) -> impl Iterator<Item = &String> {
    let own = task.is_shell().then_some(&task.prompt);
    own.into_iter().chain(&task.verify)
}

/// Says so if a resume could not run some of this plan's commands.
pub(super) fn warn_of_plan(ledger: &Ledger, plan: &Plan) {
    let is_affected = |task: &&Task| commands_of(task).any(|it| will_be_marked(ledger, it));
    let affected = plan.tasks().filter(is_affected);
    let ids: Vec<_> = affected.take(MOST_NAMED).map(|it| &it.id).collect();
    if ids.is_empty() {
        return;
    }
    let named: Vec<_> = ids.iter().map(|id| quoted(id)).collect();
    let message = format!(
        "a command of task {} spells out a secret, which is not stored, so the run cannot be resumed until that task has succeeded; have the command read a variable or a file instead",
        named.join(", ")
    );
    let warning = redacted(message).with("taskIds", ids);
    ledger.record(RunWarned { warning });
}

/// Says so if a resume could not run the run's own checks.
pub(super) fn warn_of_checks(ledger: &Ledger) {
    let mut commands = ledger.settings.verify.iter();
    if commands.any(|it| will_be_marked(ledger, it)) {
        let message = "a `verify` command of the run spells out a secret, which is not stored, so a resume must be given the run's `verify` commands again";
        let warning = redacted(message.to_owned());
        ledger.record(RunWarned { warning });
    }
}

/// Refuses to go on if a command that is still to run was read back without its secret.
pub(super) fn check_record(ledger: &Ledger) -> Result<()> {
    let report = ledger.report();
    let in_force = report.plan.tasks().zip(&report.tasks);
    let unfinished = in_force.filter(|(_, recorded)| recorded.status != TaskStatus::Succeeded);
    let proposed = report.progress.proposal.iter().flat_map(|it| it.tasks());
    for task in unfinished.map(|(task, _)| task).chain(proposed) {
        if let Some(command) = commands_of(task).find(|it| is_marked(it)) {
            let message = format!(
                "the command {} of task {} was stored without a secret that it held, so it would not do what was planned; start a new run of what remains, with a command that reads the secret from a variable or a file",
                quoted(command),
                quoted(&task.id)
            );
            return Err(redacted(message)
                .with("runId", &report.run_id)
                .with("taskId", &task.id));
        }
    }
    let is_kept = |command: &&String| ledger.settings.verify.contains(command);
    let mut kept = report.settings.verify.iter().filter(is_kept);
    let Some(command) = kept.find(|it| is_marked(it)) else {
        return Ok(());
    };
    let message = format!(
        "the run's check {} was stored without a secret that it held; give this resume the run's `verify` commands again",
        quoted(command)
    );
    Err(redacted(message).with("runId", &report.run_id))
}

fn is_marked(command: &str) -> bool {
    command.contains(Secrets::MARK)
}

pub(super) fn will_be_marked(ledger: &Ledger, command: &str) -> bool {
    is_marked(&ledger.executor.log.secrets().redact(command))
}

fn redacted(message: String) -> NamedError {
    NamedError::new(names::run::REDACTED_COMMAND, message)
}
