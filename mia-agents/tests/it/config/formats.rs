//! Files as people really save them, and files past the limits.

use mia_agents::Mode;
use mia_agents::config::Document;
use mia_errors::names;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::{Setup, assert_mentions, check, only_warning};

const AGENT: &str = ".opencode/agents/a.md";

fn savings(text: &str) -> Vec<Vec<u8>> {
    let crlf = text.replace('\n', "\r\n");
    let marked = format!("\u{feff}{crlf}");
    vec![
        text.replace("  ", "\t").into(),
        text.replace('\n', "\r").into(),
        text.replace('\n', "  \n").into(),
        format!("\n\n{text}").into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.into(),
        crlf.into(),
    ]
}

#[test]
fn every_way_of_saving_a_file_reads_the_same() {
    let files = [
        (
            AGENT,
            "---\ndescription: Prüfer\nMode: Subagent\npermission:\n  edit:\n    \"*\": deny\n---\nBody\n",
        ),
        (
            "opencode.json",
            "// note\n{\n  \"agent\": {\"a\": {\"description\": \"Prüfer\", \"mode\": \"subagent\",\n  \"prompt\": \"Body\", \"permission\": {\"edit\": \"deny\",},}}}",
        ),
    ];
    for (path, text) in files {
        for bytes in savings(text) {
            let setup = Setup::new(&[]);
            setup.write(path, bytes);
            let config = setup.trusted();
            assert_eq!(config.warnings(), []);
            let agent = config.agent("a").unwrap();
            assert_eq!(
                (agent.description(), agent.mode(), agent.prompt()),
                ("Prüfer", Mode::Subagent, "Body")
            );
            check(&config, &["a edit x => deny"]);
        }
    }
}

#[test]
fn slips_in_frontmatter_are_read_as_meant() {
    let cases = [
        (
            "description: Use for: reviews",
            json!({"description": "Use for: reviews"}),
        ),
        (
            "description: [beta] checks",
            json!({"description": "[beta] checks"}),
        ),
        (
            "description: \"Quick\" checks",
            json!({"description": "\"Quick\" checks"}),
        ),
        (
            "description: `x` and @y",
            json!({"description": "`x` and @y"}),
        ),
        (
            "bash:\n  *: deny\n  *.sh: ask # why\n  git *: allow",
            json!({"bash": {"*": "deny", "*.sh": "ask", "git *": "allow"}}),
        ),
        (
            "a: b: c\ntext: |\n  keep: this: too",
            json!({"a": "b: c", "text": "keep: this: too\n"}),
        ),
        (
            "a: b: c\nlist:\n- pattern: *\n  n: 1",
            json!({"a": "b: c", "list": [{"pattern": "*", "n": 1}]}),
        ),
        (
            "description: one\n  two: three\n  four\nmode: all",
            json!({"description": "one two: three four", "mode": "all"}),
        ),
        (
            "a: &x {k: 1, l: 1}\nb:\n  <<: *x\n  l: 2",
            json!({"a": {"k": 1, "l": 1}, "b": {"k": 1, "l": 2}}),
        ),
        (
            "color: #ff0000\nname: no",
            json!({"color": null, "name": "no"}),
        ),
        (
            "description: 'It's here'",
            json!({"description": "'It's here'"}),
        ),
        ("", json!({})),
    ];
    for (yaml, expected) in cases {
        let document =
            Document::from_markdown(&format!("---\n{yaml}\n---\nA\n---\nB"), "a.md").unwrap();
        assert_eq!(
            (document.root().to_json(), document.body()),
            (expected, "A\n---\nB"),
            "{yaml}"
        );
    }
}

