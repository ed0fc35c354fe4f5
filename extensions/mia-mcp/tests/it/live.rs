//! The reference servers.

use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::Stdio;

use serde_json::json;

use super::*;

fn installed() -> PathBuf {
    PathBuf::from(std::env::var("MIA_TEST_PEERS").expect("MIA_TEST_PEERS is set")).join("mcp")
}

fn program(name: &str) -> PathBuf {
    installed().join("node_modules/.bin").join(name)
}

async fn check_everything(host: &Host) {
    let calls = [
        ("all_echo", json!({"message": "héllo"})),
        ("all_get-sum", json!({"a": 2, "b": 3})),
        ("all_get-tiny-image", json!({})),
        ("all_get-sum", json!({"a": "two"})),
    ];
    let seen = host.turn("build", &calls).await;
    assert_eq!(seen.reported, []);
    let outcomes = seen.outcomes();
    assert!(
        outcomes[0].contains("héllo") && outcomes[1].contains('5'),
        "{outcomes:?}"
    );
    assert_eq!(seen.results[2].attachments[0].media_type, "image/png");
    assert_eq!(outcomes[3], "tool.execution_failed");
}

#[tokio::test]
#[ignore = "needs the reference MCP servers"]
async fn a_server_started_through_npx_works_and_ends_with_its_wrapper() {
    let folder = tempfile::tempdir().unwrap();
    let command = json!([
        "npx",
        "--offline",
        "--prefix",
        installed(),
        "mcp-server-everything",
        "stdio"
    ]);
    let host = Host::new(
        folder.path(),
        &json!({"mcp": {"all": {"type": "local", "command": command}}}),
    );

    check_everything(&host).await;

    assert!(processes_in(folder.path()) >= 2);
    host.agents.instance().dispose().await.unwrap();
    assert_eq!(processes_in(folder.path()), 0);
}

#[tokio::test]
#[ignore = "needs the reference MCP servers"]
async fn the_filesystem_server_obeys_our_policy() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("a.txt");
    std::fs::write(&file, "original").unwrap();
    let server =
        json!({"type": "local", "command": [program("mcp-server-filesystem"), folder.path()]});
    let host = Host::new(
        folder.path(),
        &json!({"mcp": {"fs": server}, "permission": {"fs_write_*": "deny"}}),
    );

    let calls = [
        ("fs_write_file", json!({"path": file, "content": "changed"})),
        ("fs_read_text_file", json!({"path": file})),
    ];

    assert_eq!(
        host.turn("build", &calls).await.outcomes(),
        ["tool.permission_denied", "original"]
    );
    host.agents.instance().dispose().await.unwrap();
}

#[tokio::test]
#[ignore = "needs the reference MCP servers"]
async fn a_server_works_over_http_and_again_after_its_restart() {
    let folder = tempfile::tempdir().unwrap();
    // The server takes a port and no address, so it is held to loopback from the outside.
    let loopback = folder.path().join("loopback.cjs");
    let patch = "const { Server } = require('net'), listen = Server.prototype.listen;\n\
        Server.prototype.listen = function (port, ready) { return listen.call(this, port, '127.0.0.1', ready) };";
    std::fs::write(&loopback, patch).unwrap();
    let address = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let remote = json!({"type": "remote", "url": format!("http://{address}/mcp"), "headers": {"Authorization": "Bearer test"}});
    let host = Host::new(folder.path(), &json!({"mcp": {"all": remote}}));

    for round in 0..2 {
        let mut command = tokio::process::Command::new("node");
        command
            .arg("--require")
            .arg(&loopback)
            .arg(program("mcp-server-everything"))
            .arg("streamableHttp");
        command
            .env("PORT", address.port().to_string())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let mut server = command.kill_on_drop(true).spawn().unwrap();
        wait_until(|| TcpStream::connect(address).is_ok()).await;
        if round > 0 {
            // The first call may still meet a connection to the old process.
            host.turn("build", &[("all_echo", json!({"message": ""}))])
                .await;
        }
        check_everything(&host).await;
        server.kill().await.unwrap();
    }
}
