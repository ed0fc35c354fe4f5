//! The analysis against bash itself, on lines made up here: if bash runs `mark`, a policy that
//! denies `mark` must not allow the line. Bash runs in a scratch folder with nothing else on its path.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::{Command, Stdio};

use fastrand::Rng;
use mia_policy::{Action, Workspace, bash};

use crate::support::policy;

/// `%` stands for a command, `Q` for one in single quotes, and `B` for one escaped for backticks.
#[rustfmt::skip]
const FRAMES: &[&str] = &[
    ": $(%)", ": \"$(%)\"", ": `B`", ": \"`B`\"", ": <(%)", "(%)", "{ %; }", ": && %", "false || %", ": | %", ": # a\n%", "eval Q", "bash -c Q", "bash <<< Q",
    ": ${a:-$(%)}", ": \"${a:-'$(%)'}\"", ": ${a:-\"$(%)\"}", ": ${PWD#$(%)}", ": $((1 + $(%)))", ": $[$(%)]", "((a = $(%)))", "a=$(%)", "a=(b $(%))", "a[$(%)]=b",
    "[[ a == $(%) ]]", "[[ a =~ (b|$(%)) ]]", "case a in a) %;; esac", "case a in $(%)) ;; esac", "if %; then :; fi", "for a in b; do %; done",
    ": <<E\n$(%)\nE\n:", ": <<-E\n\t`B`\n\tE\n:", ": <<'E'\n%\nE\n:", ": <<E\n%\nE\n:", ": <<< $(%)", "export a=$(%)", "trap Q EXIT", "time %", "! %",
    ": Q", ": \"%\"", ": $'%'", ": # %", ": \\'; %", ": {a,$(%)}", ": ${a:-%}", "command %", "a=b %",
];

#[rustfmt::skip]
const NOISE: &[&str] = &[
    "\\", "\\\n", "'", "\"", "`", "$", "(", ")", "{", "}", "[", "]", "#", ";", "\n", " ", "\t", "\r", "''", "\"\"", "$'", "<", "|", "=", "!", ",", "\nE\n", "\u{a0}",
];

fn line(rng: &mut Rng) -> String {
    let mut line = "mark".to_owned();
    for _ in 0..rng.usize(1..4) {
        let frame = rng.choice(FRAMES).unwrap();
        let piece = |letter| match letter {
            '%' => line.clone(),
            'Q' => format!("'{}'", line.replace('\'', "'\\''")),
            'B' => line.replace('\\', "\\\\").replace('`', "\\`"),
            _ => letter.to_string(),
        };
        line = frame.chars().map(piece).collect();
    }
    for _ in 0..rng.usize(..4) {
        line.insert_str(
            line.floor_char_boundary(rng.usize(..=line.len())),
            rng.choice(NOISE).unwrap(),
        );
    }
    line
}

fn runs_mark(line: &str, folder: &Path) -> bool {
    let mut bash = Command::new(folder.join("bin/bash"));
    bash.args(["-c", line])
        .env_clear()
        .env("PATH", folder.join("bin"))
        .env("FUNCNEST", "3");
    // Reading its output to the end waits for whatever it left running.
    bash.current_dir(folder)
        .stdin(Stdio::null())
        .output()
        .unwrap();
    fs::remove_file(folder.join("marked")).is_ok()
}

#[test]
#[ignore = "starts bash thousands of times"]
fn whatever_bash_runs_is_found() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    fs::create_dir(folder.join("bin")).unwrap();
    symlink("/bin/bash", folder.join("bin/bash")).unwrap();
    fs::write(folder.join("bin/mark"), "#!/bin/sh\n: > marked\n").unwrap();
    fs::set_permissions(folder.join("bin/mark"), fs::Permissions::from_mode(0o755)).unwrap();

    let (policy, workspace) = (policy("allow *; deny bash mark *"), Workspace::pure(folder));
    let is_allowed =
        |line: &String| policy.decide(&bash(line), &workspace).action() == Action::Allow;
    let count = std::env::var("MIA_TEST_LINES").map_or(30_000, |count| count.parse().unwrap());
    let allowed: Vec<_> = (0..count)
        .map(|seed| line(&mut Rng::with_seed(seed)))
        .filter(is_allowed)
        .collect();
    let missed: Vec<_> = allowed
        .iter()
        .filter(|line| runs_mark(line, folder))
        .collect();
    println!(
        "bash ran the {} of {count} lines that were allowed",
        allowed.len()
    );
    assert!(runs_mark(": $(mark)", folder) && !allowed.is_empty());
    assert!(missed.is_empty(), "{} missed: {missed:#?}", missed.len());
}
