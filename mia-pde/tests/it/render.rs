use std::time::Duration;

use mia_errors::{NamedError, Result, names};
use mia_pde::planner::Question;
use mia_pde::render::{self, Color};
use mia_pde::{
    Direction, Executor, Plan, PlanNotes, RunReport, Stage, Task, TaskContext, TaskOutput,
    TaskRunner,
};
use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::plan::sketch;

const HOSTILE: [&str; 16] = [
    "\u{1b}]0;title\u{7}\u{1b}[2J\u{9b}31m",
    "a\r\nb\n\n# c\u{202e}d",
    "<script>alert(1)</script>",
    "\"><img src=x onerror=alert(1)>",
    "</title></svg></pre><!--",
    "\"] --> evil[\"x",
    "%%{init: {\"theme\": \"dark\"}}%%",
    "end",
    "x direction LR",
    "click t0 call alert()",
    "`a` ``b`` **c** _d_ [e](javascript:f) ![g](h)",
    "1. a | b",
    "- [x] ---",
    "&lt; #35; $$x$$ \\",
    "fa:fa-car www.example.com",
    "style t0 fill:#f00;",
];

/// A plan with `text` wherever text can be.
fn plan_of(text: &str) -> Plan {
    let first = Task::new(text, text)
        .with_description(text)
        .with_writes("a")
        .with_expected_output(format!("{text} and more"));
    let second = Task::shell("second", text)
        .with_dependency(text)
        .with_checkpoint();
    let stage = Stage::new(text, Direction::North).with_direction_description(text);
    let mut plan = Plan::new(text, text)
        .with_constraint(text)
        .with_stage(stage.with_tasks([first, second]));
    let mut notes = PlanNotes::default();
    notes.questions.push(Question::new(text, text));
    notes.attach_to(&mut plan);
    plan
}

/// Answers with the prompt, after the task's `ms`. It fails a task whose id starts with "bad".
struct Echo;

#[async_trait::async_trait]
impl TaskRunner for Echo {
    async fn run(&self, cx: &TaskContext) -> Result<TaskOutput> {
        let task = cx.task();
        if let Some(millis) = task.extra.get("ms").and_then(|it| it.as_u64()) {
            tokio::time::sleep(Duration::from_millis(millis)).await;
        }
        match task.id.starts_with("bad") {
            true => Err(NamedError::new(names::tool::EXECUTION_FAILED, &task.prompt)),
            false => Ok(task.prompt.clone().into()),
        }
    }
}

fn run(mut plan: Plan) -> RunReport {
    for task in plan.stages.iter_mut().flat_map(|stage| &mut stage.tasks) {
        (task.agent_command, task.checkpoint) = (None, false);
    }
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    runtime.block_on(async { Executor::new(Echo).execute(plan).finish().await.unwrap() })
}

fn report_of(text: &str) -> RunReport {
    let mut plan = plan_of(text);
    plan.stages[0].tasks.push(Task::new("bad", text));
    run(plan)
}

#[test]
fn the_terminal_shows_all_that_an_approver_needs() {
    let plan = Plan::new("wf", "Ship it")
        .with_constraint("Keep the API")
        .with_stage(
            Stage::new("a", Direction::East)
                .with_task(Task::new("look", "Look around\nwell").with_agent_command("explore")),
        )
        .with_stage(
            Stage::new("b", Direction::West).with_task(
                Task::shell("test", "make test")
                    .with_verify("true")
                    .with_checkpoint(),
            ),
        );
    let expected = "\
Plan: Ship it
2 tasks: EAST 1 → SOUTH 0 → WEST 1 → NORTH 0

1. EAST · Vision & Inquiry
  • look [explore]  Look around

2. WEST · Integration
  • test [shell]
      runs: $ make test
      after: stage 1
      verify: $ true
      checkpoint: asks for approval first

Constraint: Keep the API
";
    assert_eq!(render::terminal(&plan, Color::Off), expected);
    assert!(
        render::terminal(&plan, Color::On).contains("\x1b[38;2;0;0;0;48;2;255;215;0m EAST \x1b[0m")
    );
}

