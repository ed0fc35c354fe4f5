//! A whole process that loads a config and lists its agents, beside OpenCode.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use mia_benches::median;

use crate::table::Figure;
use crate::{Result, Row, ensure, path_from};

pub fn compare() -> Result<Vec<Row>> {
    let scratch = tempfile::tempdir()?;
    let (home, project) = (scratch.path().join("home"), scratch.path().join("project"));
    for folder in [&home, &project] {
        std::fs::create_dir(folder)?;
    }
    std::fs::copy(
        path_from("MIA_PEERS_CONFIG")?,
        project.join("opencode.jsonc"),
    )?;
    let measure = |program, arguments| measure(&path_from(program)?, arguments, &home, &project);
    let (their_time, their_bytes) = measure("MIA_PEERS_OPENCODE", &["agent", "list"])?;
    let (our_time, our_bytes) = measure("MIA_PEERS_MIA", &["--trust", "agents"])?;
    let work = "Start, load a config, list its agents";
    let memory = Row {
        work: "The same, peak memory".into(),
        peer: "OpenCode",
        theirs: Figure::Bytes(their_bytes),
        ours: Figure::Bytes(our_bytes),
    };
    Ok(vec![
        Row::timed(work, "OpenCode", their_time, our_time),
        memory,
    ])
}

/// The median seconds and the peak bytes, after a first run that may set up its home.
fn measure(program: &Path, arguments: &[&str], home: &Path, project: &Path) -> Result<(f64, f64)> {
    let run = |command: &mut Command| -> Result<_> {
        command
            .args(arguments)
            .current_dir(project)
            .stdin(Stdio::null());
        command
            .env_clear()
            .env("HOME", home)
            .env("PATH", "/usr/bin:/bin");
        command
            .env("OPENCODE_DISABLE_MODELS_FETCH", "1")
            .env("OPENCODE_DISABLE_AUTOUPDATE", "1");
        let start = Instant::now();
        let output = command.output()?;
        let elapsed = start.elapsed();
        let lists =
            output.status.success() && String::from_utf8_lossy(&output.stdout).contains("explore");
        ensure(
            lists,
            &format!("{} lists its agents: {output:?}", program.display()),
        )?;
        Ok(elapsed)
    };
    run(&mut Command::new(program))?;
    let times = (0..11)
        .map(|_| run(&mut Command::new(program)))
        .collect::<Result<_>>()?;
    // Through GNU time, since a child of this process would start from this process's peak.
    let report = home.join("peak");
    run(Command::new("/usr/bin/time")
        .args(["-f", "%M", "-o"])
        .args([&report, program]))?;
    let kibibytes: f64 = std::fs::read_to_string(report)?.trim().parse()?;
    Ok((median(times).as_secs_f64(), kibibytes * 1024.0))
}
