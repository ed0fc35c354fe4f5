use mia_agents::events::{TextDelta, ToolFinished, TurnFinished};
use mia_agents::{
    Context, Hook, ModelInfo, Price, Reply, ToolCall, TurnOptions, TurnSetup, Usage, UserMessage,
    async_trait, tool_with_context,
};
use mia_errors::{NamedError, error_name, names};
use mia_policy::Request;
use mia_runtime::Secret;
use tokio::sync::Barrier;

use super::*;

#[tokio::test]
async fn a_turn_streams_its_steps_in_order() {
    let engine = ScriptedEngine::new()
        .calls("edit", at("a.txt"))
        .says("Done.");
    let touched = Touched::default();
    let agents = builder(&engine)
        .tool(touched.tool())
        .build(config(json!({})))
        .unwrap();
    let session = agents.new_session().await.unwrap();

    let (events, answer) = watch(session.prompt("change a")).await;

    assert_eq!(answer.unwrap().text, "Done.");
    assert_eq!(touched.paths(), ["a.txt"]);
    let types: Vec<_> = events.iter().map(Event::event_type).collect();
    let expected = "turn.started model.replied tool.started tool.finished text.delta model.replied turn.finished";
    assert_eq!(types.join(" "), expected);
    let stored = agents.log().read(session.id(), 0).await.unwrap();
    assert!(all::<TextDelta>(&stored).is_empty());
    assert_acceptable(&engine.requests()[1].messages);
}

#[tokio::test]
async fn plan_is_not_offered_an_editing_tool_and_cannot_call_it_anyway() {
    let engine = ScriptedEngine::new()
        .calls("edit", at("a.txt"))
        .calls("edit", json!({}))
        .says("I may not.");
    let touched = Touched::default();
    let agents = builder(&engine)
        .tool(touched.tool())
        .build(config(json!({})))
        .unwrap();
    let errors = agents.log().bus().error_counter();
    let session = agents.new_session().agent("plan").await.unwrap();

    let (events, answer) = watch(session.prompt("edit a.txt")).await;

    answer.unwrap();
    assert!(touched.paths().is_empty());
    assert!(engine.requests()[0].tools.is_empty());
    let refusals = all::<ToolFinished>(&events)
        .into_iter()
        .map(|event| event.result.error.unwrap());
    assert_eq!(
        refusals
            .filter(|error| error.name() == names::tool::PERMISSION_DENIED)
            .count(),
        2
    );
    assert_eq!(errors.count(names::tool::PERMISSION_DENIED), 2);
}

#[tokio::test]
async fn bad_calls_go_back_to_the_model_and_the_turn_goes_on() {
    let reply = Reply::default()
        .with_call(ToolCall::new("nope", json!({})))
        .with_call(ToolCall::parse("edit", "{\"path\": "))
        .with_call(ToolCall::new("edit", json!({"path": 3})))
        .with_call(ToolCall::new("explode", at("x")));
    let engine = ScriptedEngine::new().replies(reply).says("Oh well.");
    let explode = tool("explode", "", |target: Target| async move {
        assert_eq!(target.path, "something else");
        Ok("")
    });
    let agents = builder(&engine)
        .tool(Touched::default().tool())
        .tool(explode);
    let session = agents
        .build(config(json!({})))
        .unwrap()
        .new_session()
        .await
        .unwrap();

    session.prompt("go").await.unwrap();

    let expected = [
        "tool.not_found",
        "tool.invalid_arguments",
        "tool.invalid_arguments",
        "tool.execution_failed",
    ];
    assert_eq!(outcomes(&engine.requests()[1].messages), expected);
}

#[tokio::test]
async fn reads_overlap_while_writes_keep_their_order() {
    let calls = [("look", "1"), ("look", "2"), ("edit", "3"), ("edit", "4")];
    let reply = calls.iter().fold(Reply::default(), |reply, (name, path)| {
        reply.with_call(ToolCall::new(*name, at(path)))
    });
    let engine = ScriptedEngine::new().replies(reply).says("ok");
    // Neither look can end until both have begun; the second then ends first.
    let both = Arc::new(Barrier::new(2));
    let look = tool("look", "", move |target: Target| {
        let both = Arc::clone(&both);
        async move {
            both.wait().await;
            Ok(target.path)
        }
    });
    let touched = Touched::default();
    let agents = builder(&engine).tool(look.read_only()).tool(touched.tool());
    let session = agents
        .build(config(json!({})))
        .unwrap()
        .new_session()
        .await
        .unwrap();

    session.prompt("go").await.unwrap();

    assert_eq!(touched.paths(), ["3", "4"]);
    assert_acceptable(&engine.requests()[1].messages);
}

