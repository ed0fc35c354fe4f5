//! A path is judged as what it really names.

use mia_policy::Action::{Allow, Ask, Deny};
use mia_policy::{Policy, Workspace};

use crate::support::{check, policy, project, pure};

#[test]
#[rustfmt::skip]
fn every_spelling_meets_the_same_rule() {
    for pattern in ["secrets/*", "./secrets/*", "~/project/secrets/*", "$HOME/project/secrets/*", "/home/*/secrets/*", "**/secrets/*", "../project/secrets/*"] {
        check(&policy(&format!("deny read {pattern}")), &pure(), "read", &[
            (Deny, &["secrets/a", "./secrets//a", "src/../secrets/a", "../project/secrets/a", "/home/me/project/secrets/a", "~/project/secrets/a", "/../home/me/project/secrets/a"]),
            (Allow, &["secrets", "secrets/../a", "Secrets/a"]),
        ]);
    }
    check(&policy("deny read secrets/*"), &pure().with_cwd("secrets"), "read", &[(Deny, &["a"]), (Allow, &["../a"])]);
}

#[test]
#[rustfmt::skip]
fn in_a_copy_a_rule_holds_for_the_file_and_for_its_original() {
    let copy = pure().for_copy(".git/work/1");
    for pattern in ["secrets/*", "./secrets/*", "~/project/secrets/*", "/home/me/project/secrets/*", "**/secrets/*", "../project/secrets/*"] {
        check(&policy(&format!("deny read {pattern}")), &copy, "read", &[
            (Deny, &["secrets/a", "/home/me/project/.git/work/1/secrets/a", "/home/me/project/secrets/a", "../../../secrets/a"]),
            (Ask, &["/home/me/project/src/a"]),
            (Allow, &["src/a"]),
        ]);
    }
    check(&policy("deny read /home/me/project/.git/*"), &copy, "read", &[(Allow, &["src/a"])]);
}

#[test]
#[rustfmt::skip]
fn letter_case_is_ignored_where_the_disk_does() {
    check(&policy("deny read Secrets/É*"), &pure().with_case_insensitive(true), "read", &[
        (Deny, &["SECRETS/éa", "/HOME/me/Project/secrets/É"]),
        (Ask, &[".ENV"]),
    ]);
}

#[test]
fn a_wildcard_in_the_roots_name_is_plain_text() {
    let workspace = Workspace::pure("/a*");
    check(
        &policy("deny read; allow read ./*"),
        &workspace,
        "read",
        &[(Allow, &["b"]), (Deny, &["/ab/c"])],
    );
}

#[test]
#[rustfmt::skip]
fn outside_the_project_needs_external_directory() {
    check(&policy("allow external_directory /data/*; deny external_directory ~/.ssh/*"), &pure(), "read", &[
        (Allow, &["/data/a", "/data/a/b", "/data/"]),
        (Ask, &["../a", "/home/me/project-2/a", "/data/../a", "/database/a", "/data/a.env"]),
        (Deny, &["~/.ssh/config", "../.ssh/a/b"]),
    ]);
}

#[test]
#[rustfmt::skip]
fn the_defaults_protect_secrets_and_config() {
    let defaults = Policy::builder().protect("/data/store").defaults().protect("state.db").layer(crate::support::rules("allow *")).build().unwrap();
    check(&defaults, &pure(), "read", &[(Ask, &[".env", "a/.env.local", "a.key", "a.pem"]), (Allow, &[".env.example", "environment", "mia-code.json"])]);
    check(&defaults, &pure(), "edit", &[
        (Ask, &["mia-code.jsonc", "a/opencode.json", ".mia-code/agents/a.md", ".git/config", ".git/hooks/a", "~/.config/mia-code/a", "/data/store/a", "state.db"]),
        (Allow, &[".gitignore", "not-mia-code.json", "/data/stored"]),
    ]);
}

#[cfg(unix)]
#[test]
#[rustfmt::skip]
fn symlinks_are_followed() {
    let project = project();
    let root = project.workspace.root();
    let links = [
        ("dangling", "secrets/new.txt"), ("chain", "dangling"), ("docs/up", "../secrets"), ("out", "../home"), ("loop", "loop"),
        ("manual", "docs"), ("named.lock", "docs/a.md"), ("../alias", "project"),
    ];
    links.iter().for_each(|(link, target)| std::os::unix::fs::symlink(target, root.join(link)).unwrap());
    check(&policy("deny edit secrets/*; deny edit *.lock"), &project.workspace, "edit", &[
        (Deny, &["link/db.txt", "link/new/a", "dangling", "chain", "docs/up/a", "docs/up/../secrets/a", "missing/../link/a", "named.lock", "../alias/secrets/a"]),
        (Ask, &["out/a", "loop/a"]),
        (Allow, &["manual/a.md", "link/../a"]),
    ]);
    check(&policy("deny edit; allow edit docs/*"), &project.workspace, "edit", &[(Allow, &["manual/a.md"]), (Deny, &["docs/up/a"])]);
    assert_eq!(project.workspace.resolve("chain"), root.join("secrets/new.txt"));

    let alias = root.with_file_name("alias");
    check(&policy(&format!("deny edit {}/src/*", alias.display())), &Workspace::new(alias), "edit", &[(Deny, &["src/a"]), (Allow, &["a"])]);
}
