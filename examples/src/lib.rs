//! Compiles the Rust in the README and the docs, as doctests.

macro_rules! pages {
    ($($name:ident = $path:literal,)*) => {$(
        #[cfg(doctest)]
        #[doc = include_str!($path)]
        mod $name {}
    )*};
}

pages! {
    readme = "../../README.md",
    acp = "../../docs/acp.md",
    agents = "../../docs/agents.md",
    cli_engines = "../../docs/cli-engines.md",
    configuration = "../../docs/configuration.md",
    custom_runner = "../../docs/custom-runner.md",
    embedding = "../../docs/embedding.md",
    engines = "../../docs/engines.md",
    errors = "../../docs/errors.md",
    events = "../../docs/events.md",
    foundations = "../../docs/foundations.md",
    frontends = "../../docs/frontends.md",
    governance = "../../docs/governance.md",
    harnesses = "../../docs/harnesses.md",
    http = "../../docs/http.md",
    permissions = "../../docs/permissions.md",
    planning = "../../docs/planning.md",
    plans = "../../docs/plans.md",
    proofs = "../../docs/proofs.md",
    runs = "../../docs/runs.md",
    sandbox = "../../docs/sandbox.md",
    sessions = "../../docs/sessions.md",
    store = "../../docs/store.md",
    teams = "../../docs/teams.md",
    testing_policies = "../../docs/testing-policies.md",
    tools = "../../docs/tools.md",
}

#[cfg(feature = "postgres")]
pages! {
    services = "../../docs/services.md",
}

#[cfg(feature = "temporal")]
pages! {
    temporal = "../../docs/temporal.md",
}

#[cfg(feature = "local")]
pages! {
    embedded_model = "../../docs/embedded-model.md",
}
