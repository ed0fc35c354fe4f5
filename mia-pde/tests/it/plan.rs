use mia_errors::names;
use mia_pde::{Direction, ExecutionType, Graph, Order, Plan, Stage, Task, Wait};
use serde_json::{Value, json};

/// `"a b:a | c"` is two stages, in which `b` depends on `a`. A stage that starts with `>` is
/// sequential, and one that ends with `!` has a checkpoint after it.
pub(crate) fn sketch(text: &str) -> Plan {
    let mut plan = Plan::new("wf", "Test");
    for (index, words) in text.split('|').enumerate() {
        let mut stage = Stage::new(format!("s{index}"), Direction::ALL[index % 4]);
        for word in words.split_whitespace() {
            stage = match word {
                ">" => stage.with_execution_type(ExecutionType::Sequential),
                "!" => stage.with_checkpoint_after(),
                _ => {
                    let mut ids = word.split([':', ',']);
                    let task = Task::new(ids.next().unwrap(), "do it");
                    stage.with_task(ids.fold(task, Task::with_dependency))
                }
            };
        }
        plan = plan.with_stage(stage);
    }
    plan
}

fn example() -> Value {
    json!({
        "workflowId": "wf", "overallIntention": "Add a flag", "owner": {"team": [1, 2]},
        "stages": [{
            "stageId": "s1", "direction": "EAST", "directionDescription": "Vision & Inquiry",
            "executionType": "sequential", "checkpointAfter": false, "note": null,
            "tasks": [{
                "id": "find", "description": "Find // it,]", "agentCommand": "explore",
                "prompt": "List \"them\" /* all */", "expectedOutputs": ["A list"],
                "dependencies": [], "weight": 1.5
            }]
        }]
    })
}

#[test]
fn unknown_fields_survive_a_round_trip() {
    let plan = Plan::parse(example().to_string()).unwrap();
    assert_eq!(serde_json::to_value(&plan).unwrap(), example());
}

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    let clean = serde_json::to_string_pretty(&example()).unwrap();
    let variants = [
        format!("\u{feff}{clean}").into_bytes(),
        format!("\u{feff}{clean}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect(),
        clean.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        clean.replace('\n', "\r\n").into_bytes(),
        format!("// a plan\n/* of\nours */{clean} // end").into_bytes(),
        clean
            .replace("\"A list\"", "\"A list\", // one\n")
            .into_bytes(),
        clean.replace("\n}", ",\n}").into_bytes(),
        clean
            .replace("EAST", "east")
            .replace("sequential", "Sequential")
            .into_bytes(),
        clean.replace("[]", "null").into_bytes(),
        format!("```json\n{clean}\n```\n").into_bytes(),
        format!("Here \"it is:\r\n~~~\r\n{clean}\r\n~~~\r\nand/or").into_bytes(),
    ];
    for variant in variants {
        assert_eq!(Plan::parse(&variant), Plan::parse(&clean), "{variant:?}");
    }
}

#[test]
fn unreadable_input_says_where_and_why() {
    let deep = format!(
        r#"{{"stages":[],"x":{}{}}}"#,
        "[".repeat(999),
        "]".repeat(999)
    );
    let cases = [
        (
            "{\n \"é\": 1 \"b\": 2}",
            "plan.parse_failed",
            "line 2, column 9",
        ),
        (
            "{\"stages\": [,]}",
            "plan.parse_failed",
            "line 1, column 13",
        ),
        (
            "{\"stages\": []} /* open",
            "plan.parse_failed",
            "line 1, column 16",
        ),
        (" // nothing\n", "plan.parse_failed", "is empty"),
        ("```\n{,}\n```", "plan.parse_failed", "line 2, column 2"),
        ("```json {} ```", "plan.parse_failed", "code fence"),
        (
            "```\n{}\n```\n```\n{}\n```",
            "plan.parse_failed",
            "code fence",
        ),
        ("[1]", "plan.parse_failed", "not a plan"),
        ("{\"name\": 1}", "plan.parse_failed", "not a plan"),
        (
            r#"{"stages":[{"direction":"up"}]}"#,
            "plan.invalid",
            "stages[0].direction: `up` is not one of EAST",
        ),
        (
            r#"{"stages":[{"direction":"EAST","tasks":[{"retries":-1}]}]}"#,
            "plan.invalid",
            "tasks[0].retries",
        ),
        (&deep, "plan.invalid", "recursion limit"),
    ];
    for (text, name, words) in cases {
        let error = Plan::parse(text).unwrap_err();
        assert!(
            error.name() == name && error.message().contains(words),
            "{text}: {error}"
        );
    }
}

