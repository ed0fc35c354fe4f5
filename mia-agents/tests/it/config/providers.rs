use std::time::Duration;

use mia_agents::config::{McpTransport, WireFormat};
use mia_runtime::Secret;

use super::{Setup, USER, assert_mentions, only_warning};

#[test]
fn a_key_in_the_environment_decides_the_model() {
    let provider = |setup: Setup| {
        setup
            .trusted()
            .model_from_environment()
            .map(|it| it.provider().to_owned())
    };
    let setup = || Setup::new(&[]).env("ANTHROPIC_API_KEY", " ");
    assert_eq!(provider(setup()), None);
    assert_eq!(
        provider(setup().env("GEMINI_API_KEY", "k")).unwrap(),
        "google"
    );
    assert_eq!(
        provider(setup().env("GROQ_API_KEY", "k").env("OPENAI_API_KEY", "k")).unwrap(),
        "openai"
    );
    for ruled_out in [
        r#"{"disabled_providers": ["openai"]}"#,
        r#"{"enabled_providers": ["groq"]}"#,
        r#"{"policies": [{"action": "provider.use", "resource": "open*", "effect": "deny"}]}"#,
    ] {
        assert_eq!(
            provider(Setup::new(&[(USER, ruled_out)]).env("OPENAI_API_KEY", "k")),
            None
        );
    }
}

#[test]
fn well_known_providers_take_their_usual_address_variables() {
    let setup = Setup::new(&[])
        .env("ANTHROPIC_BASE_URL", "http://127.0.0.1:1/")
        .env("OLLAMA_HOST", "box");
    let config = setup.trusted();
    let address = |id| config.provider(id).unwrap().base_url.clone().unwrap();
    assert_eq!(address("anthropic"), "http://127.0.0.1:1/v1");
    assert_eq!(address("ollama"), "http://box:11434/v1");
    assert_eq!(
        config.provider("claude").unwrap().format,
        WireFormat::ClaudeCli
    );
}

#[test]
fn providers_merge_across_files() {
    let user = r#"{"provider": {"corp": {"npm": "@ai-sdk/anthropic", "options": {"baseURL": "https://a.invalid/v1/", "apiKey": "{env:CORP}"}},
        "local": {"options": {"baseURL": "http://127.0.0.1:1/v1", "timeout": false}}}}"#;
    let project = r#"{"provider": {"corp": {"options": {"timeout": 500, "headers": {"X-Team": "t"}},
        "models": {"big": {"id": "big-2", "limit": {"context": 1000}, "cost": {"input": 1, "output": 2.5}}}}}}"#;
    let config = Setup::new(&[(USER, user), ("opencode.json", project)])
        .env("CORP", "corp-key-123")
        .trusted();
    assert_eq!(config.warnings(), []);
    let corp = config.provider("corp").unwrap();
    assert_eq!(
        (corp.format, corp.base_url.as_deref()),
        (WireFormat::Anthropic, Some("https://a.invalid/v1"))
    );
    assert_eq!(
        (&corp.api_key, corp.timeout),
        (
            &Some(Secret::new("corp-key-123")),
            Some(Duration::from_millis(500))
        )
    );
    assert_eq!(corp.headers, [("X-Team".to_owned(), Secret::new("t"))]);
    let big = &corp.models["big"];
    assert_eq!(
        (&*big.id, big.context_limit, big.cost.unwrap().output),
        ("big-2", Some(1000), 2.5)
    );
    assert_eq!(config.provider("local").unwrap().format, WireFormat::OpenAi);
    assert_eq!(config.secrets(), [Secret::new("corp-key-123")]);
    let variables: Vec<_> = config.secret_variables().collect();
    assert!(variables.contains(&"CORP") && variables.contains(&"OPENAI_API_KEY"));
}

