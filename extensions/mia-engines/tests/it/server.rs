//! An HTTP server that plays prepared responses, byte for byte, and keeps the requests.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinHandle, JoinSet};

#[derive(Clone)]
pub(crate) struct Response {
    status: u16,
    headers: String,
    body: String,
    ending: Ending,
}

#[derive(Clone, Copy)]
pub(crate) enum Ending {
    Clean,
    /// The connection closes inside the chunked body.
    Drop,
    Hang,
}

impl Response {
    pub(crate) fn new(status: u16, body: impl ToString) -> Self {
        Self {
            status,
            headers: String::new(),
            body: body.to_string(),
            ending: Ending::Clean,
        }
    }

    pub(crate) fn stream(body: impl ToString) -> Self {
        Self::new(200, body).with_header("content-type", "text/event-stream")
    }

    pub(crate) fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    pub(crate) fn ending(self, ending: Ending) -> Self {
        Self { ending, ..self }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Request {
    pub(crate) target: String,
    pub(crate) headers: HashMap<String, String>,
    pub(crate) text: String,
    pub(crate) body: Value,
}

pub(crate) struct Server {
    pub(crate) url: String,
    requests: Arc<Mutex<Vec<Request>>>,
    task: JoinHandle<()>,
}

impl Server {
    /// The last response is given to every request after it too.
    pub(crate) async fn playing(responses: impl IntoIterator<Item = Response>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let mut responses: VecDeque<_> = responses.into_iter().collect();
        let requests = Arc::<Mutex<Vec<Request>>>::default();
        let seen = Arc::clone(&requests);
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            loop {
                let (mut socket, _) = listener.accept().await.unwrap();
                let request = read(&mut socket).await;
                seen.lock().unwrap().push(request);
                let response = responses[0].clone();
                if responses.len() > 1 {
                    responses.pop_front();
                }
                connections.spawn(write(socket, response));
            }
        });
        Self {
            url,
            requests,
            task,
        }
    }

    pub(crate) fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub(crate) fn last_body(&self) -> Value {
        self.requests().pop().unwrap().body
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn read(socket: &mut TcpStream) -> Request {
    let mut lines = BufReader::new(socket).lines();
    let start = lines.next_line().await.unwrap().unwrap();
    let mut headers = HashMap::new();
    while let Some((name, value)) = lines.next_line().await.unwrap().unwrap().split_once(": ") {
        headers.insert(name.to_lowercase(), value.to_owned());
    }
    let mut body = vec![0; headers["content-length"].parse().unwrap()];
    lines.into_inner().read_exact(&mut body).await.unwrap();
    Request {
        target: start.split(' ').nth(1).unwrap().to_owned(),
        headers,
        body: serde_json::from_slice(&body).unwrap(),
        text: String::from_utf8(body).unwrap(),
    }
}

async fn write(mut socket: TcpStream, response: Response) -> std::io::Result<()> {
    let Response {
        status,
        headers,
        body,
        ending,
    } = response;
    let head = format!(
        "HTTP/1.1 {status} X\r\n{headers}connection: close\r\ntransfer-encoding: chunked\r\n\r\n"
    );
    let mut bytes = head.into_bytes();
    // Small chunks, which end inside lines and characters.
    for chunk in body.as_bytes().chunks(7.max(body.len() / 500)) {
        bytes.extend([format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
    }
    socket.write_all(&bytes).await?;
    match ending {
        Ending::Clean => socket.write_all(b"0\r\n\r\n").await,
        Ending::Drop => Ok(()),
        Ending::Hang => std::future::pending().await,
    }
}
