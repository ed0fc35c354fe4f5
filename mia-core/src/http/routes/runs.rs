//! Runs, which go on whether or not their client stays.

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::sync::Arc;

use mia_agents::events::ToolFinished;
use mia_errors::{NamedError, Result, ResultExt, names};
use mia_pde::events::{CommandOpened, RunStarted};
use mia_pde::{Budget, Graph, Isolation, Plan, Run, RunOptions, RunReport, RunSummary, Wait};
use mia_runtime::StreamId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use super::{Cancellation, Nothing};
use crate::http::call::{Call, shutting_down};
use crate::http::live::{Claim, Key, Live, RemoteApprover};
use crate::http::wire::invalid;

pub(super) async fn find(call: &Call) -> Result<RunStarted> {
    call.opening(&call.id).await?.ok_or_else(|| {
        let message = "there is no such run; list the runs to see their ids";
        NamedError::new(names::run::NOT_FOUND, message).with("runId", &call.id)
    })
}

#[derive(Serialize, JsonSchema)]
pub(super) struct RunList {
    runs: Vec<RunSummary>,
}

pub(super) async fn list(call: Call, _: Nothing) -> Result<RunList> {
    let mut runs = call.mia.executor().runs().await?;
    runs.reverse();
    Ok(RunList { runs })
}

