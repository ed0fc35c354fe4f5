//! Follows a path the way the kernel would, but also where it does not exist yet.

use std::fs;
use std::path::is_separator;

/// More than any system follows.
const MAX_LINKS: usize = 64;

#[derive(Debug)]
pub(crate) struct Resolved {
    /// Absolute, with `/` between names, and no `.`, `..` or symlink.
    pub(crate) path: String,
    pub(crate) is_folder: bool,
    pub(crate) links: usize,
    /// A symlink loops or cannot be read, so `path` may be wrong.
    pub(crate) is_doubtful: bool,
    /// How many names at the end of `path` do not exist.
    missing: usize,
    was_looked_up: bool,
}

/// `base` must be resolved already.
pub(super) fn resolve(base: &str, path: &str, on_disk: bool) -> Resolved {
    let mut resolved = Resolved {
        path: String::with_capacity(base.len() + path.len() + 1),
        is_folder: true,
        links: 0,
        is_doubtful: false,
        missing: 0,
        was_looked_up: on_disk,
    };
    resolved.path.push_str(base.trim_end_matches('/'));
    resolved.walk(base, path, on_disk);
    if !resolved.path.contains('/') {
        resolved.path.push('/');
    }
    resolved
}

impl Resolved {
    /// Whether it was found on disk, and is no folder.
    pub(crate) fn is_file(&self) -> bool {
        self.was_looked_up && self.missing == 0 && !self.is_folder
    }

    fn walk(&mut self, base: &str, mut path: &str, on_disk: bool) {
        if is_absolute(path) {
            let drive = path.find(is_separator).unwrap_or(0);
            self.path.clear();
            self.path.push_str(&path[..drive]);
            self.missing = 0;
            path = &path[drive..];
        }
        for name in path.split(is_separator) {
            match name {
                "" | "." => self.is_folder = true,
                ".." => self.leave(),
                _ => {
                    self.path.push('/');
                    self.path.push_str(name);
                    self.is_folder = false;
                    if on_disk {
                        self.look(base);
                    }
                }
            }
        }
    }

    fn leave(&mut self) {
        self.path
            .truncate(self.path.rfind('/').unwrap_or(self.path.len()));
        self.missing = self.missing.saturating_sub(1);
        self.is_folder = true;
    }

    fn look(&mut self, base: &str) {
        // Whoever opens this path has `base` as its working directory, which this process has not.
        if self.path.starts_with("/proc/") && self.path.ends_with("/cwd") {
            return self.follow(base, Some(base));
        }
        let found = (self.missing == 0).then(|| fs::symlink_metadata(&self.path).ok());
        match found.flatten() {
            None => self.missing += 1,
            Some(found) if found.is_symlink() => {
                let target = fs::read_link(&self.path).ok();
                self.follow(base, target.as_deref().and_then(|target| target.to_str()));
            }
            Some(found) => self.is_folder = found.is_dir(),
        }
    }

    fn follow(&mut self, base: &str, target: Option<&str>) {
        self.links += 1;
        match target.filter(|_| self.links <= MAX_LINKS) {
            Some(target) => {
                self.leave();
                self.walk(base, target.trim_start_matches(r"\\?\"), true);
            }
            None => self.is_doubtful = true,
        }
    }
}

pub(crate) fn is_absolute(path: &str) -> bool {
    let has_drive = || matches!(path.as_bytes(), [_, b':', b'/' | b'\\', ..]);
    path.starts_with(is_separator) || (cfg!(windows) && has_drive())
}

/// Whether a name in `folder` (or else its own) is also found with its letters' case swapped.
pub(super) fn ignores_case(folder: &str) -> bool {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let own = std::path::PathBuf::from(folder);
    let mut paths = entries.map(|entry| entry.path()).chain([own]);
    let found = paths.find_map(|path| {
        let name = path.file_name()?.to_str()?;
        let spellings = [name.to_ascii_uppercase(), name.to_ascii_lowercase()];
        let other = spellings.into_iter().find(|other| other != name)?;
        Some(is_same_file(&path, &path.with_file_name(other)))
    });
    found.unwrap_or(cfg!(any(windows, target_os = "macos")))
}

#[cfg(unix)]
fn is_same_file(a: &std::path::Path, b: &std::path::Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let identity = |path| {
        fs::symlink_metadata(path)
            .ok()
            .map(|it| (it.dev(), it.ino()))
    };
    identity(a).is_some_and(|a| Some(a) == identity(b))
}

#[cfg(not(unix))]
fn is_same_file(_: &std::path::Path, b: &std::path::Path) -> bool {
    b.exists()
}
