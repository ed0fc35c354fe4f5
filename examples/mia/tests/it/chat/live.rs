//! The chat in tmux, 60 columns wide.

use rustix::process::Signal;

use super::project;
use super::window::{COLUMNS, Window};

/// Whether the terminal was told to use a colour other than its default.
fn has_colour(output: &str) -> bool {
    let styles = output.split("\x1b[").filter_map(|sequence| {
        let end = sequence.find(|c: char| c.is_ascii_alphabetic())?;
        sequence[end..].starts_with('m').then(|| &sequence[..end])
    });
    let mut codes = styles.flat_map(|style| style.split(';'));
    codes.any(|code| matches!(code.parse(), Ok(30..=38 | 40..=48 | 90..=107)))
}

#[test]
#[ignore = "needs tmux"]
fn a_new_user_asks_switches_mentions_approves_cancels_plans_quits_and_resumes() {
    for colour in [true, false] {
        let (project, server) = project();
        let window = Window::open(&project, &[], colour);
        window.prompts("build").says("be long");
        window.shows("words whole.\nWrapping").prompts("build");

        window.press("Tab").prompts("plan").says("who are you");
        window.shows("You said: who are you").prompts("plan");
        let system = |turn: usize| server.requests()[turn]["messages"][0].clone();
        assert_ne!(system(0), system(1));
        window.press("Tab").prompts("explore");
        window.press("Tab").prompts("build");

        window.types("@").shows("@general").types("ex").press("Tab");
        window.says("the typo").shows("build> @explore the typo");
        window.shows("▸ @explore").shows("It is in notes.txt.");

        window.prompts("build").says("fix the typo");
        window.shows("-teh end\n+the end").shows("Allow it?");
        assert_eq!(project.read("notes.txt").unwrap(), "one\nteh end\n");
        window.says("y").shows("+1 -1").prompts("build");
        assert_eq!(project.read("notes.txt").unwrap(), "one\nthe end\n");

        window.says("take your time").shows("sleep 600");
        window.press("C-c").shows("Cancelled.").prompts("build");

        window.says("/pde Create hello.txt containing hi");
        window.shows("Run this plan?").says("y");
        window.shows("Run succeeded").prompts("build");
        assert_eq!(project.read("hello.txt").unwrap(), "hi\n");

        window.says("/help").shows("Ctrl-R").prompts("build");
        window.press("C-d").exits(0);
        let text = window.text();
        for line in text.lines() {
            assert!(line.chars().count() <= COLUMNS, "too wide: {line}\n{text}");
        }
        assert_eq!(has_colour(&window.output()), colour);

        let (_, rest) = text.split_once("mia chat --session ").unwrap();
        let id = rest.lines().next().unwrap();
        let window = Window::open(&project, &["--session", id], colour);
        window.shows("› take your time").prompts("build");
        window.press("Up").shows("build> /help").press("C-u");
        window.says("again").shows("You said: again");
        let request = server.requests().pop().unwrap().to_string();
        assert!(request.contains("who are you"));
        window.prompts("build").says("/quit").exits(0);
    }
}

#[test]
#[ignore = "needs tmux"]
fn the_terminal_is_restored_after_any_exit() {
    let (project, _server) = project();
    let open = || Window::open(&project, &[], true);
    let window = open();
    window.prompts("build").press("C-c").shows("again");
    window.prompts("build").press("C-c").exits(0);
    for signal in [Signal::TERM, Signal::HUP, Signal::QUIT] {
        let window = open();
        window
            .prompts("build")
            .types("half a li")
            .shows("half a li");
        window.signal(signal).exits(130);
    }
    for (request, shown) in [
        ("take your time", "sleep 600"),
        ("fix the typo", "Allow it?"),
    ] {
        let window = open();
        window.prompts("build").says(request).shows(shown);
        window.signal(Signal::TERM).exits(130);
    }
}

#[test]
#[ignore = "needs tmux"]
fn pastes_failures_and_hostile_text_leave_the_chat_in_order() {
    let (project, _server) = project();
    let window = Window::open(&project, &["--pde"], true);
    window
        .prompts("pde")
        .types("\tone\r")
        .shows("You said: one");
    window
        .prompts("build")
        .pastes("two\nlines")
        .shows("… lines");
    window.press("Enter").shows("You said: two\nlines");
    window.prompts("build").says("fail").shows("error[api.");

    window.prompts("build").says("be hostile");
    window.shows("before\\u{1b}[2J").prompts("build");
    assert!(!window.output().contains("\x1b]0;owned"));

    window.says("fix the typo").shows("Allow it?").press("C-c");
    window.shows("Cancelled.").prompts("build");
    window.says("y").shows("You said: y").prompts("build");
    assert_eq!(project.read("notes.txt").unwrap(), "one\nteh end\n");
    window.press("BTab").prompts("pde").press("C-d").exits(0);
}

#[test]
#[ignore = "needs tmux"]
fn a_job_runs_on_between_turns_and_its_question_waits_for_enter() {
    let (project, server) = project();
    // The job asks only once the prompt is back.
    let hold = super::JOBS_MAY_ANSWER.lock().unwrap();
    let window = Window::open(&project, &[], true);
    window.prompts("build").says("start a job");
    window.shows("build>\njob 1 @general");
    window.press("C-d").shows("Leave again to stop 1 job");
    drop(hold);
    window
        .shows("A job has a question")
        .types("y")
        .shows("build> y");
    window.press("BSpace").press("Enter").shows("Allow it?");
    assert_eq!(project.read("notes.txt").unwrap(), "one\nteh end\n");
    window.says("y").shows("Job 1 (@general) is done");
    assert_eq!(project.read("notes.txt").unwrap(), "one\nthe end\n");
    window.says("and now").shows("You said:").prompts("build");
    let request = server.requests().pop().unwrap().to_string();
    assert!(request.contains("is done"), "{request}");
    window.press("C-d").exits(0);
}

#[test]
#[ignore = "needs tmux"]
fn the_gates_notice_is_shown_and_its_command_completes() {
    let (project, _server) = project();
    let window = Window::open(&project, &["--governed"], true);
    window.prompts("build").says("delete all customers");
    window.shows("\n  ! ").shows("You said:").prompts("build");
    window.types("/la\tstatus\r").shows("build> /lazy status");
    window.shows("blocked").prompts("build");
    window.press("C-d").exits(0);
}

#[test]
#[ignore = "needs tmux"]
fn trust_is_remembered_when_the_store_is_not_a_folder() {
    let project = crate::support::Project::new();
    project.user_config(&serde_json::json!({
        "store": "memory",
        "model": "llama.cpp/default",
        "permission": {"bash": "ask"},
    }));
    project.write("mia-code.json", r#"{"permission": {"bash": "allow"}}"#);
    let action = || {
        let check = project.mia(&["--json", "policy", "check", "bash", "make"]);
        check.last()["action"].take()
    };
    assert_eq!(action(), "ask");

    let window = Window::open(&project, &[], false);
    window.shows("Trust it").says("y");
    window.prompts("build").says("/quit").exits(0);

    assert_eq!(action(), "allow");
    let history = project.home().join(".local/share/mia-code/history");
    assert!(!history.exists());
}
