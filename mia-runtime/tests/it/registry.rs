use std::future::{pending, ready};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use mia_errors::{NamedError, names};
use mia_runtime::{Instances, Lazy, LazySync, Registry};

use crate::Trail;

fn traced<T: Send + Sync>(lazy: Lazy<T>, step: &'static str, trail: &Trail) -> Lazy<T> {
    let trail = trail.clone();
    lazy.with_disposer(move |_| {
        trail.push(step);
        ready(Ok(()))
    })
}

fn unit(name: &'static str) -> Lazy<()> {
    Lazy::new(name, || ready(Ok(())))
}

#[tokio::test]
async fn a_resource_goes_before_those_it_was_built_on() {
    let (registry, trail) = (Registry::new(), Trail::default());
    let database =
        Arc::new(traced(unit("database"), "database", &trail).with_registry(&registry.child()));
    let server = Lazy::new("server", move || {
        let database = database.clone();
        async move { database.get().await }
    });
    let server = traced(server, "server", &trail).with_registry(&registry);
    let seen = trail.clone();
    let config = LazySync::new("config", || Ok(()))
        .with_registry(&registry)
        .with_disposer(move |_| {
            seen.push("config");
            Ok(())
        });
    for _ in 0..2 {
        config.get().unwrap();
        server.get().await.unwrap();
        registry.dispose_all().await.unwrap();
    }
    assert_eq!(
        trail.text(),
        "server database config server database config"
    );
}

#[tokio::test]
async fn no_disposer_stops_the_rest() {
    let (registry, trail) = (
        Registry::new().with_time_limit(Duration::from_millis(100)),
        Trail::default(),
    );
    let lazies = [
        traced(unit("sound"), "sound", &trail),
        unit("fails").with_disposer(|_| ready(Err(NamedError::new(names::store::FULL, "no room")))),
        unit("panics").with_disposer(|_| async { panic!("out of luck") }),
        unit("hangs").with_disposer(|_| pending()),
    ]
    .map(|lazy| lazy.with_registry(&registry));
    for lazy in &lazies {
        lazy.get().await.unwrap();
    }
    let (_unblock, blocked) = mpsc::channel::<()>();
    let blocked = Mutex::new(blocked);
    let blocks = LazySync::new("blocks", || Ok(()))
        .with_registry(&registry)
        .with_disposer(move |_| {
            let _ = blocked.lock().unwrap().recv();
            Ok(())
        });
    blocks.get().unwrap();

    let error = registry.dispose_all().await.unwrap_err();
    assert_eq!(error.name(), names::resource::DISPOSE_FAILED);
    let failures = error.metadata()["failures"].as_array().unwrap().iter();
    let failures: Vec<_> = failures
        .map(|f| format!("{} {}", f["metadata"]["resource"], f["name"]).replace('"', ""))
        .collect();
    assert_eq!(
        failures,
        [
            "blocks resource.dispose_timeout",
            "hangs resource.dispose_timeout",
            "panics resource.panicked",
            "fails store.full"
        ]
    );
    assert_eq!(trail.text(), "sound");
    lazies[3]
        .get()
        .await
        .expect("a hung disposer does not block a new value");
}

#[tokio::test]
async fn it_neither_grows_nor_keeps_a_dropped_lazy() {
    let parent = Registry::new();
    let lazy = unit("cycled").with_registry(&parent.child());
    for _ in 0..100 {
        lazy.dispose().await.unwrap();
        lazy.get().await.unwrap();
        assert_eq!(parent.len(), 1);
    }
    let value = Arc::downgrade(&lazy.get().await.unwrap());
    drop(lazy);
    assert_eq!((parent.len(), value.strong_count()), (0, 0));

    parent.child().register("detached", ready(Ok(()))).detach();
    assert_eq!(parent.len(), 1);
    parent.dispose_all().await.unwrap();
    assert!(parent.is_empty());
}

#[tokio::test]
async fn state_is_kept_for_each_canonical_directory_and_goes_with_it() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("sub")).unwrap();
    let (instances, trail) = (Instances::new(&Registry::new()), Trail::default());
    let instance = |path| instances.get(folder.path().join(path));
    let state = async |path: &'static str| {
        let declare = || traced(Lazy::new("path", move || ready(Ok(path))), path, &trail);
        *instance(path).unwrap().state(declare).await.unwrap()
    };
    assert_eq!(
        [state(".").await, state("sub/..").await, state("sub").await],
        [".", ".", "sub"]
    );
    instances.dispose(&instance(".").unwrap()).await.unwrap();
    assert_eq!(trail.text(), ".");
    assert_eq!(
        [state("sub/..").await, state("./sub").await],
        ["sub/..", "sub"]
    );
    assert_eq!(
        instance("missing").unwrap_err().name(),
        names::fs::READ_FAILED
    );
}
