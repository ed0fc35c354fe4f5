//! `oh-my-opencode-slim.json(c)`, which tunes the specialists.

mod overrides;
mod presets;
mod prompt_files;
mod settings;

use std::collections::{BTreeMap, BTreeSet};

use mia_agents::config::{ConfigFolder, Document, ExtensionContext, Field, Layer};
use mia_errors::Result;

pub(super) use presets::{PRESET_CHOICE, Presets};

use super::{Member, Role, Roster, Team};
use overrides::{Entry, Overrides};
use prompt_files::PromptFiles;
use settings::Settings;

const NAME: &str = "oh-my-opencode-slim";

/// Agents that every config has. An entry changes them, and does not make them subagents.
const BUILT_IN: [&str; 3] = ["build", "plan", "general"];

/// The user's file and the project's, weakest first.
#[derive(Clone, Default)]
pub(crate) struct SlimFiles(Vec<(Layer, Document)>);

impl SlimFiles {
    pub(super) fn read(context: &mut ExtensionContext<'_, '_>) -> Result<Self> {
        let mut files: Vec<(Layer, Document)> = Vec::new();
        // Of the user's folders only one counts: the strongest that has a file.
        for folder in folders(context).into_iter().rev() {
            let is_users = |layer: Layer| !layer.is_project();
            if is_users(folder.layer) && files.iter().any(|(layer, _)| is_users(*layer)) {
                break;
            }
            let file = match context.read(folder, format!("{NAME}.jsonc"))? {
                None => context.read(folder, format!("{NAME}.json"))?,
                found => found,
            };
            if let Some(file) = file {
                file.root().entries()?;
                for slip in file.root().near_misses(&settings::KEYS) {
                    context.warn(slip);
                }
                files.insert(0, (folder.layer, file));
            }
        }
        Ok(Self(files))
    }

    pub(super) fn layers(&self) -> impl Iterator<Item = Layer> {
        self.0.iter().map(|(layer, _)| *layer)
    }

    /// Each file's value at `path`, weakest first.
    pub(crate) fn values(&self, path: &[&str]) -> Vec<(Layer, Field<'_>)> {
        let values = self.0.iter().filter_map(|(layer, file)| {
            let field = path.iter().try_fold(file.root(), |it, key| it.get(key))?;
            Some((*layer, field))
        });
        values.collect()
    }

    /// Adds the specialists as the files describe them, and the files' own agents.
    pub(super) fn enrol(
        &self,
        context: &mut ExtensionContext<'_, '_>,
        mut members: Vec<Member>,
        home: Layer,
        roster: &mut Roster,
    ) -> Result<()> {
        let settings = Settings::read(context, self, home)?;
        let (presets, mut entries) = presets::resolve(context, self);
        let prompt_files = PromptFiles::read(context, self, &presets);

        for key in BUILT_IN {
            for entry in entries.remove(key).unwrap_or_default() {
                entry.apply_to_built_in(context, key);
            }
        }
        let custom = custom_members(context, &members, &entries);
        members.extend(custom);
        let mut taken = taken_names(context, &members);
        for member in &members {
            let overrides = Overrides {
                member,
                entries: entries.get(&member.key).map_or(&[], Vec::as_slice),
                settings: &settings,
            };
            overrides.enrol(context, &prompt_files, &mut taken);
            let line = overrides.routing_line(context);
            let line = line.map(|line| (member.key.clone(), line));
            roster.routing_lines.extend(line);
        }
        roster.members.extend(members);
        roster.presets = presets;
        roster.max_sessions_per_agent = settings.max_sessions_per_agent;
        Ok(())
    }
}

/// OpenCode's folders, weakest first: `~/.opencode`, `~/.config/opencode`, `$OPENCODE_CONFIG_DIR`,
/// and then the project's.
fn folders<'p>(context: &ExtensionContext<'p, '_>) -> Vec<&'p ConfigFolder> {
    let all = context.folders().iter();
    let mut folders: Vec<_> = all.filter(|it| it.layer.is_opencode()).collect();
    let named = context.env("OPENCODE_CONFIG_DIR");
    let named = named.filter(|path| !path.trim().is_empty());
    folders.sort_by_key(|folder| match folder.layer.is_project() {
        true => 3,
        false if named.is_some_and(|path| folder.path.ends_with(path)) => 2,
        false => u8::from(!folder.path.ends_with(".opencode")),
    });
    folders
}

/// The key that a name in the file stands for.
fn key_of(name: &str) -> String {
    let lower = name.trim().to_ascii_lowercase();
    match lower.as_str() {
        "explore" => "explorer".to_owned(),
        "frontend-ui-ux-engineer" => "designer".to_owned(),
        _ if specialist_keys().any(|key| key == lower) => lower,
        _ => name.to_owned(),
    }
}

fn specialist_keys() -> impl Iterator<Item = String> {
    let members = Member::all_of(Team::Specialists, Layer::User);
    members.into_iter().map(|member| member.key)
}

fn custom_members(
    context: &ExtensionContext<'_, '_>,
    known: &[Member],
    entries: &BTreeMap<String, Vec<Entry<'_>>>,
) -> Vec<Member> {
    let unknown = (entries.iter()).filter(|(key, _)| known.iter().all(|it| it.key != **key));
    let members = unknown.filter_map(|(key, entries)| {
        let layers = entries.iter().map(|entry| entry.layer);
        Some(Member {
            key: key.clone(),
            role: Role::Custom,
            team: Team::Specialists,
            home: layers.min_by_key(|layer| !context.trusts(*layer))?,
        })
    });
    members.collect()
}

/// The keys, in lower case, that no other agent may take as its display name.
fn taken_names(context: &ExtensionContext<'_, '_>, members: &[Member]) -> BTreeSet<String> {
    let sections = context.sections(&["agent", "agents"]);
    let configured = (sections.iter()).flat_map(|(_, it)| it.entries().unwrap_or_default());
    let keys = (members.iter().map(|member| member.key.as_str()))
        .chain(configured.map(|(key, _)| key))
        .chain(BUILT_IN)
        .chain(["explore"]);
    keys.map(str::to_lowercase).collect()
}
