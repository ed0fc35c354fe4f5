use std::fmt;
use std::future::ready;
use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use futures_util::FutureExt;
use mia_errors::{Result, ResultExt, names};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::asynchronous::Callback;
use super::cell::{Cell, Recipe};
use crate::Registry;

type Factory<T> = dyn Fn() -> Result<T> + Send + Sync;
type Disposer<T> = dyn Fn(Arc<T>) -> Result<()> + Send + Sync;

/// A [`Lazy`](crate::Lazy) without async. It needs no runtime, and its callers block while the value
/// is built or disposed.
///
/// ```
/// use mia_runtime::LazySync;
///
/// static SQUARES: LazySync<Vec<u32>> =
///     LazySync::const_new("squares", &|| Ok((0..10).map(|n| n * n).collect()));
///
/// assert_eq!(SQUARES.get()?[3], 9);
/// # Ok::<(), mia_errors::NamedError>(())
/// ```
pub struct LazySync<T: 'static> {
    name: &'static str,
    factory: Callback<Factory<T>>,
    disposer: Option<Callback<Disposer<T>>>,
    registry: Option<Registry>,
    cell: OnceLock<Arc<Cell<T>>>,
}

impl<T: Send + Sync + 'static> LazySync<T> {
    /// A value that is not built yet. `name` stands for it in logs and errors.
    pub fn new(
        name: &'static str,
        factory: impl Fn() -> Result<T> + Send + Sync + 'static,
    ) -> Self {
        Self::from_factory(name, Callback::Owned(Arc::new(factory)))
    }

    /// [`new`](Self::new) for a `static`: put `&` before the function or closure.
    pub const fn const_new(
        name: &'static str,
        factory: &'static (impl Fn() -> Result<T> + Send + Sync),
    ) -> Self {
        Self::from_factory(name, Callback::Static(factory))
    }

    /// Sets what runs when the value is disposed.
    #[must_use]
    pub fn with_disposer(
        mut self,
        disposer: impl Fn(Arc<T>) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        self.disposer = Some(Callback::Owned(Arc::new(disposer)));
        self
    }

    /// [`with_disposer`](Self::with_disposer) for a `static`.
    #[must_use]
    pub const fn with_const_disposer(
        mut self,
        disposer: &'static (impl Fn(Arc<T>) -> Result<()> + Send + Sync),
    ) -> Self {
        Callback::<Disposer<T>>::set_static(&mut self.disposer, disposer);
        self
    }

    /// Sets the registry that disposes it, instead of [`Registry::global`].
    #[must_use]
    pub fn with_registry(mut self, registry: &Registry) -> Self {
        self.registry = Some(registry.clone());
        self
    }

    /// The value, built if need be, as [`Lazy::get`](crate::Lazy::get) does.
    pub fn get(&self) -> Result<Arc<T>> {
        match self.peek() {
            Some(value) => Ok(value),
            None => block_on(self.cell().get()),
        }
    }

    /// Whether the value exists. It never builds one.
    pub fn is_initialized(&self) -> bool {
        self.peek().is_some()
    }

    /// Runs the disposer and forgets the value, so that the next [`get`](Self::get) builds a new one.
    pub fn dispose(&self) -> Result<()> {
        self.cell
            .get()
            .map_or(Ok(()), |cell| block_on(cell.dispose()))
    }

    const fn from_factory(name: &'static str, factory: Callback<Factory<T>>) -> Self {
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
                factory: Arc::new(move |()| ready(factory.get()()).boxed()),
                disposer: self.disposer.clone().map(|disposer| {
                    Arc::new(move |value| ready(disposer.get()(value)).boxed()) as _
                }),
                registry: self.registry.clone().unwrap_or_else(Registry::global),
                is_blocking: true,
            })
        })
    }
}

impl<T: Send + Sync> fmt::Debug for LazySync<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LazySync")
            .field("name", &self.name)
            .field("is_initialized", &self.is_initialized())
            .finish()
    }
}

/// Lets a registry stop waiting for work that blocks. The runtime's blocking pool would not do, as
/// its shutdown waits for a stuck thread.
pub(super) async fn on_own_thread(
    work: impl Future<Output = Result<()>> + Send + 'static,
) -> Result<()> {
    let (sender, outcome) = oneshot::channel();
    let runtime = Handle::try_current();
    let run = move || {
        let _context = runtime.as_ref().map(Handle::enter);
        let _ = sender.send(block_on(work));
    };
    thread::Builder::new()
        .spawn(run)
        .or_named(names::resource::DISPOSE_FAILED)?;
    outcome.await.or_named(names::resource::PANICKED)?
}

/// Enough of an executor for futures that only ever wait for another thread.
fn block_on<T>(work: impl Future<Output = T>) -> T {
    struct Unpark(Thread);

    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }

    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    let mut work = pin!(work);
    loop {
        match work.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park(),
        }
    }
}
