use mia_runtime::{Event, EventLog, Feed, FeedLagged, Journal};

use crate::note;

async fn write(journal: &Journal, count: usize) {
    for n in 0..count {
        journal.show(&note("delta"));
        journal.record(&note(n));
        journal.commit().await.unwrap();
    }
}

async fn take(feed: &mut Feed, count: usize) -> Vec<Event> {
    let mut events = Vec::new();
    while events.len() < count
        && let Some(event) = feed.next().await
    {
        events.push(event);
    }
    events
}

#[tokio::test]
async fn a_slow_reader_gets_each_stored_event_once_and_is_told_of_the_rest() {
    let log = EventLog::in_memory();
    let (sink, mut feed) = log.feed();
    let (run, _) = log.open(&"run".into(), 0, sink.clone()).await.unwrap();
    let (task, _) = log.open(&"task".into(), 0, sink.clone()).await.unwrap();
    let mut events = Vec::new();
    for pace in [10, 4200, 0] {
        write(&run, 1500).await;
        write(&task, 1500).await;
        write(&run, 1).await;
        events.extend(take(&mut feed, pace).await);
    }
    sink.close();
    events.extend(take(&mut feed, usize::MAX).await);

    for journal in [&run, &task] {
        let stored = events
            .iter()
            .filter(|event| event.stream() == journal.stream());
        assert!(stored.filter_map(Event::seq).eq(1..=journal.last_seq()));
    }
    let last = events.last().unwrap();
    assert_eq!(
        (last.stream(), last.seq()),
        (run.stream(), Some(run.last_seq()))
    );
    let lags: Vec<FeedLagged> = events.iter().filter_map(Event::get).collect();
    let deltas = events
        .iter()
        .filter(|event| event.get() == Some(note("delta")))
        .count();
    assert_eq!(lags.len(), 2);
    assert_eq!(
        lags.iter().map(|lag| lag.dropped).sum::<u64>() + deltas as u64,
        9003
    );
}

#[tokio::test]
async fn large_events_overflow_sooner() {
    let log = EventLog::in_memory();
    let (sink, mut feed) = log.feed();
    let large = Event::new(&"run".into(), &note("x".repeat(1 << 20))).unwrap();
    (0..20).for_each(|_| sink.send(large.clone()));
    drop(sink);
    let events = take(&mut feed, usize::MAX).await;
    assert_eq!(
        events.last().unwrap().get::<FeedLagged>().unwrap().dropped,
        4
    );
}

#[tokio::test]
async fn a_waiting_reader_ends_with_the_last_sink() {
    let log = EventLog::in_memory();
    let ((first, mut feed), (second, mut other)) = (log.feed(), log.feed());
    let (journal, _) = log.open(&"run".into(), 0, first.and(second)).await.unwrap();
    let writer = async move { write(&journal, 2).await };
    let (one, two, ()) = tokio::join!(biased; take(&mut feed, 9), take(&mut other, 9), writer);
    assert_eq!((one.len(), &one), (4, &two));
}
