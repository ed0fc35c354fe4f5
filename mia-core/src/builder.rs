use std::fmt;
use std::sync::Arc;

use mia_agents::{
    Agent, Agents, AgentsBuilder, Approver, ConfigLoader, Engine, Hook, ModelRef, Tool, Trust,
};
use mia_errors::Result;
use mia_pde::{Decomposer, PlanApprover, TaskRunner};
use mia_policy::Policy;
use mia_runtime::Store;

use crate::mia::Planning;
use crate::{Mia, extensions};

/// Puts a [`Mia`] together. Start with [`Mia::builder`] or [`Mia::bare`].
#[must_use]
pub struct MiaBuilder {
    loader: ConfigLoader,
    agents: AgentsBuilder,
    planning: Planning,
    served_providers: Vec<String>,
    store: Option<Arc<dyn Store>>,
}

impl MiaBuilder {
    pub(crate) fn bare(loader: ConfigLoader) -> Self {
        Self {
            loader,
            agents: extensions::for_any_host(Agents::builder()),
            planning: Planning::default(),
            served_providers: Vec::new(),
            store: None,
        }
    }

    pub(crate) fn standard(loader: ConfigLoader) -> Self {
        Self::bare(loader).agents(extensions::for_a_users_machine)
    }

    /// Adds an agent, or changes the one with its key.
    pub fn agent(self, agent: Agent) -> Self {
        self.config(|loader| loader.agent(agent))
    }

    /// Sets the model of agents that name none. Each further call adds a fallback.
    pub fn model(self, model: ModelRef) -> Self {
        self.config(|loader| loader.model(model))
    }

    /// Bounds every agent, whatever any config says: the stricter answer wins.
    pub fn ceiling(self, ceiling: Policy) -> Self {
        self.config(|loader| loader.ceiling(ceiling))
    }

    /// Says whether the project's own config is trusted. Until it is, it can only tighten.
    pub fn trust(self, trust: impl Into<Trust>) -> Self {
        self.config(|loader| loader.trust(trust))
    }

    /// Changes anything else about how the config is loaded.
    pub fn config(mut self, change: impl FnOnce(ConfigLoader) -> ConfigLoader) -> Self {
        self.loader = change(self.loader);
        self
    }

    /// Serves the models of `provider` with `engine`. When no model is configured, the first one
    /// added is used.
    pub fn engine(mut self, provider: &str, engine: impl Engine) -> Self {
        self.served_providers.push(provider.to_owned());
        self.agents(|agents| agents.engine(provider, engine))
    }

    /// Adds a tool. It replaces an earlier or built-in one of the same name.
    pub fn tool(self, tool: impl Tool) -> Self {
        self.agents(|agents| agents.tool(tool))
    }

    /// Adds several tools.
    pub fn tools(self, tools: impl IntoIterator<Item = impl Tool>) -> Self {
        tools.into_iter().fold(self, Self::tool)
    }

    /// Adds a hook.
    pub fn hook(self, hook: impl Hook) -> Self {
        self.agents(|agents| agents.hook(hook))
    }

    /// Sets who settles a policy's `ask`. With none, it is refused.
    pub fn approver(self, approver: impl Approver) -> Self {
        self.agents(|agents| agents.approver(approver))
    }

    /// Changes anything else about turns: retries, pruning, prompt variables, the approver's time limit.
    pub fn agents(mut self, change: impl FnOnce(AgentsBuilder) -> AgentsBuilder) -> Self {
        self.agents = change(self.agents);
        self
    }

    /// Sets who approves plans, checkpoints and re-runs.
    pub fn plan_approver(mut self, approver: impl PlanApprover) -> Self {
        self.planning.approver = Some(Arc::new(approver));
        self
    }

    /// Replaces the model planner.
    pub fn planner(mut self, planner: impl Decomposer + 'static) -> Self {
        self.planning.planner = Some(Arc::new(planner));
        self
    }

    /// Gives the tasks whose `agentCommand` is `command` to `runner`.
    pub fn runner(mut self, command: impl Into<String>, runner: impl TaskRunner) -> Self {
        self.planning
            .runners
            .insert(command.into(), Arc::new(runner));
        self
    }

    /// Keeps sessions and runs in `store`, instead of where the config says.
    pub fn store(mut self, store: impl Store + 'static) -> Self {
        self.store = Some(Arc::new(store));
        self
    }

    /// Loads the config. Nothing is started or connected to until it is first used.
    pub fn build(self) -> Result<Mia> {
        let loader = self
            .served_providers
            .into_iter()
            .fold(self.loader, ConfigLoader::serves);
        let config = loader.load()?;
        let store = match self.store {
            Some(store) => store,
            None => extensions::store(config.store())?,
        };
        Ok(Mia {
            agents: self.agents.store(store).build(config)?,
            loader: Arc::new(loader),
            planning: Arc::new(self.planning),
        })
    }
}

impl fmt::Debug for MiaBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MiaBuilder")
            .field("agents", &self.agents)
            .finish_non_exhaustive()
    }
}