/// A run as it stands.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Run")]
pub(super) struct RunView {
    #[serde(flatten)]
    report: RunReport,
    /// What really waits for what: one for each of `tasks`, in the same order.
    graph: Vec<GraphNode>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct GraphNode {
    /// The most tasks that must run one after another before this one.
    depth: usize,
    /// The indices of the tasks that it waits for.
    after_tasks: Vec<usize>,
    /// The index of a stage, if it waits for all of that one and of those before it.
    after_stage: Option<usize>,
}

pub(super) async fn read(call: Call, _: Nothing) -> Result<RunView> {
    find(&call).await?;
    let report = call.mia.executor().report(&call.id).await?;
    // Until there is a plan there is no graph.
    let graph = Graph::new(&report.plan).map_or_else(|_| Vec::new(), |graph| nodes(&graph));
    Ok(RunView { report, graph })
}

fn nodes(graph: &Graph) -> Vec<GraphNode> {
    let node = |task| {
        let mut node = GraphNode {
            depth: graph.depth(task),
            after_tasks: Vec::new(),
            after_stage: None,
        };
        for wait in graph.waits_for(task) {
            match wait {
                Wait::Task(other) => node.after_tasks.push(other),
                Wait::Stages(last) => node.after_stage = node.after_stage.max(Some(last)),
            }
        }
        node
    };
    (0..graph.task_count()).map(node).collect()
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewRun {
    /// What is to be done, in plain words. Give this or `plan`.
    request: Option<String>,
    /// The plan to run.
    plan: Option<Plan>,
    #[serde(default)]
    settings: Settings,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Resumption {
    /// What is left out stays as it was.
    #[serde(default)]
    settings: Settings,
}

/// How a run is to be carried out.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "RunOptions")]
struct Settings {
    /// How many tasks run at once.
    max_parallel: Option<NonZeroUsize>,
    /// Whether the first failure stops everything.
    fail_fast: Option<bool>,
    /// Shell commands that must exit 0 at the end.
    #[serde(default)]
    verify: Vec<String>,
    /// How tasks that may edit are kept apart. A resume cannot change it.
    isolation: Option<Isolation>,
    /// The limits of the whole run.
    budget: Option<Budget>,
    /// How many times what remains is planned anew after a failure.
    replans: Option<u32>,
}

impl Settings {
    fn into_options(self) -> RunOptions {
        let options = RunOptions::new().with_budget(self.budget.unwrap_or_default());
        let slots = self.max_parallel.map(NonZeroUsize::get).into_iter();
        let options = slots.fold(options, RunOptions::with_max_parallel);
        let options = (self.fail_fast.into_iter()).fold(options, RunOptions::with_fail_fast);
        let options = (self.isolation.into_iter()).fold(options, RunOptions::with_isolation);
        let options = (self.replans.into_iter()).fold(options, RunOptions::with_replans);
        (self.verify.into_iter()).fold(options, RunOptions::with_verify)
    }
}

/// A run that has begun.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct StartedRun {
    run_id: StreamId,
}

pub(super) async fn start(call: Call, run: NewRun) -> Result<StartedRun> {
    let approver = call.approver();
    let options = options(&call, run.settings, None, &approver)?;
    let executor = call.mia.executor().approver(approver.clone());
    let run = match (run.request, run.plan) {
        (Some(request), None) => executor.run_with(request, options),
        (None, Some(plan)) => executor.execute_with(plan, options),
        _ => return Err(invalid("give either `request` or `plan`")),
    };
    approver.file_under(call.key(run.id()));
    let claim = claim(&call, run.id()).await?;
    begin(&call, run, claim).await
}

pub(super) async fn resume(call: Call, run: Resumption) -> Result<StartedRun> {
    find(&call).await?;
    let claim = claim(&call, &call.id).await?;
    let approver = call.approver();
    approver.file_under(call.key(&call.id));
    let executor = call.mia.executor().approver(approver.clone());
    let so_far = executor.report(&call.id).await?;
    let options = options(&call, run.settings, Some(&so_far), &approver)?;
    begin(&call, executor.resume_with(&call.id, options), claim).await
}

pub(super) async fn cancel(call: Call, _: Nothing) -> Result<Cancellation> {
    find(&call).await?;
    let cancelled = call.live().works.cancel(&call.key(&call.id)).await;
    Ok(Cancellation { cancelled })
}

fn options(
    call: &Call,
    settings: Settings,
    so_far: Option<&RunReport>,
    approver: &RemoteApprover,
) -> Result<RunOptions> {
    if call.live().works.stopping.is_cancelled() {
        return Err(shutting_down());
    }
    let mut options = settings.into_options();
    if let Some(settle) = &call.service.before_run {
        options = settle(options, &call.caller, so_far)?;
    }
    Ok(options.with_turn_options(call.turn_options(approver.clone())))
}

async fn claim(call: &Call, id: &StreamId) -> Result<Claim> {
    call.live().works.claim(call.key(id)).await.ok_or_else(|| {
        let message = "the run is in progress; wait for it to end, or cancel it";
        NamedError::new(names::run::BUSY, message).with("runId", id)
    })
}

async fn begin(call: &Call, run: Run, claim: Claim) -> Result<StartedRun> {
    let run_id = run.id().clone();
    let (announce, begun) = oneshot::channel();
    let (live, key) = (Arc::clone(call.live()), call.key(&run_id));
    let ended = tokio::spawn(drive(run, live, key, claim, announce));
    if begun.await.is_err() {
        ended.await.or_named(names::task::PANICKED)??;
    }
    Ok(StartedRun { run_id })
}

/// Passes on the run's own events, and those of its shell commands, which no store has. Its tasks'
/// sessions reach the hub through their sink.
async fn drive(
    mut run: Run,
    live: Arc<Live>,
    key: Key,
    claim: Claim,
    announce: oneshot::Sender<()>,
) -> Result<()> {
    let (mut announce, mut commands, mut is_cancelled) = (Some(announce), HashSet::new(), false);
    loop {
        let event = tokio::select! {
            event = run.next() => event,
            () = claim.cancelled(), if !is_cancelled => {
                is_cancelled = true;
                run.cancel();
                continue;
            }
        };
        let Some(event) = event else {
            return run.finish().await.map(drop);
        };
        commands.extend(event.get::<CommandOpened>().map(|it| it.stream_id));
        if *event.stream() == key.1 || commands.contains(event.stream()) {
            live.hub.send(&key, &event);
        }
        if event.is::<ToolFinished>() {
            commands.remove(event.stream());
        }
        if let Some(announce) = announce.take_if(|_| event.is::<RunStarted>()) {
            let _ = announce.send(());
        }
    }
}
