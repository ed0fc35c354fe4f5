//! Loading config: layers, formats, trust, prompts and the policy test kit.

mod agents;
mod corpus;
mod editing;
mod extensions;
mod formats;
mod layers;
mod prompts;
mod providers;
mod rules;
mod schema;
mod test_kit;
mod trust;

use std::fs;
use std::path::{Path, PathBuf};

use mia_agents::{Config, ConfigLoader};
use mia_errors::NamedError;
use mia_policy::{Action, Request};
use tempfile::TempDir;

/// A scratch home folder and git project. A path that starts with `~/` is in the former.
struct Setup {
    folder: TempDir,
    variables: Vec<(String, String)>,
}

impl Setup {
    fn new(files: &[(&str, &str)]) -> Self {
        let setup = Self {
            folder: TempDir::new().unwrap(),
            variables: Vec::new(),
        };
        fs::create_dir_all(setup.path(".git")).unwrap();
        fs::create_dir_all(setup.path("~/")).unwrap();
        for (path, text) in files {
            setup.write(path, text);
        }
        setup
    }

    fn path(&self, path: &str) -> PathBuf {
        let folder = self.folder.path().canonicalize().unwrap();
        let path = match path.strip_prefix("~/") {
            Some(rest) => folder.join("home").join(rest),
            None => folder.join("project").join(path),
        };
        path.components().collect()
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    #[cfg(unix)]
    fn link(&self, path: &str, target: &str) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let _ = fs::remove_file(&path);
        std::os::unix::fs::symlink(self.path(target), path).unwrap();
    }

    fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.to_owned(), value.to_owned()));
        self
    }

    fn loader_in(&self, folder: &str) -> ConfigLoader {
        fs::create_dir_all(self.path(folder)).unwrap();
        let loader = Config::loader(self.path(folder)).home(self.path("~/"));
        loader.env(self.variables.clone())
    }

    fn loader(&self) -> ConfigLoader {
        self.loader_in("")
    }

    fn trusted(&self) -> Config {
        self.loader().trust(true).load().unwrap()
    }

    fn untrusted(&self) -> Config {
        self.loader().load().unwrap()
    }

    fn failure(&self) -> NamedError {
        self.loader().trust(true).load().unwrap_err()
    }
}

const USER: &str = "~/.config/mia-code/config.json";

fn decide(config: &Config, agent: &str, permission: &str, subject: &str) -> Action {
    let request = Request::new(permission, subject);
    let policy = config.policy(agent).unwrap();
    policy.decide(&request, config.workspace()).action()
}

/// Checks lines of the form `agent permission subject => action`.
#[track_caller]
fn check(config: &Config, cases: &[&str]) {
    for case in cases {
        let (request, expected) = case.split_once(" => ").unwrap();
        let words: Vec<_> = request.splitn(3, ' ').collect();
        let found = decide(config, words[0], words[1], words[2]);
        assert_eq!(found.as_str(), expected, "{request}");
    }
}

fn keys(config: &Config) -> Vec<&str> {
    config.agents().map(|agent| agent.key()).collect()
}

#[track_caller]
fn assert_mentions(error: &NamedError, words: &[&str]) {
    for word in words {
        assert!(error.message().contains(word), "no {word:?} in: {error}");
    }
}

#[track_caller]
fn only_warning(config: &Config) -> &NamedError {
    match config.warnings() {
        [warning] => warning,
        others => panic!("expected one warning, found {others:#?}"),
    }
}

fn text_of(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}
