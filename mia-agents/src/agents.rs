//! The value that holds a project's agents together.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mia_errors::{NamedError, Result};
use mia_runtime::support::lock;
use mia_runtime::{Bus, ErrorOccurred, EventLog, EventSink, Instance, Scope, StreamId};

use crate::config::ScopedConfigs;
use crate::context::{Frame, Lineage, Outlet};
use crate::engine::Engines;
use crate::subagents::{AwaitJobs, HandOver, Mentions, RunningJobs};
use crate::{
    Approver, Config, Context, Engine, Hook, ModelRef, PromptVariables, Pruning, RetryPolicy, Tool,
    TurnOptions,
};

/// A configuration, with the engines, tools, hooks and event log that bring its agents to life.
/// It is cheap to clone.
#[derive(Clone)]
pub struct Agents {
    parts: Arc<Parts>,
    log: EventLog,
}

struct Parts {
    config: Mutex<ScopedConfigs>,
    instance: Instance,
    store: Arc<dyn mia_runtime::Store>,
    running_jobs: RunningJobs,
    setup: Setup,
}

#[derive(Default)]
struct Setup {
    engines: Engines,
    tools: Vec<Arc<dyn Tool>>,
    hooks: Vec<Arc<dyn Hook>>,
    approver: Option<Arc<dyn Approver>>,
    approval_timeout: Option<Duration>,
    prompt_variables: PromptVariables,
}

impl Agents {
    /// Starts with no engines and no tools.
    pub fn builder() -> AgentsBuilder {
        AgentsBuilder::default()
    }

    /// The configuration now in force in this scope.
    pub fn config(&self) -> Arc<Config> {
        lock(&self.parts.config).of(self.log.scope())
    }

    /// Puts another configuration in force. Turns in progress keep theirs.
    pub fn set_config(&self, config: Config) {
        for secret in config.secrets() {
            self.log.secrets().add(&secret);
        }
        lock(&self.parts.config).replace(config);
    }

    /// Loads the config again for this scope alone, with `value` as the
    /// [choice](crate::config::ExtensionContext::choice) for `name`, such as a preset. `None`
    /// takes the choice back. It outlasts a reload, and not the process.
    pub fn choose(&self, name: &str, value: Option<&str>) -> Result<()> {
        lock(&self.parts.config).choose(self.log.scope(), name, value)?;
        for secret in self.config().secrets() {
            self.log.secrets().add(&secret);
        }
        Ok(())
    }

    /// The store, scope and bus that sessions and runs use.
    pub fn log(&self) -> &EventLog {
        &self.log
    }

    /// The project's lazy state and child processes. Dispose it to end them.
    pub fn instance(&self) -> &Instance {
        &self.parts.instance
    }

    /// The same agents for one tenant: sessions, runs and remembered approvals stay within
    /// `scope`, and events go to a new bus that clones of the result share.
    #[must_use]
    pub fn scoped(&self, scope: Scope) -> Self {
        Self {
            parts: Arc::clone(&self.parts),
            log: self.log.scoped(scope, Bus::new()),
        }
    }

    /// The same agents, with their sessions and runs in `store`. Remembered approvals stay in the
    /// host's own store, so that another cannot bring any.
    #[must_use]
    pub fn with_store(&self, store: Arc<dyn mia_runtime::Store>) -> Self {
        let log = EventLog::new(store, self.log.scope().clone(), self.log.bus().clone());
        let mut moved = self.clone();
        moved.log = log.with_secrets(self.log.secrets().clone());
        moved
    }

    pub(crate) fn log_of_approvals(&self) -> EventLog {
        self.with_store(Arc::clone(&self.parts.store)).log
    }

    /// A context for work outside any session, such as calling a tool or asking a model once.
    /// Its events are sent to the bus and the options' sink, and not stored.
    pub fn context(&self, agent: &str, options: TurnOptions) -> Result<Context> {
        let stream = StreamId::random("call");
        let sink = options.sink.clone().unwrap_or_else(EventSink::none);
        let outlet = Outlet::Unstored(self.log.clone(), stream.clone(), sink);
        Ok(Frame::new(self, agent, options, outlet, Lineage::rooted_at(stream))?.into_context())
    }

    /// The providers that have an engine of their own, as opposed to one found through the config.
    pub fn engine_names(&self) -> impl Iterator<Item = &str> {
        self.engines().by_provider.keys().map(String::as_str)
    }

    /// The tools that every turn starts with.
    pub fn tools(&self) -> &[Arc<dyn Tool>] {
        &self.parts.setup.tools
    }

    /// Publishes an error that is on its way to the host as `error.occurred`, and returns it with
    /// any secret removed.
    pub fn report(&self, error: NamedError) -> NamedError {
        let error = self.log.secrets().redact_error(error);
        self.log.bus().emit(&ErrorOccurred::new(error.clone()));
        error
    }

