//! `<agent>.md` and `<agent>_append.md`, in a folder beside the config.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path};

use mia_agents::config::{ExtensionContext, Layer};
use mia_errors::Result;
use mia_policy::Source;

use super::{NAME, Presets, SlimFiles, folders, key_of, specialist_keys};

#[derive(Clone)]
pub(super) struct PromptPart {
    pub(super) layer: Layer,
    pub(super) source: Source,
    pub(super) text: String,
}

/// The strongest file of each kind, by agent. One that cannot be read costs only its agent.
#[derive(Default)]
pub(super) struct PromptFiles {
    pub(super) replacing: BTreeMap<String, (Layer, Result<PromptPart>)>,
    pub(super) appending: BTreeMap<String, (Layer, Result<PromptPart>)>,
}

impl PromptFiles {
    /// Reads the files of every preset, so that a switch does not change the project's fingerprint.
    pub(super) fn read(
        context: &mut ExtensionContext<'_, '_>,
        files: &SlimFiles,
        presets: &Presets,
    ) -> Self {
        let mut found = Self::default();
        let keys = agent_keys(files);
        for folder in folders(context) {
            let names = presets.names.iter().filter(|name| is_file_name(name));
            for preset in std::iter::once(None).chain(names.map(Some)) {
                let inner = Path::new(NAME).join(preset.map_or("", String::as_str));
                if !folder.path.join(&inner).is_dir() {
                    continue;
                }
                let is_in_force = preset.is_none() || preset == presets.active.as_ref();
                for key in &keys {
                    let kinds = [
                        ("", &mut found.replacing),
                        ("_append", &mut found.appending),
                    ];
                    for (suffix, strongest) in kinds {
                        let name = inner.join(format!("{key}{suffix}.md"));
                        let text = context.read_text(folder, &name).transpose();
                        let Some(text) = text.filter(|_| is_in_force) else {
                            continue;
                        };
                        let part = text.map(|text| PromptPart {
                            layer: folder.layer,
                            source: Source::file(folder.path.join(name), 1),
                            text: text.trim().to_owned(),
                        });
                        strongest.insert(key.clone(), (folder.layer, part));
                    }
                }
            }
        }
        found
    }
}

/// Every agent that any preset could bring.
fn agent_keys(files: &SlimFiles) -> BTreeSet<String> {
    let presets = files.values(&["presets"]).into_iter();
    let presets = presets.flat_map(|(_, presets)| presets.entries().unwrap_or_default());
    let roots = files.values(&["agents"]).into_iter().map(|(_, it)| it);
    let blocks = presets.map(|(_, agents)| agents).chain(roots);
    let named = blocks.flat_map(|agents| agents.entries().unwrap_or_default());
    let keys = named.map(|(name, _)| key_of(name)).chain(specialist_keys());
    keys.filter(|key| is_file_name(key)).collect()
}

/// A name from the file must not lead out of the folder.
fn is_file_name(name: &str) -> bool {
    let mut parts = Path::new(name).components();
    matches!(
        (parts.next(), parts.next()),
        (Some(Component::Normal(only)), None) if only == name
    )
}
