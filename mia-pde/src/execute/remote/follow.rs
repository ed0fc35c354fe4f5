//! Watching a run that workers have, by reading its stream.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, OptionFuture};
use mia_errors::{NamedError, Result, names};
use mia_runtime::support::catch_panic;
use mia_runtime::{Event, EventSink, EventType, StreamId};
use serde::Deserialize;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::handover::{self, checkpoint_of, give_up, note_question};
use super::sessions::Sessions;
use super::{Handover, Question, Remote};
use crate::events::{
    RunStarted, RunWarned, TaskAssigned, TaskFinished, TaskProduced, TaskRetrying, TaskStarted,
};
use crate::execute::history::fold;
use crate::run::Replay;
use crate::{Assignment, Executor, Pause, Run, RunReport, TaskStatus};

const POLL: Duration = Duration::from_millis(100);
const PAGE: usize = 1024;
/// How long the store may be away before the watching is given up.
const PATIENCE: Duration = Duration::from_secs(60);
/// How long a run may wait for its first worker before that is worth a warning.
const UNATTENDED: Duration = Duration::from_secs(20);

pub(in crate::execute) struct Follower {
    executor: Executor,
    remote: Arc<dyn Remote>,
    handover: Handover,
    sink: EventSink,
    /// The fold of the events up to `seq`.
    report: RunReport,
    replay: Replay,
    seq: u64,
    sessions: Sessions,
    /// The request for approval that has had no answer.
    question: Option<Question>,
}

/// Watches a run from its last start to its end. Cancelling or dropping the result only stops the
/// watching, and no approver is asked.
pub fn follow(executor: &Executor, remote: impl Remote, run_id: &StreamId) -> Run {
    let (own, id) = (executor.clone(), run_id.clone());
    Run::spawn(&executor.log, id.clone(), |sink, stop| async move {
        let watching = async {
            let (mut events, handover) = handover::read(&own, &id).await?;
            events.truncate(handover.seq as usize);
            let report = fold(&id, &events)?;
            let start = events.iter().rposition(Event::is::<RunStarted>);
            for event in events.drain(start.unwrap_or(0)..) {
                sink.send(event);
            }
            let follower = Follower::new(own, Arc::new(remote), handover, report, sink.clone());
            follower.watch(&stop, false).await
        };
        let outcome = watching.await;
        sink.close();
        outcome
    })
}

impl Follower {
    /// `report` is the fold of the events up to the handover.
    pub(super) fn new(
        executor: Executor,
        remote: Arc<dyn Remote>,
        handover: Handover,
        report: RunReport,
        sink: EventSink,
    ) -> Self {
        Self {
            sessions: Sessions::new(executor.log.clone(), sink.clone()),
            replay: Replay::after(&report),
            seq: handover.seq,
            question: None,
            executor,
            remote,
            handover,
            sink,
            report,
        }
    }

    /// Leaves out of the feed what interrupted tasks did before this resume.
    pub(super) async fn skip_earlier_steps(&mut self) -> Result<()> {
        let tasks = self.report.tasks.iter();
        let left = tasks.filter(|task| task.status != TaskStatus::Succeeded);
        for assignment in left.filter_map(|task| task.assignment.as_ref()) {
            self.sessions.skip(&assignment.session_id).await?;
        }
        Ok(())
    }

    /// For the process that handed the run over: its approver answers, and `stop` cancels the run.
    pub(in crate::execute) async fn attend(self, stop: &CancellationToken) -> Result<RunReport> {
        match self.remote.is_detached() && !stop.is_cancelled() {
            true => Ok(self.report),
            false => self.watch(stop, true).await,
        }
    }

