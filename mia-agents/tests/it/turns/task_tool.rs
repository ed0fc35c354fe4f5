use mia_agents::events::ModelFellBack;
use mia_agents::testing::RecordingApprover;
use mia_agents::{Consent, Session, Usage};
use mia_errors::{NamedError, names};

use super::*;

async fn session_of(builder: AgentsBuilder, json: Value) -> Session {
    let agents = builder.hook(TaskTool::new()).build(config(json)).unwrap();
    agents.new_session().await.unwrap()
}

fn with(mut arguments: Value, key: &str, value: impl Into<Value>) -> Value {
    arguments[key] = value.into();
    arguments
}

#[tokio::test]
async fn a_subagent_starts_afresh_or_forked_and_its_cost_counts_for_the_parent() {
    for fork in [false, true] {
        let engine = ScriptedEngine::new()
            .calls("task", with(task("general", "look"), "fork", fork))
            .replies(Reply::new("found").with_usage(Usage::new(3, 4)))
            .says("done");
        let session = session_of(builder(&engine), json!({})).await;

        let answer = session.prompt("go").await.unwrap();

        let requests = engine.requests();
        let seen = texts(&requests[1].messages);
        assert_eq!(
            (seen[0], seen.last()),
            (if fork { "go" } else { "look" }, Some(&"look"))
        );
        assert_acceptable(&requests[1].messages);
        assert_eq!(requests[2].messages.last().unwrap().text(), "found");
        assert_eq!(answer.usage.total_tokens(), 7);
        assert_eq!(session.state().await.unwrap().usage.total_tokens(), 7);
    }
}

#[tokio::test]
async fn a_display_name_works_and_the_rules_judge_the_key() {
    let engine = ScriptedEngine::new()
        .calls("task", task("Scout", "look"))
        .says("found")
        .calls("task", task("Handyman", "fix"))
        .says("done");
    let named = json!({"agent": {
        "explore": {"name": "Scout"},
        "general": {"name": "Handyman"},
        "build": {"permission": {"task": {"general": "deny"}}},
    }});
    let session = session_of(builder(&engine), named).await;

    session.prompt("go").await.unwrap();

    let history = session.state().await.unwrap().history;
    assert_eq!(outcomes(&history), ["ok", "tool.permission_denied"]);
    let offered = engine.requests()[0].tools[0].description.clone();
    assert!(
        offered.contains("Scout") && !offered.contains("Handyman"),
        "{offered}"
    );
}

#[tokio::test]
async fn a_mistaken_call_says_what_would_work() {
    let good = || task("general", "work");
    for (arguments, advice) in [
        (task("nobody", "work"), "[explore, general]"),
        (task("plan", "work"), "primary agent"),
        (task("general", " "), "`prompt` is empty"),
        (with(good(), "model", "dear/model"), "[scripted/default]"),
    ] {
        let engine = ScriptedEngine::new().calls("task", arguments).says("done");
        let session = session_of(builder(&engine), json!({})).await;
        session.prompt("go").await.unwrap();
        let result = results(&session.state().await.unwrap().history).remove(0);
        assert!(
            result.error.is_some() && result.text.contains(advice),
            "{result:?}"
        );
    }
}

#[tokio::test]
async fn a_task_id_goes_on_with_earlier_work_and_one_that_is_made_up_starts_afresh() {
    for (agent, task_id, messages) in [
        ("general", json!(1), 3),
        ("general", json!("1"), 3),
        ("explore", json!(1), 1),
        ("general", json!(7), 1),
        ("general", json!("first"), 1),
    ] {
        let engine = ScriptedEngine::new()
            .calls("task", with(task("general", "begin"), "task_id", 1))
            .says("begun")
            .calls("task", with(task(agent, "more"), "task_id", task_id))
            .says("ended")
            .says("done");
        let session = session_of(builder(&engine), json!({})).await;
        assert_eq!(session.prompt("go").await.unwrap().text, "done");
        assert_eq!(engine.requests()[3].messages.len(), messages);
    }
}

