//! The streaming half of OpenAI's chat completions, on loopback.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

/// What the server answers.
pub(crate) enum Say {
    Text(String),
    Pieces(Vec<&'static str>),
    Call(&'static str, Value),
    Status(u16),
}

pub(crate) struct ModelServer {
    pub(crate) url: String,
    requests: Arc<Mutex<Vec<Value>>>,
}

impl ModelServer {
    /// Answers each request's body with `respond`. Every reply uses 100 tokens in and 10 out.
    pub(crate) fn start(respond: impl Fn(&Value) -> Say + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let requests = Arc::clone(&server.requests);
        let respond = Arc::new(move |request: Value| {
            requests.lock().unwrap().push(request.clone());
            respond(&request)
        });
        thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let respond = Arc::clone(&respond);
                // A client that was killed in mid-request is part of some tests.
                thread::spawn(move || serve(connection, &*respond).ok());
            }
        });
        server
    }

    /// Makes one call in each turn, and then says that it is done.
    pub(crate) fn calling(tool: &'static str, arguments: Value) -> Self {
        Self::start(move |request| {
            match request["messages"].as_array().unwrap().last().unwrap()["role"].as_str() {
                Some("tool") => Say::Text("Done.".into()),
                _ => Say::Call(tool, arguments.clone()),
            }
        })
    }

    /// The bodies received so far.
    pub(crate) fn requests(&self) -> Vec<Value> {
        self.requests.lock().unwrap().clone()
    }
}

fn serve(mut connection: TcpStream, respond: &dyn Fn(Value) -> Say) -> io::Result<()> {
    let (status, media_type, body) = match respond(read_body(&connection)?) {
        Say::Status(status) => (
            status,
            "application/json",
            json!({"error": {"message": "refused"}}).to_string(),
        ),
        Say::Text(text) => (
            200,
            "text/event-stream",
            stream(&json!({"content": text}), "stop"),
        ),
        Say::Pieces(pieces) => {
            let delta = |text| json!({"choices": [{"index": 0, "delta": {"content": text}}]});
            let deltas = pieces
                .iter()
                .map(|text| format!("data: {}\n\n", delta(text)));
            let body = deltas.collect::<String>() + &stream(&json!({}), "stop");
            (200, "text/event-stream", body)
        }
        Say::Call(name, arguments) => {
            let call =
                json!({"index": 0, "function": {"name": name, "arguments": arguments.to_string()}});
            (
                200,
                "text/event-stream",
                stream(&json!({"tool_calls": [call]}), "tool_calls"),
            )
        }
    };
    let length = body.len();
    write!(
        connection,
        "HTTP/1.1 {status} -\r\ncontent-type: {media_type}\r\ncontent-length: {length}\r\nconnection: close\r\n\r\n{body}"
    )
}

fn read_body(connection: &TcpStream) -> io::Result<Value> {
    let mut reader = BufReader::new(connection);
    let mut length = 0;
    for line in reader.by_ref().lines() {
        let line = line?.to_lowercase();
        match line.strip_prefix("content-length:") {
            Some(value) => length = value.trim().parse().unwrap(),
            None if line.is_empty() => break,
            None => {}
        }
    }
    Ok(serde_json::from_reader(reader.take(length))?)
}

fn stream(delta: &Value, finish_reason: &str) -> String {
    let choice = json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]});
    let usage = json!({"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 10}});
    format!("data: {choice}\n\ndata: {usage}\n\ndata: [DONE]\n\n")
}