    async fn watch(mut self, stop: &CancellationToken, is_host: bool) -> Result<RunReport> {
        let (remote, handover) = (self.remote.clone(), self.handover.clone());
        let mut gone = remote.gone(&handover).fuse();
        let mut stopping = pin!(stop.cancelled().fuse());
        let mut unattended = pin!(sleep(UNATTENDED).fuse());
        let (mut asked, mut asking) = (None, None);
        loop {
            self.read_patiently().await?;
            if self.report.progress.handover.is_none() {
                return Ok(self.report);
            }
            if is_host && asked != self.question {
                asked.clone_from(&self.question);
                asking = asked.as_ref().map(|(_, pause)| self.ask(pause.clone()));
            }
            tokio::select! {
                biased;
                () = &mut stopping => match is_host {
                    true => {
                        asking = None;
                        if !remote.cancel(&handover).await? {
                            give_up(&self.executor, &handover, None).await?;
                        }
                    }
                    false => return Ok(self.report),
                },
                Some((pause, answer)) = OptionFuture::from(asking.as_mut()) => {
                    asking = None;
                    let approved = answer.map_err(|warning| self.warn(warning)) == Ok(true);
                    if let Some(question) = checkpoint_of(&self.report, &pause) {
                        remote.answer(&handover, question, approved).await?;
                    }
                }
                why = &mut gone => {
                    self.read_patiently().await?;
                    if self.report.progress.handover.is_some() {
                        give_up(&self.executor, &handover, Some(why?)).await?;
                    }
                }
                () = &mut unattended, if self.seq == handover.seq => self.warn(remote.unattended()),
                () = sleep(POLL) => {}
            }
        }
    }

    fn ask(&self, pause: Pause) -> BoxFuture<'static, (Pause, Result<bool>)> {
        let (approver, id) = (self.executor.approver.clone(), self.report.run_id.clone());
        Box::pin(async move {
            let asking = async {
                Ok(match approver {
                    Some(approver) => approver.confirm(&id, &pause).await,
                    None => false,
                })
            };
            let answer = catch_panic(names::task::PANICKED, "the approver", asking).await;
            (pause, answer)
        })
    }

    fn warn(&self, warning: NamedError) {
        let (log, id) = (&self.executor.log, &self.report.run_id);
        log.show(id, &RunWarned { warning }, &self.sink);
    }

    async fn read_patiently(&mut self) -> Result<()> {
        let start = Instant::now();
        loop {
            match self.read().await {
                Err(error)
                    if error.name() == names::store::UNAVAILABLE && start.elapsed() < PATIENCE =>
                {
                    sleep(POLL * 5).await;
                }
                settled => return settled,
            }
        }
    }

    /// Passes on what is new, up to the run's end.
    async fn read(&mut self) -> Result<()> {
        let (log, id) = (self.executor.log.clone(), self.report.run_id.clone());
        loop {
            let page = log.store().read(log.scope(), &id, self.seq, PAGE).await?;
            let is_last = page.len() < PAGE;
            for event in page {
                if self.report.progress.handover.is_none() {
                    return Ok(());
                }
                self.take(event).await?;
            }
            if is_last {
                return self.sessions.read_all().await;
            }
        }
    }

    async fn take(&mut self, event: Event) -> Result<()> {
        let is_after_work = matches!(
            event.event_type(),
            TaskProduced::TYPE | TaskRetrying::TYPE | TaskFinished::TYPE
        );
        if is_after_work && let Some(Assignment { session_id, .. }) = self.assignment(&event) {
            self.sessions.read(&session_id).await?;
            if event.is::<TaskFinished>() {
                self.sessions.leave(&session_id);
            }
        }
        self.replay.apply(&event, &mut self.report)?;
        self.seq += 1;
        note_question(&mut self.question, &event);
        if (event.is::<TaskStarted>() || event.is::<TaskAssigned>())
            && let Some(it) = self.assignment(&event)
        {
            self.sessions.watch(&it.session_id, it.attempt_after_seq);
        }
        self.sessions.pass_on(event);
        Ok(())
    }

    /// The session of the task that an event is about.
    fn assignment(&self, event: &Event) -> Option<Assignment> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct About {
            task_id: String,
        }
        let about: About = serde_json::from_str(event.data()).ok()?;
        let task = &self.report.tasks[self.replay.index(&about.task_id).ok()?];
        task.assignment.as_deref().cloned()
    }
}
