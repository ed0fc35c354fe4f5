//! `/run` and `/resume`: plans, from the editor.

use std::collections::HashSet;
use std::sync::Arc;

use mia_agents::{CommandSpec, UserMessage};
use mia_errors::Result;
use mia_pde::{PlanRequest, RunOptions, RunReport, RunStatus, TaskStatus};
use mia_runtime::{StreamId, text};

use super::{Prompt, Work};
use crate::acp::conversation::Conversation;
use crate::acp::link::invalid;
use crate::acp::markdown::fenced;

const MOST_TASKS_QUOTED: usize = 10;
const LONGEST_QUOTE: usize = 4000;

pub(in crate::acp) enum RunCommand {
    Start(String),
    Resume(StreamId),
}

impl RunCommand {
    /// Those whose names the host's commands leave free.
    pub(in crate::acp) fn specs(of_host: &[CommandSpec]) -> Vec<CommandSpec> {
        let mut specs = vec![
            CommandSpec::new("run", "Plan a request, ask for approval and carry it out")
                .with_hint("REQUEST"),
            CommandSpec::new("resume", "Go on with a run that stopped").with_hint("RUN"),
        ];
        specs.retain(|spec| of_host.iter().all(|it| it.name != spec.name));
        specs
    }

    pub(super) fn parse(message: &UserMessage, of_host: &[CommandSpec]) -> Result<Option<Self>> {
        let line = message.text.trim();
        let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let (name, rest) = (word.strip_prefix('/').unwrap_or_default(), rest.trim());
        let mut specs = Self::specs(of_host).into_iter();
        let Some(spec) = specs.find(|spec| spec.name.eq_ignore_ascii_case(name)) else {
            return Ok(None);
        };
        if rest.is_empty() || !message.attachments.is_empty() {
            let (name, hint) = (spec.name, spec.hint);
            return Err(invalid(format!("write `/{name} {hint}`, in text alone")));
        }
        Ok(Some(match spec.name.as_str() {
            "run" => Self::Start(rest.to_owned()),
            _ => Self::Resume(StreamId::new(rest.trim_matches('`'))),
        }))
    }
}

impl Prompt<'_> {
    pub(super) async fn carry_out_run(&mut self, command: RunCommand) -> Result<()> {
        self.conversation.session.check_writable()?;
        let executor = self.conversation.mia.executor();
        let executor = match &self.settings.plan_approver {
            Some(of_host) => executor.approver(Arc::clone(of_host)),
            None => executor.approver(Arc::clone(&self.approver)),
        };
        let mut run = match command {
            RunCommand::Start(request) => {
                let request = PlanRequest::new(request);
                request.validate()?;
                executor.run_with(request, self.run_options(None)?)
            }
            RunCommand::Resume(id) => {
                let so_far = executor.report(&id).await?;
                let options = self.run_options(Some(&so_far))?;
                self.view().show_run(&so_far);
                executor.resume_with(&id, options)
            }
        };
        self.follow(Work::Run(&mut run)).await;
        let report = run.finish().await?;
        self.view().say(&summary(&report));
        let Conversation { mia, session, .. } = self.conversation;
        mia.record_run(session, &report).await
    }

    fn run_options(&self, so_far: Option<&RunReport>) -> Result<RunOptions> {
        let options = (self.settings.before_run)(RunOptions::new(), so_far)?;
        Ok(options.with_turn_options(self.turn_options()))
    }
}

/// How the run ended, with the results that no other task took up.
fn summary(report: &RunReport) -> String {
    let (id, done) = (&report.run_id, report.count(TaskStatus::Succeeded));
    let status = report.status.as_str().replace('_', " ");
    let verified = if report.verified { ", verified" } else { "" };
    let mut parts = vec![format!(
        "Run `{id}`: {status}{verified}. {done} of {} tasks succeeded.",
        report.tasks.len()
    )];
    parts.extend(report.error.iter().map(|error| quote(error.message())));
    let tasks = report.plan.tasks();
    let taken_up: HashSet<_> = tasks
        .flat_map(|it| &it.dependencies)
        .map(String::as_str)
        .collect();
    let last = report.tasks.iter().filter(|it| !taken_up.contains(&*it.id));
    let results = last.filter_map(|task| {
        let output = task.output.as_deref().filter(|it| !it.trim().is_empty())?;
        Some((&task.id, output))
    });
    let results = results.take(MOST_TASKS_QUOTED);
    parts.extend(results.map(|(id, output)| quote(&format!("{id}:\n{output}"))));
    if !matches!(report.status, RunStatus::Succeeded | RunStatus::Rejected) {
        parts.push(format!("`/resume {id}` goes on with it."));
    }
    parts.join("\n\n")
}

fn quote(whole: &str) -> String {
    let start = &whole[..whole.floor_char_boundary(LONGEST_QUOTE)];
    let more = if start.len() < whole.len() { "…" } else { "" };
    fenced("", &format!("{}{more}", text::printable(start)))
}
