//! What each cargo feature adds to a new host. Every `cfg` of the builder is here.

use std::sync::Arc;

use mia_agents::AgentsBuilder;
use mia_agents::config::StoreConfig;
use mia_errors::Result;
use mia_runtime::{MemoryStore, Store};

/// What takes nothing from the machine, and so suits a bare host too.
pub(crate) fn for_any_host(agents: AgentsBuilder) -> AgentsBuilder {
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
    let agents = agents.hook(mia_tools::Skills::new());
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
