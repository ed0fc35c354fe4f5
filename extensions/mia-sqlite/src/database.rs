//! The queries. They block, and run on the worker's thread.

use std::path::Path;

use mia_errors::{NamedError, Result, names};
use mia_runtime::{Event, Scope, StreamId};
use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior};
use serde_json::value::RawValue;

use crate::failure::Failure;
use crate::lease::Leases;
use crate::open::{check_version, open};

/// An event's key is its stream's id, then its number in this many bits. So a stream lies together
/// in the table, with no index beside it.
const SEQ_BITS: u32 = 32;
const MAX_SEQ: i64 = (1 << SEQ_BITS) - 1;

pub(crate) struct Append {
    pub(crate) scope: Scope,
    pub(crate) stream: StreamId,
    pub(crate) after_seq: u64,
    pub(crate) events: Vec<Event>,
}

pub(crate) struct Database {
    connection: Connection,
    pub(crate) leases: Leases,
}

impl Database {
    pub(crate) fn open(path: &Path) -> Result<Self, Failure> {
        let (connection, real_path) = open(path)?;
        Ok(Self {
            connection,
            leases: Leases::beside(&real_path),
        })
    }

    /// Commits them together. One that is refused does not affect the others.
    pub(crate) fn append(&mut self, appends: &[Append]) -> Result<Vec<Result<()>>, Failure> {
        let transaction = self.begin(TransactionBehavior::Immediate)?;
        let outcomes = appends.iter().map(|append| insert(&transaction, append));
        let outcomes = outcomes.collect::<Result<_, _>>()?;
        transaction.commit()?;
        Ok(outcomes)
    }

    pub(crate) fn read(
        &mut self,
        scope: &Scope,
        stream: &StreamId,
        after_seq: u64,
        limit: usize,
    ) -> Result<Vec<Event>, Failure> {
        let transaction = self.begin(TransactionBehavior::Deferred)?;
        let Some(base) = base_key(&transaction, scope, stream)? else {
            return Ok(Vec::new());
        };
        let after = after_seq.min(MAX_SEQ as u64) as i64;
        let mut select = transaction.prepare_cached(
            "SELECT key, type, data FROM events WHERE key > ? AND key <= ? ORDER BY key",
        )?;
        let mut rows = select.query([base + after, base + MAX_SEQ])?;
        let mut events = Vec::new();
        while events.len() < limit
            && let Some(row) = rows.next()?
        {
            let seq = after + 1 + events.len() as i64;
            let damaged = |how| Failure::Damaged(format!("event {seq} of `{stream}` {how}"));
            if row.get::<_, i64>(0)? != base + seq {
                return Err(damaged("is missing"));
            }
            let data = RawValue::from_string(row.get(2)?).map_err(|_| damaged("is not JSON"))?;
            events.push(Event::from_parts(
                stream.clone(),
                Some(seq as u64),
                row.get::<_, String>(1)?,
                data,
            ));
        }
        Ok(events)
    }

    pub(crate) fn list(&mut self, scope: &Scope, prefix: &str) -> Result<Vec<StreamId>, Failure> {
        let transaction = self.begin(TransactionBehavior::Deferred)?;
        let mut select = transaction.prepare_cached(
            "SELECT name FROM streams WHERE scope = ? AND name >= ? ORDER BY name",
        )?;
        let names = select.query_map([scope.as_str(), prefix], |row| row.get::<_, String>(0))?;
        let matching =
            names.take_while(|name| name.as_ref().map_or(true, |name| name.starts_with(prefix)));
        matching.map(|name| Ok(StreamId::new(name?))).collect()
    }

    pub(crate) fn delete(&mut self, scope: &Scope, stream: &StreamId) -> Result<(), Failure> {
        let transaction = self.begin(TransactionBehavior::Immediate)?;
        if let Some(base) = base_key(&transaction, scope, stream)? {
            transaction.execute(
                "DELETE FROM events WHERE key BETWEEN ? AND ?",
                [base, base + MAX_SEQ],
            )?;
            transaction.execute("DELETE FROM streams WHERE id = ?", [base >> SEQ_BITS])?;
        }
        Ok(transaction.commit()?)
    }

