//! Without process groups, nothing is known of a command's descendants.

use tokio::process::Command;

pub(super) struct Tree;

impl Tree {
    pub(super) fn prepare(_: &mut Command) -> Self {
        Self
    }

    pub(super) fn started(&mut self, _leader: u32) {}

    pub(super) fn check_group(&mut self) {}

    pub(super) fn signal(&mut self, _kill: bool) -> bool {
        false
    }
}
