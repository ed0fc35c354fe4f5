use mia_agents::config::{ExtensionContext, Layer, SandboxMode, StoreConfig};
use mia_agents::{Agent, Config, Trust};
use mia_policy::{Rule, Source};
use serde_json::json;

use super::{Setup, USER, check, keys};

fn describes(text: &str) -> String {
    json!({"agent": {"a": {"description": text}}}).to_string()
}

#[test]
fn each_layer_beats_the_ones_before_it() {
    let weakest_first = [
        "~/.config/opencode/config.json",
        "~/.config/opencode/opencode.json",
        "~/.config/opencode/opencode.jsonc",
        "~/.config/opencode/agents/a.md",
        "~/.opencode/opencode.json",
        "~/named.json",
        USER,
        "~/.config/mia-code/agents/a.md",
        "opencode.json",
        "opencode.jsonc",
        "sub/opencode.json",
        ".opencode/opencode.json",
        ".opencode/agent/a.md",
        "sub/.opencode/opencode.json",
        "~/folder/opencode.json",
        "mia-code.json",
        "sub/mia-code.jsonc",
        ".mia-code/config.json",
        ".mia-code/agents/a.md",
    ];
    let setup = Setup::new(&[]);
    let (file, folder) = (setup.path("~/named.json"), setup.path("~/folder"));
    let setup = setup.env("OPENCODE_CONFIG", file.to_str().unwrap());
    let setup = setup.env("OPENCODE_CONFIG_DIR", folder.to_str().unwrap());
    let loader = setup.loader_in("sub").trust(true);
    for path in weakest_first {
        let (text, line) = match path.ends_with(".md") {
            true => (format!("---\ndescription: {path}\n---"), 2),
            false => (describes(path), 1),
        };
        setup.write(path, text);
        let config = loader.load().unwrap();
        assert_eq!(config.agent("a").unwrap().description(), path);
        let source = config.source(&["agent", "a", "description"]);
        assert_eq!(source, Source::file(setup.path(path), line));
    }
    let config = loader.json(describes("code")).load().unwrap();
    assert_eq!(config.agent("a").unwrap().description(), "code");
}

