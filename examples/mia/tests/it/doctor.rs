//! `mia doctor`.

use serde_json::json;

use crate::support::Project;

#[test]
fn each_problem_comes_with_its_fix() {
    let project = Project::new();
    assert_eq!(
        project.mia(&["doctor", "--json"]).exits(0).last()["ok"],
        true
    );

    let broken = json!({"type": "local", "command": ["no-such-program-anywhere"]});
    project.user_config(&json!({"model": "openai/gpt-x", "mcp": {"broken": broken}}));
    let report = project.mia(&["doctor", "--json"]).exits(1).last();

    let problems = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|finding| finding["health"] == "problem");
    let problems: Vec<_> = problems
        .map(|finding| json!([finding["area"], finding["fix"]]))
        .collect();
    let expected = json!([
        ["model", "set OPENAI_API_KEY"],
        ["mcp", "mend its entry, or set `enabled` to false"]
    ]);
    assert_eq!(json!(problems), expected);
}
