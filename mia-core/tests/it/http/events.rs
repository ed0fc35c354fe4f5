//! SSE: no gap and no repeat.

use super::*;

#[tokio::test(flavor = "multi_thread")]
async fn a_client_that_keeps_dropping_sees_each_stored_event_exactly_once() {
    let server = Server::start().await;
    let session = server.session().await;
    let talk = async {
        for turn in 0..60 {
            server.prompt(&session, &format!("{turn}"), true).await;
        }
    };
    let listen = async {
        let (mut seen, mut connections) = (Vec::<Value>::new(), 0);
        loop {
            let last = seen.last().map_or(0, |it| it["seq"].as_u64().unwrap());
            let mut events = server.follow(&session, last).await;
            connections += 1;
            for _ in 0..=connections % 7 {
                let event = events.next().await.unwrap();
                let is_last = event["type"] == "turn.finished" && event["text"] == "59";
                seen.extend(only_stored(vec![event]));
                if is_last {
                    return (seen, connections);
                }
            }
        }
    };
    let ((), (seen, connections)) = tokio::join!(talk, listen);
    assert!(connections > 30 && seen.len() > 180);
    assert_eq!(seen, only_stored(server.stored(&session).await));
    let mut numbered = seen.iter().zip(1..);
    assert!(numbered.all(|(event, seq)| event["seq"] == seq));
}

#[tokio::test]
async fn a_follower_gets_deltas_and_what_is_written_past_the_router() {
    let server = Server::start().await;
    let session = server.session().await;
    let mut events = server.follow(&session, 0).await;
    let id = events.through("approvals.changed").await[0]["stream"].take();
    let began = server.prompt(&session, "two\nlines", false).await;
    assert_eq!(began["after"], 1);
    assert_eq!(events.until("text.delta").await["text"], "two\nlines");
    events.until("turn.finished").await;

    let direct = server
        .mia
        .session(&serde_json::from_value(id).unwrap())
        .await;
    direct.unwrap().prompt("unheard").await.unwrap();
    assert_eq!(events.until("turn.finished").await["text"], "unheard");
}

#[tokio::test]
async fn a_position_that_the_stream_does_not_have_is_refused() {
    let server = Server::start().await;
    let path = server.session().await + "/events";
    for id in ["2", "-1", "x", "18446744073709551615"] {
        let request = server
            .request(Method::GET, &path)
            .header("Last-Event-ID", id);
        assert_eq!(refusal(request).await, "400 http.invalid_request", "{id}");
    }
}

#[tokio::test]
async fn a_shutdown_records_where_work_stopped_and_then_ends_the_streams() {
    let server = Server::start().await;
    let session = server.session().await;
    let mut events = server.follow(&session, 0).await;
    server.prompt(&session, "call deploy", false).await;
    events.approval("permission").await;
    server.api.shutdown().await;
    let last = only_stored(events.rest().await).pop().unwrap();
    assert_eq!(last["error"]["name"], "session.cancelled");
    let again = server
        .refusal(&format!("{session}/prompt"), json!({"text": "x"}))
        .await;
    assert_eq!(again, "503 api.unavailable");
}
