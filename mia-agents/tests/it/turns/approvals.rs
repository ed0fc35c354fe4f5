use mia_agents::events::PermissionAsked;
use mia_agents::testing::RecordingApprover;
use mia_agents::{Consent, Reply, ToolCall, TurnOptions};
use mia_policy::{Policy, Rule};

use super::*;

/// Edits the path that the user names, then answers with what it was told.
fn editor() -> ScriptedEngine {
    ScriptedEngine::new().otherwise(|request| {
        Ok(match request.messages.last().unwrap() {
            Message::User(user) => {
                Reply::default().with_call(ToolCall::new("edit", at(&user.text)))
            }
            other => Reply::new(other.text()),
        })
    })
}

fn asking(builder: AgentsBuilder, touched: &Touched) -> Agents {
    let rules = json!({"permission": {"edit": {"*": "ask", "locked.txt": "deny"}}});
    builder.tool(touched.tool()).build(config(rules)).unwrap()
}

async fn edit_in_new_session(agents: &Agents, path: &str) -> String {
    agents
        .new_session()
        .await
        .unwrap()
        .prompt(path)
        .await
        .unwrap()
        .text
}

#[tokio::test]
async fn an_ask_is_refused_with_no_approver_and_with_a_silent_one() {
    let touched = Touched::default();
    let told = edit_in_new_session(&asking(builder(&editor()), &touched), "a.txt").await;
    assert!(told.contains("Nobody is here"), "{told}");

    let silent = |_: PermissionAsked| std::future::pending::<Consent>();
    let impatient = builder(&editor())
        .approver(silent)
        .approval_timeout(Duration::from_millis(5));
    let told = edit_in_new_session(&asking(impatient, &touched), "a.txt").await;
    assert!(told.contains("in time"), "{told}");
    assert!(touched.paths().is_empty());
}

#[tokio::test]
async fn feedback_reaches_the_model() {
    let agents = asking(
        builder(&editor()).approver(Consent::no("Use b.txt.")),
        &Touched::default(),
    );
    assert!(
        edit_in_new_session(&agents, "a.txt")
            .await
            .ends_with("Use b.txt.")
    );
}

#[tokio::test]
async fn each_consent_lasts_as_long_as_it_says() {
    // Two edits in one session, then one in another.
    for (consent, questions) in [
        (Consent::Once, 3),
        (Consent::AlwaysInSession, 2),
        (Consent::AlwaysInProject, 1),
    ] {
        let (approver, touched) = (RecordingApprover::new(consent), Touched::default());
        let agents = asking(builder(&editor()).approver(approver.clone()), &touched);
        let session = agents.new_session().await.unwrap();
        session.prompt("a.txt").await.unwrap();
        session.prompt("a.txt").await.unwrap();
        edit_in_new_session(&agents, "a.txt").await;
        assert_eq!(
            (approver.asked().len(), touched.paths().len()),
            (questions, 3)
        );
    }
}

#[tokio::test]
async fn an_approval_is_for_one_agent_and_one_scope_until_revoked() {
    let approver = RecordingApprover::new(Consent::AlwaysInProject);
    let agents = asking(
        builder(&editor()).approver(approver.clone()),
        &Touched::default(),
    );
    edit_in_new_session(&agents, "a.txt").await;

    agents
        .new_session()
        .agent("general")
        .await
        .unwrap()
        .prompt("a.txt")
        .await
        .unwrap();
    assert_eq!(approver.asked().len(), 2);
    edit_in_new_session(&agents.scoped(mia_runtime::Scope::new("other")), "a.txt").await;
    assert_eq!(approver.asked().len(), 3);

    let remembered = agents.approvals().await.unwrap();
    assert_eq!(remembered.len(), 2);
    agents.revoke(&remembered[0]).await.unwrap();
    edit_in_new_session(&agents, "a.txt").await;
    assert_eq!(approver.asked().len(), 4);
}

#[tokio::test]
async fn no_consent_lifts_a_deny_or_a_ceiling() {
    let (approver, touched) = (
        RecordingApprover::new(Consent::AlwaysInProject),
        Touched::default(),
    );
    let agents = asking(builder(&editor()).approver(approver.clone()), &touched);
    edit_in_new_session(&agents, "a.txt").await;

    edit_in_new_session(&agents, "locked.txt").await;
    let ceiling = Policy::ceiling([Rule::deny("edit", "a.txt")]);
    let session = agents.new_session().await.unwrap();
    session
        .prompt("a.txt")
        .options(TurnOptions::new().with_ceiling(ceiling))
        .await
        .unwrap();

    assert_eq!((approver.asked().len(), touched.paths().len()), (1, 1));
}
