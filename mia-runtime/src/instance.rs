use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use mia_errors::{NamedError, Result, ResultExt, names};

use crate::support::lock;
use crate::{Bus, Lazy, Registry};

/// What belongs to one project directory: a bus, a registry and lazy state. Clones are the same
/// instance.
#[derive(Clone, Debug)]
pub struct Instance(Arc<Parts>);

#[derive(Debug)]
struct Parts {
    directory: PathBuf,
    registry: Registry,
    bus: Bus,
    /// A `Lazy<T>` for each `T`.
    state: Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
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
            state: Mutex::default(),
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

    /// This instance's one value of type `T`. The first `declare` for a type says how it is built
    /// and disposed.
    ///
    /// ```
    /// use mia_runtime::{Instance, Lazy};
    ///
    /// struct Index(Vec<String>);
    ///
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> mia_errors::Result<()> {
    /// let instance = Instance::new(".")?;
    /// let index = instance.state(|| Lazy::new("index", || async { Ok(Index(vec![])) })).await?;
    /// instance.dispose().await?;
    /// # Ok(()) }
    /// ```
    pub async fn state<T: Send + Sync + 'static>(
        &self,
        declare: impl FnOnce() -> Lazy<T>,
    ) -> Result<Arc<T>> {
        let key = TypeId::of::<T>();
        let known = lock(&self.0.state).get(&key).cloned();
        let lazy = known.unwrap_or_else(|| {
            let declared = Arc::new(declare().with_registry(self.registry()));
            lock(&self.0.state)
                .entry(key)
                .or_insert_with(|| declared.clone())
                .clone()
        });
        match lazy.downcast::<Lazy<T>>() {
            Ok(lazy) => lazy.get().await,
            Err(_) => unreachable!("state is keyed by its type"),
        }
    }

    /// Disposes the instance's resources and no others, as [`Registry::dispose_all`] does.
    pub async fn dispose(&self) -> Result<()> {
        self.registry().dispose_all().await
    }
}

/// One [`Instance`] for each canonical directory, for a host that serves several projects. Clones
/// share them.
#[derive(Clone, Debug)]
pub struct Instances {
    parent: Registry,
    open: Arc<Mutex<HashMap<PathBuf, Instance>>>,
}

impl Instances {
    /// None yet. Their resources will also belong to `parent`.
    pub fn new(parent: &Registry) -> Self {
        Self {
            parent: parent.clone(),
            open: Arc::default(),
        }
    }

    /// The instance of `directory`, however its path is spelled.
    pub fn get(&self, directory: impl AsRef<Path>) -> Result<Instance> {
        let new = Instance::within(directory, &self.parent)?;
        Ok(lock(&self.open)
            .entry(new.directory().to_owned())
            .or_insert(new)
            .clone())
    }

    /// Disposes `instance` and forgets it, so that its directory gets a new one.
    pub async fn dispose(&self, instance: &Instance) -> Result<()> {
        lock(&self.open).retain(|_, open| !Arc::ptr_eq(&open.0, &instance.0));
        instance.dispose().await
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
