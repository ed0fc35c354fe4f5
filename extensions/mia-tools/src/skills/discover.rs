//! Finding and reading `SKILL.md` files.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use mia_agents::Config;
use mia_agents::config::Document;
use mia_errors::{NamedError, Result, names};
use mia_runtime::text::one_line;

use super::Skill;

/// Deep enough for `skills/group/subgroup/name/SKILL.md`.
const MAX_DEPTH: usize = 4;
const MAX_ENTRIES: usize = 50_000;
const MAX_NAME_BYTES: usize = 128;

/// The skills of every folder, weakest first.
pub(super) fn in_folders(config: &Config) -> (Vec<Skill>, Vec<NamedError>) {
    let (mut skills, mut problems) = (Vec::new(), Vec::new());
    for file in config
        .skill_folders()
        .iter()
        .flat_map(|folder| files_in(folder))
    {
        match admit(&file, config).and_then(|()| read(&file)) {
            Ok(skill) => skills.extend(skill),
            Err(error) => {
                let message = format!("{}; the skill is skipped", error.message());
                problems.push(
                    error
                        .with_message(message)
                        .with("file", file.display().to_string()),
                );
            }
        }
    }
    (skills, problems)
}

/// Symlinks are followed, since that is how people share one skill between programs.
fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let walk = WalkBuilder::new(folder)
        .standard_filters(false)
        .follow_links(true)
        .max_depth(Some(MAX_DEPTH))
        .filter_entry(|entry| entry.file_name() != ".git" && entry.file_name() != "node_modules")
        .sort_by_file_name(Ord::cmp)
        .build();
    let entries = walk.take(MAX_ENTRIES).flatten();
    entries
        .filter(|entry| entry.file_name().eq_ignore_ascii_case("SKILL.md"))
        .map(ignore::DirEntry::into_path)
}

fn admit(file: &Path, config: &Config) -> Result<()> {
    let leaves = || {
        !config
            .workspace()
            .resolve(&file.to_string_lossy())
            .starts_with(config.root())
    };
    if !config.is_trusted() && file.starts_with(config.root()) && leaves() {
        let message = format!(
            "{} leads outside the project, which is not trusted",
            file.display()
        );
        return Err(NamedError::new(names::config::HELD_BACK, message));
    }
    Ok(())
}

/// `None` for a skill that only a person may start.
fn read(file: &Path) -> Result<Option<Skill>> {
    let document = Document::read(file)?;
    let root = document.root();
    let text = |key| -> Result<Option<&str>> {
        let text = root.get(key).map(|field| field.text()).transpose()?;
        Ok(text.map(str::trim).filter(|text| !text.is_empty()))
    };
    let lacks = |what: &str| {
        NamedError::new(
            names::config::INVALID_FIELD,
            format!("{} needs {what}", file.display()),
        )
    };

    if root
        .get("disable-model-invocation")
        .map(|field| field.flag())
        .transpose()?
        == Some(true)
    {
        return Ok(None);
    }
    let description = text("description")?
        .ok_or_else(|| lacks("a `description` between two `---` lines at its top"))?;
    let folder = file
        .parent()
        .and_then(Path::file_name)
        .unwrap_or_default()
        .to_string_lossy();
    let name = text("name")?.unwrap_or(&folder);
    if name.len() > MAX_NAME_BYTES || one_line(name) != name {
        return Err(lacks("a short `name` on one line"));
    }
    Ok(Some(Skill {
        file: Some(file.to_owned()),
        ..Skill::new(name, description, document.body())
    }))
}
