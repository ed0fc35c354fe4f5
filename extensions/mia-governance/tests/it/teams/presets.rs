use mia_agents::testing::ScriptedEngine;
use mia_agents::{Agents, Reply};
use mia_errors::names;
use mia_runtime::Scope;
use serde_json::json;

use super::*;

fn machine() -> Machine {
    let all = |model: &str| {
        let entry = json!({"model": model});
        json!({"orchestrator": entry, "oracle": entry, "fixer": entry})
    };
    let mut deep = all("m/deep");
    deep["orchestrator"]["variant"] = "high".into();
    let slim = json!({
        "preset": "deep",
        "presets": {"deep": deep, "fast": all("m/fast")},
        "agents": {"oracle": {"model": "m/root"}, "fixer": {"model": "m/root"}},
    });
    let main = json!({"agent": {"fixer": {"model": "m/main"}}});
    Machine::new().with(USER_SLIM, slim).with(USER_CONFIG, main)
}

fn echoing(machine: &Machine) -> Agents {
    let engine = ScriptedEngine::new()
        .otherwise(|it| Ok(Reply::new(format!("{} {:?}", it.model.model(), it.variant))));
    hooked().engine("m", engine).build(machine.load()).unwrap()
}

#[tokio::test]
async fn a_preset_chosen_while_running_beats_the_file_and_not_the_main_config() {
    let machine = machine();
    let agents = echoing(&machine);
    let session = agents.new_session().await.unwrap();
    let seen = || ["orchestrator", "oracle", "fixer"].map(|key| models(&agents.config(), key));
    assert_eq!(seen(), ["m/deep", "m/root", "m/main"]);
    assert_eq!(
        session.prompt("hi").await.unwrap().text,
        "deep Some(\"high\")"
    );

    let output = session.command("/preset FAST").await.unwrap().unwrap();
    assert_eq!(output.data["preset"], "fast");
    assert_eq!(seen(), ["m/fast", "m/fast", "m/main"]);
    assert_eq!(session.prompt("hi").await.unwrap().text, "fast None");

    let error = session.command("/preset slow").await.unwrap_err();
    assert_eq!(error.name(), names::command::INVALID_ARGUMENTS);
    assert!(error.message().contains("deep, fast"));

    session.command("/preset --reset").await.unwrap();
    assert_eq!(seen(), ["m/deep", "m/root", "m/main"]);
}

#[tokio::test]
async fn a_preset_stays_in_its_scope_and_its_instance() {
    let machine = machine();
    let (agents, other) = (echoing(&machine), echoing(&machine));
    let mut answers = Vec::new();
    for (index, agents) in [(&agents, "a"), (&agents, "b"), (&other, "a")]
        .iter()
        .enumerate()
    {
        let session = agents
            .0
            .scoped(Scope::new(agents.1))
            .new_session()
            .await
            .unwrap();
        if index == 0 {
            session.command("/preset fast").await.unwrap();
        }
        answers.push(session.prompt("hi").await.unwrap().text[..4].to_owned());
    }
    assert_eq!(answers, ["fast", "deep", "deep"]);
}

#[test]
fn the_variable_overrides_the_file_and_an_unknown_name_warns() {
    let machine = machine();
    let load = |name| {
        machine
            .loader()
            .env([("OH_MY_OPENCODE_SLIM_PRESET", name)])
            .load()
            .unwrap()
    };
    assert_eq!(models(&load("fast"), "orchestrator"), "m/fast");
    assert!(warnings(&load("slow")).contains("one of the presets: deep, fast"));
}
