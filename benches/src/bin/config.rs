//! How long it takes to load a project's config and list its agents: `config [FOLDER...]`.
//! With no folder, it makes a project with 300 rules and 20 Markdown agents.
#![allow(clippy::print_stdout)]

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};

use mia_agents::Config;
use mia_benches::time_per_call;

fn main() -> Result<(), Box<dyn Error>> {
    let scratch = tempfile::tempdir()?;
    let mut folders: Vec<_> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    if folders.is_empty() {
        folders.push(sample(scratch.path())?);
    }
    println!("trusted µs\tuntrusted µs\twith what is held back µs\tagents\tfolder");
    for folder in folders {
        let loader = Config::loader(&folder).home(scratch.path().join("home"));
        let trusting = loader.clone().trust(true);
        let agents = trusting.load()?.agents().len();
        let trusted = time_per_call(3, || trusting.load().map(|it| it.agents().len())).as_micros();
        let untrusted = time_per_call(3, || loader.load().map(|it| it.agents().len())).as_micros();
        let compared =
            time_per_call(1, || loader.load().map(|it| it.held_back().len())).as_micros();
        println!(
            "{trusted}\t{untrusted}\t{compared}\t{agents}\t{}",
            folder.display()
        );
    }
    Ok(())
}

fn sample(scratch: &Path) -> std::io::Result<PathBuf> {
    let project = scratch.join("project");
    fs::create_dir_all(project.join(".opencode/agents"))?;
    let rules: Vec<_> = (0..300)
        .map(|n| format!(r#""tool{n} *": "allow""#))
        .collect();
    let json = format!(
        r#"{{"permission": {{"bash": {{"*": "ask", {}}}}}}}"#,
        rules.join(",\n")
    );
    fs::write(project.join("opencode.json"), json)?;
    for n in 0..20 {
        let agent = format!(
            "---\nmode: subagent\npermission:\n  edit: deny\n---\n{}",
            "Review it. ".repeat(200)
        );
        fs::write(project.join(format!(".opencode/agents/a{n}.md")), agent)?;
    }
    Ok(project)
}
