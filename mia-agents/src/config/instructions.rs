//! Finds the prose that goes with a config: `AGENTS.md`, `instructions` and skills.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mia_errors::names;

use super::discover::Layer;
use super::document::unreadable;
use super::layer::Loaded;
use super::pass::{Access, Pass, READS_A_FILE, Use};
use super::{Field, find};

/// More than this would fill any model's context.
const MAX_BYTES: usize = 1 << 20;
const MAX_ENTRIES: usize = 256;

/// A file that is appended to every system prompt.
#[derive(Clone)]
pub(crate) struct Instruction {
    pub path: PathBuf,
    pub text: Arc<str>,
}

#[derive(Default)]
struct Collector {
    found: Vec<Instruction>,
    seen: HashSet<PathBuf>,
    bytes: usize,
}

pub(super) fn collect(pass: &mut Pass<'_>, layers: &[Loaded]) -> Vec<Instruction> {
    let mut collector = Collector::default();
    let places = pass.places;
    for folder in places
        .folders
        .iter()
        .filter(|folder| !folder.layer.is_project())
    {
        let path = folder.path.join("AGENTS.md");
        if path.is_file() {
            collector.add(pass, path, false, None);
        }
    }
    for folder in places
        .chain
        .iter()
        .filter(|_| pass.loader.layers.contains(&Layer::Project))
    {
        let mut paths = ["AGENTS.md", "CLAUDE.md"]
            .map(|name| folder.join(name))
            .into_iter();
        if let Some(path) = paths.find(|path| path.is_file()) {
            collector.add(pass, path, true, None);
        }
    }
    let mut budget = find::MAX_ENTRIES;
    for layer in layers {
        let entries = layer.settings().and_then(|root| root.get("instructions"));
        for (index, entry) in entries.iter().flat_map(Field::items).enumerate() {
            if index == MAX_ENTRIES {
                let note = "and the entries after it are past the limit of 256: use a glob";
                pass.warnings
                    .push(entry.error(names::config::INVALID_FIELD, note));
                break;
            }
            for path in matches(pass, &entry, &mut budget) {
                // The user's entry may name a file of the project's, which may be a link.
                let from_project =
                    layer.origin.from_project || path.starts_with(pass.workspace.root());
                collector.add(pass, path, from_project, Some(&entry));
            }
        }
    }
    collector.found
}

/// A relative entry is tried from the working directory up to the root, then beside its config.
fn matches(pass: &mut Pass<'_>, entry: &Field<'_>, budget: &mut usize) -> Vec<PathBuf> {
    let Some(pattern) = pass.or_warn(entry.text()).filter(|it| !it.is_empty()) else {
        return Vec::new();
    };
    if pattern.contains("://") {
        pass.warnings
            .push(entry.invalid("a file: instructions are not fetched from the web"));
        return Vec::new();
    }
    let pattern = match pattern.starts_with('~') {
        true => pass.locate(Path::new(""), pattern),
        false => PathBuf::from(pattern),
    };
    let beside = pass.workspace.root().join(entry.folder());
    let beside = Some(&beside).filter(|folder| !pass.places.chain.contains(folder));
    let bases = pass.places.chain.iter().rev().chain(beside);
    let mut found = bases.map(|base| find::glob(base, &pattern, budget));
    let found = found.find(|paths| !paths.is_empty()).unwrap_or_default();
    if *budget == 0 && pattern.to_string_lossy().contains(['*', '?']) {
        pass.warnings
            .push(entry.invalid("narrower: globs look at 200,000 files at most"));
    }
    found
}

impl Collector {
    fn add(
        &mut self,
        pass: &mut Pass<'_>,
        path: PathBuf,
        from_project: bool,
        entry: Option<&Field<'_>>,
    ) {
        if self.bytes > MAX_BYTES || self.seen.contains(&pass.real(&path)) {
            return;
        }
        let pulled = pass.pull(&path, from_project, Use::Prose);
        match (pass.or_warn(pulled), entry) {
            (Some(Some(text)), _) => {
                self.seen.insert(pass.real(&path));
                self.bytes += text.len();
                if self.bytes > MAX_BYTES {
                    let cause = "it and later instructions are past the limit of 1 MiB in all";
                    return pass.warnings.push(unreadable(&path, &cause));
                }
                self.found.push(Instruction { path, text });
            }
            (Some(None), _) if pass.access != Access::Untrusted => {}
            (Some(None), Some(entry)) => pass.hold(entry, READS_A_FILE),
            (Some(None), None) => pass.hold_file(&path),
            (None, _) => {}
        }
    }
}

pub(super) fn skill_folders(pass: &mut Pass<'_>, layers: &[Loaded]) -> Vec<PathBuf> {
    let on = |layer| pass.loader.layers.contains(&layer);
    let shared = |base: &Path| [".claude", ".agents"].map(|name| base.join(name).join("skills"));
    let mut candidates = Vec::new();
    for from_project in [false, true] {
        let bases: Vec<&Path> = match from_project {
            false => pass
                .workspace
                .home()
                .filter(|_| on(Layer::User))
                .into_iter()
                .collect(),
            true => pass
                .places
                .chain
                .iter()
                .filter(|_| on(Layer::Project))
                .map(AsRef::as_ref)
                .collect(),
        };
        let own = pass
            .places
            .folders
            .iter()
            .filter(|it| it.layer.is_project() == from_project);
        let own = own.flat_map(|folder| ["skill", "skills"].map(|name| folder.path.join(name)));
        candidates.extend(
            bases
                .into_iter()
                .flat_map(shared)
                .chain(own)
                .map(|path| (path, from_project)),
        );
    }
    for layer in layers {
        let skills = layer.settings().and_then(|root| root.get("skills"));
        let paths = skills.and_then(|it| {
            if it.is_object() {
                it.get("paths")
            } else {
                Some(it)
            }
        });
        for path in paths
            .iter()
            .flat_map(Field::items)
            .filter_map(|path| path.text().ok())
        {
            candidates.push((pass.locate(Path::new(""), path), layer.origin.from_project));
        }
    }
    let (mut folders, mut seen) = (Vec::new(), HashSet::new());
    for (path, from_project) in candidates {
        if !path.is_dir() || !seen.insert(path.clone()) {
            continue;
        }
        if !from_project || pass.admits(&path) {
            folders.push(path);
        } else if pass.access == Access::Untrusted {
            pass.hold_file(&path);
        }
    }
    folders
}
