//! The life of a lazy value: empty, building, ready, disposing, and empty again.

use std::sync::{Arc, Mutex, Weak};
use std::time::Instant;

use futures_util::future::BoxFuture;
use mia_errors::{Result, names};
use mia_log::{Log, debug};

use super::blocking::on_own_thread;
use super::job::Job;
use super::slot::Slot;
use crate::registry::{Order, within};
use crate::support::{catch_panic, lock};
use crate::{Registration, Registry};

static LOG: Log = Log::new("lazy");

type Callback<A, R> = dyn Fn(A) -> BoxFuture<'static, Result<R>> + Send + Sync;

pub(super) struct Recipe<T> {
    pub(super) name: &'static str,
    pub(super) factory: Arc<Callback<(), T>>,
    pub(super) disposer: Option<Arc<Callback<Arc<T>, ()>>>,
    pub(super) registry: Registry,
    /// The callbacks block their thread.
    pub(super) is_blocking: bool,
}

pub(super) struct Cell<T> {
    recipe: Recipe<T>,
    /// Set exactly while the phase is `Ready`, and readable without the lock.
    value: Slot<T>,
    state: Mutex<State<T>>,
}

struct State<T> {
    phase: Phase<T>,
    registration: Option<Registration>,
}

enum Phase<T> {
    Empty,
    Building(Job<Arc<T>>),
    Ready(Arc<T>),
    Disposing(Job<()>),
}

impl<T> Clone for Phase<T> {
    fn clone(&self) -> Self {
        match self {
            Self::Empty => Self::Empty,
            Self::Building(job) => Self::Building(job.clone()),
            Self::Ready(value) => Self::Ready(value.clone()),
            Self::Disposing(job) => Self::Disposing(job.clone()),
        }
    }
}

impl<T: Send + Sync + 'static> Cell<T> {
    pub(super) fn new(recipe: Recipe<T>) -> Arc<Self> {
        let state = Mutex::new(State {
            phase: Phase::Empty,
            registration: None,
        });
        Arc::new(Self {
            recipe,
            value: Slot::empty(),
            state,
        })
    }

    #[inline]
    pub(super) fn peek(&self) -> Option<Arc<T>> {
        self.value.get()
    }

    pub(super) async fn get(self: &Arc<Self>) -> Result<Arc<T>> {
        let name = self.recipe.name;
        loop {
            match self.begin_building() {
                Phase::Empty => {}
                Phase::Building(job) => return job.wait(name).await,
                Phase::Ready(value) => return Ok(value),
                // The old value goes first, as it may hold a port or a lock. Whether its disposer
                // failed is not this caller's concern.
                Phase::Disposing(job) => match job.wait(name).await {
                    Err(error) if error.name() == names::resource::CYCLE => return Err(error),
                    _ => {}
                },
            }
        }
    }

    pub(super) async fn dispose(self: &Arc<Self>) -> Result<()> {
        self.finish_building().await?;
        match self.begin_disposing() {
            Phase::Disposing(job) => job.wait(self.recipe.name).await,
            _ => Ok(()),
        }
    }

    async fn finish_building(&self) -> Result<()> {
        let Phase::Building(job) = lock(&self.state).phase.clone() else {
            return Ok(());
        };
        match job.wait(self.recipe.name).await {
            Err(error) if error.name() == names::resource::CYCLE => Err(error),
            _ => Ok(()),
        }
    }

    fn begin_building(self: &Arc<Self>) -> Phase<T> {
        let mut state = lock(&self.state);
        if let Phase::Empty = state.phase {
            state.phase = Phase::Building(Job::new(self.build()));
            state.registration = Some(self.register(Order::First));
        }
        state.phase.clone()
    }

    fn begin_disposing(self: &Arc<Self>) -> Phase<T> {
        let mut state = lock(&self.state);
        if let Phase::Ready(value) = &state.phase {
            state.phase = Phase::Disposing(Job::new(self.tear_down(value.clone())));
            self.value.set(None);
        }
        state.phase.clone()
    }

    fn build(self: &Arc<Self>) -> impl Future<Output = Result<Arc<T>>> + use<T> {
        let (cell, name, factory) = (
            Arc::downgrade(self),
            self.recipe.name,
            self.recipe.factory.clone(),
        );
        async move {
            let start = Instant::now();
            let what = format!("the factory of `{name}`");
            let built = catch_panic(names::resource::PANICKED, &what, async {
                factory(()).await
            });
            let built = built.await.map(Arc::new);
            if built.is_ok() {
                debug!(
                    LOG,
                    "initialised",
                    name,
                    ms = start.elapsed().as_micros() as f64 / 1000.0
                );
            }
            Self::settle(&cell, built.as_ref().ok().cloned());
            built
        }
    }

    fn tear_down(self: &Arc<Self>, value: Arc<T>) -> impl Future<Output = Result<()>> + use<T> {
        let (cell, disposer) = (Arc::downgrade(self), self.recipe.disposer.clone());
        let limit = (!self.recipe.is_blocking).then(|| self.recipe.registry.time_limit());
        async move {
            let disposal = async {
                match (disposer, limit) {
                    (Some(disposer), Some(limit)) => within(limit, disposer(value)).await,
                    (Some(disposer), None) => disposer(value).await,
                    (None, _) => Ok(()),
                }
            };
            let outcome = catch_panic(names::resource::PANICKED, "the disposer", disposal).await;
            Self::settle(&cell, None);
            outcome
        }
    }

    /// Ends a job. A value takes its place in the registry now, after all that its factory used.
    fn settle(cell: &Weak<Self>, value: Option<Arc<T>>) {
        let Some(cell) = cell.upgrade() else {
            return;
        };
        let mut state = lock(&cell.state);
        let registration = value.is_some().then(|| cell.register(Order::InTurn));
        cell.value.set(value.clone());
        let phase = value.map_or(Phase::Empty, Phase::Ready);
        let earlier = std::mem::replace(
            &mut *state,
            State {
                phase,
                registration,
            },
        );
        drop(state);
        drop(earlier);
    }

    fn register(self: &Arc<Self>, order: Order) -> Registration {
        let cell = Arc::downgrade(self);
        let disposal = async move {
            match cell.upgrade() {
                None => Ok(()),
                // Once built, it is registered anew. A failure belongs to those who asked for it.
                Some(cell) if order == Order::First => cell.finish_building().await.or(Ok(())),
                Some(cell) => cell.dispose().await,
            }
        };
        let Recipe {
            name,
            registry,
            is_blocking,
            ..
        } = &self.recipe;
        if *is_blocking {
            registry.add((*name).into(), order, on_own_thread(disposal))
        } else {
            registry.add((*name).into(), order, disposal)
        }
    }
}
