//! Finds the agents that `plan` may delegate to.

use std::collections::BTreeMap;

use mia_policy::{Action, Policy, Request, bash};

use super::Stack;

impl Stack {
    /// The subagents that cannot edit, have no free shell, and delegate only to their like.
    pub(super) fn find_read_only(&self) -> Vec<String> {
        let subagents = self
            .drafts
            .usable()
            .filter(|(_, it)| it.agent.mode().is_subagent());
        let subagents: Vec<_> = subagents.map(|(key, _)| key).collect();
        let action = |policy: &Policy, request| policy.decide(&request, &self.workspace).action();
        let candidate = |key: &&str| {
            // The key becomes a pattern, which must match no other agent.
            let policy = self
                .build(Some(key), &[])
                .ok()
                .filter(|_| !key.contains(['*', '?']))?;
            let is_read_only = policy.always_denies("edit")
                && action(&policy, bash("any-program")) > Action::Allow;
            is_read_only.then(|| ((*key).to_owned(), policy))
        };
        let mut read_only: BTreeMap<_, _> = subagents.iter().filter_map(candidate).collect();
        let mut writers: Vec<_> = (subagents
            .iter()
            .filter(|key| !read_only.contains_key(**key)))
        .map(|key| (*key).to_owned())
        .collect();
        while let Some(writer) = writers.pop() {
            let reaches = |_: &String, policy: &mut Policy| {
                action(policy, Request::new("task", &writer)) < Action::Deny
            };
            writers.extend(read_only.extract_if(.., reaches).map(|(key, _)| key));
        }
        read_only.into_keys().collect()
    }
}