#[test]
fn an_agent_whose_settings_cannot_be_read_is_never_loaded() {
    let cases = [
        (
            "---\npermission:\n  edit: deny\nBody",
            "a.md:1:1: the frontmatter has no closing",
        ),
        (
            "---\nmode: all\npermission: {edit: deny\n---\nBody",
            "a.md:",
        ),
        (
            "# Reviewer\n---\npermission:\n  edit: deny\n---\nBody",
            "a.md:3:1: this looks like a setting",
        ),
        (
            "description: x\ntools:\n  edit: false\n---\nBody",
            "a.md:2:1: this looks like a setting",
        ),
        (
            "+++\n[permission]\nedit = \"deny\"\n+++",
            "not in frontmatter",
        ),
        ("---\npermission:\nedit: deny\n---", "inside `permission`"),
        ("---\npermission:\n  edit:deny\n---", "edit:deny"),
        (
            "---\ndescription: a\n  permission:\n    edit: deny\n---",
            "a.md:3:",
        ),
        ("---\ntools:\n  edit:false\n---", "a space after each colon"),
        ("---\ntools:\nedit: false\n---", "inside `permission`"),
        ("---\n- edit\n---", "an object"),
    ];
    for (text, words) in cases {
        let config = Setup::new(&[(AGENT, text)]).trusted();
        assert_mentions(only_warning(&config), &["skipped", words]);
        assert!(config.agent("a").is_err());
    }
    let config = Setup::new(&[(AGENT, "---\nname: build\npermission: {\n---")]).trusted();
    assert!(config.agent("build").is_err());
}

#[test]
fn a_markdown_agents_key_is_its_path_or_name() {
    let config = Setup::new(&[
        (".opencode/agent/team/Review.MD", "Just a prompt."),
        (
            ".opencode/agent/file.md",
            "---\nname: renamed\nprompt: ignored\n---\nBody",
        ),
        (".opencode/agent/notes.txt", ""),
        (".opencode/modes/old.md", "---\nmode: subagent\n---"),
        (".mia-code/agents/ours.md", "---\nname: Our Agent\n---"),
    ])
    .trusted();
    assert_eq!(config.agents().len(), 8);
    assert_eq!(config.agent("team/Review").unwrap().mode(), Mode::All);
    assert_eq!(config.agent("renamed").unwrap().prompt(), "Body");
    assert_eq!(config.agent("old").unwrap().mode(), Mode::Primary);
    assert_eq!(config.agent("ours").unwrap().name(), "Our Agent");
}

#[test]
fn a_claude_code_tool_list_only_restricts() {
    let lists = [
        "Read, Grep, Bash(git diff:*), mcp__docs__find",
        "[Read, Grep, \"Bash(git diff:*)\", mcp__docs]",
    ];
    for list in lists {
        let agent = format!("---\ntools: {list}\nmodel: inherit\ndisallowedTools: Grep\n---");
        let config = Setup::new(&[
            (AGENT, &agent),
            (
                "opencode.json",
                r#"{"permission": {"read": {"x": "deny"}}}"#,
            ),
        ])
        .trusted();
        assert_eq!(config.warnings(), []);
        check(
            &config,
            &[
                "a read y => allow",
                "a read x => deny",
                "a read .env => ask",
                "a bash git diff main => allow",
                "a bash git push => deny",
                "a docs_find * => allow",
                "a grep y => deny",
                "a edit y => deny",
            ],
        );
    }
}

#[test]
fn a_repeated_key_keeps_its_place_and_is_pointed_out() {
    let json = "{\"permission\": {\"edit\": {\"a\": \"allow\", \"*\": \"ask\",\n\"a\": \"deny\"}}}";
    let config = Setup::new(&[("opencode.json", json)]).trusted();
    assert_mentions(only_warning(&config), &["opencode.json:2", "repeated"]);
    check(&config, &["build edit a => ask"]);
}

