//! `mia run` and `mia resume`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{ArgGroup, Args};
use mia_core::pde::{
    Isolation, Plan, PlanRequest, Run, RunOptions, RunReport, RunStatus, TaskStatus,
};
use mia_core::{Mia, Result, StreamId};

use super::decompose::PlannerArg;
use super::limits::Limits;
use super::temporal::{Route, route};
use crate::crew::Crew;
use crate::exit::Exit;
use crate::host::Host;
use crate::model_choice::ensure_model;
use crate::view::progress::Progress;
use crate::view::summary::summary;

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("work").required(true))]
pub(crate) struct RunArgs {
    /// What is to be done, in plain words
    #[arg(group = "work")]
    request: Option<String>,
    /// Run this plan instead; - reads standard input
    #[arg(long, value_name = "FILE", group = "work")]
    plan: Option<PathBuf>,
    #[command(flatten)]
    planner: PlannerArg,
    /// Give each task that edits a git worktree, so that they can run at the same time
    #[arg(long)]
    worktrees: bool,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    route: Route,
}

#[derive(Debug, Args)]
pub(crate) struct ResumeArgs {
    /// The run's id, from `mia runs`
    run: String,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    route: Route,
}

/// What a resume can change too.
#[derive(Debug, Args)]
struct Settings {
    /// A command that must exit 0 at the end; no model can change it
    #[arg(long, value_name = "CMD")]
    verify: Vec<String>,
    /// How many tasks run at once [default: 4]
    #[arg(long, value_name = "N")]
    max_parallel: Option<NonZeroUsize>,
    /// Stop everything at the first failure
    #[arg(long)]
    fail_fast: bool,
    /// After a failure, plan what remains, up to this many times
    #[arg(long, value_name = "N")]
    replans: Option<u32>,
    #[command(flatten)]
    limits: Limits,
}

impl Settings {
    fn into_options(self, crew: &Crew, host: &Host) -> Result<RunOptions> {
        let mut options = RunOptions::new()
            .with_budget(self.limits.budget())
            .with_turn_options(host.turn_options(crew));
        if let Some(slots) = self.max_parallel {
            options = options.with_max_parallel(slots.get());
        }
        if let Some(replans) = self.replans {
            options = options.with_replans(replans);
        }
        if self.fail_fast {
            options = options.with_fail_fast(true);
        }
        crew.record(
            self.verify
                .into_iter()
                .fold(options, RunOptions::with_verify),
        )
    }
}

pub(crate) async fn start(args: RunArgs, host: &Host) -> Result<Exit> {
    let plan = args
        .plan
        .map(|file| super::plan::read(&file, host))
        .transpose()?;
    let request = PlanRequest::new(args.request.unwrap_or_default());
    let mia = host.mia().await?;
    match &plan {
        Some(plan) => mia.executor().validate(plan)?,
        None => {
            request.validate()?;
            super::classify::admit(&request.request, &mia, host).await?;
        }
    }
    let executor = route(&args.route, &mia, &host.crew(), host).await?;
    let is_local = args.route.is_local();
    if plan
        .as_ref()
        .is_none_or(|plan| is_local && needs_default_model(&mia, plan, |_| true))
    {
        ensure_model(&mia, None, host).await?;
    }
    let mut options = args.settings.into_options(&host.crew(), host)?;
    if args.worktrees {
        options = options.with_isolation(Isolation::Worktree);
    }
    let executor = executor.planner(args.planner.build(&mia)?);
    let run = match plan {
        Some(plan) => executor.execute_with(plan, options),
        None => executor.run_with(request, options),
    };
    follow(run, Progress::new(host.terminal.clone()), host).await
}

pub(crate) async fn resume(args: ResumeArgs, host: &Host) -> Result<Exit> {
    let id = StreamId::new(args.run);
    let mia = host.mia().await?;
    let before = mia.executor().report(&id).await?;
    let mut crew = host.crew();
    let inherited = crew.inherit(&before)?;
    host.reconfigure(&mia, |loader| inherited.apply(loader))?;
    let is_left = |index: usize| {
        before
            .tasks
            .get(index)
            .is_none_or(|task| task.status != TaskStatus::Succeeded)
    };
    let executor = route(&args.route, &mia, &crew, host).await?;
    let is_local = args.route.is_local();
    if before.tasks.is_empty() || (is_local && needs_default_model(&mia, &before.plan, is_left)) {
        ensure_model(&mia, None, host).await?;
    }
    let run = executor.resume_with(&id, args.settings.into_options(&crew, host)?);
    follow(
        run,
        Progress::resuming(host.terminal.clone(), &before),
        host,
    )
    .await
}

/// Whether some task that `is_left` goes to an agent which names no model of its own.
fn needs_default_model(mia: &Mia, plan: &Plan, is_left: impl Fn(usize) -> bool) -> bool {
    let config = mia.config();
    let mut left = plan
        .tasks()
        .enumerate()
        .filter(|(index, task)| is_left(*index) && !task.is_shell());
    left.any(|(_, task)| {
        let agent = task
            .command()
            .map_or_else(|| config.executor(), |key| config.agent(key));
        agent.is_ok_and(|agent| agent.models().is_empty())
    })
}

pub(super) async fn follow(run: Run, progress: Progress, host: &Host) -> Result<Exit> {
    Ok(match show(run, progress, host).await?.status {
        RunStatus::Running if host.interruption.is_cancelled() => Exit::Interrupted,
        RunStatus::Running => Exit::Done,
        status => status.into(),
    })
}

/// Shows a run as it goes, and how it ended.
pub(crate) async fn show(mut run: Run, mut progress: Progress, host: &Host) -> Result<RunReport> {
    let mut ticks = tokio::time::interval(crate::view::TICK);
    let mut questions = host.terminal.waiting_questions();
    let (cancellation, mut is_stopping) = (host.cancellation(), false);
    loop {
        tokio::select! {
            biased;
            () = cancellation.cancelled(), if !is_stopping => {
                is_stopping = true;
                run.cancel();
            }
            event = run.next() => match event {
                Some(event) if host.flags.json => host.terminal.json(&event.flat()),
                Some(event) => progress.draw(&event),
                None => break,
            },
            Some(_) = questions.recv() => {}
            _ = ticks.tick(), if !host.flags.json => progress.tick(),
        }
    }
    drop(questions);
    host.terminal.set_live(Vec::new());
    let report = run.finish().await?;
    match &report.error {
        // With no plan there is nothing to sum up: planning failed, and that error is the result.
        Some(error) if report.status == RunStatus::Failed && report.tasks.is_empty() => {
            return Err(error.clone());
        }
        _ if host.flags.json => {}
        // Workers go on with it.
        _ if report.status == RunStatus::Running => host.terminal.line(report.run_id.to_string()),
        _ => host
            .terminal
            .write(&summary(&report, host.terminal.result_width())),
    }
    Ok(report)
}
