//! `kill -9` at seeded random moments, over shell and agent tasks.
//!
//! Each process of a round is a generation, and every effect logs the generation that caused it.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader};
use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};

use super::{RUN, git_init, only_run, spawn};
use crate::support::{ModelServer, Project, Say};

const TASKS: usize = 8;
const STEPS: usize = 2;

/// `effect.sh KIND NAME FILE` can be repeated with the same result, apart from its log. Its
/// grandchild would go on writing if nobody ended it.
const EFFECT: &str = r#"
echo "$GENERATION $1 $2" >> log
(for i in $(seq 3000); do sleep 0.01; echo "$GENERATION tick -" >> log; done) > /dev/null 2>&1 &
sleep 0.02
{ test "$1" = call || cat "$MIA_RESULTS"/* 2> /dev/null; echo "$3"; } | tee "out/$3"
"#;

/// The plan's tasks, and the files that they must leave.
fn random_plan(rng: &mut Rng) -> (Value, BTreeMap<String, String>) {
    let (mut tasks, mut results, mut files) = (Vec::new(), Vec::<String>::new(), BTreeMap::new());
    for index in 0..TASKS {
        let id = format!("t{index}");
        let count = rng.usize(..3);
        let needs: BTreeSet<_> = rng.choose_multiple(0..index, count).into_iter().collect();
        let mut task = json!({"id": id, "dependencies": needs.iter().map(|it| format!("t{it}")).collect::<Vec<_>>()});
        if rng.bool() {
            task["prompt"] = format!("sh effect.sh shell {id} {id}").into();
            results.push(
                needs
                    .iter()
                    .map(|&it| results[it].as_str())
                    .collect::<String>()
                    + &id
                    + "\n",
            );
            files.insert(id.clone(), results[index].clone());
        } else {
            task["agentCommand"] = "build".into();
            task["prompt"] = format!("Take the steps of [{id}]").into();
            task["writes"] = json!([format!("out/{id}-*")]);
            results.push("Done.".into());
            files.extend((0..STEPS).map(|step| (format!("{id}-{step}"), format!("{id}-{step}\n"))));
        }
        if rng.u8(..3) == 0 {
            task["verify"] = json!([format!("ls out/{id}*")]);
        }
        tasks.push(task);
    }
    (tasks.into(), files)
}

/// The request's task, and the results of the calls that it has made so far.
fn conversation(request: &Value) -> (String, Vec<String>) {
    let messages = request["messages"].as_array().unwrap();
    let texts = |role| {
        messages
            .iter()
            .filter(move |it| it["role"] == role)
            .map(|it| it["content"].to_string())
    };
    let prompt = texts("user").next().unwrap();
    let task = prompt
        .split("steps of [")
        .nth(1)
        .unwrap()
        .split(']')
        .next()
        .unwrap();
    (task.to_owned(), texts("tool").collect())
}

/// Takes its steps in order. One whose outcome is unknown is taken again, as a call of a new name.
fn model(request: &Value) -> Say {
    let (task, results) = conversation(request);
    match results
        .iter()
        .filter(|result| !result.contains("interrupted"))
        .count()
    {
        STEPS => Say::Text("Done.".into()),
        step => {
            let command = format!("sh effect.sh call {task}.{} {task}-{step}", results.len());
            Say::Call("bash", json!({ "command": command }))
        }
    }
}

struct Generation {
    had_yes: bool,
    was_killed: bool,
    events: Vec<Value>,
    /// How many model requests had been made when it ended.
    requests: usize,
}

struct Round {
    project: Project,
    server: ModelServer,
    generations: Vec<Generation>,
}

impl Round {
    /// Starts or resumes the run, and kills it that many events and that much time in.
    fn generation(&mut self, yes: bool, kill: Option<(usize, Duration)>) {
        let id = self
            .generations
            .first()
            .and_then(|_| only_run(&self.project))
            .map(|(id, _)| id);
        let mut command = match &id {
            Some(id) => self.project.command(&["resume", id, "--json"]),
            None => self.project.command(&RUN),
        };
        command.args((yes && id.is_some()).then_some("--yes"));
        command.env("GENERATION", self.generations.len().to_string());
        let mut child = spawn(command);
        let mut lines = BufReader::new(child.stdout.take().unwrap())
            .lines()
            .map_while(Result::ok);
        let mut seen = Vec::new();
        if let Some((events, delay)) = kill {
            seen.extend(lines.by_ref().take(events));
            std::thread::sleep(delay);
            child.kill().unwrap();
        }
        seen.extend(lines);
        let code = child.wait().unwrap().code();
        assert!(
            matches!(code, None | Some(0)) || code == Some(3) && !yes,
            "{code:?}: {seen:#?}"
        );
        self.generations.push(Generation {
            had_yes: yes,
            was_killed: code.is_none(),
            events: seen
                .iter()
                .filter_map(|line| serde_json::from_str(line).ok())
                .collect(),
            requests: self.server.requests().len(),
        });
    }

    fn check_effects(&self, log: &str) {
        let (mut latest, mut begun) = (0, BTreeSet::new());
        for line in log.lines() {
            let [generation, kind, name] = line.split(' ').collect::<Vec<_>>()[..] else {
                panic!("a torn line: {line}");
            };
            let generation: usize = generation.parse().unwrap();
            assert!(
                generation >= latest,
                "an orphan wrote after the resume began: {line}"
            );
            latest = generation;
            let is_first = kind == "tick" || begun.insert(name);
            let is_approved = kind == "shell" && self.generations[generation].had_yes;
            assert!(is_first || is_approved, "repeated in silence: {line}");
            let mut earlier = self.generations[..generation]
                .iter()
                .flat_map(|it| &it.events);
            let had_finished = earlier.any(|event| {
                event["taskId"] == name.split('.').next().unwrap()
                    && (event["type"] == "task.produced" || event["status"] == "succeeded")
            });
            assert!(!had_finished, "finished work ran again: {line}");
        }
    }

    fn check_no_reply_was_bought_twice(&self) {
        let requests = self.server.requests();
        let (mut task_of, mut replies) = (BTreeMap::new(), BTreeMap::<String, usize>::new());
        for generation in &self.generations {
            for event in &generation.events {
                if event["type"] == "task.assigned" {
                    task_of.insert(
                        event["sessionId"].to_string(),
                        event["taskId"].as_str().unwrap().to_owned(),
                    );
                } else if let Some(task) = task_of.get(&event["stream"].to_string()) {
                    *replies.entry(task.clone()).or_default() +=
                        usize::from(event["type"] == "model.replied");
                }
            }
            for (task, results) in requests[generation.requests..].iter().map(conversation) {
                assert!(
                    results.len() >= replies.get(&task).copied().unwrap_or(0),
                    "{task} asked again"
                );
            }
        }
    }
}

/// Returns how many processes were killed before they ended by themselves.
fn round(seed: u64) -> usize {
    let rng = &mut Rng::with_seed(seed);
    let server = ModelServer::start(model);
    let project = Project::on_server(&server.url);
    let (tasks, files) = random_plan(rng);
    project.plan(tasks);
    project.write("effect.sh", EFFECT);
    project.write("out/.keep", "");
    if seed.is_multiple_of(2) {
        git_init(&project);
    }
    let mut round = Round {
        project,
        server,
        generations: Vec::new(),
    };
    for most_events in [70, 30, 30].into_iter().take(rng.usize(1..=3)) {
        let moment = (
            rng.usize(..most_events),
            Duration::from_micros(rng.u64(..25_000)),
        );
        round.generation(rng.bool(), Some(moment));
    }
    round.generation(true, None);

    assert_eq!(only_run(&round.project).unwrap().1, "succeeded");
    for (file, content) in files {
        assert_eq!(
            round.project.read(format!("out/{file}")),
            Some(content),
            "{file}"
        );
    }
    let log = round.project.read("log").unwrap();
    round.check_effects(&log);
    round.check_no_reply_was_bought_twice();
    std::thread::sleep(Duration::from_millis(50));
    assert_eq!(
        round.project.read("log").unwrap(),
        log,
        "an orphan is still writing"
    );
    round.generations.iter().filter(|it| it.was_killed).count()
}

fn rounds(seeds: std::ops::Range<u64>) {
    let count = seeds.clone().count();
    let kills: usize = seeds
        .inspect(|seed| println!("seed {seed}"))
        .map(round)
        .sum();
    println!("{count} rounds, {kills} kills");
    assert!(kills >= count / 2, "only {kills} kills came in time");
}

#[test]
fn a_killed_run_resumes_to_the_same_result() {
    rounds(0..6);
}

mod slow {
    #[test]
    #[ignore = "takes minutes"]
    fn two_hundred_killed_runs_resume_to_the_same_result() {
        super::rounds(1000..1200);
    }
}
