use std::fmt;
use std::sync::{Arc, OnceLock};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use mia_errors::Result;

use super::cell::{Cell, Recipe};
use crate::Registry;

/// A value that an async factory builds on first use, and that a [`Registry`] disposes.
///
/// Dropping a `Lazy` takes it out of its registry, and drops the value without the disposer.
///
/// ```
/// use std::sync::Arc;
///
/// use mia_errors::Result;
/// use mia_runtime::Lazy;
///
/// struct Database;
///
/// async fn connect() -> Result<Database> {
///     Ok(Database)
/// }
///
/// async fn close(_: Arc<Database>) -> Result<()> {
///     Ok(())
/// }
///
/// static DATABASE: Lazy<Database> = Lazy::const_new("database", &connect).with_const_disposer(&close);
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<()> {
/// assert!(!DATABASE.is_initialized());
/// let database = DATABASE.get().await?;
/// DATABASE.dispose().await?;
/// # Ok(()) }
/// ```
pub struct Lazy<T: 'static> {
    name: &'static str,
    factory: Callback<dyn Factory<T>>,
    disposer: Option<Callback<dyn Disposer<T>>>,
    registry: Option<Registry>,
    cell: OnceLock<Arc<Cell<T>>>,
}

/// A `static` cannot allocate, so it borrows its callbacks.
pub(super) enum Callback<F: ?Sized + 'static> {
    Static(&'static F),
    Owned(Arc<F>),
}

impl<F: ?Sized> Callback<F> {
    pub(super) fn get(&self) -> &F {
        match self {
            Self::Static(callback) => callback,
            Self::Owned(callback) => callback,
        }
    }

    /// Assigns in a `const fn`, which may not run a destructor.
    pub(super) const fn set_static(slot: &mut Option<Self>, callback: &'static F) {
        std::mem::forget(slot.replace(Self::Static(callback)));
    }
}

impl<F: ?Sized> Clone for Callback<F> {
    fn clone(&self) -> Self {
        match self {
            Self::Static(callback) => Self::Static(callback),
            Self::Owned(callback) => Self::Owned(callback.clone()),
        }
    }
}

trait Factory<T>: Send + Sync {
    fn build(&self) -> BoxFuture<'static, Result<T>>;
}

impl<T, F, Work> Factory<T> for F
where
    F: Fn() -> Work + Send + Sync,
    Work: Future<Output = Result<T>> + Send + 'static,
{
    fn build(&self) -> BoxFuture<'static, Result<T>> {
        self().boxed()
    }
}

trait Disposer<T>: Send + Sync {
    fn dispose(&self, value: Arc<T>) -> BoxFuture<'static, Result<()>>;
}

impl<T, F, Work> Disposer<T> for F
where
    F: Fn(Arc<T>) -> Work + Send + Sync,
    Work: Future<Output = Result<()>> + Send + 'static,
{
    fn dispose(&self, value: Arc<T>) -> BoxFuture<'static, Result<()>> {
        self(value).boxed()
    }
}

impl<T: Send + Sync + 'static> Lazy<T> {
    /// A value that is not built yet. `name` stands for it in logs and errors.
    pub fn new<Work>(name: &'static str, factory: impl Fn() -> Work + Send + Sync + 'static) -> Self
    where
        Work: Future<Output = Result<T>> + Send + 'static,
    {
        Self::from_factory(name, Callback::Owned(Arc::new(factory)))
    }

    /// [`new`](Self::new) for a `static`: put `&` before the function or closure.
    pub const fn const_new<Work>(
        name: &'static str,
        factory: &'static (impl Fn() -> Work + Send + Sync),
    ) -> Self
    where
        Work: Future<Output = Result<T>> + Send + 'static,
    {
        Self::from_factory(name, Callback::Static(factory))
    }

    /// Sets what runs when the value is disposed.
    #[must_use]
    pub fn with_disposer<Work>(
        mut self,
        disposer: impl Fn(Arc<T>) -> Work + Send + Sync + 'static,
    ) -> Self
    where
        Work: Future<Output = Result<()>> + Send + 'static,
    {
        self.disposer = Some(Callback::Owned(Arc::new(disposer)));
        self
    }

    /// [`with_disposer`](Self::with_disposer) for a `static`.
    #[must_use]
    pub const fn with_const_disposer<Work>(
        mut self,
        disposer: &'static (impl Fn(Arc<T>) -> Work + Send + Sync),
    ) -> Self
    where
        Work: Future<Output = Result<()>> + Send + 'static,
    {
        Callback::<dyn Disposer<T>>::set_static(&mut self.disposer, disposer);
        self
    }

    /// Sets the registry that disposes it, instead of [`Registry::global`].
    #[must_use]
    pub fn with_registry(mut self, registry: &Registry) -> Self {
        self.registry = Some(registry.clone());
        self
    }

    /// The value, built if need be. Once it is built, this takes no lock and allocates nothing.
    ///
    /// Concurrent callers share one run of the factory, and its error. That run goes on if they are
    /// cancelled, and the call after a failure tries again. A panic gives `resource.panicked`. A
    /// factory that awaits its own value gets `resource.cycle`, unless it asks from a spawned task.
    pub async fn get(&self) -> Result<Arc<T>> {
        match self.peek() {
            Some(value) => Ok(value),
            None => Box::pin(self.cell().get()).await,
        }
    }

    /// Whether the value exists. It never builds one.
    pub fn is_initialized(&self) -> bool {
        self.peek().is_some()
    }

    /// Runs the disposer and forgets the value, so that the next [`get`](Self::get) builds a new one.
    ///
    /// It waits for a value that is being built, and disposes that. The registry's time limit applies.
    pub async fn dispose(&self) -> Result<()> {
        match self.cell.get() {
            Some(cell) => cell.dispose().await,
            None => Ok(()),
        }
    }

    const fn from_factory(name: &'static str, factory: Callback<dyn Factory<T>>) -> Self {
        Self {
            name,
            factory,
            disposer: None,
            registry: None,
            cell: OnceLock::new(),
        }
    }

    fn peek(&self) -> Option<Arc<T>> {
        self.cell.get()?.peek()
    }

    fn cell(&self) -> &Arc<Cell<T>> {
        self.cell.get_or_init(|| {
            let factory = self.factory.clone();
            Cell::new(Recipe {
                name: self.name,
                factory: Arc::new(move |()| factory.get().build()),
                disposer: self
                    .disposer
                    .clone()
                    .map(|disposer| Arc::new(move |value| disposer.get().dispose(value)) as _),
                registry: self.registry.clone().unwrap_or_else(Registry::global),
                is_blocking: false,
            })
        })
    }
}

impl<T: Send + Sync> fmt::Debug for Lazy<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lazy")
            .field("name", &self.name)
            .field("is_initialized", &self.is_initialized())
            .finish()
    }
}
