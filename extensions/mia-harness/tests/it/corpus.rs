//! Real manifests, and the format's own schema as an oracle.

use std::path::PathBuf;
use std::sync::Arc;

use mia_agents::ModelRef;
use mia_agents::config::Document;
use mia_agents::testing::ScriptedEngine;
use mia_harness::{Manifest, Resolvers, Resource};
use serde_json::{Value, json};

use crate::{Host, markdown, mode, paths};

fn sample(name: &str) -> PathBuf {
    let corpus = std::env::var("MIA_TEST_CORPUS").expect("MIA_TEST_CORPUS is not set");
    PathBuf::from(corpus).join("harness").join(name)
}

#[test]
#[ignore = "needs the corpus"]
fn the_invalid_sample_has_its_eight_errors() {
    let error = Manifest::read(sample("pr-reviewer.md")).unwrap_err();
    assert_eq!(
        paths(&error).join(" "),
        "models modes[0].agent modes[0].model modes[0].tools modes[1].agent modes[1].model modes[1].tools storage"
    );
}

struct NoMemory;

impl mia_agents::Hook for NoMemory {}

#[tokio::test]
#[ignore = "needs the corpus"]
async fn the_valid_sample_names_what_its_host_must_bring_and_then_runs() {
    let read = || Manifest::read(sample("research-assistant.md")).unwrap();
    assert!(read().warnings().is_empty());
    let engine = ScriptedEngine::new()
        .calls("submit_plan", json!({"plan": "Read."}))
        .says("Done.");
    let host = Host::new(&engine);
    assert_eq!(
        paths(&host.harnesses.load(read(), &host.agents).unwrap_err()).join(" "),
        "memory models.resolver modes[0].agent modes[0].model modes[1].agent modes[1].model storage"
    );

    let frontmatter = read().frontmatter();
    let name = |place: &str| {
        frontmatter.pointer(place).unwrap()["$resolver"]
            .as_str()
            .unwrap()
    };
    let resolvers = Resolvers::new()
        .value(
            name("/storage"),
            Resource::store(Arc::new(mia_runtime::MemoryStore::new())),
        )
        .value(name("/memory"), Resource::memory(NoMemory))
        .value(
            name("/models/resolver"),
            Resource::model_resolver(|id| Ok(ModelRef::new("scripted", id))),
        )
        .value(name("/modes/0/agent"), Resource::text("build"))
        .resolver(name("/modes/0/model"), |input: Value| {
            Ok(Resource::json(
                json!({"modelId": input["default"], "allowed": input["allowed"]}),
            ))
        });
    let host = Host::with(&engine, resolvers, |agents| {
        agents.approver(mia_agents::Consent::Once)
    });
    host.harnesses.load(read(), &host.agents).unwrap();
    let running = host
        .harnesses
        .start(read().id(), &host.agents)
        .await
        .unwrap();
    running.session().prompt("Research").await.unwrap();
    assert_eq!(running.status().await.unwrap().mode, "execute");
    assert_eq!(
        engine.requests()[1].model.model(),
        frontmatter["modes"][1]["model"]["input"]["default"]
    );
}

/// A manifest with every key of the format.
fn complete() -> Value {
    let work = json!({
        "name": "", "description": "", "default": true, "color": "red", "transitionsTo": "work",
        "defaultModelId": "a", "tools": "a", "permissions": "a", "prompt": {"blocks": ["a"]},
        "builtins": {"ask_user": true, "submit_plan": true, "task_write": true, "task_check": true, "subagent": true},
    });
    let helper = json!({
        "id": "a", "name": "", "description": "", "agent": "a", "model": "a", "tools": "a", "forked": true,
        "maxSteps": 1, "allowedHarnessTools": ["a"], "allowedWorkspaceTools": ["a"], "prompt": {"blocks": ["a"]},
    });
    crate::frontmatter(json!({
        "description": "", "stateSchema": "a", "initialState": {}, "memory": {"$resolver": "a", "input": 1},
        "workspace": "a", "models": {"resolver": "a", "access": "a"}, "heartbeats": ["a"], "observability": "a",
        "extensions": {"consumes": ["a"], "exposes": ["a"]}, "subagents": [helper],
        "modes": [mode("work", work), mode("rest", json!({}))],
    }))
}

