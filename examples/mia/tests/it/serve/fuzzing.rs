//! Requests that schemathesis makes up from the OpenAPI document.

use super::*;

/// The ids of a real session and run are among the inputs, and the ceiling keeps any generated plan
/// or `verify` command from running.
fn fuzz(arguments: &str) {
    let model = ModelServer::start(|_| Say::Text("Done.".into()));
    let project = Project::on_server(&model.url);
    project.write("ceiling.json", r#"{"*": "deny"}"#);
    let mut mia = project.command(&["--ceiling", "ceiling.json"]);
    mia.env("PATH", project.root());
    let served = Served::of(mia);
    let (session, _) = served.prompt("Hello", true);
    let (_, run) = send(served.post("/runs", &json!({"request": "Say hello"})));
    let run = &run["runId"];
    let settings = format!(
        "[parameters]\n\"query.follow\" = false\n\
         [[operations]]\ninclude-path-regex = '^/sessions/.+/'\nparameters = {{ id = '{session}', follow = false }}\n\
         [[operations]]\ninclude-path-regex = '^/runs/'\nparameters = {{ id = {run}, follow = false }}\n"
    );
    project.write("schemathesis.toml", settings);

    let checks =
        "not_a_server_error,content_type_conformance,response_schema_conformance,ignored_auth";
    let mut command = Command::new(peers().join("python/bin/schemathesis"));
    command
        .args(["run", &format!("{}/openapi.json", served.url)])
        .args(arguments.split(' '))
        .args(["--checks", checks])
        .args(["-H", &format!("Authorization: Bearer {}", served.token)])
        .args(["--seed", "1", "--no-color"])
        .args(["--suppress-health-check", "all", "--request-timeout", "120"]);
    println!("{}", passes(command.current_dir(project.root())));
}

mod live {
    #[test]
    #[ignore = "needs schemathesis: .ci/install/web.sh"]
    fn schemathesis_finds_no_server_error() {
        super::fuzz("--phases fuzzing --max-examples 6");
    }
}

mod slow {
    #[test]
    #[ignore = "needs schemathesis: .ci/install/web.sh"]
    fn schemathesis_finds_no_server_error_in_a_long_search() {
        super::fuzz("--phases fuzzing --max-examples 30");
        // This phase tries `follow=true` whatever the settings say, and would wait for ever.
        super::fuzz("--phases coverage --exclude-path-regex /events$");
    }
}
