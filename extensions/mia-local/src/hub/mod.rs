//! The model hub's settings and its cache, which is shared with the hub's other clients.

mod client;
mod download;

use std::path::{Path, PathBuf};
use std::time::Duration;

use mia_runtime::Secret;

pub use download::{Download, Progress};

use crate::model::has_all_files;
use crate::source::is_plain_name;

const DEFAULT_ENDPOINT: &str = "https://huggingface.co";
const DEFAULT_SILENCE_LIMIT: Duration = Duration::from_secs(60);

/// Where models come from, and where they are kept.
#[derive(Clone, Debug)]
pub struct Hub {
    endpoint: String,
    cache: PathBuf,
    token: Option<Secret>,
    token_file: PathBuf,
    sends_token: bool,
    is_offline: bool,
    silence_limit: Duration,
}

impl Hub {
    /// The settings in this process's `HF_*` variables.
    pub fn from_environment() -> Self {
        Self::from_variables(|name| std::env::var(name).ok())
    }

    /// The settings that `lookup` gives for the `HF_*` variables, such as `HF_HOME` and
    /// `HF_ENDPOINT`.
    pub fn from_variables(lookup: impl Fn(&str) -> Option<String>) -> Self {
        let text = |name: &str| {
            lookup(name)
                .map(|value| value.trim().to_owned())
                .filter(|value| !value.is_empty())
        };
        let is_on = |name| {
            text(name).is_some_and(|value| {
                ["1", "on", "yes", "true"].contains(&value.to_lowercase().as_str())
            })
        };
        let user_home = std::env::home_dir().unwrap_or_default();
        let path = |name| {
            text(name).map(|value| {
                value
                    .strip_prefix("~/")
                    .map_or_else(|| PathBuf::from(&value), |rest| user_home.join(rest))
            })
        };
        let caches = path("XDG_CACHE_HOME").unwrap_or_else(|| user_home.join(".cache"));
        let home = path("HF_HOME").unwrap_or_else(|| caches.join("huggingface"));
        let endpoint = text("HF_ENDPOINT").unwrap_or_else(|| DEFAULT_ENDPOINT.to_owned());
        let seconds =
            text("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|seconds| seconds.parse::<u32>().ok());
        Self {
            endpoint: endpoint.trim_end_matches('/').to_owned(),
            cache: path("HF_HUB_CACHE")
                .or_else(|| path("HUGGINGFACE_HUB_CACHE"))
                .unwrap_or_else(|| home.join("hub")),
            token: text("HF_TOKEN").map(Secret::new),
            token_file: path("HF_TOKEN_PATH").unwrap_or_else(|| home.join("token")),
            sends_token: !is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN"),
            is_offline: is_on("HF_HUB_OFFLINE"),
            silence_limit: seconds.map_or(DEFAULT_SILENCE_LIMIT, |seconds| {
                Duration::from_secs(seconds.into())
            }),
        }
    }

    /// The folder that holds the downloaded models.
    pub fn cache(&self) -> &Path {
        &self.cache
    }

    /// The folder of a repository that has been downloaded whole.
    pub(crate) fn cached(&self, repository: &str) -> Option<PathBuf> {
        let layout = self.layout(repository);
        let commit = std::fs::read_to_string(layout.main_ref()).ok()?;
        let folder = layout.snapshot(commit.trim());
        (is_plain_name(commit.trim()) && has_all_files(&folder)).then_some(folder)
    }

    fn layout(&self, repository: &str) -> Layout {
        let name = format!("models--{}", repository.replace('/', "--"));
        Layout {
            root: self.cache.join(&name),
            locks: self.cache.join(".locks").join(name),
        }
    }
}

/// Where one repository's files are in the cache.
#[derive(Debug)]
struct Layout {
    root: PathBuf,
    locks: PathBuf,
}

impl Layout {
    fn main_ref(&self) -> PathBuf {
        self.root.join("refs").join("main")
    }

    fn snapshot(&self, commit: &str) -> PathBuf {
        self.root.join("snapshots").join(commit)
    }

    fn blob(&self, id: &str) -> PathBuf {
        self.root.join("blobs").join(id)
    }

    fn partial_blob(&self, id: &str) -> PathBuf {
        self.blob(&format!("{id}.incomplete"))
    }

    fn lock(&self, id: &str) -> PathBuf {
        self.locks.join(format!("{id}.lock"))
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::Hub;

    #[test]
    fn the_most_specific_variable_places_the_cache() {
        let variables = [
            ("HF_HUB_CACHE", "/a", "/a"),
            ("HUGGINGFACE_HUB_CACHE", "/b", "/b"),
            ("HF_HOME", "/c", "/c/hub"),
            ("XDG_CACHE_HOME", "/d", "/d/huggingface/hub"),
        ];
        for first in 0..variables.len() {
            let set = &variables[first..];
            let hub = Hub::from_variables(|name| {
                set.iter()
                    .find(|entry| entry.0 == name)
                    .map(|entry| entry.1.into())
            });
            assert_eq!(hub.cache(), Path::new(set[0].2));
        }
    }
}
