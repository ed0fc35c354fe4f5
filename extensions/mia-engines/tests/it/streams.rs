//! What real servers do to a stream.

use mia_agents::events::{ModelFellBack, ModelRetrying, ToolFinished, ToolStarted};
use mia_agents::{ModelRequest, Usage};
use serde_json::{Value, json};

use crate::host::Host;
use crate::server::{Ending, Response, Server};
use crate::wire::{DONE, WIRES, Wire, delta, events, finish, fragment, parts, stop, tool_use};

const HEAD: &str = r#"{"path":"a","#;
const TAIL: &str = r#""content":"é"}"#;
const A: &str = r#"{"path":"a","content":"é"}"#;
const B: &str = r#"{"path":"b","content":"2"}"#;

/// A fragment of a call. `None` leaves a field out.
fn piece(index: Option<u32>, id: Option<&str>, name: Option<&str>, arguments: &str) -> Value {
    let mut call =
        json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}});
    call["function"]
        .as_object_mut()
        .unwrap()
        .retain(|_, value| !value.is_null());
    call.as_object_mut()
        .unwrap()
        .retain(|_, value| !value.is_null());
    fragment(call)
}

/// Checks which tools run, and that the next request pairs each call with its result.
async fn check(case: &str, chunks: Vec<Value>, reason: &str, runs: &[&str]) {
    let first = Response::stream(events(chunks) + &events([finish(reason)]) + DONE);
    let server = Server::playing([first, Wire::OpenAi.says("Done.")]).await;
    let host = Host::on(Wire::OpenAi, &server);
    assert_eq!(host.turn().await.answer(), "Done.", "{case}");
    assert_eq!(host.runs(), runs, "{case}");

    let body = server.last_body();
    let [_system, _user, assistant, results @ ..] = body["messages"].as_array().unwrap().as_slice()
    else {
        panic!("{case}: {body}");
    };
    assert_eq!(assistant["content"], Value::Null, "{case}");
    let calls = assistant["tool_calls"].as_array().unwrap();
    let ids: Vec<_> = calls
        .iter()
        .map(|call| call["id"].as_str().unwrap())
        .collect();
    let answered: Vec<_> = results
        .iter()
        .map(|result| result["tool_call_id"].as_str().unwrap())
        .collect();
    assert_eq!(ids, answered, "{case}");
    assert_eq!(ids.len(), runs.len(), "{case}");
    assert!(
        !ids.contains(&"") && ids.windows(2).all(|pair| pair[0] != pair[1]),
        "{case}: {ids:?}"
    );
    assert!(
        results.iter().all(|result| result["content"] != ""),
        "{case}"
    );
}

#[tokio::test]
async fn fragments_become_the_calls_that_were_meant() {
    let (i0, i1, x, y, note, blank) = (
        Some(0),
        Some(1),
        Some("x"),
        Some("y"),
        Some("note"),
        Some(""),
    );
    let (one, two) = (&["a=é"][..], &["a=é", "b=2"][..]);
    #[rustfmt::skip]
    let cases = [
        ("blank id and name repeated", vec![(i0, x, note, HEAD), (i0, blank, blank, TAIL)], one),
        ("id in the first only", vec![(i0, x, note, ""), (i0, None, None, HEAD), (i0, None, None, TAIL)], one),
        ("no arguments", vec![(i0, x, Some("tick"), "")], &["tick"]),
        ("no id", vec![(i0, None, note, HEAD), (i0, None, None, TAIL)], one),
        ("no index, by id", vec![(None, x, note, HEAD), (None, y, note, B), (None, x, None, TAIL)], two),
        ("no index, by order", vec![(None, None, note, HEAD), (None, None, None, TAIL), (None, None, note, ""), (None, None, None, B)], two),
        ("first index is 1", vec![(i1, x, note, HEAD), (i1, None, None, TAIL)], one),
        ("shared index", vec![(i0, x, note, HEAD), (i0, None, None, TAIL), (i0, y, note, ""), (i0, None, None, B)], two),
        ("shared index and no id", vec![(i0, None, note, A), (i0, None, note, B)], two),
        ("shared index, no id, names first", vec![(i0, None, note, ""), (i0, None, None, A), (i0, None, note, ""), (i0, None, None, B)], two),
        ("interleaved", vec![(i0, x, note, HEAD), (i1, y, note, B), (i0, None, None, TAIL)], two),
        ("shared id", vec![(i0, x, note, A), (i1, x, note, B)], two),
        ("everything repeated", vec![(i0, x, note, HEAD), (i0, x, note, TAIL), (i0, x, note, "")], one),
        ("a new id for each fragment", vec![(i0, x, note, HEAD), (i0, y, None, TAIL)], one),
        ("a new index for each fragment", vec![(i0, x, note, HEAD), (i1, None, None, TAIL)], one),
        ("the name comes last", vec![(i0, x, None, A), (i0, None, note, "")], one),
        ("a placeholder first", vec![(i0, x, note, "{}"), (i0, None, None, A)], one),
        ("sent again whole", vec![(i0, x, note, HEAD), (i0, None, None, TAIL), (i0, x, note, A)], one),
        ("a trailer with the name", vec![(i0, x, note, A), (i0, None, note, "")], one),
        ("a blank trailer", vec![(i0, x, note, A), (i1, blank, blank, "")], one),
    ];
    for (case, pieces, runs) in cases {
        let chunks = pieces
            .into_iter()
            .map(|(index, id, name, text)| piece(index, id, name, text));
        check(case, chunks.collect(), "tool_calls", runs).await;
    }
}

