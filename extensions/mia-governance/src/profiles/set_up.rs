//! First-run set-up.

use std::path::Path;

use mia_agents::config::{ConfigEditor, Document};
use mia_errors::{NamedError, Result, names};

use super::{Profiles, built_in_names, expected, team};
use crate::Team;

impl Profiles {
    /// Gives the config at `path` a `team` and a `profile` where it has none, and keeps everything
    /// else in it, comments included. With no `profiles` it is `balanced`. A missing file is created.
    ///
    /// It returns the keys that it added.
    pub fn set_up(
        path: impl AsRef<Path>,
        team: Team,
        profiles: &[&str],
    ) -> Result<Vec<&'static str>> {
        let mut editor = ConfigEditor::open(path.as_ref())?;
        let document = Document::from_jsonc(editor.text(), path.as_ref())?;
        let root = document.root();
        let holders = [
            Some(root.clone()),
            root.get("governance"),
            root.get("lazyopencode"),
        ];
        let values = |key| holders.iter().flatten().filter_map(move |it| it.get(key));

        let defined = values("profiles").flat_map(|it| it.entries().unwrap_or_default());
        let defined: Vec<_> = defined.map(|(name, _)| name).collect();
        let is_known = |name: &str| {
            let mut known = built_in_names().chain(defined.iter().copied());
            known.any(|it| it.eq_ignore_ascii_case(name))
        };
        if let Some(name) = profiles.iter().find(|name| !is_known(name)) {
            let message = format!("{name:?} should be {}", expected(defined.iter().copied()));
            return Err(NamedError::new(names::config::INVALID_FIELD, message).with("value", name));
        }

        let mut added = Vec::new();
        if editor.add(&["team"], &team.to_string())? {
            added.push("team");
        }
        let profiles = if profiles.is_empty() {
            &[team::BALANCED]
        } else {
            profiles
        };
        if values("profile").next().is_none() && editor.add(&["profile"], &profiles)? {
            added.push("profile");
        }
        editor.save()?;
        Ok(added)
    }
}
