//! One leg of a run: the survey, the tasks, and the end.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{Either, LocalBoxFuture, select};
use mia_pde::remote::{Attempt, Halt, Outline};
use temporalio_common::RetryPolicy;
use temporalio_sdk::{
    ActivityCancellationType, ActivityExecutionError, ActivityOptions, ApplicationFailure,
    ContinueAsNewOptions, WorkflowCancellationToken as Token, WorkflowContext, WorkflowResult,
};

use super::PlanWorkflow;
use crate::activities::Activities;
use crate::driver::{Driver, End, Order};
use crate::protocol::{Call, Carried, Job, Leg, Survey, workspace_queue};

/// Temporal warns of a history at 10,240 events, and ends it at 51,200. What is running when a leg
/// begins to wind up adds at most six events a task.
const LEG_EVENTS: u32 = 6_000;
/// How long a worker may be silent before another gets its task.
const SILENCE: Duration = Duration::from_secs(15);
const LONGEST_RETRY_WAIT: Duration = Duration::from_secs(4);
/// Temporal wants a limit on each activity and timer. A task's own is kept by its worker.
const FOREVER: Duration = Duration::from_secs(10 * 365 * 24 * 60 * 60);

struct Course<'a> {
    ctx: &'a WorkflowContext<PlanWorkflow>,
    job: &'a Job,
}

enum News {
    Attempted(usize, Result<Attempt, Halt>),
    Recorded(Result<(), Halt>),
    Halted(Halt),
}

pub(super) async fn run(ctx: &WorkflowContext<PlanWorkflow>, leg: Leg) -> WorkflowResult<()> {
    let course = Course { ctx, job: &leg.job };
    let (halt, needs_files) = match course.survey(leg.carried.as_ref()).await {
        Err(halt) => (Some(halt), false),
        Ok(outline) => match course
            .drive(&outline, leg.carried.unwrap_or_default())
            .await
        {
            End::Finish(halt) => (halt, outline.ends_with_files),
            End::Continue(carried) => {
                let (job, carried) = (leg.job.clone(), Some(carried));
                match ctx.continue_as_new(Leg { job, carried }, ContinueAsNewOptions::default())? {}
            }
        },
    };
    match course.finish(halt, needs_files).await {
        Some(Halt::Broken(why)) => Err(ApplicationFailure::non_retryable(why).into()),
        _ => Ok(()),
    }
}

