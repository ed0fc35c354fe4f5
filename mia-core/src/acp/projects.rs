//! The `Mia` of each folder that the editor works in.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use mia_errors::Result;
use tokio::sync::Mutex;

use super::link::invalid;
use crate::Mia;

pub(super) struct Projects<Open> {
    open: Open,
    /// Held while a project opens, so that none opens twice.
    opened: Mutex<BTreeMap<PathBuf, Mia>>,
}

impl<Open, F> Projects<Open>
where
    Open: Fn(PathBuf) -> F,
    F: Future<Output = Result<Mia>>,
{
    pub(super) fn new(open: Open) -> Self {
        Self {
            open,
            opened: Mutex::default(),
        }
    }

    pub(super) async fn of(&self, cwd: &Path) -> Result<Mia> {
        let folder = resolved(cwd)?;
        let mut opened = self.opened.lock().await;
        if let Some(mia) = opened.get(&folder) {
            return Ok(mia.clone());
        }
        let mia = (self.open)(folder.clone()).await?;
        opened.insert(folder, mia.clone());
        Ok(mia)
    }

    pub(super) async fn folders(&self) -> Vec<PathBuf> {
        self.opened.lock().await.keys().cloned().collect()
    }

    pub(super) async fn dispose(&self) -> Result<()> {
        let opened = std::mem::take(&mut *self.opened.lock().await);
        let mut outcome = Ok(());
        for mia in opened.into_values() {
            outcome = outcome.and(mia.dispose().await);
        }
        outcome
    }
}

/// The folder's one name, without links.
pub(super) fn resolved(cwd: &Path) -> Result<PathBuf> {
    let problem = match cwd.canonicalize() {
        _ if cwd.is_relative() => "is not an absolute path".to_owned(),
        Ok(folder) if folder.is_dir() => return Ok(folder),
        Ok(_) => "is not a folder".to_owned(),
        Err(error) => format!("cannot be opened ({error})"),
    };
    let cwd = cwd.display();
    Err(invalid(format!(
        "`{cwd}` {problem}; open a project's folder in the editor"
    )))
}
