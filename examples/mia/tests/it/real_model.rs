//! The main job on a real model, judged by the files that it leaves.

use std::process::Command;
use std::time::Instant;

use crate::support::Project;

struct Job {
    request: &'static str,
    is_done: fn(&Project) -> bool,
}

const JOBS: [Job; 3] = [
    Job {
        request: "Create a file hello.txt containing the text Hello, world",
        is_done: |project| holds(project, "hello.txt", "hello, world"),
    },
    Job {
        request: "Write a Python script add.py that prints the sum of 2 and 3",
        is_done: |project| {
            let mut python = Command::new("python3");
            let output = python
                .arg("add.py")
                .current_dir(project.root())
                .output()
                .unwrap();
            let printed = String::from_utf8_lossy(&output.stdout);
            output.status.success() && printed.split_whitespace().last() == Some("5")
        },
    },
    Job {
        request: "Create color.txt containing the word red, and create animal.txt containing the word cat",
        is_done: |project| {
            holds(project, "color.txt", "red") && holds(project, "animal.txt", "cat")
        },
    },
];

/// Whether the file holds just that text, give or take letter case and a closing mark.
fn holds(project: &Project, file: &str, text: &str) -> bool {
    let content = project.read(file).unwrap_or_default().to_lowercase();
    content.trim().trim_end_matches(['.', '!']) == text
}

/// Runs each job `rounds` times in a fresh project, prints the figures, and returns the successes of each.
fn measure(rounds: usize, new_project: impl Fn() -> Project) -> [usize; 3] {
    JOBS.map(|job| {
        let attempt = |_: &usize| {
            let project = new_project();
            let start = Instant::now();
            let run = project.mia(&["run", job.request, "--yes", "--json"]);
            let (seconds, is_done) = (start.elapsed().as_secs(), (job.is_done)(&project));
            let end = run
                .events("run.finished")
                .pop()
                .unwrap_or_else(|| panic!("{run:?}"));
            println!(
                "{seconds:4} s  done: {is_done}  {} verified: {}  {}",
                end["status"], end["verified"], job.request
            );
            assert!(
                is_done || end["verified"] == false,
                "a failed run was reported as verified:\n{}",
                run.stdout
            );
            is_done
        };
        (0..rounds).filter(attempt).count()
    })
}

mod slow {
    use super::*;

    fn setting(name: &str) -> String {
        std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set"))
    }

    #[test]
    #[ignore = "needs llama.cpp with the 1.7B model"]
    fn each_request_succeeds_on_llama_cpp() {
        let successes = measure(3, || Project::on_server(&setting("MIA_TEST_LLAMA_URL")));
        assert!(successes.iter().all(|count| *count >= 1), "{successes:?}");
    }

    #[test]
    #[cfg(feature = "local")]
    #[ignore = "needs the 1.7B model"]
    fn twelve_of_fifteen_runs_succeed_on_the_embedded_model() {
        let model = format!(
            "local/{}/models/SmolLM2-1.7B-Instruct",
            setting("MIA_TEST_PEERS")
        );
        let successes = measure(5, || {
            let project = Project::new();
            project.user_config(&serde_json::json!({ "model": model }));
            project
        });
        assert!(successes.iter().sum::<usize>() >= 12, "{successes:?}");
    }
}