impl Course<'_> {
    /// Any worker is asked first, since a run that needs no files must not wait for a workspace.
    async fn survey(&self, carried: Option<&Carried>) -> Result<Outline, Halt> {
        let mut needs_files = carried.is_some_and(|it| it.needs_files);
        loop {
            let token = Token::new();
            let options = self.options("survey", needs_files, &token)?;
            let call = self.call(carried.is_none());
            let survey = self.ctx.execute_activity(Activities::survey, call, options);
            match self.unless_cancelled(survey, &token).await {
                Ok(Survey::Outline(outline)) => return Ok(*outline),
                _ if token.is_cancelled() => return Err(Halt::Cancelled),
                Ok(Survey::NeedsFiles) if needs_files => return Err(self.lacks_files()),
                Ok(Survey::NeedsFiles) => needs_files = true,
                Err(error) => return Err(broken(&error)),
            }
        }
    }

    async fn drive(&self, outline: &Outline, carried: Carried) -> End {
        let (ctx, tasks) = (self.ctx, Token::new());
        let mut driver = Driver::new(outline, carried);
        let cancellation = self.cancellation().map(|()| News::Halted(Halt::Cancelled));
        // They are polled in order, which is the same in a replay.
        let mut awaited = vec![cancellation.boxed_local()];
        if let Some(left @ 1..) = outline.time_left_ms {
            let timer = ctx.timer(Duration::from_millis(left).min(FOREVER));
            awaited.push(timer.map(|_| News::Halted(Halt::OutOfTime)).boxed_local());
        }
        if self.is_cancelled() {
            driver.abort(Halt::Cancelled);
        }
        loop {
            for answer in ctx.state_mut(|it| std::mem::take(&mut it.answers)) {
                if answer.handover == self.job.handover.seq {
                    driver.answer(answer.question, answer.approved);
                }
            }
            if ctx.history_length() >= LEG_EVENTS {
                driver.wind_up();
            }
            while let Some(order) = driver.next_order() {
                awaited.push(self.start(order, &tasks));
            }
            if driver.is_aborted() {
                tasks.cancel();
            }
            ctx.state_mut(|it| it.latest = driver.progress());
            if let Some(end) = driver.end() {
                return end;
            }
            for news in self.wait(&mut awaited, driver.is_aborted()).await {
                take_in(&mut driver, news);
            }
        }
    }

    /// Waits for an answer, or for some of `awaited`, which it removes.
    async fn wait(
        &self,
        awaited: &mut Vec<LocalBoxFuture<'_, News>>,
        is_aborted: bool,
    ) -> Vec<News> {
        let mut answer = pin!(self.ctx.wait_condition(|it| !it.answers.is_empty()));
        poll_fn(|cx| {
            let mut news = Vec::new();
            awaited.retain_mut(|it| it.poll_unpin(cx).map(|it| news.push(it)).is_pending());
            // In a workflow that Temporal has cancelled, every condition is ready at once.
            let is_answered = !is_aborted && answer.as_mut().poll(cx).is_ready();
            match is_answered || !news.is_empty() {
                true => Poll::Ready(news),
                false => Poll::Pending,
            }
        })
        .await
    }

    fn start(&self, order: Order, tasks: &Token) -> LocalBoxFuture<'_, News> {
        let tasks = tasks.clone();
        match order {
            Order::Task { index, needs_files } => async move {
                News::Attempted(index, self.attempt(index, needs_files, &tasks).await)
            }
            .boxed_local(),
            Order::Record(notes) => async move {
                let recording = async {
                    let options = self.options("record", false, &Token::new())?;
                    let call = self.call(notes);
                    let recorded = self.ctx.execute_activity(Activities::record, call, options);
                    recorded.await.map_err(|error| broken(&error))
                };
                News::Recorded(recording.await)
            }
            .boxed_local(),
        }
    }

    async fn attempt(
        &self,
        index: usize,
        needs_files: bool,
        token: &Token,
    ) -> Result<Attempt, Halt> {
        if token.is_cancelled() {
            return Ok(Attempt::Interrupted);
        }
        // A replay compares ids, and so notices a change in the order of tasks.
        let options = self.options(&format!("task-{index}"), needs_files, token)?;
        let call = self.call(index);
        match self
            .ctx
            .execute_activity(Activities::task, call, options)
            .await
        {
            Ok(Attempt::NeedsFiles) if needs_files => Err(self.lacks_files()),
            Ok(attempt) => Ok(attempt),
            Err(_) if token.is_cancelled() => Ok(Attempt::Interrupted),
            Err(error) => Err(broken(&error)),
        }
    }

    /// Has the run's end recorded, and returns why it stopped early.
    async fn finish(&self, mut halt: Option<Halt>, mut needs_files: bool) -> Option<Halt> {
        loop {
            let token = Token::new();
            let mut options = match self.options("finish", needs_files, &token) {
                Ok(options) => options,
                Err(broken) => return Some(broken),
            };
            // A halted run must end even if its workspace has no worker left. It needs one only to
            // record the files for undo, which an undo can make up for.
            let is_hurried = halt.is_some() && needs_files;
            options.schedule_to_start_timeout = is_hurried.then_some(SILENCE);
            let call = self.call(halt.clone());
            let finishing = self.ctx.execute_activity(Activities::finish, call, options);
            // Only the run's own checks can be cancelled, and a halted run makes none.
            let is_finished = match halt {
                Some(_) => finishing.await,
                None => self.unless_cancelled(finishing, &token).await,
            };
            match is_finished {
                Ok(true) => return halt,
                _ if token.is_cancelled() => halt = Some(Halt::Cancelled),
                Ok(false) => {}
                Err(_) if is_hurried => needs_files = false,
                Err(error) => return Some(broken(&error)),
            }
        }
    }

    fn is_cancelled(&self) -> bool {
        let seq = self.job.handover.seq;
        self.ctx.cancellation_token().is_cancelled()
            || self.ctx.state(|it| it.cancelled.contains(&seq))
    }

    /// Waits for the `cancel` signal, or for Temporal's own cancellation, which ends any wait.
    async fn cancellation(&self) {
        let seq = self.job.handover.seq;
        let _either = self
            .ctx
            .wait_condition(|it| it.cancelled.contains(&seq))
            .await;
    }

    /// Waits for an activity, and cancels its `token` if the run is cancelled meanwhile.
    async fn unless_cancelled<T>(&self, activity: impl Future<Output = T>, token: &Token) -> T {
        match select(pin!(activity), pin!(self.cancellation())).await {
            Either::Left((outcome, _)) => outcome,
            Either::Right(((), activity)) => {
                token.cancel();
                activity.await
            }
        }
    }

    fn call<T>(&self, with: T) -> Call<T> {
        let job = self.job.clone();
        Call { job, with }
    }

    fn options(&self, id: &str, needs_files: bool, token: &Token) -> Result<ActivityOptions, Halt> {
        let shared = self.ctx.task_queue();
        let queue = match (needs_files, &self.job.workspace) {
            (false, _) => shared.to_owned(),
            (true, Some(workspace)) => workspace_queue(shared, workspace),
            (true, None) => return Err(self.lacks_files()),
        };
        let retries = RetryPolicy::builder().maximum_interval(LONGEST_RETRY_WAIT);
        Ok(ActivityOptions::with_start_to_close_timeout(FOREVER)
            .activity_id(id.to_owned())
            .task_queue(queue)
            .heartbeat_timeout(SILENCE)
            .retry_policy(retries.build())
            .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
            .cancellation_token(token.clone())
            .do_not_eagerly_execute(true)
            .build())
    }

    fn lacks_files(&self) -> Halt {
        Halt::Broken(match &self.job.workspace {
            Some(workspace) => format!(
                "a worker of the workspace `{workspace}` does not have the run's directory; mount it at the same path there, and resume the run"
            ),
            None => "the run needs the project's files, and names no workspace; give it and its workers one, and resume it".to_owned(),
        })
    }
}

fn take_in(driver: &mut Driver, news: News) {
    match news {
        News::Halted(why) => driver.abort(why),
        News::Attempted(index, attempt) => {
            let attempt = attempt.map_err(|why| driver.abort(why));
            driver.attempted(index, attempt.unwrap_or(Attempt::Interrupted));
        }
        News::Recorded(outcome) => {
            outcome.unwrap_or_else(|why| driver.abort(why));
            driver.recorded();
        }
    }
}

fn broken(error: &ActivityExecutionError) -> Halt {
    let cause = error.failure().and_then(|it| it.cause.as_ref());
    let why = cause.map_or_else(|| error.to_string(), |it| it.message.clone());
    Halt::Broken(format!("a worker could not go on: {why}"))
}