#[tokio::test]
async fn a_task_may_name_another_configured_model() {
    let arguments = with(task("general", "work"), "model", "scripted/small");
    let engine = ScriptedEngine::new()
        .calls("task", arguments)
        .says("a")
        .says("b");
    let session = session_of(builder(&engine), json!({"small_model": "scripted/small"})).await;
    session.prompt("go").await.unwrap();
    let models: Vec<_> = engine
        .requests()
        .iter()
        .map(|it| it.model.to_string())
        .collect();
    assert_eq!(
        models,
        ["scripted/default", "scripted/small", "scripted/default"]
    );
}

#[tokio::test]
async fn a_subagent_falls_back_when_its_first_model_is_out_of_quota() {
    let engine =
        ScriptedEngine::new().otherwise(|request| match request.model.to_string().as_str() {
            "scripted/spent" => Err(NamedError::new(names::api::RATE_LIMITED, "429: quota")),
            "scripted/spare" => Ok(Reply::new("from the spare")),
            _ if request.messages.len() == 1 => Ok(calling("task", [task("general", "work")])),
            _ => Ok(Reply::new(request.messages.last().unwrap().text())),
        });
    let listed = json!({"agent": {"general": {"model": ["scripted/spent", "scripted/spare"]}}});
    let session = session_of(builder(&engine), listed).await;

    let (events, answer) = watch(session.prompt("go")).await;

    assert_eq!(answer.unwrap().text, "from the spare");
    assert_eq!(all::<ModelFellBack>(&events).len(), 1);
}

#[tokio::test]
async fn a_subagents_question_reaches_the_hosts_approver() {
    let engine = ScriptedEngine::new()
        .calls("task", task("general", "work"))
        .calls("edit", at("a"))
        .says("edited")
        .says("done");
    let (approver, touched) = (RecordingApprover::new(Consent::Once), Touched::default());
    let host = builder(&engine)
        .tool(touched.tool())
        .approver(approver.clone());
    let asks = json!({"agent": {"general": {"permission": {"edit": "ask"}}}});
    session_of(host, asks).await.prompt("go").await.unwrap();
    assert_eq!(approver.asked()[0].agent, "general");
    assert_eq!(touched.paths(), ["a"]);
}

#[tokio::test]
async fn the_tasks_of_one_reply_run_at_once() {
    let engine = ScriptedEngine::new().otherwise(|request| {
        Ok(match texts(&request.messages)[..] {
            ["go"] => calling("task", vec![task("general", "work"); 3]),
            ["work"] => calling("meet", [at("")]),
            _ => Reply::new("done"),
        })
    });
    let barrier = Arc::new(tokio::sync::Barrier::new(3));
    let meet = tool("meet", "", move |_: Target| {
        let barrier = Arc::clone(&barrier);
        async move { Ok(barrier.wait().await.is_leader().to_string()) }
    });
    let session = session_of(builder(&engine).tool(meet), json!({})).await;
    let turn = tokio::time::timeout(Duration::from_secs(120), session.prompt("go"));
    turn.await.unwrap().unwrap();
    assert_eq!(outcomes(&session.state().await.unwrap().history), ["ok"; 3]);
}

#[tokio::test]
async fn a_subagent_that_calls_itself_stops_at_the_depth_limit() {
    for arguments in [task("general", "again"), job("general", "again")] {
        let engine = ScriptedEngine::new().otherwise(move |request| {
            Ok(match request.messages.len() {
                1 => calling("task", [arguments.clone()]),
                _ => Reply::new(texts(&request.messages).join(" ")),
            })
        });
        let session = session_of(builder(&engine), json!({})).await;
        let answer = session.prompt("go").await.unwrap();
        assert!(answer.text.contains("depth 4"), "{}", answer.text);
        assert_eq!(session.agents().sessions().await.unwrap().len(), 5);
    }
}
