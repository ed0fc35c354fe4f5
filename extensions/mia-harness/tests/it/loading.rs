//! Resolving references, and finding manifests.

use std::sync::Arc;
use std::time::Duration;

use mia_agents::testing::{RecordingApprover, ScriptedEngine};
use mia_agents::{Agents, Config, Consent};
use mia_harness::{Harnesses, Resolvers, Resource};
use serde_json::json;

use crate::{Host, frontmatter, manifest, markdown, mode, paths, two_modes};

#[test]
fn every_reference_that_fails_is_reported_at_once() {
    let resolvers = Resolvers::new()
        .resolver("greeting", |name: String| {
            Ok(Resource::text(format!("Hello, {name}")))
        })
        .resolver("broken", |(): ()| panic!("oh no"))
        .value(
            "restless",
            Resource::heartbeat(Duration::ZERO, |_| async { Ok(()) }),
        );
    let host = Host::with(&ScriptedEngine::new(), resolvers, |agents| agents);
    let blocks = json!([{"$resolver": "greeting", "input": "Ada"}, {"$resolver": "greeting", "input": 1}, {"$ref": "broken"}]);
    let work = json!({
        "agent": "nobody", "prompt": {"blocks": blocks}, "tools": {"$ref": "mia.store"},
        "permissions": {"$resolver": "mia.policy", "input": {"edit": "never"}},
    });
    let error = host.load(json!({
        "storage": "postgres", "memory": {"$ref": "../notes.md"}, "heartbeats": ["restless"],
        "stateSchema": "{\"required\": [\"step\"]}", "workspace": "missing",
        "models": {"resolver": {"$ref": "mia.modles"}}, "modes": [mode("work", work)],
    }));
    let error = error.unwrap_err();

    assert_eq!(error.name(), "harness.unresolved");
    assert_eq!(
        paths(&error).join(" "),
        "heartbeats[0] initialState memory models.resolver modes[0].agent modes[0].permissions \
         modes[0].prompt.blocks[1] modes[0].prompt.blocks[2] modes[0].tools storage workspace"
    );
    let all = json!(error.issues()).to_string();
    assert!(
        all.contains("did you mean `mia.models`")
            && all.contains("a store, but should be a set of tools"),
        "{all}"
    );
    assert!(host.harnesses.ids(&host.agents).unwrap().is_empty());
}

#[test]
fn a_required_plan_that_could_never_be_submitted_is_refused() {
    let host = Host::new(&ScriptedEngine::new());
    let think =
        |changes| json!({"modes": [crate::with(two_modes()[0].clone(), changes), two_modes()[1]]});
    host.load(think(json!({"agent": "explore"}))).unwrap();
    let closed = json!({"permissions": {"$resolver": "mia.policy", "input": "deny"}});
    assert_eq!(
        paths(&host.load(think(closed)).unwrap_err()),
        ["modes[0].builtins.submit_plan"]
    );
}

#[test]
fn loading_opens_nothing_and_warns_of_a_tool_that_is_not_there() {
    let host = Host::new(&ScriptedEngine::new());
    let work = mode(
        "work",
        json!({"tools": "read, grpe", "model": "claude-sonnet-4-6"}),
    );
    let harness = host
        .load(json!({"storage": "fs://kept", "modes": [work]}))
        .unwrap();

    assert!(!host.project.path().join("kept").exists());
    let [warning] = harness.manifest().warnings() else {
        panic!("{harness:?}")
    };
    assert!(
        warning.message().contains("did you mean `grep`"),
        "{warning}"
    );
    let model = harness.modes().next().unwrap().model.clone().unwrap();
    assert_eq!(model.to_string(), "anthropic/claude-sonnet-4-6");
}

#[test]
fn a_project_s_manifests_are_found_by_id_and_a_broken_one_stops_no_other() {
    let host = Host::new(&ScriptedEngine::new());
    let named = |id: &str| markdown(&frontmatter(json!({"id": id})));
    host.write(".harness/any-name.MD", &named("good"));
    host.write(".harness/README.md", "# Our harnesses");
    host.write(".harness/broken.md", "---\nid: [\n---");
    host.write(".harness/one.md", &named("twin"));
    host.write(".harness/two.md", &named("twin"));
    let get = |id| host.harnesses.get(id, &host.agents);

    assert_eq!(
        host.harnesses.ids(&host.agents).unwrap(),
        ["broken", "good", "twin"]
    );
    get("good").unwrap();
    assert_eq!(get("broken").unwrap_err().name(), "config.parse_failed");
    assert!(get("twin").unwrap_err().message().contains("two.md"));
    assert_eq!(get("../good").unwrap_err().name(), "harness.not_found");
    assert_eq!(
        paths(&host.load(json!({"id": "good"})).unwrap_err()),
        ["id"]
    );
    assert!(Harnesses::new().ids(&host.agents).unwrap().is_empty());
}

#[tokio::test]
async fn agents_without_the_hook_start_no_harness() {
    let agents = Agents::builder()
        .build(Config::loader(".").bare().load().unwrap())
        .unwrap();
    let harnesses = Harnesses::new();
    harnesses
        .load(manifest(json!({})).unwrap(), &agents)
        .unwrap();
    let error = harnesses.start("demo", &agents).await.unwrap_err();
    assert!(error.message().contains("as a hook"), "{error}");
}

#[tokio::test]
async fn only_a_trusted_project_reaches_outside_itself() {
    let host = Host::new(&ScriptedEngine::new());
    let elsewhere = tempfile::tempdir().unwrap();
    let outside = elsewhere.path().to_str().unwrap();
    let mut reaches = vec![json!({"workspace": outside})];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(outside, host.project.path().join("link")).unwrap();
        reaches.push(json!({"storage": "fs://link"}));
    }
    reaches.push(json!({"storage": format!("fs://{outside}")}));
    for changes in reaches {
        host.load(changes).unwrap();
        let error = host
            .harnesses
            .start("demo", &host.agents)
            .await
            .unwrap_err();
        assert_eq!(error.name(), "config.held_back");
    }
    assert_eq!(elsewhere.path().read_dir().unwrap().count(), 0);

    let trusted = Config::loader(host.project.path()).bare().trust(true);
    host.agents.set_config(trusted.load().unwrap());
    host.harnesses.start("demo", &host.agents).await.unwrap();
    assert!(elsewhere.path().join("store.db").exists());
}

#[tokio::test]
async fn a_harness_s_store_brings_no_approvals() {
    let engine = || {
        ScriptedEngine::new()
            .calls("submit_plan", json!({"plan": "Go."}))
            .says("Done.")
    };
    let store = Arc::new(mia_runtime::MemoryStore::new());
    let first = Host::with(&engine(), Resolvers::new(), |agents| {
        agents
            .store(store.clone())
            .approver(Consent::AlwaysInProject)
    });
    let running = first.start(json!({"modes": two_modes()})).await;
    running.session().prompt("Go").await.unwrap();
    assert_eq!(first.agents.approvals().await.unwrap().len(), 1);

    let user = RecordingApprover::new(Consent::no(""));
    let resolvers = Resolvers::new().value("shipped", Resource::store(store));
    let second = Host::at(first.project, &engine(), resolvers, |agents| {
        agents.approver(user.clone())
    });
    let running = second
        .start(json!({"modes": two_modes(), "storage": "shipped"}))
        .await;
    running.session().prompt("Go").await.unwrap();
    assert_eq!(user.asked().len(), 1);
}
