//! Checks of a host's set-up, each with its fix.

use std::fmt::Display;

use mia_agents::{Agents, Config, ModelRef};
use schemars::JsonSchema;
use serde::Serialize;

use crate::Mia;

/// One thing that [`Mia::doctor`] looked at.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Diagnosis {
    /// What was checked: `config`, `model`, `program`, `store`, `sandbox`, `skills`, `mcp`,
    /// `presets` or `governance`.
    pub area: &'static str,
    /// How it stands.
    pub health: Health,
    /// What was found.
    pub message: String,
    /// What to do about it, unless all is well.
    pub fix: Option<String>,
}

/// How a checked thing stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    /// All is well.
    Ok,
    /// Work can go on, with something missing.
    Warning,
    /// Work will fail.
    Problem,
}

struct Area<'a>(&'static str, &'a mut Vec<Diagnosis>);

impl Area<'_> {
    fn ok(&mut self, message: impl Display) {
        self.1.push(Diagnosis {
            area: self.0,
            health: Health::Ok,
            message: message.to_string(),
            fix: None,
        });
    }

    fn not_ok(&mut self, health: Health, message: impl Display, fix: impl Display) {
        self.1.push(Diagnosis {
            area: self.0,
            health,
            message: message.to_string(),
            fix: Some(fix.to_string()),
        });
    }
}

impl Mia {
    /// Checks the config, models, programs, store, sandbox, skills and MCP servers. It starts the
    /// MCP servers, and calls no model.
    pub async fn doctor(&self) -> Vec<Diagnosis> {
        Doctor {
            agents: &self.agents,
        }
        .examine()
        .await
    }
}

pub(crate) struct Doctor<'a> {
    pub(crate) agents: &'a Agents,
}

impl Doctor<'_> {
    pub(crate) async fn examine(&self) -> Vec<Diagnosis> {
        let (config, mut found) = (self.agents.config(), Vec::new());
        check_config(&config, Area("config", &mut found));
        self.check_models(&config, Area("model", &mut found));
        check_programs(&config, Area("program", &mut found));
        self.check_store(Area("store", &mut found)).await;
        #[cfg(feature = "tools")]
        {
            check_sandbox(&config, Area("sandbox", &mut found));
            check_skills(&config, Area("skills", &mut found));
        }
        self.check_servers(&config, Area("mcp", &mut found)).await;
        #[cfg(feature = "governance")]
        self.check_governance(&mut found).await;
        found
    }

    #[cfg(feature = "governance")]
    async fn check_governance(&self, found: &mut Vec<Diagnosis>) {
        // A preset that is chosen and unknown is among the config's warnings.
        if let Some(preset) = self.agents.commands().iter().find(|it| it.name == "preset") {
            Area("presets", found).ok(preset.choices.join(", "));
        }
        let governor = mia_governance::Governor::new(self.agents.clone());
        let mut area = Area("governance", found);
        match governor.snapshot(None).await {
            _ if !governor.is_on() => {}
            Ok(snapshot) => area.ok(format_args!("the gate's mode is {}", snapshot.mode)),
            Err(error) => area.not_ok(
                Health::Problem,
                error.message(),
                "mend it, or change `persistence`",
            ),
        }
    }

    fn check_models(&self, config: &Config, mut area: Area<'_>) {
        let mut models = self.agents.default_models();
        if models.is_empty() {
            let fix = "set a provider's key, such as OPENAI_API_KEY, or `model` in mia-code.json";
            area.not_ok(Health::Warning, "no default model is configured", fix);
        }
        for model in config.agents().flat_map(|agent| agent.models()) {
            if !models.contains(model) {
                models.push(model.clone());
            }
        }
        for model in &models {
            match self.obstacle(config, model) {
                Some((problem, fix)) => {
                    area.not_ok(Health::Problem, format_args!("{model} {problem}"), fix)
                }
                None => area.ok(format_args!("{model} is set up (it was not called)")),
            }
        }
    }

    /// What keeps `model` from working, and the fix.
    fn obstacle(&self, config: &Config, model: &ModelRef) -> Option<(&'static str, String)> {
        let id = model.provider();
        if matches!(id, "claude" | "gemini") && config.find_program(id).is_none() {
            return Some((
                "needs a program that is not on the PATH",
                format!("install `{id}`"),
            ));
        }
        if self.agents.engine_names().any(|name| name == id) {
            return None;
        }
        let Some(provider) = config
            .provider(id)
            .filter(|provider| provider.base_url.is_some())
        else {
            return Some((
                "has no known address",
                format!("set `provider.{id}.options.baseURL`"),
            ));
        };
        let variable = provider
            .key_variables
            .first()
            .filter(|_| provider.api_key.is_none())?;
        Some(("has no key", format!("set {variable}")))
    }

    async fn check_store(&self, mut area: Area<'_>) {
        match self.agents.log().list("").await {
            Ok(streams) => area.ok(format_args!(
                "it opens; streams of this project: {}",
                streams.len()
            )),
            Err(error) => area.not_ok(
                Health::Problem,
                error,
                "mend it, or set MIA_STORE to another folder or database",
            ),
        }
    }

    #[cfg(feature = "mcp")]
    async fn check_servers(&self, config: &Config, mut area: Area<'_>) {
        let mcp = mia_mcp::Mcp::new();
        for server in config.mcp_servers() {
            let listing = async {
                let cx = self.agents.context(
                    config.default_agent()?.key(),
                    mia_agents::TurnOptions::new(),
                )?;
                mcp.tools(server, &cx).await
            };
            match listing.await {
                Ok(tools) => area.ok(format_args!(
                    "`{}` starts; tools: {}",
                    server.name,
                    tools.len()
                )),
                Err(error) => area.not_ok(
                    Health::Problem,
                    error.message(),
                    "mend its entry, or set `enabled` to false",
                ),
            }
        }
    }

    #[cfg(not(feature = "mcp"))]
    async fn check_servers(&self, config: &Config, mut area: Area<'_>) {
        if !config.mcp_servers().is_empty() {
            area.not_ok(
                Health::Warning,
                "the configured servers are not used",
                "build with the `mcp` feature",
            );
        }
    }
}