#[test]
fn hostile_text_cannot_steer_a_terminal() {
    let escapes = |text| {
        render::terminal(&plan_of(text), Color::On)
            .matches('\x1b')
            .count()
    };
    for text in HOSTILE {
        let shown = render::terminal(&plan_of(text), Color::Off);
        assert!(
            !shown.contains(|c: char| (c.is_control() && c != '\n') || c == '\u{202e}'),
            "{shown:?}"
        );
        assert!(
            !shown.lines().any(|line| line.starts_with(['#', 'b'])),
            "{shown}"
        );
        assert_eq!(escapes(text), escapes("plain"));
    }
}

#[test]
fn hostile_text_adds_no_markdown() {
    let markup = |text| {
        let markdown = render::markdown(&plan_of(text));
        let events = Parser::new_ext(&markdown, Options::all());
        let is_text = |it: &Event<'_>| {
            matches!(
                it,
                Event::Text(_) | Event::Code(_) | Event::Start(Tag::Paragraph) | Event::End(_)
            )
        };
        events
            .filter(|it| !is_text(it))
            .map(|it| format!("{it:?}"))
            .collect::<Vec<_>>()
    };
    for text in HOSTILE {
        assert_eq!(markup(text), markup("plain"), "{text}");
    }
}

#[test]
fn hostile_text_stays_inside_mermaids_labels() {
    let outside = |text| {
        render::mermaid(&plan_of(text))
            .split('"')
            .step_by(2)
            .collect::<String>()
    };
    for text in HOSTILE {
        assert_eq!(outside(text), outside("plain"));
        let chart = render::mermaid(&plan_of(text));
        assert!(
            !chart
                .split('"')
                .skip(1)
                .step_by(2)
                .any(|label| label.contains(['<', '%', '`', '\n', '&'])),
            "{chart}"
        );
    }
}

#[test]
fn hostile_text_adds_no_html() {
    let marks = |text| {
        let page = render::html(&report_of(text));
        // A request of several lines is shown again in full.
        let page = page.replace("<pre>", "").replace("</pre>", "");
        ['<', '>', '"', '\x1b'].map(|mark| page.matches(mark).count())
    };
    for text in HOSTILE {
        assert_eq!(marks(text), marks("plain"), "{text}");
    }
    assert!(
        render::html(&report_of(HOSTILE[2]))
            .contains("<pre>&lt;script&gt;alert(1)&lt;/script&gt;</pre>")
    );
}

fn two_wide_stages(width: usize) -> Plan {
    let stage = |name: &str| {
        let tasks = (0..width).map(|n| Task::new(format!("{name}{n:06}"), "work"));
        Stage::new(name, Direction::South).with_tasks(tasks)
    };
    Plan::new("wide", "")
        .with_stage(stage("a"))
        .with_stage(stage("b").with_task(Task::new("bad", "boom")))
}

#[test]
fn views_of_large_plans_are_linear_or_bounded() {
    let (small, large) = (two_wide_stages(600), two_wide_stages(2400));
    assert!(
        render::terminal(&large, Color::Off).len() < 5 * render::terminal(&small, Color::Off).len()
    );
    assert!(render::markdown(&large).len() < 5 * render::markdown(&small).len());
    assert!(render::mermaid(&large).ends_with("(2401 tasks)\"]:::south\n  s0 --> s1\n"));
    let (small, large) = (render::html(&run(small)), render::html(&run(large)));
    assert!(large.len() < small.len() + small.len() / 20);
    assert!(large.contains("Showing 500 of 4801 tasks") && large.contains("<b>bad</b>"));
}

#[test]
fn an_invalid_plan_can_still_be_shown() {
    let plan = sketch("a:b b:a,ghost");
    assert!(render::terminal(&plan, Color::Off).contains("after: a, ghost"));
    assert!(render::markdown(&plan).contains("after: a, ghost"));
    assert!(render::mermaid(&plan).contains("t1["));
}

