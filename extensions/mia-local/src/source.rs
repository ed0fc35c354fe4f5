//! What the model part of `local/...` stands for.

use std::path::{Path, PathBuf};

use mia_agents::ModelRef;
use mia_errors::Result;

use crate::failure::unavailable;

pub(crate) const DEFAULT_REPOSITORY: &str = "HuggingFaceTB/SmolLM2-1.7B-Instruct";

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Source {
    /// `OWNER/NAME` on the hub.
    Repository(String),
    Folder(PathBuf),
}

impl Source {
    pub(crate) fn of(model: &ModelRef) -> Result<Self> {
        let name = model.model();
        if matches!(name, "" | "default") {
            return Ok(Self::Repository(DEFAULT_REPOSITORY.to_owned()));
        }
        if let Some((rest, home)) = name.strip_prefix("~/").zip(std::env::home_dir()) {
            return Ok(Self::Folder(home.join(rest)));
        }
        if name.starts_with('.') || Path::new(name).has_root() {
            return Ok(Self::Folder(name.into()));
        }
        match name.split_once('/') {
            Some((owner, rest)) if is_plain_name(owner) && is_plain_name(rest) => {
                Ok(Self::Repository(name.to_owned()))
            }
            _ => Err(unavailable(format!(
                "`{model}` names no model. Write `local/default`, `local/OWNER/NAME` for one on \
                 the hub, or a folder as `local/./relative/path` or `local//absolute/path`"
            ))
            .with("reason", "invalid_name")),
        }
    }
}

/// Whether `name` is safe as one segment of a path or a URL.
pub(crate) fn is_plain_name(name: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    !name.is_empty() && !name.starts_with('.') && name.bytes().all(is_plain)
}

#[cfg(test)]
mod tests {
    use super::{DEFAULT_REPOSITORY, Source};

    #[test]
    fn a_name_is_a_repository_a_folder_or_refused() {
        let repository = |name: &str| Some(Source::Repository(name.into()));
        let folder = |path: &str| Some(Source::Folder(path.into()));
        for (name, expected) in [
            ("local", repository(DEFAULT_REPOSITORY)),
            ("local/default", repository(DEFAULT_REPOSITORY)),
            ("local/a-b/C_1.7", repository("a-b/C_1.7")),
            ("local/./models/x", folder("./models/x")),
            ("local/../x", folder("../x")),
            ("local//opt/x", folder("/opt/x")),
            ("local/smol", None),
            ("local/a/b/c", None),
            ("local/a/..", None),
            ("local/a/b?c", None),
        ] {
            assert_eq!(Source::of(&name.parse().unwrap()).ok(), expected, "{name}");
        }
    }
}
