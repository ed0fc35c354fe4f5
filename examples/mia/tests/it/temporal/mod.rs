//! `mia worker`, `mia workflow` and `--temporal`.

#[cfg(all(unix, feature = "temporal"))]
mod slow;

#[cfg(not(feature = "temporal"))]
#[test]
fn a_build_without_temporal_says_how_to_get_it() {
    let project = crate::support::Project::new();
    project.plan(serde_json::json!([{"id": "a", "prompt": "touch ran"}]));
    for command in [
        "worker",
        "run --plan plan.json --yes",
        "workflow cancel run_1",
    ] {
        let arguments = command.split(' ').chain(["--temporal", "127.0.0.1:1"]);
        let outcome = project.mia(&arguments.collect::<Vec<_>>()).exits(2);
        assert!(
            outcome.stderr.contains("--features temporal"),
            "{outcome:?}"
        );
    }
    assert_eq!(project.read("ran"), None);
}
