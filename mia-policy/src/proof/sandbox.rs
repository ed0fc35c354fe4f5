//! What a sandbox needs to know of a policy.

use std::ops::ControlFlow::Break;
use std::path::PathBuf;

use super::DEFAULT_WORK;
use super::search::{Goal, Search, Work};
use crate::request::{EDIT, EXTERNAL_DIRECTORY};
use crate::rules::{Space, wildcards};
use crate::wildcard::FILLER;
use crate::workspace::with_slash;
use crate::{Action, Approval, Policy, Workspace, edit};

impl Policy {
    /// Whether some file in the project may be changed, with or without asking.
    pub fn may_edit_project(&self, workspace: &Workspace) -> bool {
        let goal = Goal {
            at_most: Some((self, Action::Ask)),
            at_least: None,
        };
        let work = Work::new(DEFAULT_WORK);
        let search = Search::new(EDIT, goal, workspace, &work);
        let step = search.each("*", &[Space::Inside], &mut |_, _| Ok(Break(())));
        step.is_ok_and(|step| step.is_break())
    }

    /// The folders outside the project that rules or approvals open, and in which files may be
    /// changed. A folder is listed even if something below it is restricted, unless that is the
    /// whole project. A pattern with a wildcard before its last `/*` names no folder.
    pub fn writable_folders(&self, workspace: &Workspace, approvals: &[Approval]) -> Vec<PathBuf> {
        let anchors = &workspace.anchors;
        let approved = approvals.iter().map(|it| &it.pattern);
        let patterns = self
            .rules()
            .filter(|rule| rule.action != Action::Deny)
            .map(|rule| &rule.pattern);
        let forms = patterns
            .chain(approved)
            .flat_map(|it| wildcards(it, Space::Outside, Some(anchors)));
        let named = forms.filter_map(|form| {
            let folder = str::from_utf8(form.head()).ok()?;
            (form.is_whole_folders() && folder.len() + 1 == form.len()).then(|| folder.to_owned())
        });
        let mut folders: Vec<_> = named.chain(["/".to_owned()]).collect();
        folders.sort_unstable();
        folders.dedup();
        let is_read_only = !self.may_edit_project(workspace);
        folders.retain(|folder| {
            // Two levels down, since an approval may cover a folder without what is below it.
            let decision = self.decide_with(
                &edit(format!("{folder}{FILLER}/{FILLER}")),
                workspace,
                approvals,
            );
            let mut parts = decision.parts().iter();
            crate::workspace::is_absolute(folder)
                && decision.action() != Action::Deny
                && parts.any(|part| {
                    part.permission == EXTERNAL_DIRECTORY && part.action == Action::Allow
                })
                && !(is_read_only && with_slash(&anchors.root).starts_with(folder))
        });
        folders.dedup_by(|inner, outer| inner.starts_with(outer.as_str()));
        folders
            .iter()
            .map(|folder| workspace.resolve(folder))
            .collect()
    }
}
