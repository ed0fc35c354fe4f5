use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join_all};
use mia_errors::{NamedError, Result, names};
use mia_runtime::{Lazy, LazySync, Registry};
use tokio::sync::Semaphore;
use tokio::task::{JoinHandle, yield_now};

const RACERS: usize = 1000;

/// A lazy whose value is the number of its factory's run. Each run waits for a permit.
struct Race {
    lazy: Lazy<usize>,
    probe: Arc<Probe>,
    registry: Registry,
}

struct Probe {
    permits: Semaphore,
    built: AtomicUsize,
    disposed: AtomicUsize,
}

impl Race {
    fn new(outcome: fn(usize) -> Result<usize>) -> Arc<Self> {
        let probe = Arc::new(Probe {
            permits: Semaphore::new(0),
            built: 0.into(),
            disposed: 0.into(),
        });
        let (for_factory, for_disposer, registry) = (probe.clone(), probe.clone(), Registry::new());
        let factory = move || {
            let probe = for_factory.clone();
            async move {
                let run = probe.built.fetch_add(1, SeqCst) + 1;
                probe.permits.acquire().await.unwrap().forget();
                yield_now().await;
                outcome(run)
            }
        };
        let disposer = move |run: Arc<usize>| {
            let probe = for_disposer.clone();
            async move {
                yield_now().await;
                assert_eq!(
                    probe.built.load(SeqCst),
                    *run,
                    "no new value before the old is gone"
                );
                assert_eq!(
                    probe.disposed.fetch_add(1, SeqCst) + 1,
                    *run,
                    "each is disposed once"
                );
                Ok(())
            }
        };
        let lazy = Lazy::new("raced", factory)
            .with_disposer(disposer)
            .with_registry(&registry);
        Arc::new(Self {
            lazy,
            probe,
            registry,
        })
    }

    /// Returns once every racer is waiting in `get`.
    async fn start(self: &Arc<Self>) -> Vec<JoinHandle<Result<usize>>> {
        let waiting = Arc::new(Semaphore::new(0));
        let racer = |_| {
            let (race, waiting) = (self.clone(), waiting.clone());
            tokio::spawn(async move {
                let (value, ()) =
                    tokio::join!(biased; race.lazy.get(), async { waiting.add_permits(1) });
                value.map(|value| *value)
            })
        };
        let racers = (0..RACERS).map(racer).collect();
        waiting.acquire_many(RACERS as u32).await.unwrap().forget();
        racers
    }

    async fn finish(&self, racers: Vec<JoinHandle<Result<usize>>>) -> Vec<Result<usize>> {
        self.probe.permits.add_permits(1);
        join_all(racers)
            .await
            .into_iter()
            .map(|joined| joined.unwrap())
            .collect()
    }