#[tokio::test]
async fn a_tool_with_its_own_needs_is_still_judged_by_its_name() {
    let engine = ScriptedEngine::new().calls("deploy", at("x")).says("ok");
    let deploy = tool("deploy", "", |_: Target| async { Ok("deployed") })
        .with_needs(|target| [edit(&target.path)]);
    let agents = builder(&engine)
        .tool(deploy)
        .build(config(json!({"permission": {"deploy": "ask"}})));
    agents
        .unwrap()
        .new_session()
        .await
        .unwrap()
        .prompt("go")
        .await
        .unwrap();
    assert_eq!(
        outcomes(&engine.requests()[1].messages),
        ["tool.permission_denied"]
    );
}

#[tokio::test]
async fn a_tool_under_another_permission_needs_no_rule_for_its_name() {
    let engine = ScriptedEngine::new()
        .calls("ship", at("staging"))
        .calls("ship", at("production"))
        .says("ok");
    let ship = tool("ship", "", |_: Target| async { Ok("shipped") })
        .with_permission("deploy")
        .with_needs(|target| [Request::new("deploy", &target.path)]);
    let rules = json!({"permission": {"*": "deny", "deploy": {"staging": "allow"}}});
    let agents = builder(&engine).tool(ship).build(config(rules)).unwrap();
    let session = agents.new_session().await.unwrap();
    session.prompt("go").await.unwrap();
    let requests = engine.requests();
    assert_eq!(requests[0].tools.len(), 1);
    assert_eq!(
        outcomes(&requests[2].messages),
        ["ok", "tool.permission_denied"]
    );
}

#[tokio::test]
async fn the_hosts_values_reach_a_tool_and_its_key_reaches_nothing() {
    struct User(&'static str);
    let engine = ScriptedEngine::new().calls("whoami", at("")).says("ok");
    let whoami = tool_with_context("whoami", "", |_: Target, cx: Context| async move {
        Ok(format!(
            "{} {}",
            cx.value::<User>().unwrap().0,
            cx.api_key("p").unwrap().expose()
        ))
    });
    let agents = builder(&engine)
        .tool(whoami)
        .build(config(json!({})))
        .unwrap();
    let session = agents.new_session().await.unwrap();
    let options = TurnOptions::new()
        .with_value(User("tenant-1"))
        .with_api_key("p", Secret::new("sk-planted-key"));

    session.prompt("go").options(options).await.unwrap();

    let told = &results(&engine.requests()[1].messages)[0].text;
    assert!(
        told.starts_with("tenant-1 ") && !told.contains("sk-planted-key"),
        "{told}"
    );
    let stored = agents.log().read(session.id(), 0).await.unwrap();
    assert!(!format!("{stored:?}").contains("sk-planted-key"));
}

#[tokio::test]
async fn usage_is_totalled_and_priced() {
    let mut info = ModelInfo::default();
    info.price = Some(Price::new(1e6, 2e6));
    let call = Reply::default().with_call(ToolCall::new("edit", at("a")));
    let engine = ScriptedEngine::new()
        .with_info(info)
        .replies(call.with_usage(Usage::new(10, 1)))
        .replies(Reply::new("ok").with_usage(Usage::new(20, 2)));
    let agents = builder(&engine)
        .tool(Touched::default().tool())
        .build(config(json!({})))
        .unwrap();
    let session = agents.new_session().await.unwrap();

    let (events, _) = watch(session.prompt("go")).await;

    let expected = Usage::new(30, 3).with_cost(36.0);
    assert_eq!(all::<TurnFinished>(&events)[0].usage, expected);
    assert_eq!(
        agents
            .session(session.id())
            .await
            .unwrap()
            .state()
            .await
            .unwrap()
            .usage,
        expected
    );
}

#[tokio::test]
async fn a_hook_instructs_refuses_and_sends_the_model_back() {
    struct Strict;

    #[async_trait]
    impl Hook for Strict {
        async fn before_turn(&self, turn: &mut TurnSetup, _: &Context) -> Result<()> {
            turn.instructions.push("Say please.".into());
            Ok(())
        }

        async fn before_tool(&self, _: &ToolCall, _: &[Request], _: &Context) -> Result<()> {
            Err(NamedError::new(error_name!("house.rule"), "not today"))
        }

        async fn after_turn(&self, answer: &str, _: &Context) -> Result<Option<UserMessage>> {
            Ok((answer != "please").then(|| "Manners.".into()))
        }
    }

    let engine = ScriptedEngine::new()
        .calls("edit", at("a"))
        .says("fine")
        .says("please");
    let agents = builder(&engine)
        .tool(Touched::default().tool())
        .hook(Strict);
    let session = agents
        .build(config(json!({})))
        .unwrap()
        .new_session()
        .await
        .unwrap();

    assert_eq!(session.prompt("go").await.unwrap().text, "please");

    let last = engine.requests().pop().unwrap();
    assert!(last.system.ends_with("Say please."));
    assert_eq!(outcomes(&last.messages), ["house.rule"]);
    assert_eq!(last.messages.last().unwrap().text(), "Manners.");
}
