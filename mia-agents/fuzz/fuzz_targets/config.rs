//! Loads any bytes as a project's config or Markdown agent, or as a file of cases. Nothing may
//! panic or hang, and the untrusted project must not loosen the user's rules.
#![no_main]

use std::fs;
use std::path::Path;

use libfuzzer_sys::{Corpus, fuzz_target};
use mia_agents::config::Document;
use mia_agents::{Config, PolicyTest, PromptVariables};
use mia_policy::{Action, bash, edit};
use tempfile::TempDir;

const USER: &str =
    r#"{"permission": {"edit": {"locked": "deny"}, "bash": {"git push *": "deny"}}}"#;
const JSON_FILES: [&str; 2] = ["opencode.json", "mia-code.json"];
const MARKDOWN_FILES: [&str; 2] = [".opencode/agent/a.md", ".mia-code/agents/build.md"];

thread_local! {
    static SCRATCH: TempDir = scratch();
}

fn scratch() -> TempDir {
    let folder = TempDir::new().unwrap();
    for path in [
        "home/.config/mia-code",
        "project/.git",
        "project/.opencode/agent",
        "project/.mia-code/agents",
    ] {
        fs::create_dir_all(folder.path().join(path)).unwrap();
    }
    fs::write(
        folder.path().join("home/.config/mia-code/config.json"),
        USER,
    )
    .unwrap();
    fs::write(folder.path().join("project/p.md"), "A prompt").unwrap();
    folder
}

/// Whether the input could name a file outside the scratch folder.
fn may_leave(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes).replace('\0', "");
    let text = text.replace("http://", "").replace("// ", "");
    let is_absolute = |(at, _): (usize, &str)| {
        !text[..at].ends_with(|c: char| c.is_ascii_alphanumeric() || ".~".contains(c))
    };
    ["..", "\\u00", "\\U", "\\x", ".{", ".\\"]
        .iter()
        .any(|it| text.contains(it))
        || text.match_indices('/').any(is_absolute)
}

fn load(scratch: &Path) {
    let loader = Config::loader(scratch.join("project"))
        .home(scratch.join("home"))
        .env([("X", "0.5")]);
    if let Ok(config) = loader.load() {
        assert!(!config.is_trusted() && config.mcp_servers().is_empty());
        config.warnings();
        for agent in config.agents() {
            config.system_prompt(agent, &PromptVariables::new());
            let policy = config.policy(agent.key()).unwrap();
            for request in [edit("locked"), bash("git push")] {
                assert_eq!(
                    policy.decide(&request, config.workspace()).action(),
                    Action::Deny
                );
            }
        }
    }
    let _ = loader.trust(true).load();
}

fuzz_target!(|bytes: &[u8]| -> Corpus {
    let text = String::from_utf8_lossy(bytes);
    let _ = Document::from_jsonc(&text, "a.json");
    if let Ok(cases) = Document::from_yaml(&text, "a.yaml") {
        let project = PolicyTest::from_loader(Config::loader("/nonexistent").bare()).unwrap();
        let _ = project.run_cases(&cases, None);
    }
    if may_leave(bytes) {
        return Corpus::Keep;
    }
    let files = if text.contains("---") {
        MARKDOWN_FILES
    } else {
        JSON_FILES
    };
    SCRATCH.with(|scratch| {
        let path = scratch.path().join("project").join(files[bytes.len() % 2]);
        fs::write(&path, bytes).unwrap();
        load(scratch.path());
        fs::remove_file(path).unwrap();
    });
    Corpus::Keep
});
