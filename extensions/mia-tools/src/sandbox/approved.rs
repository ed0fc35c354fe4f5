//! The folders outside the project that were approved.

use std::path::{Path, PathBuf};

use mia_agents::Context;
use mia_errors::Result;
use mia_policy::{Action, Approval, Part, Request};

use super::grants::{create_if_missing, may_edit};

const EXTERNAL_DIRECTORY: &str = "external_directory";

/// The answers of "always" that this agent holds for outside folders.
pub(super) async fn remembered(cx: &Context) -> Result<Vec<Approval>> {
    let held = cx.agents().approvals().await?.into_iter();
    Ok(held
        .filter(|held| {
            held.agent == cx.agent().key() && held.approval.permission == EXTERNAL_DIRECTORY
        })
        .filter(|held| held.session_id.as_ref().is_none_or(|id| id == cx.root_id()))
        .map(|held| held.approval)
        .collect())
}

pub(super) fn folders(line: &str, approvals: &[Approval], cx: &Context) -> Vec<PathBuf> {
    let mut folders = standing(approvals, cx);
    folders.extend(named_in(line, cx));
    folders.retain(|folder| may_edit(&folder.join("x"), cx));
    folders
}

/// The folders that a rule or a remembered answer spells out. A catch-all spells out none.
fn standing(approvals: &[Approval], cx: &Context) -> Vec<PathBuf> {
    let policy = cx.policy();
    let rules = policy
        .rules()
        .filter(|rule| rule.permission.eq_ignore_ascii_case(EXTERNAL_DIRECTORY));
    let patterns = rules
        .map(|rule| &rule.pattern)
        .chain(approvals.iter().map(|approval| &approval.pattern));
    // Judged again by its real name: a later rule may take it back, or a symlink lead elsewhere.
    let is_allowed = |folder: &PathBuf| {
        let request = Request::new(EXTERNAL_DIRECTORY, folder.join("x").to_string_lossy());
        policy
            .decide_with(&request, cx.workspace(), approvals)
            .action()
            == Action::Allow
    };
    let spelled_out = patterns
        .filter_map(|pattern| folder_of(pattern))
        .filter(|folder| !folder.contains(['*', '?']));
    spelled_out
        .map(|folder| cx.workspace().resolve(&folder.replace("$HOME", "~")))
        .filter(is_allowed)
        .collect()
}

/// The folders that the line names, which were allowed or approved with it, unless it only reads
/// files there.
fn named_in(line: &str, cx: &Context) -> Vec<PathBuf> {
    let decision = cx.decide(&mia_policy::bash(line));
    let parts_for = |permission| {
        decision
            .parts()
            .iter()
            .filter(move |part| part.permission == permission)
    };
    let is_in = |part: &Part, folder: &Path| {
        let path = Path::new(&part.subject);
        path == folder || path.parent() == Some(folder)
    };
    let mut named: Vec<_> = parts_for(EXTERNAL_DIRECTORY)
        .filter_map(|part| folder_of(&part.subject))
        .map(PathBuf::from)
        .collect();
    named.sort();
    named.dedup();
    named.retain(|folder| {
        let is_edited = parts_for("edit").any(|part| is_in(part, folder));
        if is_edited {
            create_if_missing(folder);
        }
        is_edited || !parts_for("read").any(|part| is_in(part, folder))
    });
    named
}

/// `/a/` for `/a/*` and `/a/**`.
fn folder_of(pattern: &str) -> Option<&str> {
    let folder = pattern.strip_suffix('*')?.trim_end_matches('*');
    (folder.starts_with(['/', '~', '$']) && folder.ends_with('/')).then_some(folder)
}
