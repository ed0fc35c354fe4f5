//! What each cargo feature adds to a new host. Every `cfg` of the builder is here.

use std::sync::Arc;

use mia_agents::config::StoreConfig;
use mia_agents::{AgentsBuilder, ConfigLoader};
use mia_errors::Result;
use mia_runtime::{MemoryStore, Store};

/// The features that read keys of their own.
pub(crate) fn for_the_config(loader: ConfigLoader) -> ConfigLoader {
    #[cfg(feature = "governance")]
    let loader = {
        use mia_governance::{Council, Governance, Profiles, Teams, Unifier};
        let loader = loader.extension(Profiles).extension(Governance::new());
        loader
            .extension(Teams)
            .extension(Council)
            .extension(Unifier)
    };
    loader
}

/// What takes nothing from the machine, and so suits a bare host too.
pub(crate) fn for_any_host(agents: AgentsBuilder) -> AgentsBuilder {
    // The first hook, so that the gate reads the user's words before another adds to them.
    #[cfg(feature = "governance")]
    let agents = agents.hook(crate::governed::hook());
    #[cfg(feature = "governance")]
    let agents = {
        use mia_governance::{Council, Profiles, Teams, Unifier};
        agents
            .hook(Profiles)
            .hook(Teams)
            .hook(Council)
            .hook(Unifier)
    };
    #[cfg(feature = "engines")]
    let agents = agents.engine_for_other_providers(mia_engines::ConfiguredProviders::new());
    agents
}

/// What works with the user's files, programs and logins.
pub(crate) fn for_a_users_machine(agents: AgentsBuilder) -> AgentsBuilder {
    let agents = agents.hook(mia_agents::TaskTool::new());
    #[cfg(feature = "tools")]
    let agents = mia_tools::standard()
        .into_iter()
        .fold(agents, AgentsBuilder::tool);
    #[cfg(feature = "tools")]
    let agents = agents.hook(skills());
    #[cfg(feature = "webfetch")]
    let agents = agents.tool(mia_tools::webfetch());
    #[cfg(feature = "ast-grep")]
    let agents = agents.tool(mia_tools::ast_grep_search());
    #[cfg(feature = "mcp")]
    let agents = agents.hook(mia_mcp::Mcp::new());
    #[cfg(feature = "cli-engines")]
    let agents = {
        use mia_cli_engines::{ClaudeCli, GeminiCli};
        agents
            .engine_on_request(ClaudeCli::PROVIDER, ClaudeCli::new())
            .engine_on_request(GeminiCli::PROVIDER, GeminiCli::new())
    };
    #[cfg(feature = "local")]
    let agents = agents.engine_on_request(
        mia_local::LocalEngine::PROVIDER,
        mia_local::LocalEngine::new(),
    );
    agents
}

/// The skills on disk, and those that other features bring.
#[cfg(feature = "tools")]
pub(crate) fn skills() -> mia_tools::Skills {
    let skills = mia_tools::Skills::new();
    #[cfg(feature = "governance")]
    let skills = skills.with_source(|config| {
        let all = mia_governance::Governance::skills(config).iter();
        all.map(|it| mia_tools::Skill::new(it.name, it.description, it.body))
            .collect()
    });
    skills
}

/// The store that the config names. Without SQLite, the user's data folder means memory.
pub(crate) fn store(configured: &StoreConfig) -> Result<Arc<dyn Store>> {
    match configured {
        #[cfg(feature = "sqlite")]
        StoreConfig::Folder(folder) => Ok(Arc::new(mia_sqlite::SqliteStore::new(
            folder.join("store.db"),
        ))),
        #[cfg(feature = "postgres")]
        StoreConfig::Url(url) => Ok(Arc::new(mia_postgres::PostgresStore::new(url.expose())?)),
        #[cfg(not(feature = "postgres"))]
        StoreConfig::Url(_) => Err(mia_errors::NamedError::new(
            mia_errors::names::config::INVALID_FIELD,
            "the store is a database address, which this host cannot open; build it with the \
             `postgres` feature, or name a folder or `memory`",
        )),
        _ => Ok(Arc::new(MemoryStore::new())),
    }
}