    pub(crate) fn reported<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|error| self.report(error))
    }

    /// The models of an agent that names none: the config's, else the host's first engine, else
    /// one that a key in the environment pays for.
    pub fn default_models(&self) -> Vec<ModelRef> {
        let config = self.config();
        if !config.models().is_empty() {
            return config.models().to_vec();
        }
        let of_host = self.engines().default_model.clone();
        of_host
            .or_else(|| config.model_from_environment())
            .into_iter()
            .collect()
    }

    pub(crate) fn engines(&self) -> &Engines {
        &self.parts.setup.engines
    }

    pub(crate) fn running_jobs(&self) -> &RunningJobs {
        &self.parts.running_jobs
    }

    pub(crate) fn hooks(&self) -> &[Arc<dyn Hook>] {
        &self.parts.setup.hooks
    }

    pub(crate) fn approver(&self) -> Option<&Arc<dyn Approver>> {
        self.parts.setup.approver.as_ref()
    }

    pub(crate) fn approval_timeout(&self) -> Option<Duration> {
        self.parts.setup.approval_timeout
    }

    pub(crate) fn prompt_variables(&self) -> &PromptVariables {
        &self.parts.setup.prompt_variables
    }
}

impl fmt::Debug for Agents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Agents")
            .field("scope", self.log.scope())
            .field("tools", &self.tools())
            .finish_non_exhaustive()
    }
}

/// Puts an [`Agents`] together.
#[derive(Default)]
#[must_use]
pub struct AgentsBuilder {
    setup: Setup,
    store: Option<Arc<dyn mia_runtime::Store>>,
    pruning: Option<Pruning>,
}

impl AgentsBuilder {
    /// Serves the models of `provider` with `engine`. When no model is configured, the first
    /// engine added this way is used, with the model name `default`.
    pub fn engine(mut self, provider: &str, engine: impl Engine) -> Self {
        let default_model = &mut self.setup.engines.default_model;
        default_model.get_or_insert_with(|| ModelRef::new(provider, "default"));
        self.setup
            .engines
            .by_provider
            .insert(provider.to_owned(), Arc::new(engine));
        self
    }

    /// Offers an engine that is only used where a model names `provider`, unless that provider has
    /// one already: for one that spends a subscription or starts a download.
    pub fn engine_on_request(mut self, provider: &str, engine: impl Engine) -> Self {
        let slot = self.setup.engines.by_provider.entry(provider.to_owned());
        slot.or_insert_with(|| Arc::new(engine));
        self
    }

    /// Serves every provider that has no engine of its own, such as those in the config.
    pub fn engine_for_other_providers(mut self, engine: impl Engine) -> Self {
        self.setup.engines.for_configured_providers = Some(Arc::new(engine));
        self
    }

    /// Sets how often a failing model is asked again.
    pub fn retry(mut self, retry: RetryPolicy) -> Self {
        self.setup.engines.retry = retry;
        self
    }

    /// Adds a tool. It replaces an earlier one of the same name.
    pub fn tool(mut self, tool: impl Tool) -> Self {
        self.setup
            .tools
            .retain(|earlier| earlier.spec().name != tool.spec().name);
        self.setup.tools.push(Arc::new(tool));
        self
    }

    /// Adds a hook.
    pub fn hook(mut self, hook: impl Hook) -> Self {
        self.setup.hooks.push(Arc::new(hook));
        self
    }

    /// Replaces the default pruning, which runs after the hooks.
    pub fn pruning(mut self, pruning: Pruning) -> Self {
        self.pruning = Some(pruning);
        self
    }

    /// Sets who settles an `ask`. With none, it is refused.
    pub fn approver(mut self, approver: impl Approver) -> Self {
        self.setup.approver = Some(Arc::new(approver));
        self
    }

    /// Refuses an `ask` that the approver has not settled within `limit`. There is none by default.
    pub fn approval_timeout(mut self, limit: Duration) -> Self {
        self.setup.approval_timeout = Some(limit);
        self
    }

    /// Fills `{{name}}` in prompts.
    pub fn prompt_variable(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.setup.prompt_variables = self.setup.prompt_variables.with(name.into(), value.into());
        self
    }

    /// Keeps sessions and runs in `store`, instead of in memory.
    pub fn store(mut self, store: Arc<dyn mia_runtime::Store>) -> Self {
        self.store = Some(store);
        self
    }

    /// Brings the agents of `config` to life. Their scope is the project's root folder.
    pub fn build(mut self, config: Config) -> Result<Agents> {
        let instance = Instance::new(config.root())?;
        let store = self
            .store
            .unwrap_or_else(|| Arc::new(mia_runtime::MemoryStore::new()));
        let scope = Scope::new(config.root().to_string_lossy().as_ref());
        let log = EventLog::new(Arc::clone(&store), scope, instance.bus().clone());
        for secret in config.secrets() {
            log.secrets().add(&secret);
        }
        let first: [Arc<dyn Hook>; 2] = [Arc::new(Mentions), Arc::new(AwaitJobs)];
        let last: [Arc<dyn Hook>; 2] = [
            Arc::new(HandOver),
            Arc::new(self.pruning.unwrap_or_default()),
        ];
        self.setup.hooks.splice(..0, first);
        self.setup.hooks.extend(last);
        let parts = Parts {
            config: Mutex::new(ScopedConfigs::new(config)),
            instance,
            store,
            running_jobs: RunningJobs::default(),
            setup: self.setup,
        };
        Ok(Agents {
            parts: Arc::new(parts),
            log,
        })
    }
}

impl fmt::Debug for AgentsBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AgentsBuilder")
            .field("tools", &self.setup.tools)
            .finish_non_exhaustive()
    }
}
