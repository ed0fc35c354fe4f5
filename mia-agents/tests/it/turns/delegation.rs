use mia_agents::{Context, Delegation, Reply, TurnOptions, Usage, tool_with_context};
use mia_policy::{Policy, Rule};

use super::*;

fn hand_over() -> impl Tool {
    tool_with_context("task", "", |target: Target, cx: Context| async move {
        Ok(cx
            .delegate(Delegation::new(target.path, "work").forked())
            .await?
            .text)
    })
}

#[tokio::test]
async fn a_subagent_works_under_its_own_policy_and_the_hosts_ceiling() {
    let no_edits = Policy::ceiling([Rule::deny("edit", "*")]);
    for (agent, ceiling, edits) in [
        ("general", None, 1),
        ("explore", None, 0),
        ("general", Some(no_edits), 0),
    ] {
        let engine = ScriptedEngine::new()
            .calls("task", at(agent))
            .calls("edit", at("a"))
            .replies(Reply::new("child done").with_usage(Usage::new(5, 5)))
            .says("parent done");
        let touched = Touched::default();
        let coordinator = json!({"agent": {"build": {"permission": {"edit": "deny"}}}});
        let agents = builder(&engine)
            .tool(hand_over())
            .tool(touched.tool())
            .build(config(coordinator));
        let session = agents.unwrap().new_session().await.unwrap();
        let options = ceiling
            .into_iter()
            .fold(TurnOptions::new(), TurnOptions::with_ceiling);

        let answer = session.prompt("go").options(options).await.unwrap();

        assert_eq!(
            (touched.paths().len(), answer.usage.total_tokens()),
            (edits, 10)
        );
        let requests = engine.requests();
        assert_acceptable(&requests[1].messages);
        assert_eq!(requests[3].messages.last().unwrap().text(), "child done");
    }
}
