//! Checks that a [`Store`] keeps the promises that sessions and runs rely on.
//!
//! Each check takes two handles to the same storage, as two processes would have. It works in fresh
//! scopes and removes its streams, so the storage need not be empty.
//!
//! ```
//! use mia_runtime::{MemoryStore, conformance};
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> mia_errors::Result<()> {
//! let store = MemoryStore::new();
//! conformance::check(&store, &store.clone()).await?;
//! # Ok(()) }
//! ```

use std::fmt::Debug;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use mia_errors::{ErrorName, NamedError, Result, ResultExt, names};
use serde_json::value::RawValue;

use crate::{Event, Lease, Scope, Store, StreamId};

/// How long a lease may linger after its owner dropped or lost it.
const PATIENCE: Duration = Duration::from_secs(30);

/// Checks appends, reads, lists, deletes, scopes and leases.
///
/// It fails with `store.nonconforming` and the first rule broken, or with the store's own error.
pub async fn check(first: &dyn Store, second: &dyn Store) -> Result<()> {
    let kit = Kit::new(first, second);
    let outcome = async {
        kit.reads().await?;
        kit.payloads().await?;
        kit.fencing().await?;
        kit.races().await?;
        kit.lists_and_deletes().await?;
        kit.scopes().await?;
        kit.leases().await
    };
    outcome.await.and(kit.clean_up().await)
}

/// For a store whose leases can end under a live owner, such as one across a network.
///
/// `sever` runs while `first` holds a lease, and must make it lose that, for example by ending its
/// connection. The owner must then notice, `second` must get the stream, and the old owner must
/// neither write over the new one nor free its lease.
pub async fn check_lost_lease(
    first: &dyn Store,
    second: &dyn Store,
    sever: impl Future<Output = ()>,
) -> Result<()> {
    let kit = Kit::new(first, second);
    kit.lost_lease(sever).await.and(kit.clean_up().await)
}

struct Kit<'a> {
    first: &'a dyn Store,
    second: &'a dyn Store,
    scope: Scope,
    other_scope: Scope,
}

impl<'a> Kit<'a> {
    fn new(first: &'a dyn Store, second: &'a dyn Store) -> Self {
        let scope = Scope::new(StreamId::random("conformance").as_str());
        Self {
            first,
            second,
            other_scope: Scope::new(format!("{scope}x")),
            scope,
        }
    }

    async fn reads(&self) -> Result<()> {
        let stream = StreamId::new("reads");
        same(
            "an unknown stream is empty",
            self.read(&stream).await?,
            vec![],
        )?;
        self.append(&stream, 1..=2).await?;
        self.append(&stream, 3..=1200).await?;
        for (after, limit, seqs) in [
            (0, usize::MAX, 1..=1200),
            (1, 3, 2..=4),
            (1198, 9, 1199..=1200),
        ] {
            let read = self.second.read(&self.scope, &stream, after, limit).await?;
            same(
                "a read gives the events after a number, in order, up to a limit",
                read,
                events(&stream, seqs)?,
            )?;
        }
        for (after, limit) in [(0, 0), (1200, 1), (5000, 1), (u64::MAX, usize::MAX)] {
            let read = self.second.read(&self.scope, &stream, after, limit).await?;
            same("a read past the end or with no room is empty", read, vec![])?;
        }
        Ok(())
    }

    async fn payloads(&self) -> Result<()> {
        let stream = StreamId::new("../it's \"é\"; %_\\");
        let large = format!("\"{}\"", "é".repeat(1 << 20));
        let texts = [
            r#"{"b": 1,"a":1.50}"#,
            r#""\u0000 \ud83e\udd80 🦀""#,
            "null",
            "[123456789012345678901234567890]",
            &large,
        ];
        let written = (1..)
            .zip(texts)
            .map(|(seq, text)| event(&stream, seq, text.to_owned()));
        let written = written.collect::<Result<Vec<_>>>()?;
        self.first.append(&self.scope, &stream, 0, &written).await?;
        same(
            "ids, types and JSON text come back byte for byte",
            self.read(&stream).await?,
            written,
        )
    }

    async fn fencing(&self) -> Result<()> {
        let stream = StreamId::new("fencing");
        let rule = "an append that does not follow the last event is refused";
        refused(
            rule,
            self.append(&stream, 2..=2).await,
            names::store::CONFLICT,
        )?;
        self.first.append(&self.scope, &stream, 0, &[]).await?;
        same(
            "a stream without events is not listed",
            self.list("fencing").await?,
            vec![],
        )?;
        self.append(&stream, 1..=3).await?;
        for seqs in [1..=1, 3..=6, 5..=6] {
            refused(
                rule,
                self.append(&stream, seqs).await,
                names::store::CONFLICT,
            )?;
        }
        same(
            "a refused append leaves nothing",
            self.read(&stream).await?,
            events(&stream, 1..=3)?,
        )
    }

