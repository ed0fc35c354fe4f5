//! Drafting an agent from a description.

use mia_agents::testing::ScriptedEngine;
use mia_agents::{AgentDraft, Config, TurnOptions};
use mia_errors::Result;
use mia_policy::{Action, bash, edit};
use serde_json::{Value, json};

use super::{Touched, builder, config};

fn proposal(changes: Value) -> String {
    let mut proposal = json!({
        "key": "scribe", "description": "Writes the docs", "mode": "subagent", "prompt": "You write docs.",
        "permissions": [{"permission": "edit", "pattern": "docs/*"}],
    });
    for (key, value) in changes.as_object().unwrap() {
        proposal[key] = value.clone();
    }
    proposal.to_string()
}

async fn draft(engine: &ScriptedEngine) -> Result<AgentDraft> {
    let config = config(json!({"agent": {"retired": {"disable": true}}}));
    let agents = builder(engine)
        .tool(Touched::default().tool())
        .build(config)?;
    let cx = agents.context("build", TurnOptions::new())?;
    cx.draft_agent("keeps the docs up to date").await
}

#[tokio::test]
async fn a_saved_draft_may_do_what_it_lists_and_lifts_no_rule() {
    let draft = draft(&ScriptedEngine::new().says(proposal(json!({}))))
        .await
        .unwrap();
    let project = tempfile::tempdir().unwrap();
    let file = project.path().join("mia-code.json");
    std::fs::write(
        &file,
        "// ours\n{\"permission\": {\"edit\": {\"*.lock\": \"deny\"}}}",
    )
    .unwrap();
    draft.save(&file).unwrap();

    assert!(
        std::fs::read_to_string(&file)
            .unwrap()
            .starts_with("// ours\n")
    );
    let config = Config::loader(project.path()).hermetic().load().unwrap();
    assert_eq!(config.agent("scribe").unwrap().prompt(), "You write docs.");
    for (request, expected) in [
        (edit("docs/a.md"), Action::Allow),
        (edit("docs/a.lock"), Action::Deny),
        (edit("src/a.rs"), Action::Deny),
        (bash("ls"), Action::Deny),
    ] {
        let decision = config
            .policy("scribe")
            .unwrap()
            .decide(&request, config.workspace());
        assert_eq!(decision.action(), expected, "{request}");
    }
    assert!(draft.save(&file).unwrap_err().message().contains("already"));
}

#[tokio::test]
async fn an_unusable_draft_goes_back_with_the_reason() {
    for (changes, reason) in [
        (json!({"key": "build"}), "is taken"),
        (json!({"key": "retired"}), "is taken"),
        (json!({"key": "Doc Writer"}), "lower-case"),
        (json!({"prompt": " "}), "must not be empty"),
        (json!({"prompt": "Use {env:HOME}"}), "plain text"),
        (json!({"prompt": "@notes.md"}), "plain text"),
        (
            json!({"permissions": [{"permission": "*"}]}),
            "no permission",
        ),
        (
            json!({"permissions": [{"permission": "edit", "pattern": "a), bash(*"}]}),
            "brackets",
        ),
    ] {
        let engine = ScriptedEngine::new()
            .says(proposal(changes))
            .says(proposal(json!({})));
        assert_eq!(draft(&engine).await.unwrap().key(), "scribe");
        let requests = engine.requests();
        let complaint = requests[1].messages.last().unwrap().text();
        assert!(complaint.contains(reason), "{complaint}");
    }
}