#[tokio::test]
async fn calls_run_beside_empty_content_and_a_plain_stop() {
    for content in [json!(""), Value::Null, json!("\n\n")] {
        let chunks = vec![
            delta(json!({"content": content})),
            piece(Some(0), Some("x"), Some("note"), A),
        ];
        check("empty content", chunks, "stop", &["a=é"]).await;
    }
}

#[tokio::test]
async fn a_stream_that_ends_early_runs_nothing_and_is_retried() {
    let half = events([piece(Some(0), Some("x"), Some("note"), HEAD)]);
    let cases = [
        (Wire::OpenAi, half.clone()),
        (Wire::OpenAi, half + DONE),
        (
            Wire::OpenAi,
            events([piece(Some(0), Some("x"), Some("note"), A)]),
        ),
        (Wire::OpenAi, String::new()),
        (Wire::Anthropic, events(tool_use(0, "note", HEAD))),
        (
            Wire::Gemini,
            events([parts(json!([{"functionCall": {"name": "tick"}}]))]),
        ),
    ];
    for (wire, body) in cases {
        for ending in [Ending::Clean, Ending::Drop] {
            let server =
                Server::playing([Response::stream(&body).ending(ending), wire.says("Done.")]).await;
            let host = Host::on(wire, &server);
            let turn = host.turn().await;
            assert_eq!(turn.answer(), "Done.");
            assert_eq!(
                (host.runs(), turn.all::<ModelRetrying>().len()),
                (vec![], 1),
                "{body}"
            );
            assert_eq!(server.requests()[0].text, server.requests()[1].text);
        }
    }
}

#[tokio::test]
async fn a_call_cut_off_by_the_limit_runs_nothing_and_the_model_is_told() {
    let cut = json!({"candidates": [{"finishReason": "MAX_TOKENS"}]});
    let cases = [
        (
            Wire::OpenAi,
            events([
                piece(Some(0), Some("x"), Some("note"), HEAD),
                finish("length"),
            ]) + DONE,
        ),
        (
            Wire::Anthropic,
            events([tool_use(0, "note", HEAD), stop("max_tokens")].concat()),
        ),
        (
            Wire::Gemini,
            events([parts(json!([{"functionCall": {"name": "tick"}}])), cut]),
        ),
    ];
    for (wire, body) in cases {
        let server = Server::playing([Response::stream(body), wire.says("Done.")]).await;
        let host = Host::on(wire, &server);
        assert_eq!(host.turn().await.answer(), "Done.");
        assert!(host.runs().is_empty());
        let next = &server.requests()[1].text;
        assert!(
            next.contains("cut off") && !next.contains(r#"\"path\":\"a\""#),
            "{next}"
        );
    }
}

#[tokio::test]
async fn a_failing_model_hands_the_turn_on_with_nothing_doubled() {
    let quota = json!({"error": {"message": "You exceeded your current quota", "code": "insufficient_quota"}});
    for (first, second) in WIRES
        .into_iter()
        .flat_map(|first| WIRES.map(|second| (first, second)))
    {
        let overloaded = events([
            json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}),
        ]);
        let failures = [
            (Response::new(429, &quota), "api.rate_limited"),
            (Response::new(500, "oops"), "api.unavailable"),
            (
                Response::stream(first.begins("The ans")).ending(Ending::Drop),
                "api.unavailable",
            ),
            (
                Response::stream(first.begins("The ans") + &overloaded),
                "api.unavailable",
            ),
        ];
        for (failure, name) in failures {
            let failing = Server::playing([first.calls("tick", json!({})), failure]).await;
            let working = Server::playing([second.says("The answer.")]).await;
            let host = Host::with_fallback((first, &failing), (second, &working));
            let turn = host.turn().await;

            assert_eq!(
                (turn.answer(), turn.screen().as_str()),
                ("The answer.", "The answer.")
            );
            assert_eq!(host.runs(), ["tick"]);
            assert_eq!(
                (failing.requests().len(), working.requests().len()),
                (1 + 4, 1)
            );
            let [fell] = &turn.all::<ModelFellBack>()[..] else {
                panic!("{:?}", turn.events)
            };
            assert_eq!(
                (fell.to.provider(), fell.error.name().as_str()),
                ("second", name)
            );
        }
    }
}

