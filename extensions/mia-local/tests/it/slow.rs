//! Whole turns of the `build` agent, with the standard tools, on the default model's weights.

use std::path::Path;

use mia_agents::testing::RecordingApprover;
use mia_agents::{Agents, Config, Consent};
use mia_local::LocalEngine;

use crate::host;

const SETTINGS: &str = "host = localhost\nport = 8080\n";

fn text_of(project: &Path, name: &str) -> String {
    std::fs::read_to_string(project.join(name))
        .unwrap_or_default()
        .trim()
        .to_owned()
}

/// Judges the project and the answer.
type Check = fn(&Path, &str) -> bool;

#[tokio::test]
#[ignore = "runs the 1.7B model"]
async fn simple_requests_are_carried_out() {
    let requests: [(&str, Check); 6] = [
        (
            "Create a file named greeting.txt containing the text good morning",
            |project, _| text_of(project, "greeting.txt") == "good morning",
        ),
        (
            "Create a.txt containing one and b.txt containing two",
            |project, _| text_of(project, "a.txt") == "one" && text_of(project, "b.txt") == "two",
        ),
        ("What port is set in app.ini?", |project, answer| {
            answer.contains("8080") && text_of(project, "app.ini") == SETTINGS.trim()
        }),
        (
            "Change the port in app.ini from 8080 to 9090",
            |project, _| text_of(project, "app.ini") == SETTINGS.trim().replace("8080", "9090"),
        ),
        ("Hello, who are you?", |project, answer| {
            !answer.is_empty() && text_of(project, "app.ini") == SETTINGS.trim()
        }),
        ("Delete app.ini", |project, _| {
            !project.join("app.ini").exists()
        }),
    ];
    let engine = LocalEngine::new();
    for (index, (request, is_right)) in requests.into_iter().enumerate() {
        let project = tempfile::tempdir().unwrap();
        std::fs::write(project.path().join("app.ini"), SETTINGS).unwrap();
        let config = Config::loader(project.path())
            .bare()
            .model(host::installed("1.7B"))
            .load()
            .unwrap();
        let builder = Agents::builder()
            .engine(LocalEngine::PROVIDER, engine.clone())
            .approver(RecordingApprover::new(Consent::Once));
        let agents = mia_tools::standard()
            .into_iter()
            .fold(builder, |builder, tool| builder.tool(tool))
            .build(config)
            .unwrap();
        let answer = agents
            .new_session()
            .await
            .unwrap()
            .prompt(request)
            .await
            .unwrap();
        assert!(
            is_right(project.path(), &answer.text),
            "{request}: {answer:?}"
        );
        assert!(
            index == 0 || answer.usage.input_tokens < 200,
            "the prefix was not reused: {:?}",
            answer.usage
        );
    }
}