fn odd_values() -> Vec<Value> {
    let values = json!([
        null, true, false, 0, 1, -1, 2.0, 2.5, 1e30, "", "a", "A", "a-1", "1a", "work", "required", "1.2.3", "1.2",
        "1.2.3\n", "١.٢.٣", "harness/v1", "é".repeat(80), "é".repeat(81), [], ["a"], [""], [1], [{"$ref": "a"}], {},
        {"$ref": "a"}, {"$ref": ""}, {"$ref": 1}, {"$ref": "a", "input": 1}, {"$ref": "a", "$resolver": "a"},
        {"$resolver": "a"}, {"$resolver": ""}, {"$resolver": "a", "input": null}, {"$resolver": "a", "b": 1},
    ]);
    values.as_array().unwrap().clone()
}

/// The place of every value, and of a few keys that each object might gain.
fn places(value: &Value, place: &str, found: &mut Vec<String>) {
    let mut inner: Vec<(String, &Value)> = Vec::new();
    match value {
        Value::Array(items) => inner.extend(
            items
                .iter()
                .enumerate()
                .map(|(at, it)| (at.to_string(), it)),
        ),
        Value::Object(keys) => {
            inner.extend(keys.iter().map(|(key, it)| (key.clone(), it)));
            inner.extend(
                ["stray", "additionalTools", "state_write"]
                    .map(|key| (key.to_owned(), &Value::Null)),
            );
        }
        _ => {}
    }
    for (key, value) in inner {
        found.push(format!("{place}/{key}"));
        places(value, &format!("{place}/{key}"), found);
    }
}

fn change(manifest: &mut Value, place: &str, value: Option<&Value>) {
    let (holder, key) = place.rsplit_once('/').unwrap();
    match (manifest.pointer_mut(holder), value, key.parse::<usize>()) {
        (Some(Value::Object(keys)), Some(value), _) => drop(keys.insert(key.into(), value.clone())),
        (Some(Value::Object(keys)), None, _) => drop(keys.remove(key)),
        (Some(Value::Array(items)), _, Ok(at)) if at < items.len() => {
            drop(items.splice(at..=at, value.cloned()))
        }
        _ => {}
    }
}

/// The rules that the schema cannot state, for a manifest that fits it.
fn keeps_the_further_rules(manifest: &Value) -> bool {
    let list = |key: &str| manifest[key].as_array().cloned().unwrap_or_default();
    let count = |key: &str, id: &Value| list(key).iter().filter(|it| it["id"] == *id).count();
    let is_unique = |key: &str| list(key).iter().all(|it| count(key, &it["id"]) == 1);
    let is_sound = |mode: &Value| {
        mode.get("transitionsTo")
            .is_none_or(|id| count("modes", id) > 0)
            && (mode.get("tools").is_none() || mode.get("additionalTools").is_none())
    };
    is_unique("modes") && is_unique("subagents") && list("modes").iter().all(is_sound)
}

#[test]
#[ignore = "needs the corpus"]
fn our_schema_and_types_judge_as_the_format_s_own_schema_does() {
    let theirs = std::fs::read(sample("HARNESS.schema.json")).unwrap();
    let theirs = jsonschema::validator_for(&serde_json::from_slice(&theirs).unwrap()).unwrap();
    let ours = jsonschema::validator_for(&Manifest::schema()).unwrap();
    let (mut judged, mut accepted) = (0, 0);
    let mut compare = |manifest: &Value| {
        let fits = theirs.is_valid(manifest);
        assert_eq!(ours.is_valid(manifest), fits, "{manifest}");
        let read = Manifest::parse(&markdown(manifest), "demo.md");
        assert_eq!(
            read.is_ok(),
            fits && keeps_the_further_rules(manifest),
            "{manifest}: {read:?}"
        );
        judged += 1;
        accepted += usize::from(read.is_ok());
    };
    let values = odd_values();
    let choices: Vec<_> = values.iter().map(Some).chain([None]).collect();
    let real = Document::read(sample("research-assistant.md")).unwrap();
    let mut random = fastrand::Rng::with_seed(52);
    for original in [complete(), real.root().to_json()] {
        assert!(theirs.is_valid(&original));
        let mut all = Vec::new();
        places(&original, "", &mut all);
        for (place, value) in all
            .iter()
            .flat_map(|place| choices.iter().map(move |it| (place, it)))
        {
            let mut manifest = original.clone();
            change(&mut manifest, place, *value);
            compare(&manifest);
        }
        for _ in 0..500 {
            let mut manifest = original.clone();
            for _ in 0..2 {
                let mut below = |count: usize| random.usize(..count);
                change(
                    &mut manifest,
                    &all[below(all.len())],
                    choices[below(choices.len())],
                );
            }
            compare(&manifest);
        }
    }
    println!("{judged} manifests judged alike, {accepted} of them valid");
    assert!(accepted * 10 > judged && accepted * 10 < judged * 9);
}
