//! Sessions, from a host's side.

use std::fs;
use std::path::Path;

use mia_core::events::{AgentSwitched, SubagentFinished};
use mia_core::sqlite::SqliteStore;
use mia_core::testing::ScriptedEngine;
use mia_core::{Event, History, Message, Mia, ModelRequest, names};
use serde_json::json;

fn host(folder: &Path, engine: &ScriptedEngine) -> Mia {
    Mia::builder(folder.join("project"))
        .config(|loader| loader.hermetic())
        .engine("scripted", engine.clone())
        .store(SqliteStore::new(folder.join("store.db")))
        .build()
        .unwrap()
}

fn says(history: &History, text: &str) -> bool {
    history.iter().any(|message| message.text().contains(text))
}

fn ends_in_a_refusal(request: &ModelRequest) -> bool {
    let Some(Message::Tool(result)) = request.messages.last() else {
        return false;
    };
    let error = result.error.as_ref();
    error.is_some_and(|error| error.name() == names::tool::PERMISSION_DENIED)
}

fn offers(request: &ModelRequest, tool: &str) -> bool {
    request.tools.iter().any(|spec| spec.name == tool)
}

#[tokio::test]
async fn plan_then_build_then_a_mention_then_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("project/greet.py");
    fs::create_dir(source.parent().unwrap()).unwrap();
    fs::write(&source, "print('helo')\n").unwrap();
    let change = |from: &str, to: &str| json!({"path": "greet.py", "find": from, "replace": to});
    let engine = ScriptedEngine::new()
        .calls("read", json!({"path": "greet.py"}))
        .calls("edit", change("helo", "hello"))
        .says("1. Mend the greeting in greet.py.")
        .calls("edit", change("helo", "hello"))
        .says("Mended.")
        .calls("grep", json!({"pattern": "hello"}))
        .calls("edit", change("hello", "bye"))
        .says("Only in greet.py:1.")
        .says("It is used once.");
    let mia = host(folder.path(), &engine);
    let request = |index: usize| engine.requests().swap_remove(index);

    let session = mia.new_session().agent("plan").await.unwrap();
    session.prompt("What is wrong here?").await.unwrap();
    assert!(says(&request(1).messages, "print('helo')"));
    assert!(!offers(&request(0), "edit") && ends_in_a_refusal(&request(2)));
    assert_eq!(fs::read_to_string(&source).unwrap(), "print('helo')\n");

    let mut switches = mia.bus().subscribe::<AgentSwitched>();
    session.switch_agent("build").await.unwrap();
    assert_eq!(switches.next().await.unwrap().unwrap().to, "build");
    session.prompt("Do it.").await.unwrap();
    assert!(says(&request(3).messages, "1. Mend the greeting") && offers(&request(3), "edit"));
    assert_ne!(request(3).system, request(0).system);
    assert_eq!(fs::read_to_string(&source).unwrap(), "print('hello')\n");

    let answer = session.prompt("@explore where is it used?").await.unwrap();
    assert!(says(&request(5).messages, "Mended.") && ends_in_a_refusal(&request(7)));
    assert!(says(&request(8).messages, "Only in greet.py:1."));
    assert_eq!(answer.text, "It is used once.");
    assert_eq!(fs::read_to_string(&source).unwrap(), "print('hello')\n");

    let (id, before) = (session.id().clone(), session.state().await.unwrap());
    mia.dispose().await.unwrap();
    drop((session, mia));
    let engine = ScriptedEngine::new().says("We mended a greeting.");
    let mia = host(folder.path(), &engine);
    let session = mia.session(&id).await.unwrap();
    session.prompt("What did we do?").await.unwrap();
    let mut expected = before.history;
    expected.push(Message::user("What did we do?"));
    assert_eq!(engine.requests()[0].messages, expected);
    assert_eq!(session.state().await.unwrap().agent, "build");
}

#[allow(clippy::print_stdout, reason = "the transcript is its output")]
mod slow {
    use super::*;

    #[tokio::test]
    #[ignore = "needs llama.cpp with the 1.7B model"]
    async fn a_real_model_delegates_and_passes_on_what_only_the_subagent_knows() {
        let url = std::env::var("MIA_TEST_LLAMA_URL").expect("MIA_TEST_LLAMA_URL is not set");
        let config = json!({
            "model": "test/model",
            "provider": {"test": {"options": {"baseURL": format!("{url}/v1"), "apiKey": "sk-test-0123456789"}}},
            "agent": {
                "desk": {
                    "mode": "primary",
                    "prompt": "Use the task tool to ask the subagent `keeper`, then tell the user its answer.",
                    "permission": {"*": "deny", "task": {"keeper": "allow"}},
                    "temperature": 0,
                    "steps": 4,
                },
                "keeper": {
                    "mode": "subagent",
                    "description": "Knows the office cat",
                    "prompt": "The office cat is called Marmalade. Answer in one short sentence.",
                    "permission": {"*": "deny"},
                    "temperature": 0,
                },
            },
        });
        for prompt in [
            "Give the subagent keeper this prompt: What is the office cat called?",
            "@keeper What is the office cat called?",
        ] {
            let folder = tempfile::tempdir().unwrap();
            let mia = Mia::builder(folder.path())
                .config(|loader| loader.hermetic().json(config.to_string()))
                .build()
                .unwrap();
            let session = mia.new_session().agent("desk").await.unwrap();

            let answer = session.prompt(prompt).await;

            let history = session.state().await.unwrap().history;
            println!("{prompt}\n{history:#?}");
            let events = session.events().await.unwrap();
            let report = events.iter().find_map(Event::get::<SubagentFinished>);
            assert!(report.unwrap().answer.unwrap().contains("Marmalade"));
            assert!(answer.unwrap().text.contains("Marmalade"));
        }
    }
}