    fn counts(&self) -> (usize, usize) {
        (
            self.probe.built.load(SeqCst),
            self.probe.disposed.load(SeqCst),
        )
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_thousand_racers_share_one_run() {
    let race = Race::new(Ok);
    assert!(!race.lazy.is_initialized());
    assert_eq!((race.counts(), race.registry.len()), ((0, 0), 0));
    assert_eq!(race.finish(race.start().await).await, vec![Ok(1); RACERS]);
    assert!(race.lazy.is_initialized());
    assert_eq!(race.counts(), (1, 0));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_run_survives_the_cancellation_of_some_racers_or_all() {
    for survivors in [RACERS / 2, 1, 0] {
        let race = Race::new(Ok);
        let mut racers = race.start().await;
        for cancelled in racers.drain(..RACERS - survivors) {
            cancelled.abort();
            assert!(cancelled.await.unwrap_err().is_cancelled());
        }
        assert_eq!(race.finish(racers).await, vec![Ok(1); survivors]);
        while !race.lazy.is_initialized() {
            yield_now().await;
        }
        assert_eq!(race.counts(), (1, 0));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn racers_share_a_failure_or_a_panic_and_the_next_call_tries_again() {
    let race = Race::new(|run| match run {
        1 => Err(NamedError::new(names::store::FULL, "no room")),
        2 => panic!("out of luck"),
        _ => Ok(run),
    });
    for name in [names::store::FULL, names::resource::PANICKED] {
        let outcomes = race.finish(race.start().await).await;
        assert!(
            outcomes
                .iter()
                .all(|outcome| outcome.as_ref().unwrap_err().name() == name)
        );
        assert!(race.registry.is_empty());
    }
    assert_eq!(race.finish(race.start().await).await, vec![Ok(3); RACERS]);
}

#[tokio::test(flavor = "multi_thread")]
async fn disposing_during_the_run_disposes_its_value() {
    for by_registry in [false, true] {
        let race = Race::new(Ok);
        let racers = race.start().await;
        let dispose = || async {
            if by_registry {
                race.registry.dispose_all().await
            } else {
                race.lazy.dispose().await
            }
        };
        let (first, second, values) =
            tokio::join!(biased; dispose(), dispose(), race.finish(racers));
        assert_eq!(
            (first, second, values),
            (Ok(()), Ok(()), vec![Ok(1); RACERS])
        );
        assert_eq!((race.counts(), race.lazy.is_initialized()), ((1, 1), false));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_storm_of_gets_disposals_and_cancellations_disposes_each_value_once() {
    let race = Race::new(Ok);
    race.probe.permits.add_permits(usize::MAX >> 4);
    let racer = |n: usize| {
        let race = race.clone();
        tokio::spawn(async move {
            for round in 0..10 {
                match (n + round) % 7 {
                    0 => race.lazy.dispose().await.unwrap(),
                    1 => drop(race.lazy.get().now_or_never()),
                    2 => drop(race.lazy.dispose().now_or_never()),
                    _ => drop(race.lazy.get().await.unwrap()),
                }
                assert!(race.registry.len() <= 2);
                yield_now().await;
            }
        })
    };
    assert!(
        join_all((0..RACERS).map(racer))
            .await
            .iter()
            .all(|joined| joined.is_ok())
    );
    race.registry.dispose_all().await.unwrap();
    let (built, disposed) = race.counts();
    assert!(built > 1);
    assert_eq!((disposed, race.registry.len()), (built, 0));
}

#[tokio::test]
async fn a_cycle_is_an_error_even_across_tasks() {
    fn via(other: &'static Lazy<u8>) -> BoxFuture<'static, Result<u8>> {
        Box::pin(async move {
            tokio::time::sleep(Duration::from_millis(1)).await;
            Ok(*other.get().await?)
        })
    }
    static OWN: Lazy<u8> = Lazy::const_new("own", &|| via(&OWN));
    static HEN: Lazy<u8> = Lazy::const_new("hen", &|| via(&EGG));
    static EGG: Lazy<u8> = Lazy::const_new("egg", &|| via(&HEN));
    static SYNC: LazySync<u8> = LazySync::const_new("sync", &|| Ok(*SYNC.get()?));
    let tasks = join_all([&OWN, &HEN, &EGG].map(|lazy| tokio::spawn(lazy.get()))).await;
    for outcome in tasks
        .into_iter()
        .map(|joined| joined.unwrap())
        .chain([SYNC.get()])
    {
        assert_eq!(outcome.unwrap_err().name(), names::resource::CYCLE);
    }
}

#[test]
fn threads_share_one_run_of_a_sync_factory() {
    static BUILT: AtomicUsize = AtomicUsize::new(0);
    static DISPOSED: AtomicUsize = AtomicUsize::new(0);
    static VALUE: LazySync<usize> = LazySync::const_new("value", &|| {
        std::thread::sleep(Duration::from_millis(5));
        Ok(BUILT.fetch_add(1, SeqCst) + 1)
    })
    .with_const_disposer(&|value| {
        DISPOSED.fetch_add(*value, SeqCst);
        Ok(())
    });
    let barrier = Barrier::new(32);
    std::thread::scope(|scope| {
        for _ in 0..32 {
            scope.spawn(|| {
                barrier.wait();
                assert_eq!(*VALUE.get().unwrap(), 1);
            });
        }
    });
    let earlier = VALUE.get().unwrap();
    (0..2).for_each(|_| VALUE.dispose().unwrap());
    assert_eq!(
        (*earlier, *VALUE.get().unwrap(), DISPOSED.load(SeqCst)),
        (1, 2, 1)
    );
}
