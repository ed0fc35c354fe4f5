//! Short ways to write policies and tables of cases.

use std::fs;

use mia_policy::{Action, Policy, Request, Rule, Workspace};
use tempfile::TempDir;

/// Rules written as `ACTION PERMISSION PATTERN`, separated by `; `.
pub(crate) fn rules(text: &str) -> Vec<Rule> {
    let rule = |text: &str| {
        let mut words = text.trim().splitn(3, ' ');
        let action = words.next().unwrap().parse().unwrap();
        Rule::new(words.next().unwrap(), words.next().unwrap_or("*"), action)
    };
    text.split("; ")
        .filter(|it| !it.is_empty())
        .map(rule)
        .collect()
}

/// The defaults, and then one file with these rules.
pub(crate) fn policy(text: &str) -> Policy {
    Policy::builder()
        .defaults()
        .layer(rules(text))
        .build()
        .unwrap()
}

pub(crate) fn pure() -> Workspace {
    Workspace::pure("/home/me/project").with_home("/home/me")
}

/// A project on disk, beside a home folder.
pub(crate) struct Project {
    pub(crate) workspace: Workspace,
    _folder: TempDir,
}

pub(crate) fn project() -> Project {
    let folder = TempDir::new().unwrap();
    let (root, home) = (folder.path().join("project"), folder.path().join("home"));
    for file in [
        "src/main.rs",
        "docs/a.md",
        "secrets/db.txt",
        "README.md",
        "../home/.ssh/config",
    ] {
        fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
        fs::write(root.join(file), "").unwrap();
    }
    #[cfg(unix)]
    std::os::unix::fs::symlink("secrets", root.join("link")).unwrap();
    let workspace = Workspace::new(root).with_home(home);
    Project {
        workspace,
        _folder: folder,
    }
}

/// Decides every subject, and reports all that do not get their action.
#[track_caller]
pub(crate) fn check(
    policy: &Policy,
    workspace: &Workspace,
    permission: &str,
    table: &[(Action, &[&str])],
) {
    let mut wrong = Vec::new();
    for (expected, subjects) in table {
        for subject in *subjects {
            let decision = policy.decide(&Request::new(permission, *subject), workspace);
            if decision.action() != *expected {
                wrong.push(format!("{subject:?} should be {expected}: {decision}"));
            }
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}
