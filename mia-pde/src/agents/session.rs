//! An agent's task as a session that outlives its process.

use std::sync::atomic::{AtomicU32, Ordering};

use async_trait::async_trait;
use mia_agents::events::{SubagentFinished, ToolFinished, TurnFailed, TurnStarted, UsageRecorded};
use mia_agents::{
    Context, Hook, OutputSchema, Prompt, Reply, Session, ToolCall, ToolResult, TurnOptions, Usage,
};
use mia_errors::{Result, names};
use mia_policy::{Policy, Rule};
use mia_runtime::Event;

use super::{AgentRunner, Worker, prompt};
use crate::execute::schema_check;
use crate::{Assignment, TaskContext, TaskOutput, Writes};

impl AgentRunner {
    pub(super) async fn run_agent_task(&self, cx: &TaskContext) -> Result<TaskOutput> {
        let worker = self.worker(cx.task())?;
        let (assignment, events) = self.assign(cx, &worker).await?;
        charge_unrecorded(cx, &events);
        let session = self.open_session(cx, &assignment).await?;
        let options = self.task_options(cx, &worker);
        let mut turn = self
            .next_turn(cx, &session, &assignment, &events, &options)?
            .options(options);
        if let Some(schema) = &cx.task().output_schema {
            turn = turn.output_schema(OutputSchema::new(schema.clone(), schema_check(schema)?));
        }
        let answer = turn.await?;

        let events = self
            .agents
            .log()
            .read(&assignment.session_id, assignment.after_seq)
            .await?;
        let is_idle =
            !events.iter().any(|it| self.may_have_changed(it)) && self.reaches_edit(worker.agent);
        let text = answer.value.map_or(answer.text, |value| value.to_string());
        Ok(TaskOutput::new(text).with_idle(is_idle))
    }

    /// Records which session takes this attempt, and returns that session's events for this task.
    async fn assign(&self, cx: &TaskContext, worker: &Worker) -> Result<(Assignment, Vec<Event>)> {
        let log = self.agents.log();
        let recorded = cx
            .recorded(|task| task.assignment.clone())
            .filter(|it| it.agent == worker.agent);
        let mut assignment = match recorded {
            Some(assignment) => *assignment,
            None => {
                let may_continue = worker.model.is_some() && cx.run().worktree().is_none();
                let inherited = may_continue.then(|| cx.inherit_session()).flatten();
                let session_id =
                    inherited.unwrap_or_else(|| self.agents.new_session().reserve_id().clone());
                Assignment {
                    agent: worker.agent.clone(),
                    after_seq: log.read(&session_id, 0).await?.len() as u64,
                    session_id,
                    attempt: 0,
                    attempt_after_seq: 0,
                }
            }
        };
        let events = log
            .read(&assignment.session_id, assignment.after_seq)
            .await?;
        if assignment.attempt != cx.attempt() {
            assignment.attempt = cx.attempt();
            assignment.attempt_after_seq = assignment.after_seq + events.len() as u64;
            cx.assign(assignment.clone()).await?;
        }
        Ok((assignment, events))
    }

    async fn open_session(&self, cx: &TaskContext, assignment: &Assignment) -> Result<Session> {
        let (log, id) = (self.agents.log(), &assignment.session_id);
        if !log.store().read(log.scope(), id, 0, 1).await?.is_empty() {
            return self.agents.child_session(cx.run().run_id(), id).await;
        }
        let session = self
            .agents
            .new_session()
            .id(id.clone())
            .agent(&assignment.agent);
        session
            .parent(cx.run().run_id().clone())
            .cwd(cx.run().directory())
            .metadata("taskId", cx.task().id.as_str())
            .await
    }

