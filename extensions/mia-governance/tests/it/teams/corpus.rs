//! Real `oh-my-opencode-slim` files.

use std::path::Path;

use mia_agents::Config;
use mia_agents::config::Document;
use mia_governance::Council;
use mia_policy::{Request, bash, edit};

use super::*;

fn text_of(name: &str) -> String {
    let corpus = std::env::var("MIA_TEST_CORPUS").expect("MIA_TEST_CORPUS is not set");
    fs::read_to_string(Path::new(&corpus).join("slim").join(name)).unwrap()
}

fn load(name: &str, preset: &str) -> Config {
    let machine = Machine::new().with(USER_SLIM, text_of(name));
    let loader = machine
        .loader()
        .env([("OH_MY_OPENCODE_SLIM_PRESET", preset)]);
    let config = loader.load().unwrap();
    assert_eq!(config.skipped_agents().count(), 0, "{}", warnings(&config));
    let is_about_a_login = |line: &str| line.contains("provider");
    assert!(
        warnings(&config).lines().all(is_about_a_login),
        "{}",
        warnings(&config)
    );
    config
}

#[test]
#[ignore = "needs the corpus"]
fn every_entry_of_every_preset_gives_its_models_variant_skills_and_servers() {
    let (mut presets_seen, mut entries_seen) = (0, 0);
    for name in [
        "authors-preset.jsonc",
        "docs-model-arrays.jsonc",
        "opencode-preset.json",
        "planning-with-files.json",
        "ppr.json",
    ] {
        let file = Document::from_jsonc(&text_of(name), name)
            .unwrap()
            .root()
            .to_json();
        for (preset, entries) in file["presets"].as_object().unwrap() {
            let config = load(name, preset);
            presets_seen += 1;
            let root = file["agents"].as_object().into_iter().flatten();
            for (key, entry) in entries.as_object().unwrap().iter().chain(root) {
                let is_off = (key == "observer" && file["disabled_agents"].is_null())
                    || (key == "council" && file["council"].is_null());
                assert_eq!(config.agent(key).is_err(), is_off, "{name} {preset} {key}");
                if !is_off {
                    check_entry(&config, key, entry);
                    entries_seen += 1;
                }
            }
        }
    }
    assert_eq!((presets_seen, entries_seen), (12, 76));
}

fn check_entry(config: &Config, key: &str, entry: &Value) {
    let texts = |field: &str| match &entry[field] {
        Value::Array(items) => items.iter().map(|it| it.as_str().unwrap()).collect(),
        other => Vec::from_iter(other.as_str()),
    };
    assert_eq!(models(config, key), texts("model").join(" "));
    assert_eq!(
        config.agent(key).unwrap().variant(),
        entry["variant"].as_str()
    );
    let policy = policy(config, key);
    let skills = texts("skills")
        .into_iter()
        .map(|it| (it, Request::new("skill", it.trim_start_matches('!'))));
    let servers = texts("mcps").into_iter().filter(|it| *it != "*");
    let servers = servers.map(|it| {
        (
            it,
            Request::new(format!("{}_x", it.trim_start_matches('!')), "*"),
        )
    });
    for (written, request) in skills.chain(servers) {
        match written.starts_with('!') {
            true => policy.assert_denies(request),
            false => policy.assert_allows(request),
        };
    }
    if !texts("skills").contains(&"*") {
        policy.assert_denies(Request::new("skill", "unlisted"));
    }
    if ["explorer", "librarian", "oracle", "observer", "council"].contains(&key) {
        policy.assert_never(edit("*")).assert_never(bash("*"));
    }
}

#[test]
#[ignore = "needs the corpus"]
fn each_file_shows_what_it_was_chosen_for() {
    let config = load("opencode-preset.json", "");
    assert_eq!(models(&config, "observer"), "zhipuai/glm-4.6v");
    assert_eq!(Council::presets(&config), ["default"]);
    assert!(!config.agent("fast-generic").unwrap().mode().is_primary());

    let config = load("ppr.json", "");
    assert_eq!(models(&config, "orchestrator"), "opencode/hy3-free");
    assert_eq!(Council::presets(&config).len(), 7);

    let config = load("planning-with-files.json", "");
    assert!(config.agent("observer").is_err() && config.agent("cleaner").is_ok());

    let config = load("authors-preset.jsonc", "");
    assert!(config.agent("claude-acp").is_err() && Council::presets(&config).is_empty());

    assert_eq!(models(&load("docs-model-arrays.jsonc", ""), "oracle"), "");

    (policy(&load("docs-permissions.jsonc", ""), "security-reviewer"))
        .assert_never(edit("*"))
        .assert_never(bash("*"))
        .assert_allows(Request::new("webfetch", "https://example.com"));
}