#[tokio::test]
async fn work_outside_a_turn_falls_back_too() {
    let failing = Server::playing([Response::new(429, "")]).await;
    let working = Server::playing([Wire::Gemini.says("A plan.")]).await;
    let host = Host::with_fallback((Wire::OpenAi, &failing), (Wire::Gemini, &working));
    let reply = host.generate(ModelRequest::new("", "Plan.")).await.unwrap();
    assert_eq!(
        (reply.text.as_str(), reply.model.unwrap().provider()),
        ("A plan.", "second")
    );
}

#[tokio::test]
async fn a_cancelled_call_has_a_result_in_the_next_request() {
    let places = [
        (Wire::OpenAi, "/messages/3/content"),
        (Wire::Anthropic, "/messages/2/content/0/content/0/text"),
        (
            Wire::Gemini,
            "/contents/2/parts/0/functionResponse/response/error",
        ),
    ];
    for (wire, place) in places {
        let server = Server::playing([wire.calls("wait", json!({})), wire.says("Done.")]).await;
        let session = Host::on(wire, &server).agents.new_session().await.unwrap();
        let mut turn = session.prompt("Wait.").start();
        while !turn.next().await.unwrap().is::<ToolStarted>() {}
        turn.cancel();
        assert_eq!(turn.finish().await.unwrap_err().name(), "session.cancelled");

        assert_eq!(session.prompt("Never mind.").await.unwrap().text, "Done.");
        let body = server.last_body();
        assert!(
            body.pointer(place)
                .unwrap()
                .as_str()
                .unwrap()
                .contains("interrupted"),
            "{body}"
        );
    }
}

#[tokio::test]
async fn broken_arguments_go_back_to_the_model_as_an_error() {
    let broken = events([
        piece(Some(0), Some("x"), Some("note"), "{path: a}"),
        finish("tool_calls"),
    ]);
    let server = Server::playing([Response::stream(broken), Wire::OpenAi.says("Sorry.")]).await;
    let turn = Host::on(Wire::OpenAi, &server).turn().await;
    assert_eq!(
        turn.all::<ToolFinished>()[0]
            .result
            .error
            .as_ref()
            .unwrap()
            .name(),
        "tool.invalid_arguments"
    );
    assert_eq!(
        server.last_body()["messages"][2]["tool_calls"][0]["function"]["arguments"],
        "{}"
    );
}

#[tokio::test]
async fn odd_framing_reads_like_clean_framing() {
    for wire in WIRES {
        let clean = wire.begins("Grüße 🦀") + &wire.ends();
        let framings = [
            clean.replace('\n', "\r\n"),
            clean.replace('\n', "\r"),
            clean.replace("data: ", "data:"),
            clean.replace("\n\n", "\n\n: keep-alive\n\nid: 7\nretry: 5\n"),
            clean.replace("\n\n", "\n"),
            format!("\u{feff}{}", clean.trim_end()),
        ];
        for body in framings {
            let server = Server::playing([Response::stream(&body)]).await;
            let answer = Host::on(wire, &server).turn().await.outcome.unwrap();
            assert_eq!(
                (answer.text.as_str(), answer.usage),
                ("Grüße 🦀", Usage::new(10, 5)),
                "{body}"
            );
        }
    }
}

#[tokio::test]
async fn a_whole_reply_counts_however_the_connection_ends() {
    let text = Wire::OpenAi.begins("Hi.");
    let unstreamed = [
        (
            Wire::OpenAi,
            json!({"choices": [{"message": {"content": "Hi."}, "finish_reason": "stop"}]}),
        ),
        (
            Wire::Anthropic,
            json!({"type": "message", "content": [{"type": "text", "text": "Hi."}], "stop_reason": "end_turn"}),
        ),
        (
            Wire::Gemini,
            json!([parts(json!([{"text": "Hi."}])), {"candidates": [{"finishReason": "STOP"}]}]),
        ),
    ];
    let unstreamed = unstreamed.map(|(wire, body)| (wire, Response::new(200, format!("{body:#}"))));
    let streamed = [
        Response::stream(text.clone() + DONE),
        Response::stream(text.clone() + &events([finish("stop")])).ending(Ending::Drop),
        Response::stream(text + &Wire::OpenAi.ends()).ending(Ending::Hang),
    ];
    for (wire, response) in streamed
        .map(|response| (Wire::OpenAi, response))
        .into_iter()
        .chain(unstreamed)
    {
        let server = Server::playing([response]).await;
        assert_eq!(Host::on(wire, &server).turn().await.answer(), "Hi.");
        assert_eq!(server.requests().len(), 1);
    }
}
