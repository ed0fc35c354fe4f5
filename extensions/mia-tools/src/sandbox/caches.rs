//! Where build tools keep their downloads. Their programs and settings stay read-only.

use std::ffi::OsString;
use std::path::PathBuf;

use tokio::process::Command;

/// The caches of the tools that `command` would find installed.
pub(super) fn of(command: &Command) -> Vec<PathBuf> {
    let env = Environment(command);
    let under = |base: Option<PathBuf>, name: &str| base.map(|base| base.join(name));
    let in_home = |name| under(env.path("HOME"), name);
    let in_cache = |name| {
        under(
            env.path("XDG_CACHE_HOME").or_else(|| in_home(".cache")),
            name,
        )
    };
    let mut caches = Vec::new();
    if env.has_program("cargo") {
        let home = env.path("CARGO_HOME").or_else(|| in_home(".cargo"));
        caches.extend(["registry", "git"].map(|name| under(home.clone(), name)));
        let locks = [".package-cache", ".package-cache-mutate", ".global-cache"];
        caches.extend(locks.map(|name| under(home.clone(), name).filter(|lock| lock.is_file())));
        caches.extend(
            [
                "CARGO_TARGET_DIR",
                "CARGO_BUILD_TARGET_DIR",
                "CARGO_BUILD_BUILD_DIR",
            ]
            .map(|name| env.path(name)),
        );
    }
    if env.has_program("npm") {
        let chosen = env
            .path("npm_config_cache")
            .or_else(|| env.path("NPM_CONFIG_CACHE"));
        caches.push(chosen.or_else(|| in_home(".npm")));
    }
    if env.has_program("pip") || env.has_program("python3") {
        caches.push(env.path("PIP_CACHE_DIR").or_else(|| in_cache("pip")));
    }
    if env.has_program("go") {
        let go_path = env
            .get("GOPATH")
            .and_then(|list| std::env::split_paths(&list).next());
        let go_path = go_path
            .filter(|path| path.is_absolute())
            .or_else(|| in_home("go"));
        caches.push(env.path("GOCACHE").or_else(|| in_cache("go-build")));
        caches.push(
            env.path("GOMODCACHE")
                .or_else(|| under(go_path.clone(), "pkg/mod")),
        );
        caches.push(under(go_path, "pkg/sumdb"));
    }
    caches.into_iter().flatten().collect()
}

/// The variables that a command will start with.
struct Environment<'a>(&'a Command);

impl Environment<'_> {
    fn get(&self, name: &str) -> Option<OsString> {
        match self.0.as_std().get_envs().find(|(key, _)| *key == name) {
            Some((_, value)) => value.map(OsString::from),
            None => std::env::var_os(name),
        }
    }

    fn path(&self, name: &str) -> Option<PathBuf> {
        self.get(name)
            .map(PathBuf::from)
            .filter(|path| path.is_absolute())
    }

    fn has_program(&self, name: &str) -> bool {
        let search_path = self.get("PATH").unwrap_or_default();
        std::env::split_paths(&search_path).any(|folder| folder.join(name).is_file())
    }
}
