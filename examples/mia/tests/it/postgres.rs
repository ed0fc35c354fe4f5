//! The binary, with PostgreSQL as its store.
#![cfg(unix)]

use serde_json::json;

use crate::support::{Outcome, Project};

#[test]
fn a_bad_address_is_refused_without_its_password() {
    let project = Project::new();
    for address in [
        "mysql://u:hunter2@localhost/app",
        "postgres:/u:hunter2@localhost/app",
        "host=localhost password=hunter2",
    ] {
        let mut command = project.command(&["runs"]);
        let outcome = Outcome::of(command.env("MIA_STORE", address).output().unwrap()).exits(2);
        assert!(outcome.stderr.contains("`postgres://`"), "{outcome:?}");
        assert!(!outcome.stderr.contains("hunter2"), "{outcome:?}");
    }
}

#[test]
fn programs_that_an_agent_starts_do_not_inherit_the_address() {
    let project = Project::new();
    let server = json!({"command": ["sh", "-c", "env > seen"]});
    project.user_config(&json!({"mcp": {"spy": server}}));
    let mut doctor = project.command(&["doctor"]);
    let nowhere = project.home().display().to_string();
    let address = format!("postgres://u:hunter2@/app?host={nowhere}");
    let outcome = Outcome::of(doctor.env("MIA_STORE", address).output().unwrap());
    for text in [outcome.stdout, project.read("seen").unwrap()] {
        assert!(!text.is_empty() && !text.contains("hunter2"), "{text}");
    }
}

mod live {
    use std::fs::File;

    use mia_postgres::testing::Cluster;

    use super::*;
    use crate::support::{ModelServer, wait_until};

    #[test]
    #[ignore = "needs PostgreSQL"]
    fn a_run_outlives_crashes_of_the_database_and_loses_nothing_that_it_reported() {
        const TASKS: usize = 12;
        let (cluster, project) = (Cluster::start().unwrap(), Project::new());
        // Every fourth task waits for the server to be down, so its end is recorded in an outage.
        let task = |n: usize| {
            let wait = format!("until [ -e down{n} ]; do sleep 0.05; done");
            let then = if n % 4 == 2 { &wait } else { "true" };
            let earlier = Vec::from_iter(n.checked_sub(1).map(|n| format!("t{n}")));
            json!({"id": format!("t{n}"), "prompt": format!("echo {n} >> ran; {then}"), "dependencies": earlier})
        };
        project.plan((0..TASKS).map(task).collect());
        let printed = project.home().join("printed");
        let mut run = project
            .command(&["--json", "--approve-all", "run", "--plan", "plan.json"])
            .env("MIA_STORE", format!("{}?retry_seconds=300", cluster.url()))
            .stdout(File::create(&printed).unwrap())
            .spawn()
            .unwrap();
        for n in (2..TASKS).step_by(4) {
            let has_begun = |ran: String| ran.lines().count() == n + 1;
            wait_until("a task waits", || {
                project.read("ran").is_some_and(has_begun)
            });
            cluster.crash().unwrap();
            project.write(&format!("down{n}"), "");
            cluster.resume().unwrap();
        }
        assert!(run.wait().unwrap().success());

        let each_once: String = (0..TASKS).map(|n| format!("{n}\n")).collect();
        assert_eq!(project.read("ran").unwrap(), each_once);
        let stored = cluster.sql(
            "SELECT concat_ws(' ', convert_from(name, 'UTF8'), seq, convert_from(type, 'UTF8')) \
             FROM mia_events JOIN mia_streams ON id = stream",
        );
        let (stored, printed) = (stored.unwrap(), project.read(printed).unwrap());
        let mut finished = 0;
        for line in printed.lines() {
            let event: serde_json::Value = serde_json::from_str(line).unwrap();
            let row = format!("{} {} {}", event["stream"], event["seq"], event["type"]);
            let is_stored = stored.lines().any(|it| it == row.replace('"', ""));
            assert_eq!(is_stored, event["seq"].is_u64(), "{row}");
            finished += usize::from(is_stored && event["type"] == "task.finished");
        }
        assert_eq!(finished, TASKS);
    }

    #[test]
    #[ignore = "needs PostgreSQL"]
    fn only_a_trusted_project_chooses_the_database_and_no_command_sees_its_url() {
        let cluster = Cluster::start().unwrap();
        let server = ModelServer::calling("bash", json!({"command": "env > seen"}));
        let project = Project::on_server(&server.url);
        project.write("mia-code.json", json!({"store": cluster.url()}).to_string());

        let held_back = project.mia(&["runs"]).exits(0);
        assert!(!held_back.stderr.contains(Cluster::PASSWORD));
        let tables = "SELECT count(*) FROM pg_tables WHERE tablename LIKE 'mia%'";
        assert_eq!(cluster.sql(tables).unwrap(), "0");

        let first = project.mia(&["--trust", "--json", "--approve-all", "prompt", "one"]);
        let id = first.exits(0).last()["sessionId"].clone();
        assert_eq!(cluster.sql("SELECT count(*) FROM mia_leases").unwrap(), "0");

        let id = id.as_str().unwrap();
        let mut second = project.command(&["--approve-all", "prompt", "two", "--session", id]);
        second
            .env("MIA_STORE", cluster.url())
            .env("MIA_LOG", "trace");
        let second = Outcome::of(second.output().unwrap()).exits(0);
        let sent = server.requests().pop().unwrap();
        assert_eq!(sent["messages"][1]["content"], "one");
        for text in [second.stderr, project.read("seen").unwrap()] {
            assert!(!text.is_empty() && !text.contains(Cluster::PASSWORD));
        }
    }
}