    fn begin(&mut self, behavior: TransactionBehavior) -> Result<Transaction<'_>, Failure> {
        let transaction = self.connection.transaction_with_behavior(behavior)?;
        check_version(&transaction)?;
        Ok(transaction)
    }
}

fn insert(connection: &Connection, append: &Append) -> Result<Result<()>, Failure> {
    let Append {
        scope,
        stream,
        after_seq,
        events,
    } = append;
    let known = base_key(connection, scope, stream)?;
    let end = known.map_or(Ok(0), |base| last_seq(connection, base))?;
    if end as u64 != *after_seq {
        let message = format!("`{stream}` ends at event {end}, not {after_seq}; open it again");
        return Ok(Err(
            NamedError::new(names::store::CONFLICT, message).with("stream", stream)
        ));
    }
    if end + events.len() as i64 > MAX_SEQ {
        let message = format!("`{stream}` cannot hold more than {MAX_SEQ} events; start a new one");
        return Ok(Err(
            NamedError::new(names::store::FULL, message).with("stream", stream)
        ));
    }
    let base = match known {
        Some(base) => base,
        None if events.is_empty() => return Ok(Ok(())),
        None => {
            let mut insert =
                connection.prepare_cached("INSERT INTO streams (scope, name) VALUES (?, ?)")?;
            insert.insert([scope.as_str(), stream.as_str()])? << SEQ_BITS
        }
    };
    let mut insert = connection.prepare_cached("INSERT INTO events VALUES (?, ?, ?)")?;
    for (key, event) in (base + end + 1..).zip(events) {
        insert.execute((key, event.event_type(), event.data()))?;
    }
    Ok(Ok(()))
}

/// The key before the stream's first event, if the stream exists.
fn base_key(
    connection: &Connection,
    scope: &Scope,
    stream: &StreamId,
) -> rusqlite::Result<Option<i64>> {
    let mut select =
        connection.prepare_cached("SELECT id FROM streams WHERE scope = ? AND name = ?")?;
    let id = select.query_row([scope.as_str(), stream.as_str()], |row| {
        row.get::<_, i64>(0)
    });
    Ok(id.optional()?.map(|id| id << SEQ_BITS))
}

fn last_seq(connection: &Connection, base: i64) -> rusqlite::Result<i64> {
    let mut select =
        connection.prepare_cached("SELECT max(key) FROM events WHERE key BETWEEN ? AND ?")?;
    let last: Option<i64> = select.query_row([base, base + MAX_SEQ], |row| row.get(0))?;
    Ok(last.map_or(0, |key| key - base))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A page limit makes SQLite fail as it does on ENOSPC.
    #[test]
    fn an_append_that_does_not_fit_leaves_nothing_behind() {
        let folder = tempfile::tempdir().unwrap();
        let mut database = Database::open(&folder.path().join("store.db")).unwrap();
        database
            .connection
            .pragma_update(None, "max_page_count", 20)
            .unwrap();
        let (scope, stream) = (Scope::new("s"), StreamId::new("run"));
        let append = |count| {
            let data = serde_json::value::to_raw_value(&"x".repeat(1000)).unwrap();
            let events = vec![Event::from_parts(stream.clone(), None, "a.b", data); count];
            [Append {
                scope: scope.clone(),
                stream: stream.clone(),
                after_seq: 0,
                events,
            }]
        };
        let failure = database.append(&append(1000)).unwrap_err();
        assert_eq!(failure.named(folder.path()).name(), names::store::FULL);
        assert_eq!(database.append(&append(2)).unwrap(), [Ok(())]);
        assert_eq!(database.read(&scope, &stream, 0, 9).unwrap().len(), 2);
    }
}
