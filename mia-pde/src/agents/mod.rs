//! The runner for agents, engines and shell commands.

mod prompt;
mod session;
mod shell;

use std::collections::BTreeSet;
use std::time::Duration;

use async_trait::async_trait;
use mia_agents::{Agents, ModelRef, ModelRequest, TurnOptions};
use mia_errors::{NamedError, Result, names};
use mia_policy::{Action, Decision, Request, Workspace};

use crate::plan::quoted;
use crate::{Executor, RunContext, Task, TaskContext, TaskOutput, TaskRunner};

/// A second more than a cancelled tool gets to stop.
const GRACE: Duration = Duration::from_secs(5);
/// Those of the built-in tools that work on the project's files.
const FILE_PERMISSIONS: [&str; 8] = [
    "read",
    "edit",
    "bash",
    "glob",
    "grep",
    "list",
    "ast_grep_search",
    "skill",
];

/// Gives tasks to agents, and runs shell commands through the `bash` tool under the executor
/// agent's policy.
#[derive(Clone, Debug)]
pub struct AgentRunner {
    agents: Agents,
    executor_agent: Option<String>,
}

/// Who takes a task.
struct Worker {
    agent: String,
    /// Set when the task names an engine.
    model: Option<ModelRef>,
}

impl Executor {
    /// An executor for `agents`, with their log and directory.
    pub fn for_agents(agents: impl Into<AgentRunner>) -> Self {
        let runner = agents.into();
        let (log, config) = (runner.agents.log().clone(), runner.agents.config());
        let mut executor = Self::new(runner).log(log).directory(config.cwd());
        executor.max_parallel = config.max_parallel().unwrap_or(executor.max_parallel);
        executor
    }
}

impl From<Agents> for AgentRunner {
    fn from(agents: Agents) -> Self {
        Self::new(agents)
    }
}

impl AgentRunner {
    /// A runner whose executor agent is the config's.
    pub fn new(agents: Agents) -> Self {
        Self {
            agents,
            executor_agent: None,
        }
    }

    /// Sets the agent that takes tasks which name an engine or nothing, and whose policy governs
    /// shell commands.
    #[must_use]
    pub fn executor_agent(mut self, key: impl Into<String>) -> Self {
        self.executor_agent = Some(key.into());
        self
    }

    fn executor_key(&self) -> Result<String> {
        let config = self.agents.config();
        let agent = self
            .executor_agent
            .as_ref()
            .map_or_else(|| config.executor(), |key| config.agent(key));
        Ok(agent?.key().to_owned())
    }

    fn worker(&self, task: &Task) -> Result<Worker> {
        let (agent, model) = match task.command().filter(|_| !task.is_shell()) {
            None => (self.executor_key()?, None),
            Some(command) => match (self.agents.config().agent(command), self.engine(command)) {
                (Err(_), Some(model)) => (self.executor_key()?, Some(model)),
                (agent, _) => (agent?.key().to_owned(), None),
            },
        };
        Ok(Worker { agent, model })
    }

    /// `claude`, or `provider/model`.
    fn engine(&self, command: &str) -> Option<ModelRef> {
        let model: ModelRef = command
            .parse()
            .ok()
            .filter(|_| !command.contains(char::is_whitespace))?;
        let is_configured = || {
            !model.model().is_empty() && self.agents.config().provider(model.provider()).is_some()
        };
        (self.is_registered(&model) || is_configured()).then_some(model)
    }

    fn is_registered(&self, model: &ModelRef) -> bool {
        self.agents
            .engine_names()
            .any(|name| name == model.provider())
    }

    /// Refuses a list in which no model has an engine of its own or a provider in the config.
    fn check_served(&self, models: &[ModelRef]) -> Result<()> {
        let config = self.agents.config();
        let is_served =
            |it: &ModelRef| self.is_registered(it) || config.provider(it.provider()).is_some();
        let Some(model) = models.first().filter(|_| !models.iter().any(is_served)) else {
            return Ok(());
        };
        let message = format!(
            "the provider {} has no engine and is not in the config (or is switched off, or defined by a project that is not trusted); check its spelling, choose another model, or add it under `provider` in mia-code.json",
            quoted(model.provider())
        );
        Err(NamedError::new(names::agent::NO_MODEL, message).with("model", model))
    }

