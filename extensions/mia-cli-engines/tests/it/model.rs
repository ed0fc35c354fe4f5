//! A scripted model on loopback, in the Anthropic and the Gemini format.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

pub(crate) enum Move {
    Say(&'static str),
    Call(&'static str, Value),
    Fail(u16),
}

#[derive(Default)]
struct State {
    moves: VecDeque<Move>,
    requests: Vec<Value>,
}

pub(crate) struct Model {
    pub(crate) url: String,
    state: Arc<Mutex<State>>,
}

impl Model {
    /// Once `moves` have run out it says "Done.", or gives a verdict if one is asked for.
    pub(crate) fn start(moves: impl IntoIterator<Item = Move>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let moves = moves.into_iter().collect();
        let state = Arc::new(Mutex::new(State {
            moves,
            ..State::default()
        }));
        let shared = state.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = shared.clone();
                std::thread::spawn(move || serve(&stream, &state));
            }
        });
        Self { url, state }
    }

    pub(crate) fn requests(&self) -> Vec<Value> {
        self.state.lock().unwrap().requests.clone()
    }
}

fn serve(mut stream: &TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while reader.read_line(&mut head)? > 2 {}
    let head = head.to_lowercase();
    let length = head
        .lines()
        .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let is_gemini = head.contains(":streamgeneratecontent");
    let (next, number) = match is_gemini || head.starts_with("post /v1/messages?") {
        true => next_move(
            serde_json::from_slice(&body)?,
            is_gemini,
            &mut state.lock().unwrap(),
        ),
        false => (Move::Fail(404), 0),
    };
    let (status, kind, body) = match next {
        Move::Fail(status) => {
            let error = json!({"error": {"code": status, "type": "scripted", "message": "No."}});
            (status, "application/json", error.to_string())
        }
        next if is_gemini => (200, "text/event-stream", gemini_stream(&next)),
        next => (200, "text/event-stream", anthropic_stream(&next, number)),
    };
    let head = format!(
        "content-type: {kind}\r\ncontent-length: {}\r\nconnection: close",
        body.len()
    );
    write!(stream, "HTTP/1.1 {status} Scripted\r\n{head}\r\n\r\n{body}")
}

fn next_move(request: Value, is_gemini: bool, state: &mut State) -> (Move, usize) {
    let usual = match (request.to_string().contains("verdict"), is_gemini) {
        (true, true) => Move::Say(r#"{"verdict": "yes"}"#),
        (true, false) if request["tools"].to_string().contains("StructuredOutput") => {
            Move::Call("StructuredOutput", json!({"verdict": "yes"}))
        }
        _ => Move::Say("Done."),
    };
    state.requests.push(request);
    (
        state.moves.pop_front().unwrap_or(usual),
        state.requests.len(),
    )
}

fn gemini_stream(next: &Move) -> String {
    let part = match next {
        Move::Call(name, arguments) => json!({"functionCall": {"name": name, "args": arguments}}),
        Move::Say(text) => json!({"text": text}),
        Move::Fail(_) => unreachable!(),
    };
    let chunk = json!({
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 10},
    });
    format!("data: {chunk}\n\n")
}

fn anthropic_stream(next: &Move, number: usize) -> String {
    let (block, delta, stop) = match next {
        Move::Call(name, arguments) => (
            json!({"type": "tool_use", "id": format!("toolu_{number}"), "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": arguments.to_string()}),
            "tool_use",
        ),
        Move::Say(text) => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": text}),
            "end_turn",
        ),
        Move::Fail(_) => unreachable!(),
    };
    let message = json!({
        "id": format!("msg_{number}"), "type": "message", "role": "assistant", "model": "scripted",
        "content": [], "usage": {"input_tokens": 100, "output_tokens": 1},
    });
    let events = [
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 10}}),
        json!({"type": "message_stop"}),
    ];
    events
        .map(|event| {
            format!(
                "event: {}\ndata: {event}\n\n",
                event["type"].as_str().unwrap()
            )
        })
        .concat()
}
