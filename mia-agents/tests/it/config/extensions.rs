use mia_agents::config::{Document, Extension, ExtensionContext, Layer, SandboxMode};
use mia_agents::{Agent, Agents, Config};
use mia_errors::Result;
use mia_policy::Source;
use mia_runtime::Scope;

use super::{Setup, USER, check};

/// Lays whatever is under the key `defaults` beneath the files.
struct Defaults;

impl Extension for Defaults {
    fn underlays(&self, context: &mut ExtensionContext<'_, '_>) -> Result<Vec<(Layer, Document)>> {
        let sections = context.sections(&["defaults"]).into_iter();
        sections
            .map(|(layer, it)| Ok((layer, Document::from_jsonc(&it.to_json().to_string(), "d")?)))
            .collect()
    }
}

#[test]
fn an_underlay_yields_to_every_file_and_sets_up_no_provider() {
    let setup = Setup::new(&[(
        USER,
        r#"{"maxMessages": 7, "defaults": {
            "maxMessages": 9, "maxParallel": 2, "permission": {"bash": {"make *": "ask"}},
            "provider": {"mine": {"options": {"baseURL": "http://127.0.0.1:1"}}}}}"#,
    )]);
    let config = setup.loader().extension(Defaults).load().unwrap();
    assert_eq!((config.max_messages(), config.max_parallel()), (7, Some(2)));
    assert!(config.provider("mine").is_none());
    check(&config, &["build bash make all => ask"]);
}

#[test]
fn an_untrusted_underlay_can_only_tighten() {
    let setup = Setup::new(&[(
        "mia-code.json",
        r#"{"defaults": {"permissionGuard": false, "sandbox": "required"}}"#,
    )]);
    let config = setup.loader().extension(Defaults).load().unwrap();
    assert!(config.permission_guard());
    assert_eq!(config.sandbox().mode, SandboxMode::Required);
    assert_eq!(config.held_back().len(), 1);
}

#[test]
fn a_choice_holds_for_one_scope_and_outlasts_a_reload() {
    let mood = |context: &mut ExtensionContext<'_, '_>| {
        context.provide(context.choice("mood").unwrap_or("plain").to_owned());
        Ok(())
    };
    let loader = Config::loader(".").bare().extension(mood);
    let agents = Agents::builder().build(loader.load().unwrap()).unwrap();
    let tenant = |name: &str| agents.scoped(Scope::new(name));
    let seen = |name| {
        let config = tenant(name).config();
        let mood = config.provided::<String>().unwrap();
        format!("{mood} {}", config.max_messages())
    };
    tenant("a").choose("mood", Some("bold")).unwrap();
    assert_eq!([seen("a"), seen("b")], ["bold 80", "plain 80"]);

    agents.set_config(loader.json(r#"{"maxMessages": 5}"#).load().unwrap());
    assert_eq!([seen("a"), seen("b")], ["bold 5", "plain 5"]);

    tenant("a").choose("mood", None).unwrap();
    assert_eq!(seen("a"), "plain 5");
}

#[test]
fn an_agent_in_charge_is_the_default_unless_another_is_named() {
    let team = |context: &mut ExtensionContext<'_, '_>| {
        context.add(Layer::User, Agent::new("lead"), Source::BuiltIn);
        context.put_in_charge(Layer::User, "lead");
        Ok(())
    };
    for (json, expected) in [
        ("{}", Some("lead")),
        (r#"{"default_agent": "plan"}"#, Some("plan")),
        (r#"{"agent": {"lead": {"disable": true}}}"#, Some("build")),
        (r#"{"agent": {"lead": {"temperature": 9}}}"#, None),
    ] {
        let loader = Config::loader(".").bare().extension(team);
        let config = loader.json(json).load().unwrap();
        let default = config.default_agent().ok();
        assert_eq!(default.map(|it| it.key()), expected, "{json}");
    }
}

#[test]
fn a_name_finds_an_agent_and_never_stands_in_for_a_key() {
    let json = r#"{"agent": {"a": {"name": "Sage"}, "b": {"name": "off"}, "off": {"disable": true},
        "c": {"name": "Twin"}, "d": {"name": "twin"}}}"#;
    let config = Config::loader(".").bare().json(json).load().unwrap();
    let found = ["sage", "a", "off", "twin"].map(|it| Some(config.find_agent(it).ok()?.key()));
    assert_eq!(found, [Some("a"), Some("a"), None, None]);
}
