//! Where config is looked for, weakest first.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use mia_policy::Workspace;

use super::document::has_extension;
use super::{Environment, find};

/// A layer of config on disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Layer {
    /// `~/.config/opencode`, `~/.opencode` and the `OPENCODE_*` variables.
    UserOpenCode,
    /// `~/.config/mia-code`.
    User,
    /// The project's `opencode.json(c)` and `.opencode/`.
    ProjectOpenCode,
    /// The project's `mia-code.json(c)`, `.mia-code/` and `AGENTS.md`.
    Project,
}

impl Layer {
    pub(super) const ALL: [Self; 4] = [
        Self::UserOpenCode,
        Self::User,
        Self::ProjectOpenCode,
        Self::Project,
    ];

    /// Whether the layer comes with the project, and so needs trust.
    pub fn is_project(self) -> bool {
        matches!(self, Self::ProjectOpenCode | Self::Project)
    }

    /// Whether the layer is OpenCode's.
    pub fn is_opencode(self) -> bool {
        matches!(self, Self::UserOpenCode | Self::ProjectOpenCode)
    }
}

/// A folder that holds config, such as `~/.config/opencode` or a project's `.mia-code`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ConfigFolder {
    /// Where it is.
    pub path: PathBuf,
    /// The layer that it belongs to.
    pub layer: Layer,
}

#[derive(Debug)]
pub(super) enum Place {
    File(PathBuf),
    /// A Markdown agent, and the key that its path gives it.
    Agent {
        path: PathBuf,
        key: String,
        primary: bool,
    },
    /// A whole config in this environment variable.
    Content(&'static str),
    /// A permission block in this environment variable.
    Permission(&'static str),
}

#[derive(Debug, Default)]
pub(super) struct Places {
    pub sources: Vec<(Place, Layer)>,
    pub folders: Vec<ConfigFolder>,
    /// The user's config folders, whether or not they exist or are switched on.
    pub user_folders: Vec<PathBuf>,
    /// From the root down to the working directory.
    pub chain: Vec<PathBuf>,
    seen: HashSet<PathBuf>,
}

const OPENCODE_FILES: [&str; 2] = ["opencode.json", "opencode.jsonc"];
const OPENCODE_USER_FILES: [&str; 3] = ["config.json", "opencode.json", "opencode.jsonc"];
const MIA_FILES: [&str; 2] = ["mia-code.json", "mia-code.jsonc"];
const MIA_FOLDER_FILES: [&str; 4] = [
    "config.json",
    "config.jsonc",
    "mia-code.json",
    "mia-code.jsonc",
];

pub(super) fn places(layers: &[Layer], workspace: &Workspace, environment: &Environment) -> Places {
    let variable = |name: &str| {
        environment
            .get(name)
            .filter(|value| !value.trim().is_empty())
    };
    let path_in = |name: &str| variable(name).map(|path| workspace.cwd().join(path));
    let config_home = base_folder("XDG_CONFIG_HOME", ".config", workspace, environment);
    let under_config_home = |name: &str| config_home.as_ref().map(|home| home.join(name));
    let (opencode, mia) = (under_config_home("opencode"), under_config_home("mia-code"));
    let dot_opencode = workspace.home().map(|home| home.join(".opencode"));
    let (extra_file, extra_folder) = (path_in("OPENCODE_CONFIG"), path_in("OPENCODE_CONFIG_DIR"));

    let inside = |folder: &&Path| folder.starts_with(workspace.root());
    let mut chain: Vec<_> = workspace
        .cwd()
        .ancestors()
        .filter(inside)
        .map(Path::to_owned)
        .collect();
    chain.reverse();

    let mut places = Places::default();
    let on = |layer| layers.contains(&layer);
    if on(Layer::UserOpenCode) {
        places.folder(opencode.clone(), &OPENCODE_USER_FILES, Layer::UserOpenCode);
        places.folder(dot_opencode.clone(), &OPENCODE_FILES, Layer::UserOpenCode);
        places.file(extra_file.clone(), Layer::UserOpenCode);
    }
    if on(Layer::User) {
        places.folder(mia.clone(), &MIA_FOLDER_FILES, Layer::User);
    }
    if on(Layer::ProjectOpenCode) {
        places.project(
            &chain,
            &OPENCODE_FILES,
            ".opencode",
            &OPENCODE_FILES,
            Layer::ProjectOpenCode,
        );
    }
    if on(Layer::UserOpenCode) {
        places.folder(extra_folder.clone(), &OPENCODE_FILES, Layer::UserOpenCode);
        let content = "OPENCODE_CONFIG_CONTENT";
        let permission = "OPENCODE_PERMISSION";
        let content = variable(content).map(|_| Place::Content(content));
        let permission = variable(permission).map(|_| Place::Permission(permission));
        let inline = content.into_iter().chain(permission);
        places
            .sources
            .extend(inline.map(|place| (place, Layer::UserOpenCode)));
    }
    if on(Layer::Project) {
        places.project(
            &chain,
            &MIA_FILES,
            ".mia-code",
            &MIA_FOLDER_FILES,
            Layer::Project,
        );
    }
    let user_folders = [opencode, mia, dot_opencode, extra_file, extra_folder];
    places.user_folders = user_folders.into_iter().flatten().collect();
    places.chain = chain;
    places
}

/// An XDG base folder: the variable if it is absolute, else `fallback` in the home folder.
pub(super) fn base_folder(
    variable: &str,
    fallback: &str,
    workspace: &Workspace,
    environment: &Environment,
) -> Option<PathBuf> {
    let named = environment.get(variable).map(PathBuf::from);
    (named.filter(|path| path.is_absolute())).or_else(|| Some(workspace.home()?.join(fallback)))
}

impl Places {
    fn project(
        &mut self,
        chain: &[PathBuf],
        files: &[&str],
        dot: &str,
        dot_files: &[&str],
        layer: Layer,
    ) {
        for folder in chain {
            files
                .iter()
                .for_each(|name| self.file(Some(folder.join(name)), layer));
        }
        for folder in chain {
            self.folder(Some(folder.join(dot)), dot_files, layer);
        }
    }

    fn file(&mut self, path: Option<PathBuf>, layer: Layer) {
        // A dangling link counts: its rules must not go missing in silence.
        let present = path.filter(|path| path.symlink_metadata().is_ok());
        if let Some(path) = present.filter(|path| self.seen.insert(path.clone())) {
            self.sources.push((Place::File(path), layer));
        }
    }

    fn folder(&mut self, path: Option<PathBuf>, files: &[&str], layer: Layer) {
        let Some(path) = path.filter(|path| path.is_dir() && self.seen.insert(path.clone())) else {
            return;
        };
        files
            .iter()
            .for_each(|name| self.file(Some(path.join(name)), layer));
        for (name, primary) in [
            ("agent", false),
            ("agents", false),
            ("mode", true),
            ("modes", true),
        ] {
            let folder = path.join(name);
            for path in find::walk(&folder) {
                let key = agent_key(&path, &folder).filter(|key| !(primary && key.contains('/')));
                if let Some(key) = key {
                    self.sources
                        .push((Place::Agent { path, key, primary }, layer));
                }
            }
        }
        self.folders.push(ConfigFolder { path, layer });
    }
}

fn agent_key(path: &Path, folder: &Path) -> Option<String> {
    let relative = path
        .strip_prefix(folder)
        .ok()
        .filter(|_| has_extension(path, &["md"]))?;
    let stem = relative.with_extension("");
    let parts: Vec<_> = stem.iter().map(|part| part.to_string_lossy()).collect();
    Some(parts.join("/"))
}
