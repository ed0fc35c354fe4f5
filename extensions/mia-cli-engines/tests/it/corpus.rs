//! Output that was captured from the real programs.

use serde_json::json;

use crate::claude::start;
use crate::support::{Site, fake_claude, fake_gemini};

#[tokio::test]
#[ignore = "reads MIA_TEST_CORPUS"]
async fn captured_output_gives_its_reply_or_its_error() {
    let corpus = std::env::var("MIA_TEST_CORPUS").unwrap();
    for (name, expected) in [
        ("claude-text", "Hello from the mock. 110"),
        ("claude-partial", "Hello from the mock. 110"),
        ("claude-control-deny", "Done. 220"),
        ("claude-control-hook-deny", "Done. 220"),
        ("claude-tool-denied", "Done. 220"),
        // Its write never asked, and the next one's is outside the project and refused.
        ("claude-tool", "agent.process_failed"),
        ("claude-control-allow", "agent.process_failed"),
        ("claude-error-401", "api.unauthorized"),
        ("claude-error-429", "api.rate_limited"),
        ("claude-resume-unknown", "agent.process_failed"),
        ("gemini-acp-deny", "Done. 220"),
        ("gemini-acp-allow", "agent.process_failed"),
    ] {
        let (site, replay) = (
            Site::new(),
            format!("cat '{corpus}/cli-streams/{name}.jsonl'"),
        );
        let outcome = match name.starts_with("claude") {
            true => site.ask(fake_claude(&[start(), replay]), json!({})).await,
            false => site.ask(fake_gemini(&[replay]), json!({})).await,
        };
        let got = match outcome {
            Ok(answer) => format!("{} {}", answer.text, answer.usage.total_tokens()),
            Err(error) => error.name().to_string(),
        };
        assert_eq!(got, expected, "{name}");
    }
}
