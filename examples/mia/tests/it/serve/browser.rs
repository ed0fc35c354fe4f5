//! The page, in a real browser.

use super::*;

const REQUEST: &str = "Read config.toml and read client.py, then raise the retry limit in config.toml, \
    then update NOTES.md and update CHANGELOG.md";

/// A model that knows what `page.mjs` will ask.
fn play(request: &Value) -> Say {
    let last = request["messages"].as_array().unwrap().last().unwrap();
    let said = last["content"].as_str().unwrap_or_default();
    let step = |text: &str, needs: &[u8]| json!({"do": text, "needs": needs});
    if request["tools"].is_null() {
        let steps = [
            step("Read config.toml", &[]),
            step("Read client.py", &[]),
            step("Raise the retry limit in config.toml", &[1, 2]),
            step("Update NOTES.md", &[3]),
            step("Update CHANGELOG.md", &[3]),
        ];
        return Say::Text(json!({ "steps": steps }).to_string());
    }
    match said {
        "How often is a request retried?" => Say::Call("grep", json!({"pattern": "retries"})),
        _ if last["role"] == "tool" && said.contains("config.toml:") => Say::Text(
            "Three times: config.toml has retries = 3, with 250 ms between attempts.".into(),
        ),
        _ if last["role"] == "tool" => Say::Text("Done.".into()),
        _ if said.starts_with("Repeat ") => Say::Text(said["Repeat ".len()..].into()),
        _ if said.starts_with("Write ") => {
            Say::Call("write", json!({"filePath": "<b>.html", "content": said}))
        }
        _ if said.contains("Your task: Raise") => {
            let change = json!({"filePath": "config.toml", "oldString": "retries = 3", "newString": "retries = 5"});
            Say::Call("edit", change)
        }
        _ => Say::Text("Done.".into()),
    }
}

mod live {
    use super::*;

    /// With `MIA_TEST_SCREENSHOT=FILE`, it also takes the README's picture.
    #[test]
    #[ignore = "needs Chromium: .ci/install/web.sh"]
    fn chromium_drives_the_page_through_a_run_with_approvals() {
        let model = ModelServer::start(play);
        let project = Project::on_server(&model.url);
        project.write("config.toml", "[client]\nretries = 3\nbackoff_ms = 250\n");
        for file in ["client.py", "NOTES.md", "CHANGELOG.md"] {
            project.write(file, "");
        }
        project.write("mia-code.json", r#"{"permission": {"edit": "ask"}}"#);
        let served = Served::start(&project, &[]);

        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/serve/page.mjs");
        let mut node = Command::new("node");
        node.args([script, &served.url, &served.token, REQUEST]);
        passes(node.env("NODE_PATH", peers().join("node_modules")));
        assert!(project.read("config.toml").unwrap().contains("retries = 5"));
        assert_eq!(project.read("<b>.html"), None);
    }
}
