//! What a build with the `temporal` feature does.

use std::time::Duration;

use mia_core::pde::{Executor, RunStatus, TaskStatus};
use mia_core::runtime::text;
use mia_core::temporal::{Temporal, TemporalBuilder, Workflow};
use mia_core::{Mia, Result, Secret, StreamId};
use serde_json::json;

use super::{Action, Queues, Route, Server, WorkerArgs, WorkflowArgs};
use crate::commands::run::follow;
use crate::crew::Crew;
use crate::exit::Exit;
use crate::host::Host;
use crate::view::progress::Progress;

/// With the time that interrupted tools get, it is within the host's time to stop.
const GRACE: Duration = Duration::from_secs(3);

impl Server {
    fn builder(&self, mia: &Mia) -> TemporalBuilder {
        let config = mia.config();
        let key = config.env("TEMPORAL_API_KEY").map(str::trim);
        let key = key.filter(|it| !it.is_empty()).map(Secret::new);
        let builder = Temporal::at(self.temporal.clone().unwrap_or_default());
        let builder = key.into_iter().fold(builder, TemporalBuilder::api_key);
        self.namespace
            .iter()
            .fold(builder, TemporalBuilder::namespace)
    }
}

impl Queues {
    fn apply(&self, builder: TemporalBuilder, workspace: Option<&str>) -> TemporalBuilder {
        let builder = self
            .task_queue
            .iter()
            .fold(builder, TemporalBuilder::task_queue);
        workspace
            .into_iter()
            .fold(builder, TemporalBuilder::workspace)
    }

    fn workspace(&self, mia: &Mia) -> String {
        let root = || mia.config().root().to_string_lossy().into_owned();
        self.workspace.clone().unwrap_or_else(root)
    }
}

/// The executor for a run.
pub(crate) async fn route(route: &Route, mia: &Mia, crew: &Crew, host: &Host) -> Result<Executor> {
    if route.is_local() {
        return Ok(mia.executor());
    }
    if crew.ceiling.is_some() || crew.agent.is_some() || crew.governed {
        return Err(crate::bad_usage(
            "this run has --ceiling, --agent or --governed, and workers keep their own policies; give those flags to `mia worker`, and start a run without them",
        ));
    }
    let (builder, workspace) = (route.server.builder(mia), route.queues.workspace(mia));
    let builder = route.queues.apply(builder, Some(&workspace));
    let temporal = host.interruptible(builder.connect()).await??;
    Ok(match route.detach {
        true => temporal.detached_executor(mia.executor()),
        false => temporal.executor(mia.executor()),
    })
}

pub(crate) async fn work(args: WorkerArgs, host: &Host) -> Result<Exit> {
    let mia = host.mia().await?;
    let workspace = (!args.no_files).then(|| args.queues.workspace(&mia));
    let builder = args
        .queues
        .apply(args.server.builder(&mia), workspace.as_deref());
    let temporal = host.interruptible(builder.connect()).await??;
    // No model is offered here: with `--approve-all`, every worker would download one.
    let worker = temporal.worker(move |scope| mia.scoped(scope.clone()).executor());
    let worker = args
        .slots
        .iter()
        .fold(worker, |it, slots| it.slots(slots.get()));
    host.terminal.note(match workspace {
        Some(name) => format!("taking tasks, with the workspace {}", text::one_line(&name)),
        None => "taking tasks that need no files".to_owned(),
    });
    worker
        .grace(GRACE)
        .run(host.interruption.cancelled())
        .await?;
    Ok(Exit::Done)
}

pub(crate) async fn control(args: WorkflowArgs, host: &Host) -> Result<Exit> {
    let mia = host.mia().await?;
    let temporal = host
        .interruptible(args.server.builder(&mia).connect())
        .await??;
    let workflow = temporal
        .workflow(&mia.executor(), &StreamId::new(args.run))
        .await?;
    let question = workflow
        .question()
        .map(|it| text::one_line(&it.to_string()).into_owned());
    let (done, status) = match args.action {
        Action::Status => return Ok(show_status(&workflow, question, host)),
        Action::Follow => {
            let progress = Progress::resuming(host.terminal.clone(), workflow.report());
            return follow(workflow.follow(), progress, host).await;
        }
        Action::Approve | Action::Refuse => {
            let is_yes = args.action == Action::Approve;
            workflow.answer(is_yes).await?;
            let may = if is_yes { "may" } else { "may not" };
            (
                format!("The run {may} {}.", question.unwrap_or_default()),
                json!({ "approved": is_yes, "pause": workflow.question() }),
            )
        }
        Action::Cancel => {
            workflow.cancel().await?;
            let status = workflow.report().status;
            let is_running = status == RunStatus::Running;
            let done = match is_running {
                true => "The run was asked to stop.".to_owned(),
                false => format!("The run had already ended: {status}."),
            };
            (done, json!({ "cancelled": is_running }))
        }
    };
    match host.flags.json {
        true => host.terminal.json(&status),
        false => host.terminal.line(done),
    }
    Ok(Exit::Done)
}

fn show_status(workflow: &Workflow, question: Option<String>, host: &Host) -> Exit {
    let report = workflow.report();
    let (tasks, succeeded) = (report.tasks.len(), report.count(TaskStatus::Succeeded));
    if host.flags.json {
        host.terminal.json(&json!({
            "runId": report.run_id,
            "status": report.status,
            "tasks": tasks,
            "succeeded": succeeded,
            "pause": workflow.question(),
        }));
        return Exit::Done;
    }
    let asks = question
        .map(|it| format!("\nIt waits for approval to {it}."))
        .unwrap_or_default();
    host.terminal.line(format!(
        "{}: {succeeded} of {tasks} tasks have succeeded.{asks}",
        report.status
    ));
    Exit::Done
}
