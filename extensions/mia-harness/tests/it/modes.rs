//! What a mode gives a turn, and how one mode leads to the next.

use mia_agents::testing::{RecordingApprover, ScriptedEngine};
use mia_agents::{
    Consent, Context, Engine, Hook, ModelRequest, Reply, ReplyWriter, StopReason, ToolCall,
    TurnOptions, TurnSetup, async_trait, events::PermissionAsked, tool,
};
use mia_errors::Result;
use mia_harness::{Resolvers, Resource};
use serde_json::{Value, json};

use crate::{Host, harness_events, mode, offered, outcomes, two_modes, writing};

const DENIED: &str = "tool.permission_denied";

const SHIP: &str = "---
spec: harness/v1
id: ship
name: Ship a change
version: 1.0.0
storage: fs://.harness/sessions
models:
  resolver: {$ref: mia.models}
initialState: {done: 0}
stateSchema:
  $resolver: mia.schema
  input: {properties: {done: {type: integer}}}
modes:
  - id: execute
    agent: build
    model: scripted/worker
    prompt:
      blocks: [Follow the plan to the letter.]
  - id: plan
    default: true
    agent: plan
    model: scripted/thinker
    builtins: {submit_plan: required}
    transitionsTo: execute
---
# Notes for people
";

#[tokio::test]
async fn a_manifest_alone_goes_from_plan_through_approval_to_execution_and_survives_a_restart() {
    let engine = ScriptedEngine::new()
        .calls("write", writing("early.txt"))
        .calls("submit_plan", json!({"plan": "Rewrite everything."}))
        .calls("submit_plan", json!({"plan": "Write a.txt."}))
        .calls("write", writing("a.txt"))
        .calls("state_write", json!({"changes": {"done": 1}}))
        .says("Done.");
    let user = |asked: PermissionAsked| async move {
        match asked.preview.as_deref() {
            Some("Write a.txt.") => Consent::Once,
            _ => Consent::no("Make it smaller."),
        }
    };
    let host = Host::with(&engine, Resolvers::new(), |agents| agents.approver(user));
    host.write(".harness/ship.md", SHIP);
    let running = host.harnesses.start("ship", &host.agents).await.unwrap();
    let session = running.session().clone();

    assert_eq!(session.prompt("Add a.txt").await.unwrap().text, "Done.");
    assert_eq!(outcomes(&session).await, [DENIED, DENIED, "ok", "ok", "ok"]);
    assert_eq!(
        (host.read("early.txt"), host.read("a.txt")),
        (None, Some("written".into()))
    );
    let requests = engine.requests();
    assert!(
        requests[2]
            .messages
            .last()
            .unwrap()
            .text()
            .contains("Make it smaller.")
    );
    let models: Vec<_> = requests.iter().map(|it| it.model.model()).collect();
    assert_eq!(
        models,
        [
            "thinker", "thinker", "thinker", "worker", "worker", "worker"
        ]
    );
    assert!(
        !requests[2].system.contains("to the letter")
            && requests[3].system.contains("to the letter")
    );
    assert!(!offered(&requests[3]).contains(&"submit_plan"));
    assert!(
        requests
            .iter()
            .all(|it| !it.system.contains("Notes for people"))
    );
    running.end().await.unwrap();

    let engine = ScriptedEngine::new()
        .calls("write", writing("b.txt"))
        .says("Again.");
    let host = host.restart(&engine);
    let running = host
        .harnesses
        .resume("ship", session.id(), &host.agents)
        .await
        .unwrap();
    let status = running.status().await.unwrap();
    assert_eq!(
        (status.mode.as_str(), status.state),
        ("execute", json!({"done": 1}))
    );
    running.session().prompt("And b.txt").await.unwrap();
    assert!(host.read("b.txt").is_some());
    let request = &engine.requests()[0];
    assert!(
        request.system.ends_with(r#"{"done":1}"#),
        "{}",
        request.system
    );
    assert_eq!(request.messages.get(0).unwrap().text(), "Add a.txt");
    assert_eq!(
        harness_events(running.session()).await,
        [
            "session-start",
            "plan-approve",
            "mode-switch",
            "session-end",
            "session-start"
        ]
    );
}

#[tokio::test]
async fn a_mode_holds_until_its_plan_is_approved() {
    let engine = ScriptedEngine::new()
        .calls("submit_plan", json!({"plan": "Anything."}))
        .calls("write", writing("a.txt"))
        .says("Stuck.");
    let host = Host::with(&engine, Resolvers::new(), |nobody_approves| nobody_approves);
    let running = host.start(json!({"modes": two_modes()})).await;

    let refusal = running.switch_mode("act").await.unwrap_err();
    assert_eq!(refusal.name(), "plan.not_approved");
    // Neither another agent nor another way into the session leaves the mode.
    let session = host.agents.session(running.session().id()).await.unwrap();
    session.switch_agent("build").await.unwrap();
    session.prompt("Just do it").await.unwrap();

    assert_eq!(outcomes(&session).await, [DENIED, DENIED]);
    assert_eq!(session.state().await.unwrap().agent, "plan");
    assert!(running.status().await.unwrap().awaits_plan);
}

#[tokio::test]
async fn the_other_calls_of_an_approved_reply_stay_in_the_old_mode() {
    let submit = || ToolCall::new("submit_plan", json!({"plan": "Write."}));
    let reply = Reply::default().with_call(submit()).with_call(submit());
    let reply = reply.with_call(ToolCall::new("write", writing("a.txt")));
    let host = Host::new(&ScriptedEngine::new().replies(reply).says("Done."));
    let running = host.start(json!({"modes": two_modes()})).await;
    running.session().prompt("Go").await.unwrap();

    assert_eq!(outcomes(running.session()).await, ["ok", "ok", DENIED]);
    assert_eq!(
        harness_events(running.session()).await,
        ["session-start", "plan-approve", "mode-switch"]
    );
    running.switch_mode("think").await.unwrap();
    assert!(
        running.status().await.unwrap().awaits_plan,
        "a return needs a new plan"
    );
}

#[tokio::test]
async fn a_mode_has_its_own_tools_and_built_ins() {
    let named = |names: Value| json!({"$resolver": "mia.tools", "input": names});
    let none = json!({"ask_user": false, "task_write": false, "task_check": false});
    for (changes, expected) in [
        (
            json!({"tools": named(json!(["read", "g*"]))}),
            "ask_user glob grep read task_check task_write",
        ),
        (json!({"tools": "read, ask_user", "builtins": none}), "read"),
        (
            json!({"tools": {"$ref": "ours"}, "builtins": {"ask_user": false, "submit_plan": true}}),
            "ping submit_plan task_check task_write",
        ),
        (
            json!({"additionalTools": {"$ref": "ours"}, "builtins": none}),
            "bash edit glob grep list ping read write",
        ),
    ] {
        let engine = ScriptedEngine::new().says("Hello.");
        let ping = tool("ping", "Ping", |_: Value| async { Ok("pong") });
        let resolvers = Resolvers::new().value("ours", Resource::tools([ping]));
        let host = Host::with(&engine, resolvers, |agents| agents);
        let running = host.start(json!({"modes": [mode("work", changes)]})).await;
        running.session().prompt("Hello").await.unwrap();
        assert_eq!(offered(&engine.requests()[0]).join(" "), expected);
    }
}

/// Runs tools of its own, as a coding program does, and answers with those that it was allowed.
struct OwnTools;

#[async_trait]
impl Engine for OwnTools {
    async fn generate(
        &self,
        _: &ModelRequest,
        reply: &mut ReplyWriter,
        cx: &Context,
    ) -> Result<StopReason> {
        for (name, need) in [
            ("Read", mia_policy::read("a.txt")),
            ("Write", mia_policy::edit("a.txt")),
        ] {
            let call = ToolCall::new(name, json!({})).with_id(name);
            if cx.authorize(&call, &[need]).await.is_ok() {
                cx.report_executed(&call, "done".into()).await?;
                reply.text(name);
            }
        }
        Ok(StopReason::Complete)
    }
}

#[tokio::test]
async fn a_list_of_tools_binds_an_engine_that_brings_its_own() {
    let host = Host::with(&ScriptedEngine::new(), Resolvers::new(), |agents| {
        agents.engine("own", OwnTools)
    });
    let work = mode("work", json!({"model": "own/default", "tools": "read"}));
    let running = host.start(json!({"modes": [work]})).await;
    assert_eq!(running.session().prompt("Go").await.unwrap().text, "Read");
}

#[tokio::test]
async fn permissions_narrow_in_their_written_order_and_never_widen() {
    let text = "---\nspec: harness/v1\nid: demo\nname: Demo\nversion: 1.0.0\nstorage: fs://kept\n\
        models: {resolver: mia.models}\nmodes:\n\
        - {id: docs, agent: build, model: mia.model, permissions: {$resolver: mia.policy, input: {edit: {'src/*': deny, '*.md': allow}}}}\n\
        - {id: loose, agent: plan, model: mia.model, permissions: {$resolver: mia.policy, input: allow}}\n---";
    let files = [
        "src/a.rs",
        "src/a.md",
        ".harness/demo.md",
        "kept/store.db-wal",
    ];
    let engine = files.iter().fold(ScriptedEngine::new(), |it, file| {
        it.calls("write", writing(file))
    });
    let engine = engine
        .says("Done.")
        .calls("write", writing("b.md"))
        .says("Done.");
    let user = RecordingApprover::new(Consent::no(""));
    let host = Host::with(&engine, Resolvers::new(), |agents| {
        agents.approver(user.clone())
    });
    host.write(".harness/demo.md", text);
    let running = host.harnesses.start("demo", &host.agents).await.unwrap();

    running.session().prompt("Go").await.unwrap();
    running.switch_mode("loose").await.unwrap();
    running.session().prompt("Go").await.unwrap();
    assert_eq!(
        outcomes(running.session()).await,
        [DENIED, "ok", DENIED, DENIED, DENIED]
    );
    assert_eq!(user.asked().len(), 2, "the manifest and the store ask");
}

#[tokio::test]
async fn the_host_s_model_comes_first_if_the_harness_allows_it() {
    let limited = json!({"modelId": "scripted/own", "allowed": ["scripted/other"]});
    let resolvers = Resolvers::new()
        .value("limited", Resource::json(limited))
        .value(
            "access",
            Resource::model_access(|model| model.model() != "dear"),
        );
    for (model, of_host, expected) in [
        ("mia.model", None, "default"),
        ("scripted/own", None, "own"),
        ("scripted/own", Some("scripted/any"), "any"),
        ("limited", Some("scripted/other"), "other"),
        ("limited", Some("scripted/any"), "agent.no_model"),
        ("scripted/dear", None, "agent.no_model"),
    ] {
        let engine =
            ScriptedEngine::new().otherwise(|request| Ok(Reply::new(request.model.model())));
        let host = Host::with(&engine, resolvers.clone(), |agents| agents);
        let models = json!({"resolver": "mia.models", "access": "access"});
        let modes = [mode(
            "work",
            json!({"model": model, "defaultModelId": "scripted/last"}),
        )];
        let running = host.start(json!({"models": models, "modes": modes})).await;
        let options = of_host.into_iter().fold(TurnOptions::new(), |it, id| {
            it.with_model(id.parse().unwrap())
        });
        let answer = running.session().prompt("Which?").options(options).await;
        assert_eq!(
            answer.map_or_else(|it| it.name().as_str().to_owned(), |it| it.text),
            expected,
            "{model}"
        );
    }
}

struct Memory;

#[async_trait]
impl Hook for Memory {
    async fn before_turn(&self, turn: &mut TurnSetup, cx: &Context) -> Result<()> {
        turn.instructions
            .push(format!("Remember {} messages.", cx.history().len()));
        Ok(())
    }
}

#[tokio::test]
async fn memory_adds_to_each_turn_of_the_harness_and_to_no_other() {
    let engine = ScriptedEngine::new().otherwise(|_| Ok(Reply::new("Yes.")));
    let resolvers = Resolvers::new().value("notes", Resource::memory(Memory));
    let host = Host::with(&engine, resolvers, |agents| agents);
    let running = host.start(json!({"memory": {"$ref": "notes"}})).await;
    for session in [
        running.session(),
        running.session(),
        &host.agents.new_session().await.unwrap(),
    ] {
        session.prompt("Hello").await.unwrap();
    }
    let requests = engine.requests();
    assert!(requests[0].system.contains("Remember 0") && requests[1].system.contains("Remember 2"));
    assert!(!requests[2].system.contains("Remember") && !requests[2].system.contains("Demo"));
}

#[tokio::test]
async fn a_session_whose_harness_is_gone_takes_no_turn() {
    let store = std::sync::Arc::new(mia_runtime::MemoryStore::new());
    let engine = ScriptedEngine::new().says("Unbound.");
    let host = || {
        Host::with(&engine, Resolvers::new(), |agents| {
            agents.store(store.clone())
        })
    };
    let first = host();
    let id = first.start(json!({})).await.session().id().clone();

    let second = host().agents.scoped(first.agents.log().scope().clone());
    let error = second
        .session(&id)
        .await
        .unwrap()
        .prompt("Go")
        .await
        .unwrap_err();
    assert_eq!(error.name(), "harness.not_found");
}