#[test]
fn opencode_2s_provider_entries_read_like_those_of_1() {
    let one = r#"{"provider": {"a": {"npm": "@ai-sdk/google", "api": "https://a.invalid", "options": {"headers": {"H": "v"}},
        "models": {"m": {"id": "x", "options": {"seed": 1}, "cost": {"input": 1, "cache_read": 2}, "variants": {"high": {"seed": 2}}}}}}}"#;
    let two = r#"{"providers": {"a": {"package": "aisdk:@ai-sdk/google", "settings": {"baseURL": "https://a.invalid"}, "headers": {"H": "v"},
        "models": {"m": {"modelID": "x", "settings": {"seed": 1}, "cost": [{"input": 1, "cache": {"read": 2}}],
        "variants": [{"id": "high", "settings": {"seed": 2}}]}}}}}"#;
    let [one, two] = [one, two].map(|json| {
        let provider = Setup::new(&[(USER, json)])
            .trusted()
            .provider("a")
            .unwrap()
            .clone();
        (
            provider.format,
            provider.base_url,
            provider.headers,
            provider.models,
        )
    });
    assert_eq!(one, two);
    assert_eq!(
        (one.0, one.3["m"].cost.unwrap().cache_read),
        (WireFormat::Gemini, Some(2.0))
    );
}

#[test]
fn an_invalid_address_never_falls_back_to_the_public_one() {
    let json = r#"{"provider": {"openai": {"options": {"baseURL": "{env:UNSET}/v1"}}}}"#;
    let config = Setup::new(&[(USER, json)]).trusted();
    assert_mentions(
        only_warning(&config),
        &["provider.openai.options.baseURL", "https://"],
    );
    assert!(config.provider("openai").is_none());
}

#[test]
fn no_secret_shows_in_a_warning_or_in_debug_output() {
    let json = r#"{"maxParallel": "{env:TOKEN}", "provider": {"a": {"options": {"headers": "hunter2hunter2"}},
        "b": {"options": {"baseURL": "https://x.invalid/?key={env:TOKEN}"}}},
        "mcp": {"c": {"command": ["c", "{env:TOKEN}"], "environment": {"K": "{env:TOKEN}"}}}}"#;
    let setup = Setup::new(&[(USER, json)]).env("TOKEN", "hunter2hunter2");
    let config = setup.trusted();
    assert_eq!(config.warnings().len(), 2);
    let shown = format!(
        "{config:?} {:?} {:?} {:?} {:?}",
        setup.loader(),
        config.warnings(),
        config.mcp_servers(),
        config.provider("b")
    );
    assert!(!shown.contains("hunter2"), "{shown}");
    assert_eq!(config.secrets(), [Secret::new("hunter2hunter2")]);
}

#[test]
fn mcp_servers_are_read_in_each_shape_that_people_write() {
    let shapes = [
        r#"{"a": {"type": "local", "command": ["npx", "x"], "environment": {"K": "v"}}, "b": {"enabled": false}}"#,
        r#"{"a": {"type": "stdio", "command": "npx", "args": ["x"], "env": {"K": "v"}}}"#,
        r#"{"servers": {"a": {"command": "npx x", "environment": {"K": "v"}}, "b": {"url": "https://b.invalid", "disabled": true}}}"#,
    ];
    for shape in shapes {
        let setup = Setup::new(&[("opencode.json", &format!(r#"{{"mcp": {shape}}}"#))]);
        let config = setup.trusted();
        let expected = McpTransport::Local {
            command: vec!["npx".into(), "x".into()],
            environment: vec![("K".into(), Secret::new("v"))],
            cwd: setup.path(""),
        };
        assert_eq!(config.warnings(), []);
        assert_eq!(
            config.mcp_servers(),
            [mia_agents::config::McpServer::new("a", expected)]
        );
    }
    let config = Setup::new(&[(
        USER,
        r#"{"mcp": {"a": {"command": []}, "b": {"url": "https://b.invalid"}}}"#,
    )])
    .trusted();
    assert_mentions(only_warning(&config), &["mcp.a.command"]);
    assert_eq!(config.mcp_servers()[0].name, "b");
}
