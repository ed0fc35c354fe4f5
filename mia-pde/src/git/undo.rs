use std::collections::BTreeSet;
use std::path::Path;

use mia_errors::Result;

use super::restore::Edits;
use super::snapshot::{GitPath, differences};
use super::{Repository, Snapshot};
use crate::UndoReport;

impl Repository {
    /// Takes back what changed within each pair of snapshots, the last first.
    pub(crate) fn undo(
        &self,
        periods: &[(Snapshot, Snapshot)],
        directory: &Path,
    ) -> Result<UndoReport> {
        let mut recorded = Vec::new();
        for (before, after) in periods {
            recorded.push((
                self.files(&before.tree)?,
                self.files(&after.tree)?,
                self.read_list(&after.left_out)?,
            ));
        }
        let known = recorded
            .iter()
            .flat_map(|(before, after, _)| differences(before, after));
        let backup = self.current_tree(known.cloned())?;
        let current = self.files(&backup)?;

        let mut edits = Edits::new();
        let mut left_alone = BTreeSet::new();
        for (before, after, doubtful) in recorded.iter().rev() {
            for path in differences(before, after) {
                let holds = edits.get(path).map_or(current.get(path), Option::as_ref);
                if holds == after.get(path) && !doubtful.contains(path) {
                    edits.insert(path.clone(), before.get(path).cloned());
                } else if holds != before.get(path) {
                    left_alone.insert(path.clone());
                }
            }
        }
        edits.retain(|path, entry| entry.as_ref() != current.get(path));
        for path in self.obstructed(&edits, &current) {
            edits.remove(&path);
            left_alone.insert(path);
        }
        self.apply(&edits, directory)?;

        let text = |path: &GitPath| String::from_utf8_lossy(path).into_owned();
        let edited = |is_there: bool| {
            let paths = edits
                .iter()
                .filter(|(path, entry)| entry.is_some() == is_there && !left_alone.contains(*path));
            paths.map(|(path, _)| text(path)).collect()
        };
        Ok(UndoReport {
            restored: edited(true),
            removed: edited(false),
            left_alone: left_alone.iter().map(text).collect(),
            backup,
        })
    }
}
