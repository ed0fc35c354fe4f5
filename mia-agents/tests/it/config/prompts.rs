use mia_agents::PromptVariables;

use super::{Setup, USER};

#[test]
fn a_template_is_filled_once_and_unknown_braces_stay() {
    let variables = PromptVariables::new().with("a", "{{b}}").with("b", "B");
    let cases = [
        ("{{a}} {{ b }}", "{{b}} B"),
        ("{{c}} {a} {{a", "{{c}} {a} {{a"),
        ("{\"x\": {{{b}}}}", "{\"x\": {B}}"),
        ("{{ {{b}} }}", "{{ B }}"),
    ];
    for (template, expected) in cases {
        assert_eq!(variables.fill(template), expected);
    }
}

#[test]
fn the_prompt_comes_first_then_instructions_then_the_date() {
    let setup = Setup::new(&[
        (
            ".mia-code/config.json",
            r#"{"agent": {"a": {"name": "Ada", "prompt": "@a.md"}}, "instructions": ["docs/**/*.md", "AGENTS.md", "gone.md"]}"#,
        ),
        (
            ".mia-code/a.md",
            "{{agent.name}} in {{projectRoot}} with {{tools}} for {{user}}\n",
        ),
        (USER, r#"{"instructions": ["STYLE.md"]}"#),
        ("~/.config/mia-code/AGENTS.md", "mine"),
        ("AGENTS.md", "root {{user}}"),
        ("CLAUDE.md", "unused"),
        ("sub/CLAUDE.md", "sub"),
        ("STYLE.md", "style"),
        ("docs/deep/b.md", "deep"),
        ("docs/a.md", "shallow"),
    ]);
    let config = setup.loader_in("sub").load().unwrap();
    let variables = PromptVariables::new()
        .with("tools", "read")
        .with("user", "you")
        .with("date", "2030-01-02");
    let prompt = config.system_prompt(config.agent("a").unwrap(), &variables);
    let last_lines: Vec<_> = prompt
        .split("\n\n")
        .filter_map(|part| part.lines().last())
        .collect();
    let opening = format!("Ada in {} with read for you", setup.path("").display());
    assert_eq!(
        last_lines[..7],
        [
            &opening,
            "mine",
            "root {{user}}",
            "sub",
            "style",
            "shallow",
            "deep"
        ]
    );
    assert!(last_lines[7].contains("Date: 2030-01-02."), "{prompt}");
}

#[test]
fn skill_folders_are_listed_weakest_first() {
    let folders = [
        "~/.claude/skills",
        "~/.config/opencode/skill",
        ".agents/skills",
        ".mia-code/skills",
        "more",
    ];
    let setup = Setup::new(&[
        (
            "opencode.json",
            r#"{"skills": {"paths": ["more", "gone", "~/outside"]}}"#,
        ),
        ("~/outside/x", ""),
    ]);
    folders
        .iter()
        .for_each(|folder| setup.write(&format!("{folder}/a/SKILL.md"), ""));
    let config = setup.untrusted();
    assert_eq!(
        config.skill_folders(),
        folders.map(|folder| setup.path(folder))
    );
    assert_eq!(config.held_back().len(), 1);
}
