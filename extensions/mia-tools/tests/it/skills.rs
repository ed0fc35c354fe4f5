use std::sync::Arc;

use mia_agents::testing::ScriptedEngine;
use mia_agents::{Agents, ModelRequest};
use mia_tools::{Skill, Skills};
use serde_json::json;

use crate::project::Project;

fn skill(name: &str, body: &str) -> String {
    format!("---\nname: {name}\ndescription: About {name}\n---\n{body}\n")
}

async fn load(project: &Project, config: &str, name: &str) -> ModelRequest {
    let engine = Arc::new(
        ScriptedEngine::new()
            .calls("skill", json!({ "name": name }))
            .says("done"),
    );
    let agents = project.agents(
        config,
        Agents::builder()
            .engine("script", engine.clone())
            .hook(Skills::new()),
    );
    agents
        .new_session()
        .await
        .unwrap()
        .prompt("go")
        .await
        .unwrap();
    engine.requests().pop().unwrap()
}

#[tokio::test]
async fn the_prompt_lists_what_may_be_loaded_and_the_body_comes_on_demand() {
    let project = Project::with(&[
        (".claude/skills/a/SKILL.md", &skill("open", "Step one.")),
        (".agents/skills/b/SKILL.md", &skill("closed", "Step two.")),
    ]);
    let config = r#"{"permission": {"skill": {"closed": "deny"}}}"#;
    let request = load(&project, config, "open").await;
    assert!(request.system.contains("- open: About open"));
    assert!(!request.system.contains("closed") && !request.system.contains("Step"));
    assert!(
        request
            .messages
            .last()
            .unwrap()
            .text()
            .starts_with("Step one.\n\n[This skill's files are in")
    );
    assert!(
        load(&project, config, "closed")
            .await
            .messages
            .last()
            .unwrap()
            .text()
            .contains("is denied")
    );

    let none = load(
        &project,
        r#"{"permission": {"skill": {"closed": "deny", "open": "deny"}}}"#,
        "open",
    )
    .await;
    assert!(none.tools.iter().all(|tool| tool.name != "skill") && !none.system.contains("skill"));
}

#[test]
fn the_project_beats_the_home_folder_which_beats_the_host() {
    let project = Project::with(&[
        ("../home/.claude/skills/a/SKILL.md", &skill("a", "home")),
        (
            "../home/.config/opencode/skills/b/SKILL.md",
            &skill("b", "home"),
        ),
        (".opencode/skill/group/b/SKILL.md", &skill("b", "project")),
        (
            ".mia-code/skills/c/skill.md",
            "---\ndescription: named by its folder\n---\nproject",
        ),
        (".mia-code/skills/d/SKILL.md", &skill("d", "disabled")),
        (
            ".mia-code/skills/e/SKILL.md",
            "---\ndescription: e\ndisable-model-invocation: true\n---",
        ),
    ]);
    let skills = Skills::new()
        .with_skill(Skill::new("a", "", "host"))
        .without("d");
    let (skills, problems) = skills.discover(&project.loader().load().unwrap());
    let found: Vec<_> = skills
        .iter()
        .map(|skill| (&*skill.name, &*skill.body))
        .collect();
    assert_eq!(
        (found, problems),
        (
            vec![("a", "home"), ("b", "project"), ("c", "project")],
            vec![]
        )
    );
}

#[test]
fn frontmatter_reads_as_people_save_it_or_says_why_not() {
    let clean = "---\nname: pdf\ndescription: Use when: a form is due\n---\nBody\n";
    let utf16 = format!("\u{feff}{clean}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let saved: [(Vec<u8>, Option<&str>); 8] = [
        (clean.into(), None),
        (format!("\u{feff}\n{}", clean.replace('\n', "\r\n")).into(), None),
        (utf16, None),
        ("--- \nName:\t'pdf'\nDescription: >\n  Use when: a\n  form is due\nlicense: MIT\n---\n\nBody".into(), None),
        ("# PDF\nBody".into(), Some("needs a `description`")),
        ("---\nname: pdf\ndescription: x\nBody".into(), Some("no closing `---`")),
        ("---\nname: \"a\\nb\"\ndescription: x\n---".into(), Some("on one line")),
        (b"---\ndescription: caf\xe9 noir\n---".into(), Some("not UTF-8")),
    ];
    for (bytes, problem) in saved {
        let project = Project::with(&[]);
        project.put(".claude/skills/x/SKILL.md", &bytes);
        let (skills, problems) = Skills::new().discover(&project.loader().load().unwrap());
        let found: Vec<_> = skills
            .iter()
            .map(|it| (&*it.name, &*it.description, &*it.body))
            .collect();
        match problem {
            None => assert_eq!(
                (found, problems),
                (vec![("pdf", "Use when: a form is due", "Body")], vec![])
            ),
            Some(words) => assert!(
                found.is_empty() && problems[0].message().contains(words),
                "{problems:?}"
            ),
        }
    }
}

#[test]
fn a_link_out_of_the_project_waits_for_trust() {
    let project = Project::with(&[
        ("../outside/SKILL.md", &skill("far", "")),
        (".claude/skills/pipe/keep", ""),
    ]);
    project.link(".claude/skills/far", "../../../outside");
    project.link(".claude/skills/loop", ".");
    project.fifo(".claude/skills/pipe/SKILL.md");
    for (is_trusted, skills, problems) in [(false, 0, 2), (true, 1, 1)] {
        let found = Skills::new().discover(&project.loader().trust(is_trusted).load().unwrap());
        assert_eq!(
            (found.0.len(), found.1.len()),
            (skills, problems),
            "{found:?}"
        );
    }
}
