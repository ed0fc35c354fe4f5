use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use mia_agents::{Agents, Config, ConfigLoader, NewSession, Session};
use mia_errors::Result;
use mia_pde::{
    Decomposer, Executor, ModelPlanner, Plan, PlanApprover, PlanRequest, Run, TaskRunner,
};
use mia_runtime::{Bus, Scope, StreamId};

use crate::{MiaBuilder, extensions};

/// A project's agents, sessions and runs. It is cheap to clone, and two of them never touch each other.
#[derive(Clone)]
pub struct Mia {
    pub(crate) agents: Agents,
    pub(crate) loader: Arc<ConfigLoader>,
    pub(crate) planning: Arc<Planning>,
}

/// What the host set for plans.
#[derive(Default)]
pub(crate) struct Planning {
    pub(crate) planner: Option<Arc<dyn Decomposer>>,
    pub(crate) approver: Option<Arc<dyn PlanApprover>>,
    pub(crate) runners: BTreeMap<String, Arc<dyn TaskRunner>>,
}

impl Mia {
    /// Starts from the project that `directory` is in: its config and the user's, keys from the
    /// environment, the built-in tools and the user's store, as far as the features allow.
    pub fn builder(directory: impl Into<PathBuf>) -> MiaBuilder {
        MiaBuilder::standard(Self::loader(directory))
    }

    /// The loader that a builder starts with: it knows the keys of every enabled feature.
    pub fn loader(directory: impl Into<PathBuf>) -> ConfigLoader {
        extensions::for_the_config(Config::loader(directory))
    }

    /// Starts from nothing, for a service or a test: no config from disk, no keys from the
    /// environment, no built-in tools, and a store in memory.
    pub fn bare(directory: impl Into<PathBuf>) -> MiaBuilder {
        MiaBuilder::bare(Self::loader(directory).bare())
    }

    /// Prepares a new session. Await it to create it.
    pub fn new_session(&self) -> NewSession {
        self.agents.new_session()
    }

    /// Opens a stored session. That of a subagent or of a run's task can only be read.
    pub async fn session(&self, id: &StreamId) -> Result<Session> {
        self.agents.session(id).await
    }

    /// Plans a request, and runs nothing. Under governance, the gate judges it first.
    pub async fn decompose(&self, request: impl Into<PlanRequest>) -> Result<Plan> {
        let request = request.into();
        let planning = async {
            #[cfg(feature = "governance")]
            mia_pde::RunGate::admit(&self.governance(), &request, mia_pde::RunOptions::new())
                .await
                .map(drop)?;
            self.planner().decompose(&request).await
        };
        planning.await.map_err(|error| self.agents.report(error))
    }

    /// Starts a run of `plan`. With no [plan approver](MiaBuilder::plan_approver), handing it in approves it.
    pub fn execute(&self, plan: Plan) -> Run {
        self.executor().execute(plan)
    }

    /// Starts a run that plans `request`, puts the plan to the
    /// [plan approver](MiaBuilder::plan_approver), and carries it out.
    pub fn run(&self, request: impl Into<PlanRequest>) -> Run {
        self.executor().run(request)
    }

    /// The rest of what can be done with runs: options, resume, reports and undo.
    pub fn executor(&self) -> Executor {
        let mut executor = Executor::for_agents(self.agents.clone()).planner(self.planner());
        #[cfg(feature = "governance")]
        {
            executor = executor.gate(self.governance());
        }
        if let Some(approver) = &self.planning.approver {
            executor = executor.approver(Arc::clone(approver));
        }
        let runners = self.planning.runners.iter();
        runners.fold(executor, |executor, (command, runner)| {
            executor.runner(command, Arc::clone(runner))
        })
    }

    /// The rest of what can be done with agents: listing and deleting sessions, remembered
    /// approvals, and work outside a session.
    pub fn agents(&self) -> &Agents {
        &self.agents
    }

    /// The configuration now in force.
    pub fn config(&self) -> Arc<Config> {
        self.agents.config()
    }

    /// Reads the config again. Turns in progress keep the old one, and so does everything on an error.
    pub fn reload(&self) -> Result<()> {
        let config = self
            .loader
            .load()
            .map_err(|error| self.agents.report(error))?;
        self.agents.set_config(config);
        Ok(())
    }

    /// Where every event of this scope is published.
    pub fn bus(&self) -> &Bus {
        self.agents.log().bus()
    }

    /// The same host for one tenant. Sessions, runs and remembered approvals stay within `scope`,
    /// and events go to a new bus that clones of the result share.
    #[must_use]
    pub fn scoped(&self, scope: Scope) -> Self {
        Self {
            agents: self.agents.scoped(scope),
            ..self.clone()
        }
    }

    /// Ends the child processes and lazy resources that this host started, newest first.
    pub async fn dispose(&self) -> Result<()> {
        self.agents.instance().dispose().await
    }

    fn planner(&self) -> Arc<dyn Decomposer> {
        let of_host = self.planning.planner.clone();
        of_host.unwrap_or_else(|| Arc::new(ModelPlanner::new(self.agents.clone())))
    }
}

impl fmt::Debug for Mia {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Mia").field(&self.agents).finish()
    }
}
