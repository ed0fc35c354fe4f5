use std::path::PathBuf;

use crate::Config;

impl Config {
    /// Where `program` is on the `PATH` that the config was loaded with.
    pub fn find_program(&self, program: &str) -> Option<PathBuf> {
        let file = format!("{program}{}", std::env::consts::EXE_SUFFIX);
        let mut places = std::env::split_paths(self.env("PATH")?).map(|folder| folder.join(&file));
        places.find(|place| place.is_file())
    }
}
