use mia_agents::{TurnOptions, UserMessage};
use mia_errors::{NamedError, names};
use mia_policy::{Policy, Rule};

use super::*;

async fn session_on(engine: &ScriptedEngine) -> mia_agents::Session {
    let hidden = json!({"agent": {"explore": {"name": "Scout", "hidden": true}}});
    let agents = builder(engine).hook(TaskTool::new()).build(config(hidden));
    agents.unwrap().new_session().await.unwrap()
}

#[tokio::test]
async fn the_subagent_sees_the_history_and_the_primary_agent_its_answer() {
    let engine = ScriptedEngine::new()
        .says("hello")
        .says("in a.rs")
        .says("It is in a.rs.");
    let session = session_on(&engine).await;
    session.prompt("hi").await.unwrap();

    let answer = session.prompt("@scout find it").await.unwrap();

    assert_eq!(answer.text, "It is in a.rs.");
    let requests = engine.requests();
    assert!(requests[1].system.starts_with("You find things"));
    assert_eq!(
        texts(&requests[1].messages),
        ["hi", "hello", "@scout find it"]
    );
    let Some(Message::User(report)) = requests[2].messages.last() else {
        panic!("{:#?}", requests[2]);
    };
    assert!(report.synthetic && report.text.ends_with("in a.rs"));
}

#[tokio::test]
async fn only_the_users_words_mention() {
    let engine = ScriptedEngine::new()
        .calls("task", task("general", "@explore from a model"))
        .says("@explore from a subagent")
        .says("done");
    let session = session_on(&engine).await;
    let of_host = UserMessage::new("@explore from the host").synthetic();
    session.prompt(of_host).await.unwrap();
    assert_eq!(session.agents().sessions().await.unwrap().len(), 2);
}

#[tokio::test]
async fn the_primary_agent_is_told_of_a_failure_or_a_ceiling() {
    let failure = NamedError::new(names::api::INVALID_REQUEST, "no such model");
    let engine = ScriptedEngine::new()
        .fails(failure)
        .says("sorry")
        .says("sorry");
    let session = session_on(&engine).await;
    let alone = TurnOptions::new().with_ceiling(Policy::ceiling([Rule::deny("task", "*")]));

    session.prompt("@explore it").await.unwrap();
    session.prompt("@explore it").options(alone).await.unwrap();

    let requests = engine.requests();
    let told = |index: usize| requests[index].messages.last().unwrap().text();
    assert!(told(1).contains("no such model"), "{}", told(1));
    assert!(told(2).contains("not allowed here"), "{}", told(2));
}