    async fn races(&self) -> Result<()> {
        let stream = StreamId::new("races");
        let mut expected = Vec::new();
        for after in [0, 2, 4] {
            let batch = |writer: usize| {
                (1..=2)
                    .map(|n| event(&stream, after + n, writer.to_string()))
                    .collect()
            };
            let batches: Vec<Vec<Event>> = (0..8).map(batch).collect::<Result<_>>()?;
            let racers = [self.first, self.second].into_iter().cycle().zip(&batches);
            let outcomes = join_all(
                racers.map(|(store, batch)| store.append(&self.scope, &stream, after, batch)),
            );
            for (outcome, batch) in outcomes.await.into_iter().zip(&batches) {
                match outcome {
                    Ok(()) => expected.extend_from_slice(batch),
                    lost => refused(
                        "the loser of a race gets a conflict",
                        lost,
                        names::store::CONFLICT,
                    )?,
                }
            }
            same(
                "one of several racing appends wins",
                expected.len() as u64,
                after + 2,
            )?;
        }
        same(
            "the winner's batch is stored whole",
            self.read(&stream).await?,
            expected,
        )?;

        let streams: Vec<_> = (0..32)
            .map(|n| StreamId::new(format!("parallel{n}")))
            .collect();
        let outcomes = join_all(streams.iter().map(|stream| self.append(stream, 1..=2))).await;
        for (outcome, stream) in outcomes.into_iter().zip(&streams) {
            outcome?;
            same(
                "streams are written independently",
                self.read(stream).await?,
                events(stream, 1..=2)?,
            )?;
        }
        Ok(())
    }

    async fn lists_and_deletes(&self) -> Result<()> {
        let ids = |names: &[&str]| names.iter().copied().map(StreamId::new).collect::<Vec<_>>();
        for stream in ids(&["l_b", "l_é", "l_a", "l_B", "lxa", "L_a", "l%"]) {
            self.append(&stream, 1..=2).await?;
        }
        let rule = "a list matches its prefix literally, and sorts by bytes";
        same(
            rule,
            self.list("l_").await?,
            ids(&["l_B", "l_a", "l_b", "l_é"]),
        )?;
        same(rule, self.list("l%").await?, ids(&["l%"]))?;

        let stream = StreamId::new("l_a");
        for _ in 0..2 {
            self.second.delete(&self.scope, &stream).await?;
        }
        same(
            "a delete removes one stream",
            self.list("l_").await?,
            ids(&["l_B", "l_b", "l_é"]),
        )?;
        refused(
            "a deleted stream's writer is stopped",
            self.append(&stream, 3..=3).await,
            names::store::CONFLICT,
        )?;
        self.append(&stream, 1..=1).await?;
        same(
            "a deleted stream starts again from 1",
            self.read(&stream).await?,
            events(&stream, 1..=1)?,
        )
    }

    async fn scopes(&self) -> Result<()> {
        let (rule, other) = ("scopes are isolated", &self.other_scope);
        // Joined without care, the second scope and `own` spell the first scope and `xown`.
        let (stream, lookalike) = (StreamId::new("own"), StreamId::new("xown"));
        self.append(&stream, 1..=2).await?;
        self.append(&lookalike, 1..=2).await?;
        same(rule, self.second.read(other, &stream, 0, 9).await?, vec![])?;
        same(rule, self.second.list(other, "").await?, vec![])?;
        self.second
            .append(other, &stream, 0, &events(&stream, 1..=1)?)
            .await?;
        self.second.delete(other, &stream).await?;
        same(rule, self.read(&stream).await?, events(&stream, 1..=2)?)?;

        let _held = (
            self.first.lease(&self.scope, &stream).await?,
            self.first.lease(&self.scope, &lookalike).await?,
        );
        same(rule, self.second.lease(other, &stream).await.err(), None)
    }

