use std::path::{Path, PathBuf};
use std::sync::Arc;

use mia_errors::{NamedError, Result, ResultExt, names};

use crate::{Bus, Registry};

/// What belongs to one project directory: a bus, a registry and lazy state. Clones are the same
/// instance.
#[derive(Clone, Debug)]
pub struct Instance(Arc<Parts>);

#[derive(Debug)]
struct Parts {
    directory: PathBuf,
    registry: Registry,
    bus: Bus,
}

impl Instance {
    /// A new instance, whose resources also belong to [`Registry::global`].
    pub fn new(directory: impl AsRef<Path>) -> Result<Self> {
        Self::within(directory, &Registry::global())
    }

    /// A new instance, whose resources also belong to `parent`.
    pub fn within(directory: impl AsRef<Path>, parent: &Registry) -> Result<Self> {
        Ok(Self(Arc::new(Parts {
            directory: canonical(directory.as_ref())?,
            registry: parent.child(),
            bus: Bus::new(),
        })))
    }

    /// The canonical path of the directory.
    pub fn directory(&self) -> &Path {
        &self.0.directory
    }

    /// The resources that go with this instance.
    pub fn registry(&self) -> &Registry {
        &self.0.registry
    }

    /// The instance's bus.
    pub fn bus(&self) -> &Bus {
        &self.0.bus
    }

    /// Disposes the instance's resources and no others, as [`Registry::dispose_all`] does.
    pub async fn dispose(&self) -> Result<()> {
        self.registry().dispose_all().await
    }
}

fn canonical(directory: &Path) -> Result<PathBuf> {
    let context = || format!("`{}` cannot be the project directory", directory.display());
    let path = directory
        .canonicalize()
        .or_named_with(names::fs::READ_FAILED, context)?;
    if !path.is_dir() {
        return Err(NamedError::new(
            names::fs::READ_FAILED,
            format!("{}: it is a file", context()),
        ));
    }
    Ok(path)
}
