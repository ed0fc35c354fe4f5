use std::sync::{Arc, Mutex};

use mia_agents::{Agents, Context, ToolResult, TurnOptions};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::project::{Project, call, fails, ok};

struct Server {
    port: u16,
    asked: Arc<Mutex<Vec<String>>>,
}

impl Server {
    async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (port, asked) = (listener.local_addr().unwrap().port(), Arc::default());
        let noted = Arc::clone(&asked);
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(answer(BufReader::new(stream), Arc::clone(&noted)));
            }
        });
        Self { port, asked }
    }

    async fn fetch(&self, cx: &Context, host: &str, path: &str) -> ToolResult {
        call(
            cx,
            "webfetch",
            json!({"url": format!("http://{host}:{}{path}", self.port)}),
        )
        .await
    }
}

async fn answer(
    mut stream: BufReader<TcpStream>,
    asked: Arc<Mutex<Vec<String>>>,
) -> std::io::Result<()> {
    let mut head = String::new();
    while stream.read_line(&mut head).await? > 2 {}
    let path = head.split(' ').nth(1).unwrap();
    asked.lock().unwrap().push(path.to_owned());
    let response = match path.split_once("/to?") {
        Some((_, target)) => format!("302 Found\r\nLocation: {target}\r\n\r\n").into_bytes(),
        None => match path {
            "/page" => &b"200 OK\r\nContent-Type: text/html\r\n\r\n<meta charset=\"latin1\"><h1>Caf\xe9</h1>"[..],
            "/data" | "/endless" => b"200 OK\r\nContent-Type: application/json\r\n\r\n[\"<b>\"]",
            "/loop" => b"302 Found\r\nLocation: /loop\r\n\r\n",
            _ => b"404 Not Found\r\n\r\nno such page",
        }
        .to_vec(),
    };
    stream
        .write_all(&[b"HTTP/1.0 ", &response[..]].concat())
        .await?;
    if path == "/endless" {
        loop {
            stream.write_all(&[b' '; 65536]).await?;
        }
    }
    Ok(())
}

fn context(project: &Project, agent: &str, rules: &str) -> Context {
    let config = format!(r#"{{"permission": {{"webfetch": {{{rules}}}}}}}"#);
    let agents = project.agents(&config, Agents::builder().tool(mia_tools::webfetch()));
    agents.context(agent, TurnOptions::new()).unwrap()
}

#[tokio::test]
async fn a_page_comes_as_markdown_within_limits() {
    let (project, server) = (Project::with(&[]), Server::start().await);
    let cx = context(
        &project,
        "explore",
        r#""http://127.0.0.1:*": "allow", "http://localhost:*": "allow""#,
    );
    assert_eq!(ok(server.fetch(&cx, "localhost", "/page").await), "# Café");
    let fetch = |path| server.fetch(&cx, "127.0.0.1", path);
    assert_eq!(ok(fetch("/to?/page").await), "# Café");
    assert_eq!(ok(fetch("/data").await), r#"["<b>"]"#);
    fails(
        &fetch("/gone").await,
        "tool.execution_failed",
        "404 Not Found\nno such page",
    );
    fails(
        &fetch("/loop").await,
        "tool.execution_failed",
        "more than 10 redirects",
    );
    fails(
        &fetch("/endless").await,
        "tool.execution_failed",
        "over 5 MiB",
    );
}

#[tokio::test]
async fn a_local_address_needs_a_trusted_rule_that_names_it() {
    let (project, server) = (Project::with(&[]), Server::start().await);
    let cx = context(&project, "build", r#""http://*": "allow""#);
    for host in [
        "127.0.0.1",
        "localhost",
        "LOCALHOST.",
        "2130706433",
        "0x7f.1",
        "[::ffff:127.0.0.1]",
    ] {
        fails(
            &server.fetch(&cx, host, "/page").await,
            "tool.permission_denied",
            "private or local",
        );
    }
    project.put(
        "mia-code.json",
        r#"{"permission": {"webfetch": {"http://127.0.0.1:*": "allow"}}}"#,
    );
    let cx = |is_trusted: bool| {
        let config = project.loader().trust(is_trusted).load().unwrap();
        let agents = Agents::builder()
            .tool(mia_tools::webfetch())
            .build(config)
            .unwrap();
        agents.context("build", TurnOptions::new()).unwrap()
    };
    fails(
        &server.fetch(&cx(false), "127.0.0.1", "/page").await,
        "tool.permission_denied",
        "trusted",
    );
    assert!(server.asked.lock().unwrap().is_empty());
    ok(server.fetch(&cx(true), "127.0.0.1", "/page").await);
}

#[tokio::test]
async fn each_redirect_is_judged_again() {
    let (project, server) = (Project::with(&[]), Server::start().await);
    let rules = r#""*/page": "deny", "*/data": "ask", "http://127.0.0.1:*/to?*": "allow""#;
    let cx = context(&project, "build", rules);
    let by_name = format!("/to?http://localhost:{}/other", server.port);
    for (path, words) in [
        ("/to?/page", "is denied"),
        ("/to?/data", "ask for approval"),
        (&by_name, "private or local"),
    ] {
        fails(
            &server.fetch(&cx, "127.0.0.1", path).await,
            "tool.permission_denied",
            words,
        );
    }
    assert!(
        server
            .asked
            .lock()
            .unwrap()
            .iter()
            .all(|path| path.starts_with("/to?"))
    );
}