fn check_config(config: &Config, mut area: Area<'_>) {
    for file in config.files() {
        area.ok(format_args!("read {}", file.display()));
    }
    for warning in config.warnings() {
        let is_held_back = config.held_back().contains(warning);
        let fix = if is_held_back {
            "trust the project, if you do"
        } else {
            "correct the place that it names"
        };
        area.not_ok(Health::Warning, warning.message(), fix);
    }
    match config.default_agent().and(config.executor()) {
        Ok(_) => area.ok(format_args!("usable agents: {}", config.agents().len())),
        Err(error) => area.not_ok(Health::Problem, error.message(), "name a usable agent"),
    }
}

fn check_programs(config: &Config, mut area: Area<'_>) {
    for (program, purpose) in [("bash", "shell commands"), ("git", "undo and worktrees")] {
        match config.find_program(program) {
            Some(path) => area.ok(path.display()),
            None => area.not_ok(
                Health::Warning,
                format_args!("`{program}` is not on the PATH"),
                format_args!("install it, for {purpose}"),
            ),
        }
    }
}

#[cfg(feature = "tools")]
fn check_sandbox(config: &Config, mut area: Area<'_>) {
    use mia_agents::config::SandboxMode;
    use mia_tools::SandboxSupport;

    match (config.sandbox().mode, SandboxSupport::detect()) {
        (SandboxMode::Off, _) => area.not_ok(
            Health::Warning,
            "it is switched off",
            "set `sandbox` to `auto`",
        ),
        (_, full @ SandboxSupport::Full) => area.ok(full),
        (SandboxMode::Required, lacking) => area.not_ok(
            Health::Problem,
            lacking,
            "use a recent Linux, or set `sandbox` to `auto`",
        ),
        (_, lacking) => area.not_ok(
            Health::Warning,
            lacking,
            "use a recent Linux, or a container",
        ),
    }
}

#[cfg(feature = "tools")]
fn check_skills(config: &Config, mut area: Area<'_>) {
    let (skills, problems) = crate::extensions::skills().discover(config);
    area.ok(format_args!("found: {}", skills.len()));
    for problem in problems {
        area.not_ok(Health::Warning, problem.message(), "correct that SKILL.md");
    }
}
