//! A host with the local engine and nothing else.

use std::path::{Path, PathBuf};

use mia_agents::{Agents, Config, Context, ModelRef, TurnOptions};
use mia_local::LocalEngine;

pub(crate) fn in_folder(folder: &Path) -> ModelRef {
    ModelRef::new(LocalEngine::PROVIDER, folder.to_str().unwrap())
}

/// `size` is `135M` or `1.7B`.
pub(crate) fn installed(size: &str) -> ModelRef {
    let peers =
        PathBuf::from(std::env::var_os("MIA_TEST_PEERS").expect("MIA_TEST_PEERS must be set"));
    in_folder(&peers.join(format!("models/SmolLM2-{size}-Instruct")))
}

pub(crate) fn context(engine: &LocalEngine, model: ModelRef) -> Context {
    let config = Config::loader(std::env::temp_dir()).bare().load().unwrap();
    let agents = Agents::builder()
        .engine(LocalEngine::PROVIDER, engine.clone())
        .build(config)
        .unwrap();
    agents
        .context("build", TurnOptions::new().with_model(model))
        .unwrap()
}