    /// What the session does next follows from what it has recorded.
    fn next_turn(
        &self,
        cx: &TaskContext,
        session: &Session,
        assignment: &Assignment,
        events: &[Event],
        options: &TurnOptions,
    ) -> Result<Prompt> {
        let Some(last_start) = events.iter().rfind(|event| event.is::<TurnStarted>()) else {
            let context = self.agents.context(&assignment.agent, options.clone())?;
            let tokens = context
                .models()
                .first()
                .and_then(|model| context.model_info(model).context_tokens);
            // At about four bytes a token, results get a quarter of the context.
            let room = tokens.map_or(prompt::DEFAULT_ROOM, |tokens| tokens.min(200_000) as usize);
            return Ok(session.prompt(prompt::first(cx, room)));
        };
        let is_this_attempts = last_start.seq() > Some(assignment.attempt_after_seq);
        // When the service failed or time ran out, the agent did nothing wrong and just goes on.
        let was_cut_off = events
            .last()
            .and_then(Event::get::<TurnFailed>)
            .is_some_and(|failed| {
                let name = failed.error.name();
                !matches!(
                    name,
                    names::agent::STUCK
                        | names::agent::INVALID_RESPONSE
                        | names::session::LIMIT_REACHED
                )
            });
        Ok(
            match cx.feedback().filter(|_| !is_this_attempts && !was_cut_off) {
                Some(error) => session.prompt(prompt::after_failure(&error)),
                None => session.resume(),
            },
        )
    }

    fn task_options(&self, cx: &TaskContext, worker: &Worker) -> TurnOptions {
        let watch = Watch {
            task: cx.clone(),
            replies: AtomicU32::new(0),
        };
        let options = self.options(cx.run(), Some(worker)).with_hook(watch);
        let writes = Writes::new(&cx.task().writes);
        if writes.patterns().is_empty() {
            return options;
        }
        let workspace = self.workspace(cx.run());
        let folder = workspace
            .cwd()
            .strip_prefix(workspace.root())
            .unwrap_or(workspace.cwd());
        let allowed = writes.patterns().iter().map(|pattern| {
            let is_relative = !pattern.starts_with(['~', '$']);
            let pattern = if is_relative {
                folder.join(pattern)
            } else {
                pattern.into()
            };
            Rule::allow("edit", pattern.to_string_lossy().replace('\\', "/"))
        });
        let reason = format!("this task may change only {}", cx.task().writes.join(", "));
        let rules = std::iter::once(Rule::deny("edit", "*").with_reason(reason)).chain(allowed);
        options.with_ceiling(Policy::ceiling(rules))
    }

    /// Whether the event is the end of a call that may have changed something.
    fn may_have_changed(&self, event: &Event) -> bool {
        let Some(ToolFinished { result, .. }) = event.get::<ToolFinished>() else {
            return false;
        };
        let only_reads = self
            .agents
            .tools()
            .iter()
            .any(|it| it.spec().name == result.name && it.spec().read_only);
        !only_reads
            && result
                .error
                .is_none_or(|error| error.name() == names::tool::INTERRUPTED)
    }
}

/// Charges what the session recorded just before its process died, and the run did not.
fn charge_unrecorded(cx: &TaskContext, events: &[Event]) {
    let mut used = Usage::default();
    for event in events {
        let own = event.get::<UsageRecorded>().map(|it| it.usage);
        used += own
            .or_else(|| Some(event.get::<SubagentFinished>()?.usage))
            .unwrap_or_default();
    }
    let charged = cx.recorded(|task| task.usage);
    let mut missing = Usage::new(
        used.input_tokens.saturating_sub(charged.input_tokens),
        used.output_tokens.saturating_sub(charged.output_tokens),
    )
    .with_cache(
        used.cache_read_tokens
            .saturating_sub(charged.cache_read_tokens),
        used.cache_write_tokens
            .saturating_sub(charged.cache_write_tokens),
    );
    missing.cost = used
        .cost
        .map(|cost| (cost - charged.cost.unwrap_or(0.0)).max(0.0));
    if missing.total_tokens() > 0 {
        cx.run().spend(missing);
    }
}

/// Notes the first call that goes wrong, which is often the cause of a check that fails later.
struct Watch {
    task: TaskContext,
    replies: AtomicU32,
}

#[async_trait]
impl Hook for Watch {
    async fn after_model(&self, _: &Reply, _: &Context) -> Result<()> {
        self.replies.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }

    async fn after_tool(&self, call: &ToolCall, result: &mut ToolResult, cx: &Context) {
        if let Some(error) = &result.error {
            self.task.note_failed_call(|| {
                let error = cx.agents().log().secrets().redact_error(error.clone());
                let reply = self.replies.load(Ordering::Relaxed);
                error
                    .with("agent", cx.agent().key())
                    .with("tool", &call.name)
                    .with("reply", reply)
            });
        }
    }
}
