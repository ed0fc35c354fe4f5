//! Teams, the council, the unifier and profiles.

mod corpus;
mod council;
mod limits;
mod presets;
mod profiles;
mod rosters;
mod slim;
mod unifier;

use std::fs;
use std::path::PathBuf;

use mia_agents::{Agents, AgentsBuilder, Config, ConfigLoader};
use mia_governance::{Council, Governance, Profiles, Teams, Unifier};
use mia_policy::PolicyTester;
use serde_json::Value;
use tempfile::TempDir;

const USER_SLIM: &str = "home/.config/opencode/oh-my-opencode-slim.json";
const USER_CONFIG: &str = "home/.config/mia-code/config.json";
const PROJECT_SLIM: &str = "project/.opencode/oh-my-opencode-slim.json";
const PROJECT_CONFIG: &str = "project/mia-code.json";

/// A folder that holds `home` and `project`.
struct Machine(TempDir);

impl Machine {
    fn new() -> Self {
        let machine = Self(tempfile::tempdir().unwrap());
        fs::create_dir(machine.path("project")).unwrap();
        machine
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    fn with(self, path: &str, content: impl ToString) -> Self {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content.to_string()).unwrap();
        self
    }

    fn loader(&self) -> ConfigLoader {
        let loader = Config::loader(self.path("project")).home(self.path("home"));
        extended(loader.env::<&str, &str>([]))
    }

    fn load(&self) -> Config {
        self.loader().load().unwrap()
    }
}

fn extended(loader: ConfigLoader) -> ConfigLoader {
    let loader = loader
        .serves("m")
        .extension(Profiles)
        .extension(Governance::new());
    loader
        .extension(Teams)
        .extension(Council)
        .extension(Unifier)
}

fn config_of(json: Value) -> Config {
    let loader = extended(Config::loader(".").bare());
    loader.json(json.to_string()).load().unwrap()
}

fn hooked() -> AgentsBuilder {
    let builder = Agents::builder().hook(Governance::new()).hook(Profiles);
    builder.hook(Teams).hook(Council).hook(Unifier)
}

fn policy(config: &Config, key: &str) -> PolicyTester {
    let policy = config.policy(key).unwrap().clone();
    PolicyTester::new(policy, config.workspace().clone()).with_name(key)
}

fn models(config: &Config, key: &str) -> String {
    let models = config.agent(key).unwrap().models().iter();
    Vec::from_iter(models.map(ToString::to_string)).join(" ")
}

fn warnings(config: &Config) -> String {
    Vec::from_iter(config.warnings().iter().map(|it| it.message())).join("\n")
}
