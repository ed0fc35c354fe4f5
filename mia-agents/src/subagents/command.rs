//! `/jobs`.

use async_trait::async_trait;
use mia_errors::{NamedError, Result, names};
use mia_runtime::text::one_line;
use serde_json::json;

use super::Job;
use crate::{Command, CommandOutput, CommandSpec, Session};

pub(super) struct JobsCommand;

#[async_trait]
impl Command for JobsCommand {
    fn spec(&self) -> CommandSpec {
        CommandSpec::new("jobs", "List the background jobs, or cancel one")
            .with_hint("[cancel ID]")
            .with_choices(["cancel"])
    }

    async fn run(&self, arguments: &str, session: &Session) -> Result<CommandOutput> {
        match arguments.split_whitespace().collect::<Vec<_>>()[..] {
            [] => {}
            ["cancel", id] => session.cancel_job(id.parse().map_err(|_| usage())?).await?,
            _ => return Err(usage()),
        }
        let jobs = session.jobs().await?;
        let text = match jobs.is_empty() {
            true => "No background jobs.".to_owned(),
            false => jobs.iter().map(line).collect::<Vec<_>>().join("\n"),
        };
        Ok(CommandOutput::new(text).with_data(json!({ "jobs": jobs })))
    }
}

fn line(job: &Job) -> String {
    let work = format!("{}: {}", job.agent, job.description);
    format!("{:>3}  {:<10}  {}", job.id, job.state, one_line(&work))
}

fn usage() -> NamedError {
    let message = "write `/jobs`, or `/jobs cancel ID` with a job's number";
    NamedError::new(names::command::INVALID_ARGUMENTS, message)
}
