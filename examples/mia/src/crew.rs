//! `--model`, `--agent`, `--ceiling` and `--governed`. A run records them, so that a resume which
//! forgets one is not wider than the run was.

use std::path::PathBuf;

use mia_core::config::read_ceiling;
use mia_core::pde::{RunOptions, RunReport};
use mia_core::{ConfigLoader, ModelRef, NamedError, Result, ResultExt, names, parse_or_error};
use serde::{Deserialize, Serialize};
use serde_json::json;

const METADATA_KEY: &str = "flags";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Crew {
    pub(crate) models: Vec<ModelRef>,
    pub(crate) agent: Option<String>,
    /// Absolute. The file is read again on a resume, like the rest of today's policy.
    pub(crate) ceiling: Option<PathBuf>,
    pub(crate) governed: bool,
}

impl Crew {
    pub(crate) fn apply(&self, loader: ConfigLoader) -> Result<ConfigLoader> {
        let mut loader = self
            .models
            .iter()
            .cloned()
            .fold(loader, ConfigLoader::model);
        if let Some(agent) = &self.agent {
            loader = loader.json(json!({ "executor": agent }).to_string());
        }
        if let Some(file) = &self.ceiling {
            loader = loader.ceiling(read_ceiling(file)?);
        }
        if self.governed {
            loader = loader.json(json!({ "governance": true }).to_string());
        }
        Ok(loader)
    }

    pub(crate) fn record(&self, options: RunOptions) -> Result<RunOptions> {
        let flags = serde_json::to_value(self).or_named(names::config::INVALID_FIELD)?;
        Ok(options.with_metadata(METADATA_KEY, flags))
    }

    /// The same for a server or an editor's agent. It has one config for all its work, so it refuses
    /// to resume a run whose bounds it lacks.
    pub(crate) fn settle(
        &self,
        options: RunOptions,
        so_far: Option<&RunReport>,
    ) -> Result<RunOptions> {
        let Some(run) = so_far else {
            return self.record(options);
        };
        let mut crew = self.clone();
        let missing = crew.inherit(run)?;
        let flag = match (missing.ceiling, missing.agent) {
            (Some(file), _) => format!("--ceiling {}", file.display()),
            (_, Some(agent)) => format!("--agent {agent}"),
            _ if missing.governed => "--governed".to_owned(),
            _ => return crew.record(options),
        };
        let message = format!(
            "the run began under `{flag}`; go on with `mia resume {}`, or start with that flag",
            run.run_id
        );
        Err(NamedError::new(names::http::FORBIDDEN, message))
    }

    /// Fills in from `run` the flags that were not given, and returns those alone.
    pub(crate) fn inherit(&mut self, run: &RunReport) -> Result<Self> {
        let recorded = run.settings.metadata.get(METADATA_KEY);
        let mut inherited: Self = recorded.map_or(Ok(Self::default()), |flags| {
            parse_or_error(names::store::CORRUPTED, flags)
        })?;
        if self.models.is_empty() {
            self.models.clone_from(&inherited.models);
        } else {
            inherited.models.clear();
        }
        fill(&mut self.agent, &mut inherited.agent);
        fill(&mut self.ceiling, &mut inherited.ceiling);
        inherited.governed &= !self.governed;
        self.governed |= inherited.governed;
        Ok(inherited)
    }
}

fn fill<T: Clone>(given: &mut Option<T>, recorded: &mut Option<T>) {
    match given {
        Some(_) => *recorded = None,
        None => given.clone_from(recorded),
    }
}
