//! A runner and an approver that do as they are told, and ways to look at a run.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use mia_agents::Usage;
use mia_errors::{NamedError, Result, names};
use mia_pde::{
    Pause, Plan, PlanApprover, PlanReview, Run, RunContext, RunReport, Task, TaskContext,
    TaskOutput, TaskRunner, Verdict,
};
use mia_runtime::{Event, StreamId};

use crate::plan::sketch;

/// Does what a prompt says: `sleep MS`, `fail [TIMES]`, `spend TOKENS`, `panic` or `hang`.
#[derive(Clone, Default)]
pub(crate) struct Puppet {
    pub(crate) calls: Arc<Mutex<Vec<String>>>,
    pub(crate) running: Arc<AtomicUsize>,
    pub(crate) most_running: Arc<AtomicUsize>,
}

struct Busy(Arc<AtomicUsize>);

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::SeqCst);
    }
}

impl Puppet {
    pub(crate) fn calls(&self) -> String {
        self.calls.lock().unwrap().join(" ")
    }
}

#[async_trait]
impl TaskRunner for Puppet {
    async fn run(&self, cx: &TaskContext) -> Result<TaskOutput> {
        self.calls.lock().unwrap().push(cx.task().id.clone());
        let running = self.running.fetch_add(1, Ordering::SeqCst) + 1;
        self.most_running.fetch_max(running, Ordering::SeqCst);
        let _busy = Busy(self.running.clone());
        let mut words = cx.task().prompt.split(' ');
        let (verb, number) = (
            words.next().unwrap(),
            words.next().and_then(|it| it.parse::<u32>().ok()),
        );
        match verb {
            "sleep" => tokio::time::sleep(Duration::from_millis(number.unwrap().into())).await,
            "fail" if number.is_none_or(|times| cx.attempt() <= times) => {
                return Err(NamedError::new(names::tool::EXECUTION_FAILED, "as told"));
            }
            "spend" => cx.run().spend(Usage::new(number.unwrap().into(), 0)),
            "panic" => panic!("as told"),
            "hang" => std::future::pending().await,
            _ => {}
        }
        let inputs: Vec<_> = cx
            .inputs()
            .map(|input| input.task.id.clone() + &input.output[..1])
            .collect();
        Ok(format!("+{}", inputs.join(",")).into())
    }

    async fn verify(&self, command: &str, _: &RunContext) -> Result<()> {
        self.calls.lock().unwrap().push(format!("${command}"));
        match command {
            "false" => Err(NamedError::new(
                names::tool::EXECUTION_FAILED,
                "exit code 1",
            )),
            _ => Ok(()),
        }
    }

    fn knows(&self, command: &str) -> bool {
        command != "nobody"
    }
}

/// Gives prepared verdicts, and one answer to every pause.
#[derive(Default)]
pub(crate) struct Host {
    verdicts: Mutex<VecDeque<Verdict>>,
    confirms: bool,
    pub(crate) reviews: Mutex<Vec<PlanReview>>,
    pub(crate) pauses: Mutex<Vec<Pause>>,
}

impl Host {
    pub(crate) fn new(verdicts: impl IntoIterator<Item = Verdict>, confirms: bool) -> Arc<Self> {
        let verdicts = Mutex::new(verdicts.into_iter().collect());
        Arc::new(Self {
            verdicts,
            confirms,
            ..Self::default()
        })
    }
}

#[async_trait]
impl PlanApprover for Host {
    async fn review(&self, review: &PlanReview) -> Verdict {
        self.reviews.lock().unwrap().push(review.clone());
        self.verdicts.lock().unwrap().pop_front().unwrap()
    }

    async fn confirm(&self, _: &StreamId, pause: &Pause) -> bool {
        self.pauses.lock().unwrap().push(pause.clone());
        self.confirms
    }
}

pub(crate) fn task<'p>(plan: &'p mut Plan, id: &str) -> &'p mut Task {
    let mut tasks = plan.stages.iter_mut().flat_map(|stage| &mut stage.tasks);
    tasks.find(|task| task.id == id).unwrap()
}

pub(crate) fn prompted(text: &str, prompts: &[(&str, &str)]) -> Plan {
    let mut plan = sketch(text);
    for (id, prompt) in prompts {
        task(&mut plan, id).prompt = (*prompt).to_owned();
    }
    plan
}

pub(crate) fn statuses(report: &RunReport) -> String {
    let tasks: Vec<_> = report
        .tasks
        .iter()
        .map(|it| format!("{}={}", it.id, it.status))
        .collect();
    format!("{}: {}", report.status, tasks.join(" "))
}

/// Every watched run is also held to the promises about its events.
pub(crate) async fn watch(mut run: Run) -> (Vec<Event>, RunReport) {
    let mut events = Vec::new();
    while let Some(event) = run.next().await {
        events.push(event);
    }
    let report = run.finish().await.unwrap();
    assert_eq!(events[0].event_type(), "run.started");
    assert_eq!(events.last().unwrap().event_type(), "run.finished");
    if events[0].seq() == Some(1) {
        let json = |report: &RunReport| serde_json::to_value(report).unwrap();
        assert_eq!(
            json(&RunReport::from_events(&events).unwrap()),
            json(&report)
        );
    }
    (events, report)
}