    async fn leases(&self) -> Result<()> {
        let stream = StreamId::new("leases");
        let racers = [self.first, self.second].repeat(4);
        let mut held = Vec::new();
        for outcome in join_all(racers.iter().map(|store| store.lease(&self.scope, &stream))).await
        {
            match outcome {
                Ok(lease) => held.push(lease),
                lost => refused(
                    "a stream that has an owner is refused",
                    lost,
                    names::store::LEASED,
                )?,
            }
        }
        same(
            "a stream has one owner",
            held.iter().map(|lease| lease.is_held()).collect(),
            vec![true],
        )?;
        same(
            "a lease does not create its stream",
            self.list("leases").await?,
            vec![],
        )?;
        self.append(&stream, 1..=1).await?;
        same(
            "anyone may read a leased stream",
            self.read(&stream).await?.len(),
            1,
        )?;
        self.first.delete(&self.scope, &stream).await?;
        let again = self.second.lease(&self.scope, &stream).await;
        refused(
            "a lease outlasts its stream's deletion",
            again,
            names::store::LEASED,
        )?;

        for lease in held {
            lease.release().await?;
        }
        same(
            "a released stream is free at once",
            self.first.lease(&self.scope, &stream).await.err(),
            None,
        )?;
        self.take_over("a dropped lease ends", &stream)
            .await?
            .release()
            .await
    }

    async fn lost_lease(&self, sever: impl Future<Output = ()>) -> Result<()> {
        let stream = StreamId::new("lost");
        let old = self.first.lease(&self.scope, &stream).await?;
        self.append(&stream, 1..=1).await?;
        sever.await;
        let new = self.take_over("a lost lease ends", &stream).await?;
        eventually("an owner notices that its lease is lost", || async {
            Ok((!old.is_held()).then_some(()))
        })
        .await?;

        self.second
            .append(&self.scope, &stream, 1, &events(&stream, 2..=2)?)
            .await?;
        same(
            "the old owner's append fails",
            self.append(&stream, 2..=3).await.is_err(),
            true,
        )?;
        same(
            "the new owner's events stay",
            self.read(&stream).await?,
            events(&stream, 1..=2)?,
        )?;
        let _may_fail = old.release().await;
        let again = self.second.lease(&self.scope, &stream).await;
        refused(
            "the old owner cannot free the new lease",
            again,
            names::store::LEASED,
        )?;
        new.release().await
    }

    async fn take_over(&self, rule: &str, stream: &StreamId) -> Result<Box<dyn Lease>> {
        eventually(rule, || async {
            match self.second.lease(&self.scope, stream).await {
                Err(error) if error.name() == names::store::LEASED => Ok(None),
                outcome => outcome.map(Some),
            }
        })
        .await
    }

    async fn clean_up(&self) -> Result<()> {
        for scope in [&self.scope, &self.other_scope] {
            for stream in self.second.list(scope, "").await? {
                self.second.delete(scope, &stream).await?;
            }
        }
        Ok(())
    }

    async fn append(&self, stream: &StreamId, seqs: RangeInclusive<u64>) -> Result<()> {
        self.first
            .append(
                &self.scope,
                stream,
                seqs.start() - 1,
                &events(stream, seqs)?,
            )
            .await
    }

    async fn read(&self, stream: &StreamId) -> Result<Vec<Event>> {
        self.second.read(&self.scope, stream, 0, usize::MAX).await
    }

    async fn list(&self, prefix: &str) -> Result<Vec<StreamId>> {
        self.second.list(&self.scope, prefix).await
    }
}

fn event(stream: &StreamId, seq: u64, json: String) -> Result<Event> {
    let data = RawValue::from_string(json).or_named(names::bus::INVALID_PAYLOAD)?;
    Ok(Event::from_parts(
        stream.clone(),
        Some(seq),
        format!("sample.type_{}", seq % 3),
        data,
    ))
}

fn events(stream: &StreamId, seqs: RangeInclusive<u64>) -> Result<Vec<Event>> {
    seqs.map(|seq| event(stream, seq, format!("{{\"n\":{seq}}}")))
        .collect()
}

async fn eventually<T, F: Future<Output = Result<Option<T>>>>(
    rule: &str,
    attempt: impl Fn() -> F,
) -> Result<T> {
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        if let Some(value) = attempt().await? {
            return Ok(value);
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    Err(broken(
        rule,
        &format!("it did not happen within {PATIENCE:?}"),
    ))
}

fn same<T: PartialEq + Debug>(rule: &str, found: T, expected: T) -> Result<()> {
    if found == expected {
        return Ok(());
    }
    let (found, expected) = (format!("{found:?}"), format!("{expected:?}"));
    Err(broken(
        rule,
        &format!("expected {expected:.300}, found {found:.300}"),
    ))
}

fn refused<T>(rule: &str, outcome: Result<T>, name: ErrorName<'_>) -> Result<()> {
    same(
        rule,
        outcome.as_ref().err().map(NamedError::name),
        Some(name),
    )
}

fn broken(rule: &str, how: &str) -> NamedError {
    NamedError::new(
        names::store::NONCONFORMING,
        format!("the store breaks the rule \"{rule}\": {how}"),
    )
    .with("rule", rule)
}