#[test]
fn opencodes_variables_are_layers() {
    let setup = Setup::new(&[("opencode.json", &describes("file"))])
        .env("OPENCODE_CONFIG_CONTENT", &describes("variable"))
        .env("OPENCODE_PERMISSION", r#"{"edit": "deny"}"#);
    let config = setup.untrusted();
    assert_eq!(config.agent("a").unwrap().description(), "variable");
    check(&config, &["build edit a => deny"]);
}

#[test]
fn outside_git_the_project_is_the_working_directory() {
    let setup = Setup::new(&[("mia-code.json", &describes("above"))]);
    assert_eq!(
        setup.loader_in("sub").load().unwrap().root(),
        setup.path("")
    );
    std::fs::remove_dir(setup.path(".git")).unwrap();
    let config = setup.loader_in("sub").load().unwrap();
    assert_eq!(config.root(), setup.path("sub"));
    assert!(config.agent("a").is_err());
}

#[test]
fn layers_can_be_moved_and_switched_off() {
    let agent = |key: &str| json!({"agent": {key: {}}}).to_string();
    let setup = Setup::new(&[
        ("~/xdg/mia-code/config.json", &agent("user")),
        ("opencode.json", &agent("theirs")),
    ]);
    let xdg = setup.path("~/xdg");
    let setup = setup.env("XDG_CONFIG_HOME", xdg.to_str().unwrap());
    let custom = |config: Config| keys(&config)[4..].join(" ");
    assert_eq!(custom(setup.trusted()), "theirs user");
    assert_eq!(
        custom(setup.loader().without(Layer::User).load().unwrap()),
        "theirs"
    );
    assert_eq!(
        custom(
            setup
                .loader()
                .without(Layer::ProjectOpenCode)
                .load()
                .unwrap()
        ),
        "user"
    );
    assert_eq!(custom(setup.loader().bare().load().unwrap()), "");
    assert_eq!(Config::loader(".").bare().load().unwrap().env("PATH"), None);
}

#[test]
fn settings_merge_field_by_field_and_keep_their_sources() {
    let setup = Setup::new(&[
        (
            USER,
            r#"{"sandbox": {"folders": ["target", "~/cache"]}, "maxParallel": 2, "plugin": ["@a/b@1.2"], "x": {"a": 1}}"#,
        ),
        (
            "mia-code.json",
            "{\"sandbox\": \"required\",\n\"max_messages\": 9, \"store\": \"runs\", \"plugins\": [[\"c\", {}]], \"x\": {\"b\": 2}}",
        ),
    ]);
    let config = setup.trusted();
    assert_eq!(config.sandbox().mode, SandboxMode::Required);
    assert_eq!(
        config.sandbox().folders,
        [setup.path("target"), setup.path("~/cache")]
    );
    assert_eq!((config.max_parallel(), config.max_messages()), (Some(2), 9));
    assert_eq!(config.store(), &StoreConfig::Folder(setup.path("runs")));
    assert_eq!(config.plugins(), ["@a/b", "c"]);
    assert_eq!(config.section("x"), Some(&json!({"a": 1, "b": 2})));
    assert_eq!(
        config.source(&["sandbox", "folders"]),
        Source::file(setup.path(USER), 1)
    );
    assert_eq!(
        config.source(&["maxMessages"]),
        Source::file(setup.path("mia-code.json"), 2)
    );
    assert_eq!(config.source(&["executor"]), Source::BuiltIn);
    check(&config, &["build edit runs/mia.db => ask"]);
}

#[test]
fn placeholders_are_filled_once_and_stay_values() {
    let json = r#"{"agent": {"{env:KEY}": { // was {file:gone.txt}
        "description": "[{env:UNSET}][{env:QUOTED}]", "prompt": "{file:./{env:KEY}.txt}", "temperature": {env:T},
        "name": "{file:~/name}"
    }}, "theme": "{file:gone.txt}"}"#;
    let setup = Setup::new(&[
        ("opencode.json", json),
        ("a.txt", " say {env:KEY}\n"),
        ("~/name", "N"),
    ]);
    let config = setup
        .env("KEY", "a")
        .env("QUOTED", r#"", "mode": "\"#)
        .env("T", "0.5")
        .trusted();
    let agent = config.agent("a").unwrap();
    assert_eq!(agent.description(), r#"[][", "mode": "\]"#);
    assert_eq!(
        (agent.prompt(), agent.name(), agent.temperature()),
        ("say {env:KEY}", "N", Some(0.5))
    );
    assert_eq!(config.warnings(), []);
}

#[test]
fn an_extension_lies_under_agent_entries_and_within_trust() {
    let team = |context: &mut ExtensionContext<'_, '_>| {
        let oracle = Agent::new("oracle")
            .with_steps(1)
            .with_limits([Rule::deny("edit", "*")]);
        context.add(Layer::User, oracle, Source::BuiltIn);
        for folder in context.folders() {
            if let Some(file) = context.read(folder, "team.json")? {
                for (key, entry) in file.root().entries()? {
                    context.add_entry(folder.layer, key, &entry);
                }
            }
        }
        Ok(())
    };
    let setup = Setup::new(&[
        (
            ".opencode/team.json",
            r#"{"oracle": {"steps": 1, "temperature": 1, "permission": {"edit": "allow"}}}"#,
        ),
        (USER, r#"{"agent": {"oracle": {"temperature": 2}}}"#),
    ]);
    let loader = setup.loader().extension(team);
    let config = loader.load().unwrap();
    assert_eq!(config.agent("oracle").unwrap().temperature(), Some(2.0));
    check(&config, &["oracle edit a => deny"]);

    let loader = loader.trust(Trust::Remembered(vec![
        config.fingerprint().unwrap().to_owned(),
    ]));
    check(&loader.load().unwrap(), &["oracle edit a => allow"]);
    setup.write(".opencode/team.json", "{}");
    assert!(!loader.load().unwrap().is_trusted());
}