#[test]
fn a_file_that_does_not_parse_gives_line_and_column() {
    let deep = format!("{{\"a\":\n{}", "[".repeat(100_000));
    let cases = [
        ("{\n  \"a\": 1\n  \"b\": 2\n}", "comma"),
        ("{\n  “a”: 1}", "2:3: a typographic quote"),
        (&deep, "2:64: values are nested more than 64"),
    ];
    for (json, words) in cases {
        let error = Setup::new(&[("mia-code.json", json)]).failure();
        assert_eq!(error.name(), names::config::PARSE_FAILED);
        assert_mentions(&error, &[words]);
        assert!(error.metadata()["line"].is_u64() && error.metadata()["column"].is_u64());
    }
    for empty in ["", " \n", "// nothing"] {
        assert_eq!(
            Setup::new(&[("mia-code.json", empty)]).trusted().warnings(),
            []
        );
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let large = " ".repeat((4 << 20) + 1);
    assert_mentions(
        &Setup::new(&[("mia-code.json", &large)]).failure(),
        &["4 MiB"],
    );
    assert_mentions(
        &Setup::new(&[("mia-code.json/x", "")]).failure(),
        &["not a regular file"],
    );

    let level = |n: usize| {
        format!(
            "a{}: &a{} [{}]\n",
            n + 1,
            n + 1,
            format!("*a{n},").repeat(9)
        )
    };
    let bomb: String = std::iter::once("a0: &a0 x\n".to_owned())
        .chain((0..12).map(level))
        .collect();
    assert_mentions(
        &Document::from_yaml(&bomb, "a").unwrap_err(),
        &["aliases expand"],
    );
    assert_mentions(
        &Document::from_yaml(&"- ".repeat(100), "a").unwrap_err(),
        &["64 levels"],
    );

    let json = json!({"agent": {"a": {"prompt": "{file:big}".repeat(100)}}}).to_string();
    let config = Setup::new(&[("opencode.json", &json), ("big", &"x".repeat(1 << 20))]).trusted();
    assert_mentions(only_warning(&config), &["64 MiB"]);
}

#[test]
fn a_small_file_cannot_ask_for_endless_work() {
    let many =
        |count, item: fn(usize) -> String| (0..count).map(item).collect::<Vec<_>>().join(",");
    let agents = format!(
        r#"{{"agent": {{{}}}}}"#,
        many(1000, |n| format!(r#""a{n}": {{}}"#))
    );
    assert_mentions(
        &Setup::new(&[("opencode.json", &agents)]).failure(),
        &["limit of 1,000"],
    );

    let patterns = many(9000, |n| format!(r#""{n}": "ask""#));
    let long_name = format!(
        r#"{{"permission": {{"{}": {{{patterns}}}}}}}"#,
        "a".repeat(1 << 20)
    );
    assert_mentions(
        &Setup::new(&[("opencode.json", &long_name)]).failure(),
        &["256 bytes"],
    );

    let setup = Setup::new(&[]);
    (0..40).for_each(|n| {
        setup.write(
            &format!(".opencode/agent/{n}.md"),
            format!("---\nname: a\ntools: Bash(x{n})\n---"),
        )
    });
    assert_mentions(only_warning(&setup.trusted()), &["too many patterns"]);

    let variables = mia_agents::PromptVariables::new().with("a", "x".repeat(1 << 20));
    assert!(variables.fill(&"{{a}}".repeat(100_000)).len() < 20 << 20);
}

fn any_json() -> impl Strategy<Value = Value> {
    let text = "[a-z*:#\"\\\\{}\\[/é -]{0,8}";
    let leaf = prop_oneof![
        any::<bool>().prop_map(Value::from),
        any::<i32>().prop_map(Value::from),
        text.prop_map(Value::from)
    ];
    leaf.prop_recursive(4, 24, 4, move |inner| {
        let object =
            prop::collection::btree_map(text, inner.clone(), 0..4).prop_map(|it| json!(it));
        prop_oneof![
            prop::collection::vec(inner, 0..4).prop_map(Value::from),
            object
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn both_readers_agree_with_serde_on_plain_json(value in any_json()) {
        let text = serde_json::to_string_pretty(&value).unwrap();
        prop_assert_eq!(&Document::from_jsonc(&text, "a").unwrap().root().to_json(), &value);
        prop_assert_eq!(&Document::from_yaml(&text, "a").unwrap().root().to_json(), &value);
    }

    #[test]
    fn a_refusal_always_has_a_line(text in "(---\n|\\{env:|<<: |[a-c:*&\"'\\[\\]{}|>#é \t\n-]){0,40}") {
        for result in [Document::from_jsonc(&text, "a"), Document::from_yaml(&text, "a"), Document::from_markdown(&text, "a")] {
            prop_assert!(result.err().is_none_or(|error| error.metadata()["line"].is_u64()));
        }
    }
}

#[test]
fn a_restriction_from_elsewhere_is_not_lost() {
    let settings = [
        "permission:\n\u{a0}\u{a0}edit: deny",
        "permission:\n\u{a0} edit:\n\u{a0} \u{a0} \"*\": deny",
        "readonly: true",
        "read_only: true",
    ];
    for setting in settings {
        let config = Setup::new(&[(AGENT, &format!("---\n{setting}\n---\nBody"))]).trusted();
        assert_eq!(config.warnings(), [], "{setting}");
        check(&config, &["a edit x => deny", "a read x => allow"]);
    }
}
