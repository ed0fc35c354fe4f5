//! Remembered approvals.

use mia_policy::Action::{Allow, Ask, Deny};
use mia_policy::{Approval, Request, bash, edit, read};

use crate::support::{policy, pure};

#[test]
#[rustfmt::skip]
fn a_suggestion_is_narrow_and_settles_its_request() {
    let policy = policy("ask *; allow read; ask read *.env");
    let table: &[(Request, &[&str])] = &[
        (bash("ls -l a"), &["ls *"]),
        (bash("git status -s && CI=1 npm run test -- a; git status"), &["git status *", "npm run test *"]),
        (bash("gh pr view 1"), &["gh pr view *"]),
        (bash("git -C a status"), &["git -C a status"]),
        (bash("git"), &["git"]),
        (bash("PATH=. ls"), &["PATH=. ls *"]),
        (bash("python3 a.py"), &["python3 a.py"]),
        (bash("sudo ls"), &["sudo ls", "ls *"]),
        (bash("git push --force"), &["git push --force"]),
        (bash("git branch -D 'a*'"), &["git branch -D 'a?'"]),
        (bash("echo > a"), &["a", "echo *"]),
        (edit("./src/a*.rs"), &["src/a?.rs"]),
        (edit("./~"), &["./~"]),
        (read("/data/a/b"), &["/data/a/*"]),
        (read("~/a"), &["/home/me/?"]),
        (Request::new("webfetch", "https://example.com/a"), &["https://example.com/a"]),
        (Request::new("lookup", "*"), &["*"]),
    ];
    for (request, expected) in table {
        let approvals = policy.decide(request, &pure()).suggested_approvals();
        assert_eq!(approvals.iter().map(|it| &it.pattern).collect::<Vec<_>>(), *expected);
        assert_eq!(policy.decide_with(request, &pure(), &approvals).action(), Allow, "{request}");
    }
}

#[test]
#[rustfmt::skip]
fn an_approval_lifts_only_what_was_shown() {
    let policy = policy("ask bash; deny bash git push origin *; deny read secrets/*");
    let approvals = [("bash", "git *"), ("bash", "cat *"), ("read", "*"), ("external_directory", "/home/me/?")];
    let approvals = approvals.map(|(permission, pattern)| Approval::new(permission, pattern));
    let table = [
        (bash("git push"), Allow), (bash("git push origin"), Deny), (bash("git push --force"), Ask), (bash("git $X"), Ask), (bash("./git log"), Ask),
        (bash("git log; ls"), Ask), (bash("cat $F"), Ask), (read("secrets/a"), Deny), (read("~/a"), Allow), (read("~/.ssh/a"), Ask),
    ];
    for (request, expected) in table {
        assert_eq!(policy.decide_with(&request, &pure(), &approvals).action(), expected, "{request}");
    }
    for line in ["ls; git push origin", "$X"] {
        assert_eq!(policy.decide(&bash(line), &pure()).suggested_approvals(), []);
    }
}
