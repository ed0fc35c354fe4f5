use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mia_agents::testing::ScriptedEngine;
use mia_agents::{
    Agents, Config, Context, Engine, JobState, Message, ModelRequest, Reply, ReplyWriter, Session,
    StopReason, TaskTool, ToolCall, TurnOptions, async_trait,
};
use mia_errors::{NamedError, Result, names};
use mia_governance::jobs::{JobBoard, JobLimits, JobSummary};
use serde_json::{Value, json};

const ROLES: [&str; 2] = ["general", "explore"];

/// The subagents' model. Its prompt says how many milliseconds it takes, and whether it then fails.
#[derive(Clone, Default)]
struct Workers(Arc<Mutex<HashMap<String, Load>>>);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Load {
    now: usize,
    most: usize,
}

struct AtWork<'a>(&'a Workers, &'a str);

impl Drop for AtWork<'_> {
    fn drop(&mut self) {
        self.0.0.lock().unwrap().get_mut(self.1).unwrap().now -= 1;
    }
}

#[async_trait]
impl Engine for Workers {
    async fn generate(
        &self,
        request: &ModelRequest,
        reply: &mut ReplyWriter,
        cx: &Context,
    ) -> Result<StopReason> {
        let _at_work = {
            let mut loads = self.0.lock().unwrap();
            let load = loads.entry(cx.agent().key().to_owned()).or_default();
            load.now += 1;
            load.most = load.most.max(load.now);
            AtWork(self, cx.agent().key())
        };
        let prompt = request.messages.last().unwrap().text();
        let millis = prompt.split(' ').next().unwrap().parse().unwrap();
        tokio::time::sleep(Duration::from_millis(millis)).await;
        if prompt.ends_with("fail") {
            return Err(NamedError::new(names::api::INVALID_REQUEST, "it broke"));
        }
        reply.text(&format!("result of <{prompt}>"));
        Ok(StopReason::Complete)
    }
}

/// The coordinator makes the `task` calls that its prompt lists.
async fn coordinator(limits: JobLimits) -> (Session, Workers) {
    let engine = ScriptedEngine::new().otherwise(|request| {
        let is_ours = |it: &&Message| !matches!(it, Message::User(user) if user.synthetic);
        let last = request.messages.iter().rfind(is_ours).unwrap();
        let tasks: Vec<Value> = serde_json::from_str(last.text()).unwrap_or_default();
        let calls = tasks.into_iter().map(|it| ToolCall::new("task", it));
        Ok(calls.fold(Reply::new("ok"), Reply::with_call))
    });
    let workers = Workers::default();
    let json =
        json!({"agent": {"general": {"model": "workers/a"}, "explore": {"model": "workers/a"}}});
    let config = Config::loader(std::env::temp_dir())
        .bare()
        .serves("workers")
        .json(json.to_string());
    let agents = Agents::builder()
        .engine("scripted", engine)
        .engine("workers", workers.clone())
        .hook(TaskTool::new())
        .hook(JobBoard::new(move |_| limits))
        .build(config.load().unwrap());
    (agents.unwrap().new_session().await.unwrap(), workers)
}

fn job(role: &str, prompt: &str) -> Value {
    json!({"subagent_type": role, "prompt": prompt, "background": true})
}

async fn start(session: &Session, tasks: &[Value]) {
    let detached = TurnOptions::new().with_detached_jobs();
    session
        .prompt(json!(tasks).to_string())
        .options(detached)
        .await
        .unwrap();
}

async fn texts(session: &Session) -> Vec<String> {
    let history = session.state().await.unwrap().history;
    history.iter().map(|it| it.text().to_owned()).collect()
}

fn tasks_alive() -> usize {
    tokio::runtime::Handle::current()
        .metrics()
        .num_alive_tasks()
}

