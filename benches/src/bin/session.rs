//! How long a stored session takes to resume: `session [MESSAGES...]`, by default 1,000 and 10,000.
#![allow(clippy::print_stdout, reason = "the figures are its output")]

use std::error::Error;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use mia_agents::testing::ScriptedEngine;
use mia_agents::{Agents, Config, Message, Reply, ToolCall, Usage, tool};
use mia_benches::median;
use mia_errors::Result;
use mia_sqlite::SqliteStore;
use serde_json::{Map, Value, json};

/// A request, a call, its result and an answer.
const MESSAGES_A_TURN: usize = 4;

/// A host with nothing in memory, as after a restart.
fn host(folder: &Path) -> Result<Agents> {
    let engine = ScriptedEngine::new().otherwise(|request| {
        let reply = match request.messages.last() {
            Some(Message::User(_)) => {
                Reply::default().with_call(ToolCall::new("look", json!({"path": "src/lib.rs"})))
            }
            _ => Reply::new("The answer. ".repeat(25)),
        };
        Ok(reply.with_usage(Usage::new(1000, 100)))
    });
    let look = tool("look", "Read a file", |_: Map<String, Value>| async {
        Ok("let line = \"code\";\n".repeat(53))
    });
    Agents::builder()
        .engine("scripted", engine)
        .tool(look)
        .store(Arc::new(SqliteStore::new(folder.join("store.db"))))
        .build(Config::loader(folder).bare().load()?)
}

async fn measure(folder: &Path, messages: usize) -> Result<()> {
    let request = "A request. ".repeat(9);
    let session = host(folder)?.new_session().await?;
    for _ in 0..messages / MESSAGES_A_TURN {
        session.prompt(&request).await?;
    }
    let (id, events) = (session.id().clone(), session.events().await?.len());
    let messages = session.state().await?.history.len();
    drop(session);

    let (mut openings, mut turns) = (Vec::new(), Vec::new());
    for _ in 0..21 {
        let start = Instant::now();
        let session = host(folder)?.session(&id).await?;
        let opened = start.elapsed();
        session.prompt(&request).await?;
        turns.push(start.elapsed() - opened);
        openings.push(opened);
    }
    let [opening, turn] = [openings, turns].map(|times| median(times).as_secs_f64() * 1000.0);
    println!("{messages}\t{events}\t{opening:.1}\t{turn:.1}");
    Ok(())
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let sizes = std::env::args().skip(1).map(|size| size.parse());
    let mut sizes = sizes.collect::<Result<Vec<usize>, _>>()?;
    if sizes.is_empty() {
        sizes = vec![1000, 10_000];
    }
    println!("messages\tevents\tresume ms\tnext turn ms");
    for messages in sizes {
        measure(tempfile::tempdir()?.path(), messages).await?;
    }
    Ok(())
}