mod slow {
    use std::process::Command;

    use serde_json::{Value, json};

    use super::*;

    /// Opens a page that sets its title to JSON, and returns that.
    fn in_chromium(page: &str) -> Value {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("page.html");
        std::fs::write(&path, page).unwrap();
        let output = Command::new("chromium")
            .args([
                "--headless",
                "--no-sandbox",
                "--disable-gpu",
                "--disable-background-networking",
            ])
            .args([
                "--host-resolver-rules=MAP * ~NOTFOUND",
                "--virtual-time-budget=60000",
                "--dump-dom",
            ])
            .arg(format!("--user-data-dir={}", folder.path().display()))
            .arg(&path)
            .output()
            .unwrap();
        let dom = String::from_utf8(output.stdout).unwrap();
        let title = dom
            .split("<title>")
            .nth(1)
            .and_then(|it| it.split("</title>").next());
        let title = title
            .unwrap()
            .replace("&lt;", "<")
            .replace("&gt;", ">")
            .replace("&amp;", "&");
        serde_json::from_str(&title).unwrap()
    }

    fn page(head: &str, inputs: &[String], body: &str) -> String {
        let inputs = json!(inputs).to_string().replace('<', "\\u003c");
        format!(
            "<meta charset=utf-8><title>null</title>{head}<body><script>(async () => {{ const found = [];
             for (const input of {inputs}) {{ try {{ {body} }} catch (error) {{ found.push(String(error)) }} }}
             document.title = JSON.stringify(found) }})()</script>"
        )
    }

    #[test]
    #[ignore = "needs Chromium and Mermaid: .ci/install/mermaid.sh"]
    fn mermaid_draws_hostile_text_as_text() {
        let peers = std::env::var("MIA_TEST_PEERS").unwrap();
        let head = format!("<script src=\"file://{peers}/mermaid/mermaid.min.js\"></script>");
        let plans = HOSTILE
            .map(plan_of)
            .into_iter()
            .chain([sketch("a b:a | c | d"), two_wide_stages(600)]);
        let charts: Vec<_> = plans.map(|plan| render::mermaid(&plan)).collect();
        let body = "const box = document.createElement('div');
            box.innerHTML = (await mermaid.render('m' + found.length, input)).svg;
            found.push({
                labels: [...box.querySelectorAll('.node')].map(node => node.textContent),
                markup: box.querySelectorAll('a, img, script, strong, em, code, i, li, math').length,
            })";
        let found = in_chromium(&page(&head, &charts, body));
        for (index, text) in HOSTILE.iter().enumerate() {
            let label = mia_runtime::text::one_line(text);
            let expected = json!({"labels": [label, "second"], "markup": 0});
            // Mermaid may drop a space between two entity codes.
            assert_eq!(
                found[index].to_string().replace(' ', ""),
                expected.to_string().replace(' ', "")
            );
        }
        let nodes = |index: usize| {
            found[HOSTILE.len() + index]["labels"]
                .as_array()
                .map(Vec::len)
        };
        assert_eq!([nodes(0), nodes(1)], [Some(4), Some(2)]);
    }

    #[test]
    #[ignore = "needs Chromium: .ci/install/mermaid.sh"]
    fn a_browser_reads_hostile_results_as_text() {
        let reports = HOSTILE.map(|text| render::html(&report_of(text)));
        let body = "const report = new DOMParser().parseFromString(input, 'text/html');
            found.push({
                result: report.querySelector('#task-0 pre').textContent,
                drawn: report.querySelectorAll('.node, .bar').length,
                active: report.querySelectorAll('script, [src], [onerror], [href]:not([href^=\"#\"])').length,
            })";
        let found = in_chromium(&page("", &reports, body));
        for (index, text) in HOSTILE.iter().enumerate() {
            let result = mia_runtime::text::printable(text);
            assert_eq!(
                found[index],
                json!({"result": result, "drawn": 6, "active": 0})
            );
        }
    }
}
