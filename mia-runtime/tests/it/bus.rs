use mia_errors::{NamedError, names};
use mia_runtime::{Bus, ErrorOccurred, Event};

use crate::{Note, Trail, note};

fn full() -> ErrorOccurred {
    ErrorOccurred::new(NamedError::new(names::store::FULL, "no room"))
}

#[tokio::test]
async fn subscribers_get_one_type_or_all_until_the_bus_is_gone() {
    let bus = Bus::new();
    bus.emit(&note("before"));
    let (mut notes, mut all) = (bus.subscribe::<Note>(), bus.subscribe_all());
    bus.emit(&full());
    bus.publish(
        serde_json::from_str(r#"{"stream":"s","type":"note.taken","data":{"text":1}}"#).unwrap(),
    );
    bus.emit(&note("a"));
    drop(bus);
    assert_eq!(
        notes.next().await.unwrap().unwrap_err().name(),
        names::bus::INVALID_PAYLOAD
    );
    assert_eq!(notes.next().await, Some(Ok(note("a"))));
    assert_eq!(notes.next().await, None);
    assert_eq!(std::iter::from_fn(|| all.try_next()).count(), 3);
}

#[test]
fn a_slow_subscriber_is_told_and_the_error_counter_misses_nothing() {
    let bus = Bus::new();
    let (counter, mut slow) = (bus.error_counter(), bus.subscribe_all());
    (0..5000).for_each(|_| bus.emit(&full()));
    let lag = slow.try_next().unwrap().unwrap_err();
    assert_eq!(
        (lag.name(), lag.metadata()["missed"].as_u64()),
        (names::bus::LAGGED, Some(904))
    );
    assert_eq!(std::iter::from_fn(|| slow.try_next()).count(), 4096);
    drop(slow);
    (0..2).for_each(|_| bus.emit(&full()));
    assert_eq!(counter.count(names::store::FULL), 5002);
}

#[tokio::test]
async fn a_failing_handler_is_reported_and_affects_no_one() {
    let (bus, trail) = (Bus::new(), Trail::default());
    let mut errors = bus.subscribe::<ErrorOccurred>();
    // It also fails on the reports of its own failures.
    let _failing = bus.on_all(|_: Event| async { Err(full().error) });
    let _panicking = bus.on(|note: Note| async move { panic!("on {}", note.text) });
    let seen = trail.clone();
    let sound = bus.on(move |note: Note| {
        seen.push(note.text);
        async { Ok(()) }
    });
    bus.emit(&note("a"));
    bus.emit(&note("b"));
    for _ in 0..4 {
        assert_eq!(
            errors.next().await.unwrap().unwrap().error.name(),
            names::bus::HANDLER_FAILED
        );
    }
    for _ in 0..10 {
        tokio::task::yield_now().await;
    }
    assert!(errors.try_next().is_none());
    drop(sound);
    bus.emit(&note("c"));
    errors.next().await;
    assert_eq!(trail.text(), "a b");
}