#[tokio::test(start_paused = true)]
async fn fifty_jobs_that_fail_and_are_cancelled_pass_no_limit_leak_nothing_and_lose_nothing() {
    for seed in 0..5 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (session, workers) = coordinator(JobLimits::new()).await;
        let (tasks_before, mut cancelled) = (tasks_alive(), BTreeSet::new());

        while session.jobs().await.unwrap().len() < 50 {
            let room = 50 - session.jobs().await.unwrap().len();
            let tasks: Vec<_> = (0..random.usize(1..=room.min(6)))
                .map(|_| {
                    let ending = if random.u8(..4) == 0 {
                        "fail"
                    } else {
                        "answer"
                    };
                    let prompt = format!("{} {} {ending}", random.u8(1..100), random.u32(..));
                    job(ROLES[random.usize(..2)], &prompt)
                })
                .collect();
            start(&session, &tasks).await;
            for job in session.jobs().await.unwrap() {
                if job.state == JobState::Running && random.u8(..8) == 0 {
                    session.cancel_job(job.id).await.unwrap();
                    cancelled.insert(job.id);
                }
            }
            tokio::time::sleep(Duration::from_millis(random.u64(..60))).await;
        }
        session.prompt("finish").await.unwrap();

        let loads = workers.0.lock().unwrap().clone();
        assert_eq!(ROLES.map(|role| loads[role]), [Load { now: 0, most: 2 }; 2]);
        assert_eq!(tasks_alive(), tasks_before);
        let (jobs, texts) = (session.jobs().await.unwrap(), texts(&session).await);
        assert!(texts.iter().any(|it| it.contains("maxSessionsPerAgent")));
        assert!(jobs.len() == 50 && !cancelled.is_empty());
        for job in jobs {
            let outcome = match job.description.ends_with("fail") {
                _ if cancelled.contains(&job.id) => "was cancelled".to_owned(),
                true => "it broke".to_owned(),
                false => format!("result of <{}>", job.description),
            };
            let opening = format!("Job {} (", job.id);
            let reports: Vec<_> = texts.iter().filter(|it| it.starts_with(&opening)).collect();
            assert!(
                reports.len() == 1 && reports[0].contains(&outcome),
                "{job:?} {reports:?}"
            );
            assert_eq!(job.state, JobState::Reconciled);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_coordinator_sees_the_board_and_an_idle_session_is_reused() {
    let (session, _) = coordinator(JobLimits::new()).await;
    start(
        &session,
        &[job("general", "5 first"), job("general", "5 fail")],
    )
    .await;
    session.wait_for_jobs().await;
    assert!(JobSummary::of(&session.jobs().await.unwrap()).blocks_close());
    start(&session, &[]).await;
    let summary = JobSummary::of(&session.jobs().await.unwrap());
    assert_eq!((summary.reusable, summary.blocks_close()), (1, false));

    start(
        &session,
        &[
            job("explore", "5 a"),
            job("general", "5 b"),
            job("general", "5 c"),
        ],
    )
    .await;

    let jobs = session.jobs().await.unwrap();
    let first_in_session = |it: &mia_agents::Job| {
        jobs.iter()
            .find(|first| first.session_id == it.session_id)
            .unwrap()
            .id
    };
    assert_eq!(
        jobs.iter().map(first_in_session).collect::<Vec<_>>(),
        [1, 2, 3, 1, 5]
    );
    let texts = texts(&session).await;
    let boards = texts.iter().filter(|it| it.starts_with("Jobs:"));
    let lines: Vec<_> = boards.map(|it| it.lines().next().unwrap()).collect();
    assert_eq!(lines, ["Jobs: 2r/0u", "Jobs: 0r/2u", "Jobs: 3r/0u"]);
}

#[tokio::test]
async fn a_chain_of_jobs_reaches_the_boards_depth_with_one_place_an_agent() {
    let engine = ScriptedEngine::new().otherwise(|request| {
        Ok(match request.messages.len() {
            1 => Reply::default().with_call(ToolCall::new("task", job("general", "again"))),
            _ => Reply::new("ok"),
        })
    });
    let limits = JobLimits::new().with_sessions_per_agent(1).with_depth(2);
    let agents = Agents::builder()
        .engine("scripted", engine)
        .hook(TaskTool::new())
        .hook(JobBoard::new(move |_| limits))
        .build(Config::loader(std::env::temp_dir()).bare().load().unwrap())
        .unwrap();
    agents
        .new_session()
        .await
        .unwrap()
        .prompt("go")
        .await
        .unwrap();
    assert_eq!(agents.sessions().await.unwrap().len(), 3);
}