    fn workspace(&self, run: &RunContext) -> Workspace {
        let project = self.agents.config().workspace().clone();
        match run.worktree() {
            Some(worktree) => project.for_copy(worktree),
            None => project,
        }
        .with_cwd(run.directory())
    }

    fn options(&self, run: &RunContext, worker: Option<&Worker>) -> TurnOptions {
        let options = run.turn_options().with_workspace(self.workspace(run));
        match worker.and_then(|worker| worker.model.clone()) {
            Some(model) => options.with_model(model),
            None => options,
        }
    }

    /// Whether `agent`, or one that it can reach by delegation, may edit.
    fn reaches_edit(&self, agent: String) -> bool {
        self.reaches(agent, &["edit"])
    }

    /// Whether `agent`, or one that it can reach by delegation, may have one of `permissions`.
    fn reaches(&self, agent: String, permissions: &[&str]) -> bool {
        let config = self.agents.config();
        let mut seen = BTreeSet::from([agent.clone()]);
        let mut open = vec![agent];
        while let Some(agent) = open.pop() {
            let Some(policy) = config
                .policy(&agent)
                .ok()
                .filter(|policy| permissions.iter().all(|it| policy.always_denies(it)))
            else {
                return true;
            };
            for other in config.agents() {
                let delegation = Request::new("task", other.key());
                if policy.decide(&delegation, config.workspace()).action() != Action::Deny
                    && seen.insert(other.key().to_owned())
                {
                    open.push(other.key().to_owned());
                }
            }
        }
        false
    }
}

#[async_trait]
impl TaskRunner for AgentRunner {
    async fn run(&self, cx: &TaskContext) -> Result<TaskOutput> {
        match cx.task().is_shell() {
            true => self.run_shell_task(cx).await,
            false => self.run_agent_task(cx).await,
        }
    }

    async fn verify(&self, command: &str, cx: &RunContext) -> Result<()> {
        self.run_command(cx, command, self.options(cx, None))
            .await
            .map(drop)
    }

    fn judge(&self, command: &str, cx: &RunContext) -> Option<Decision> {
        let context = self
            .agents
            .context(&self.executor_key().ok()?, self.options(cx, None));
        Some(context.ok()?.decide(&mia_policy::bash(command)))
    }

    fn knows(&self, command: &str) -> bool {
        self.agents.config().agent(command).is_ok() || self.engine(command).is_some()
    }

    async fn preflight(&self, task: &Task, run: &RunContext) -> Result<()> {
        let worker = self.worker(task)?;
        if task.is_shell() {
            return self.check_has_shell();
        }
        let cx = self
            .agents
            .context(&worker.agent, self.options(run, Some(&worker)))?;
        if cx.models().is_empty() {
            // It fails at once, with the error that says how to choose a model.
            cx.generate(ModelRequest::continuing("", Default::default()))
                .await?;
        }
        self.check_served(cx.models())?;
        match run.budget().check_prices(&cx) {
            Err(error) if error.name() == names::budget::UNKNOWN_PRICE => Err(error),
            _ => Ok(()),
        }
    }

    fn may_edit(&self, task: &Task) -> bool {
        !task.is_shell()
            && self
                .worker(task)
                .is_ok_and(|worker| self.reaches_edit(worker.agent))
    }

    fn uses_files(&self, task: &Task) -> bool {
        // An engine may be a program that works in the run's directory.
        let keeps_off = |worker: Worker| {
            worker.model.is_none() && !self.reaches(worker.agent, &FILE_PERMISSIONS)
        };
        task.is_shell() || !self.worker(task).is_ok_and(keeps_off)
    }

    fn resumes(&self, task: &Task) -> bool {
        !task.is_shell()
    }

    fn retries_after_check(&self, task: &Task) -> u32 {
        u32::from(!task.is_shell())
    }

    fn grace(&self) -> Duration {
        GRACE
    }
}
