//! What a workflow can have a worker do. Each may be repeated, and its effect is in the store.
#![allow(unreachable_pub, reason = "the SDK's macros make public items")]

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use mia_errors::Result;
use mia_log::{Log, warn};
use mia_pde::remote::{Attempt, Halt, Note, Replica, is_passing};
use temporalio_macros::activities;
use temporalio_sdk::ApplicationFailure;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::protocol::{Call, Job, Survey};
use crate::replicas::Replicas;

static LOG: Log = Log::new("temporal");

/// The answer to a heartbeat is also how a worker learns of a cancellation.
pub(crate) const HEARTBEAT: Duration = Duration::from_secs(1);

pub struct Activities(pub(crate) Arc<Replicas>);

#[activities]
impl Activities {
    #[activity(name = "mia.survey")]
    pub async fn survey(
        self: Arc<Self>,
        ctx: ActivityContext,
        call: Call<bool>,
    ) -> Result<Survey, ActivityError> {
        let begins = call.with;
        let work = |run: Arc<Replica>, _| async move { run.survey(begins).await };
        let outline = self.attend(&ctx, &call.job, work).await?;
        Ok(outline.map_or(Survey::NeedsFiles, |it| Survey::Outline(it.into())))
    }

    #[activity(name = "mia.task")]
    pub async fn task(
        self: Arc<Self>,
        ctx: ActivityContext,
        call: Call<usize>,
    ) -> Result<Attempt, ActivityError> {
        let index = call.with;
        let work = |run: Arc<Replica>, stop| async move { run.carry_out(index, &stop).await };
        self.attend(&ctx, &call.job, work).await
    }

    #[activity(name = "mia.record")]
    pub async fn record(
        self: Arc<Self>,
        ctx: ActivityContext,
        call: Call<Vec<Note>>,
    ) -> Result<(), ActivityError> {
        let notes = call.with;
        let work = |run: Arc<Replica>, _| async move { run.note(&notes).await };
        self.attend(&ctx, &call.job, work).await
    }

    #[activity(name = "mia.finish")]
    pub async fn finish(
        self: Arc<Self>,
        ctx: ActivityContext,
        call: Call<Option<Halt>>,
    ) -> Result<bool, ActivityError> {
        let halt = call.with;
        let work = |run: Arc<Replica>, stop| async move { run.finish(halt, &stop).await };
        let is_finished = self.attend(&ctx, &call.job, work).await?;
        self.0.forget(&call.job);
        Ok(is_finished)
    }
}

impl Activities {
    /// Does `work` with heartbeats. Temporal tries again after an error that may pass.
    async fn attend<T, F: Future<Output = Result<T>>>(
        &self,
        ctx: &ActivityContext,
        job: &Job,
        work: impl FnOnce(Arc<Replica>, CancellationToken) -> F,
    ) -> Result<T, ActivityError> {
        let stop = CancellationToken::new();
        let mut work = Box::pin(async { work(self.0.open(job).await?, stop.clone()).await });
        let mut cancellation = pin!(ctx.cancelled().fuse());
        let outcome = loop {
            tokio::select! {
                biased;
                () = &mut cancellation => stop.cancel(),
                outcome = &mut work => break outcome,
                () = sleep(HEARTBEAT) => ctx.record_heartbeat(()).await?,
            }
        };
        outcome.map_err(|error| {
            let error = self.0.after_failure(job, error);
            let (run, activity) = (&job.handover.run_id, &ctx.info().activity_id);
            warn!(LOG, "activity failed", runId = %run, activity = %activity, error = %error);
            let failure = ApplicationFailure::builder(error.message().to_owned())
                .type_name(error.name().as_str().to_owned())
                .non_retryable(!is_passing(&error));
            ActivityError::application(failure.build())
        })
    }
}
