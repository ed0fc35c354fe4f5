//! Reading and validating.

use mia_harness::Manifest;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use crate::{frontmatter, manifest, markdown, mode, paths};

const PLAIN: &str = "---\nspec: harness/v1\nid: demo\nname: Demo\nversion: 1.0.0\nstorage: memory\n\
models:\n  resolver: mia.models\nmodes:\n  - id: work\n    agent: build\n    model: mia.model\n---\nFor people.\n";

#[test]
fn each_problem_has_its_path_and_its_fix() {
    let work = |changes| json!({"modes": [mode("work", changes)]});
    let helper = json!({"id": "a", "name": "", "description": "", "agent": "explore"});
    for (changes, path, advice) in [
        (json!({"spec": "harness/v2"}), "spec", "harness/v1"),
        (json!({"id": "My Demo"}), "id", "lower-case"),
        (json!({"version": 1.5}), "version", "such as 1.0.0"),
        (json!({"memory": null}), "memory", "$ref"),
        (
            json!({"storage": {"$ref": "a", "input": 1}}),
            "storage",
            "$resolver",
        ),
        (
            json!({"Subagents": []}),
            "Subagents",
            "did you mean `subagents`",
        ),
        (json!({"models": {}}), "models.resolver", "mia.models"),
        (json!({"modes": []}), "modes", "1 item"),
        (json!({"heartbeats": vec!["a"; 10_000]}), "", "10,000"),
        (
            json!({"subagents": [helper, helper]}),
            "subagents[1].id",
            "earlier",
        ),
        (
            json!({"modes": [mode("a", json!({})), mode("a", json!({}))]}),
            "modes[1].id",
            "earlier",
        ),
        (
            work(json!({"transitionsTo": "wrk"})),
            "modes[0].transitionsTo",
            "did you mean `work`",
        ),
        (
            work(json!({"tools": "a", "additionalTools": "b"})),
            "modes[0].additionalTools",
            "keep one",
        ),
        (
            work(json!({"tools": ["read"]})),
            "modes[0].tools",
            "mia.tools",
        ),
        (
            work(json!({"builtins": {"submit_plan": "yes"}})),
            "modes[0].builtins.submit_plan",
            "`required`",
        ),
    ] {
        let error = manifest(changes).unwrap_err();
        assert_eq!(error.name(), "harness.invalid");
        assert_eq!(paths(&error), [path]);
        assert!(error.message().contains(advice), "{error}");
    }
}

#[test]
fn problems_come_with_their_lines_in_the_order_of_the_file() {
    let text = PLAIN
        .replace("agent: build", "agent: 7")
        .replace("1.0.0", "1.0");
    let issues = Manifest::parse(&text, "demo.md").unwrap_err().issues();
    let ends: Vec<_> = issues
        .iter()
        .map(|it| it.message.rsplit('(').next().unwrap())
        .collect();
    assert_eq!(ends, ["line 5)", "line 11)"]);
}

#[test]
fn a_key_that_the_format_allows_and_nothing_reads_is_a_warning() {
    let slips = json!({"permission": "deny", "builtins": {"submitPlan": "required"}});
    let manifest = manifest(json!({"modes": [mode("work", slips)]})).unwrap();
    let warnings: Vec<_> = manifest.warnings().iter().map(|it| it.message()).collect();
    for meant in ["`permissions`", "`submit_plan`"] {
        assert!(warnings.iter().any(|it| it.contains(meant)), "{warnings:?}");
    }
}

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    let utf16 = format!("\u{feff}{PLAIN}");
    let file = tempfile::Builder::new().suffix(".md").tempfile().unwrap();
    let clean = Manifest::parse(PLAIN, "demo.md").unwrap();
    for bytes in [
        format!("\u{feff}{}", PLAIN.replace('\n', "\r\n")).into_bytes(),
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        format!(
            "\n\n{}",
            PLAIN.replace("\n  resolver", " # ours\n\tresolver")
        )
        .into_bytes(),
    ] {
        std::fs::write(&file, bytes).unwrap();
        let read = Manifest::read(&file).unwrap();
        assert_eq!(
            (read.frontmatter(), read.body()),
            (clean.frontmatter(), "For people.")
        );
    }
    let error = Manifest::parse("# Only prose", "demo.md").unwrap_err();
    assert!(error.message().contains("no frontmatter"), "{error}");
}

#[test]
fn no_message_shows_a_value() {
    let secret = json!({"$resolver": "db", "input": "hunter2", "stray": 1});
    let error = manifest(json!({"storage": secret, "name": ["hunter2"]})).unwrap_err();
    assert!(!json!(error).to_string().contains("hunter2"));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(52), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_damaged_file_is_read_or_explained(at in 0..400_usize, length in 0..12_usize, junk in "[-:{}\\[\\]$&*~/\"\n a1é]{0,6}") {
        for text in [PLAIN.to_owned(), markdown(&frontmatter(json!({})))] {
            let start = at % text.len();
            let damaged = [&text[..start], &junk, &text[(start + length).min(text.len())..]].concat();
            if let Err(error) = Manifest::parse(&damaged, "demo.md") {
                prop_assert!(error.message().starts_with("demo.md:"), "{error}");
            }
        }
    }
}
