use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures_util::FutureExt;
use futures_util::future::join_all;
use mia_errors::names;
use mia_runtime::{Bus, Event, EventLog, EventSink, Journal, Secret, Secrets, StreamId};

use crate::stores::{Fault, TestStore};
use crate::{Note, Trail, note};

async fn open() -> (Arc<TestStore>, EventLog, Journal, Trail) {
    let (store, trail) = (Arc::new(TestStore::default()), Trail::default());
    let log = EventLog::new(store.clone(), "project".into(), Bus::new());
    let seen = trail.clone();
    let sink = EventSink::from_fn(move |event| seen.push(event.get::<Note>().unwrap().text));
    let (journal, _) = log.open(&"run".into(), 0, sink).await.unwrap();
    (store, log, journal, trail)
}

#[tokio::test]
async fn an_event_is_announced_only_once_durable_even_if_its_commit_is_cancelled() {
    let (store, log, journal, seen) = open().await;
    let stall = store.stall.write().await;
    journal.record(&note("a"));
    assert!(journal.commit().now_or_never().is_none());
    journal.show(&note("shown"));
    journal.record(&note("b"));
    assert_eq!(seen.text(), "shown");
    drop(stall);
    journal.commit().await.unwrap();
    assert_eq!(seen.text(), "shown a b");
    assert_eq!(log.read(journal.stream(), 0).await.unwrap().len(), 2);
}

#[tokio::test]
async fn concurrent_commits_share_a_write_and_need_no_other_to_be_polled() {
    let (store, _, journal, seen) = open().await;
    let stall = store.stall.write().await;
    let mut commits = Vec::new();
    for n in 0..5 {
        journal.record(&note(n));
        let mut commit = Box::pin(journal.commit());
        assert!((&mut commit).now_or_never().is_none());
        commits.push(commit);
    }
    drop(stall);
    assert!(join_all(commits.drain(1..)).await.iter().all(Result::is_ok));
    assert_eq!(seen.text(), "0 1 2 3 4");
    assert_eq!(store.appends.load(Ordering::SeqCst), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn many_tasks_write_one_gapless_stream_in_the_order_announced() {
    let (_, log, journal, seen) = open().await;
    let task = |task| {
        let journal = journal.clone();
        tokio::spawn(async move {
            for n in 0..200 {
                journal.record(&note(task * 1000 + n));
                journal.commit().await.unwrap();
            }
        })
    };
    assert!(join_all((0..8).map(task)).await.iter().all(Result::is_ok));
    let stored = log.read(journal.stream(), 0).await.unwrap();
    assert!(stored.iter().map(|event| event.seq().unwrap()).eq(1..=1600));
    let texts: Vec<_> = stored
        .iter()
        .map(|event| event.get::<Note>().unwrap().text)
        .collect();
    assert_eq!(seen.text(), texts.join(" "));
}

#[tokio::test]
async fn a_failure_is_sticky_and_announces_nothing() {
    let (store, log, journal, seen) = open().await;
    for fault in [Fault::Full, Fault::None] {
        *store.fault.lock().unwrap() = fault;
        journal.record(&note("lost"));
        assert_eq!(
            journal.commit().await.unwrap_err().name(),
            names::store::FULL
        );
    }
    assert_eq!(seen.text(), "");
    assert!(journal.close().await.is_err());
    assert_eq!(
        log.open(journal.stream(), 0, EventSink::none())
            .await
            .unwrap()
            .1,
        []
    );
}

#[tokio::test]
async fn a_stream_has_one_writer_at_a_time() {
    let (store, log, journal, _) = open().await;
    let stream = StreamId::new("run");
    let reopen = |after| log.open(&stream, after, EventSink::none());
    assert_eq!(reopen(0).await.unwrap_err().name(), names::store::LEASED);
    assert_eq!(
        log.delete(&stream).await.unwrap_err().name(),
        names::store::LEASED
    );

    journal.record(&note("a"));
    journal.close().await.unwrap();
    journal.record(&note("late"));
    assert_eq!(
        journal.commit().await.unwrap_err().name(),
        names::store::LEASE_LOST
    );
    assert_eq!(reopen(0).await.unwrap().1.len(), 1);
    assert_eq!(reopen(2).await.unwrap_err().name(), names::store::CONFLICT);

    let (journal, earlier) = reopen(1).await.unwrap();
    assert_eq!((journal.last_seq(), earlier.len()), (1, 0));
    store.sever();
    journal.record(&note("fenced"));
    assert_eq!(
        journal.commit().await.unwrap_err().name(),
        names::store::LEASE_LOST
    );
}

#[tokio::test]
async fn secrets_reach_neither_the_store_nor_the_bus() {
    let secrets = Secrets::from_iter(["pa\"ss\\word\n1", "12345678"].map(Secret::new));
    let log = EventLog::in_memory().with_secrets(secrets);
    let mut heard = log.bus().subscribe::<Note>();
    let (journal, _) = log.open(&"run".into(), 0, EventSink::none()).await.unwrap();
    let leak = note("é pa\"ss\\word\n1 \"12345678\" pa\\\"ss\\\\word\\n1");
    journal.show(&leak);
    journal.record(&leak);
    journal.commit().await.unwrap();
    let stored = log.read(journal.stream(), 0).await.unwrap()[0].decode();
    for found in [stored, heard.try_next().unwrap(), heard.try_next().unwrap()] {
        assert_eq!(
            found.unwrap(),
            note("é [redacted] \"[redacted]\" [redacted]")
        );
    }
}

#[test]
fn an_unknown_event_survives_and_flattens() {
    for (data, flat) in [
        (r#"{"z":1.50,"a":[]}"#, r#""z":1.50,"a":[],"#),
        (r#"{"type":"x"}"#, r#""data":{"type":"x"},"#),
        ("[1]", r#""data":[1],"#),
        ("null", ""),
    ] {
        let json = format!(r#"{{"stream":"s","seq":2,"type":"new.kind","data":{data}}}"#);
        let event: Event = serde_json::from_str(&json).unwrap();
        assert_eq!(serde_json::to_string(&event).unwrap(), json);
        let expected = format!(r#"{{"type":"new.kind",{flat}"stream":"s","seq":2}}"#);
        assert_eq!(serde_json::to_string(&event.flat()).unwrap(), expected);
        assert_eq!(
            event.decode::<Note>().unwrap_err().name(),
            names::bus::INVALID_PAYLOAD
        );
    }
    let schema = schemars::schema_for!(Event);
    assert_eq!(
        schema.as_value()["required"],
        serde_json::json!(["stream", "type", "data"])
    );
}

#[test]
fn random_ids_sort_by_creation() {
    let ids: Vec<_> = (0..5000).map(|_| StreamId::random("ses")).collect();
    assert!(ids.is_sorted_by(|a, b| a < b && a.as_str()[15..] != b.as_str()[15..]));
    assert!(ids[0].as_str().starts_with("ses_"));
}