#[test]
fn validation_reports_every_problem_with_its_path() {
    let mut plan = sketch("build:biuld2 build2 build a:b b:a | c:c");
    plan.stages[1]
        .tasks
        .push(Task::new(" ", "").with_agent_command("rm -rf\u{1b}"));
    let error = plan.validate(|command| command == "explore").unwrap_err();
    assert_eq!(error.name(), names::plan::INVALID);
    let expected = [
        "stages[0].tasks[2].id: duplicate id `build`; stages[0].tasks[0] has it too",
        "stages[1].tasks[1].id: the id is empty",
        "stages[1].tasks[1].prompt: the prompt is empty",
        "stages[1].tasks[1].agentCommand: unknown agentCommand `rm -rf\\u{1b}`",
        "stages[0].tasks[0].dependencies[0]: unknown dependency `biuld2`; did you mean `build2`?",
        "stages[0].tasks[3].dependencies: dependency cycle: a -> b -> a",
        "stages[1].tasks[0].dependencies: dependency cycle: c -> c",
    ];
    let issues = error.issues();
    assert_eq!(issues.len(), expected.len(), "{issues:#?}");
    for (issue, expected) in issues.iter().zip(expected) {
        assert!(issue.to_string().starts_with(expected), "{issue}");
    }
    assert!(
        sketch("")
            .validate(|_| true)
            .unwrap_err()
            .message()
            .contains("empty")
    );
}

#[test]
fn a_cycle_through_the_order_says_so() {
    let error = Graph::new(&sketch("a:b | b").with_order(Order::Stages)).unwrap_err();
    assert!(
        error
            .message()
            .contains("a -> b -> (stage s0) -> a; some of these waits"),
        "{error}"
    );
}

#[test]
fn the_graph_says_what_really_waits() {
    let cases = [
        ("a b | c d:a,a", None, "a b c:S0 d:a"),
        ("a:c b | c d", None, "a:c b c d"),
        ("a b | c d:a", Some(Order::Dependencies), "a b c d:a"),
        ("a b | c d:a", Some(Order::Stages), "a b c:S0 d:a,S0"),
        ("a b | c:b d:a", Some(Order::Sequential), "a b:a c:b d:a,c"),
        ("a | > b c", None, "a b:S0 c:b,S0"),
        ("a ! | b:a | c", Some(Order::Dependencies), "a b:a,S0 c:S0"),
        ("a:b ! | b c", None, "a:b b c:S0"),
    ];
    for (text, order, expected) in cases {
        let mut plan = sketch(text);
        plan.order = order;
        let graph = Graph::new(&plan).unwrap();
        let describe = |(index, task): (usize, &Task)| {
            let waits = graph.waits_for(index).map(|wait| match wait {
                Wait::Task(need) => graph.task(&plan, need).id.clone(),
                Wait::Stages(stage) => format!("S{stage}"),
            });
            let line = format!("{}:{}", task.id, waits.collect::<Vec<_>>().join(","));
            line.trim_end_matches(':').to_owned()
        };
        let actual: Vec<_> = plan.tasks().enumerate().map(describe).collect();
        assert_eq!(actual.join(" "), expected, "{text} {order:?}");
    }
}

#[test]
fn a_long_chain_needs_no_stack() {
    let count = 100_000;
    let link = |index| {
        Task::new(format!("t{index}"), "go").with_dependency(format!("t{}", (index + 1) % count))
    };
    let stage = Stage::new("s", Direction::South).with_tasks((0..count).map(link));
    let mut plan = Plan::new("wf", "Test").with_stage(stage);
    assert!(
        Graph::new(&plan)
            .unwrap_err()
            .message()
            .contains("(99976 more) -> t0")
    );
    plan.stages[0].tasks[count - 1].dependencies.clear();
    let graph = Graph::new(&plan).unwrap();
    assert_eq!(
        (graph.depth(0), graph.remaining(count - 1)),
        (count - 1, count)
    );
}
