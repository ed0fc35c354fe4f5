//! Tool calls and questions that wait for a client.

use mia_core::{Context, Question, tool_with_context};

use super::*;

#[tokio::test]
async fn a_call_waits_for_one_answer_that_fits_it() {
    let server = Server::start().await;
    let session = server.session().await;
    server.prompt(&session, "call deploy", false).await;
    // A client that comes later is told of it too.
    let mut events = server.follow(&session, 0).await;
    let approval = events.approval("permission").await;
    assert_eq!(approval["permission"]["call"]["name"], "deploy");
    assert_eq!(
        server.get("/approvals").await["approvals"],
        json!([approval])
    );
    let health = server.get("/health").await;
    assert_eq!(health["working"], json!([approval["stream"]]));
    assert_eq!(health["approvals"], 1);

    let second = server
        .refusal(&format!("{session}/prompt"), json!({"text": "x"}))
        .await;
    assert_eq!(second, "409 session.busy");
    let (path, yes) = (path_of(&approval), json!({"answer": "yes"}));
    let unfit = server
        .refusal(&path, json!({"answer": "text", "text": "yes"}))
        .await;
    assert_eq!(unfit, "400 http.invalid_request");

    server.post(&path, yes.clone()).await;
    assert_eq!(events.until("turn.finished").await["text"], "deployed");
    assert_eq!(server.refusal(&path, yes).await, "404 http.not_found");
}

#[tokio::test]
async fn a_no_reaches_the_model_and_an_always_is_remembered() {
    let server = Server::start().await;
    let session = server.session().await;
    let mut events = server.follow(&session, 0).await;
    for (answer, said) in [
        (
            json!({"answer": "no", "feedback": "not today"}),
            "not today",
        ),
        (json!({"answer": "always_in_session"}), "deployed"),
    ] {
        server.prompt(&session, "call deploy", false).await;
        server
            .answer(&events.approval("permission").await, answer)
            .await;
        let text = events.until("turn.finished").await["text"].to_string();
        assert!(text.contains(said), "{text}");
    }
    let unasked = server.prompt(&session, "call deploy", true).await;
    assert_eq!(unasked["text"], "deployed");
}

#[tokio::test]
async fn a_cancelled_turn_takes_its_approval_back() {
    let server = Server::start().await;
    let session = server.session().await;
    server.prompt(&session, "call deploy", false).await;
    server
        .follow(&session, 0)
        .await
        .approval("permission")
        .await;
    for expected in [true, false] {
        let stopped = server.post(&format!("{session}/cancel"), json!({})).await;
        assert_eq!(stopped["cancelled"], expected);
    }
    assert_eq!(server.get("/approvals").await["approvals"], json!([]));
    assert_eq!(server.prompt(&session, "On", true).await["text"], "On");
}

#[tokio::test]
async fn a_question_is_answered_with_text() {
    let ask = tool_with_context("colour", "", |_: Nothing, cx: Context| async move {
        Ok(cx.ask(Question::new("Which?")).await?.unwrap_or_default())
    });
    let server = Server::with(|mia| mia.tool(ask), |api| api).await;
    let session = server.session().await;
    server.prompt(&session, "call colour", false).await;
    let mut events = server.follow(&session, 0).await;
    let answer = json!({"answer": "text", "text": "teal"});
    server
        .answer(&events.approval("question").await, answer)
        .await;
    assert_eq!(events.until("turn.finished").await["text"], "teal");
}

#[tokio::test]
async fn approving_calls_in_advance_does_not_pass_a_deny() {
    let server = Server::with(|mia| mia, |api| api.approve_calls(true)).await;
    let session = server.session().await;
    let asked = server.prompt(&session, "call deploy", true).await;
    assert_eq!(asked["text"], "deployed");
    assert_ne!(
        server.prompt(&session, "call destroy", true).await["text"],
        "gone"
    );
}

#[tokio::test]
async fn a_turn_that_is_cancelled_under_its_waiting_client_is_no_server_error() {
    let server = Server::start().await;
    let session = server.session().await;
    let mut events = server.follow(&session, 0).await;
    let (prompt, cancel) = (format!("{session}/prompt"), format!("{session}/cancel"));
    let waiting = server.refusal(&prompt, json!({"text": "call deploy", "wait": true}));
    let cancelling = async {
        events.approval("permission").await;
        server.post(&cancel, json!({})).await;
    };
    let (refused, ()) = tokio::join!(waiting, cancelling);
    assert_eq!(refused, "409 session.cancelled");
}
