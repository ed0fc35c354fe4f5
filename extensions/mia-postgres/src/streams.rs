//! The statements on streams and their events.

use mia_errors::{NamedError, Result, names};
use mia_runtime::{Event, Scope, StreamId};
use serde_json::value::RawValue;
use tokio_postgres::Row;

use crate::database::{Database, Parameters};
use crate::failure::Failure;
use crate::key;
use crate::migrations::FORMAT;

/// PostgreSQL takes no message over 1 GB.
const MAX_APPEND_BYTES: usize = 512 << 20;

/// The stream's row orders racing appends, and the lease's row keeps a new owner waiting meanwhile.
/// What is reported must survive a crash, even on a server that does not wait for its log by default.
const APPEND: &str = "
    WITH fence AS MATERIALIZED (
        SELECT $2::bigint IS NULL
                OR EXISTS (SELECT FROM mia_leases WHERE token = $2 FOR KEY SHARE) AS holds,
            CASE WHEN current_setting('synchronous_commit') = 'off'
                THEN set_config('synchronous_commit', 'on', true) END
        WHERE mia_accepts($1)
    ), started AS (
        INSERT INTO mia_streams (key, scope_key, scope, name, last_seq)
        SELECT $3::bytea, $4::bytea, $5::bytea, $6::bytea, cardinality($9::bytea[])
        FROM fence WHERE holds AND $7::bigint = 0
        ON CONFLICT DO NOTHING RETURNING id
    ), continued AS (
        UPDATE mia_streams SET last_seq = last_seq + cardinality($9)
        FROM fence WHERE holds AND key = $3 AND last_seq = $7 RETURNING id
    ), target AS (
        TABLE started UNION ALL TABLE continued
    ), written AS (
        INSERT INTO mia_events (stream, seq, batch, type, data)
        SELECT id, $7 + n, $8::bigint, type, data
        FROM target, unnest($9, $10::bytea[]) WITH ORDINALITY AS event (type, data, n)
    )
    SELECT EXISTS (TABLE target), holds FROM fence";

const END: &str = "
    SELECT last_seq,
        EXISTS (SELECT FROM mia_events WHERE stream = id AND seq = $3::bigint + 1 AND batch = $4)
    FROM mia_streams WHERE mia_accepts($1) AND key = $2";

const READ: &str = "
    SELECT last_seq, seq, type, data FROM mia_streams LEFT JOIN LATERAL (
        SELECT seq, type, data FROM mia_events WHERE stream = id AND seq > $3 ORDER BY seq LIMIT $4
    ) AS event ON true
    WHERE mia_accepts($1) AND key = $2 ORDER BY seq";

const LIST: &str = "
    SELECT name FROM mia_streams
    WHERE mia_accepts($1) AND scope_key = $2 AND substr(name, 1, length($3::bytea)) = $3
    ORDER BY name";

const DELETE: &str = "DELETE FROM mia_streams WHERE mia_accepts($1) AND key = $2";

/// One stream of one scope.
pub(crate) struct Stream<'a> {
    database: &'a Database,
    scope: &'a Scope,
    id: &'a StreamId,
    pub(crate) key: key::Key,
}

impl<'a> Stream<'a> {
    pub(crate) fn new(database: &'a Database, scope: &'a Scope, id: &'a StreamId) -> Self {
        Self {
            database,
            scope,
            id,
            key: key::of_stream(scope, id),
        }
    }

    /// With the `token` of a lease, it appends only while that lease stands.
    pub(crate) async fn append(
        &self,
        token: Option<i64>,
        after_seq: u64,
        events: &[Event],
    ) -> Result<()> {
        let (id, after, batch) = (self.id, bigint(after_seq), key::random());
        let columns = events
            .iter()
            .map(|it| (it.event_type().as_bytes(), it.data().as_bytes()));
        let (types, data): (Vec<_>, Vec<_>) = columns.unzip();
        if types.iter().chain(&data).map(|it| it.len()).sum::<usize>() > MAX_APPEND_BYTES {
            let message = format!(
                "`{id}` cannot take more than {} MiB at once; record less",
                MAX_APPEND_BYTES >> 20
            );
            return Err(NamedError::new(names::store::FULL, message).with("stream", id));
        }

        let mut holds_lease = true;
        if !events.is_empty() {
            let parameters: Parameters<'_> = &[
                &FORMAT,
                &token,
                &self.key,
                &key::of_scope(self.scope),
                &self.scope.as_str().as_bytes(),
                &id.as_str().as_bytes(),
                &after,
                &batch,
                &types,
                &data,
            ];
            let rows = self.database.query(APPEND, parameters).await?;
            let is_written;
            (is_written, holds_lease) = self.database.pair(&rows)?.unwrap_or_default();
            if is_written {
                return Ok(());
            }
        }

        // What stands in the way may be an earlier attempt of this very append.
        let parameters: Parameters<'_> = &[&FORMAT, &self.key, &after, &batch];
        let rows = self.database.query(END, parameters).await?;
        let (end, is_ours): (i64, bool) = self.database.pair(&rows)?.unwrap_or_default();
        if is_ours || (events.is_empty() && end == after) {
            return Ok(());
        }
        let (name, problem) = if holds_lease {
            let problem = format!("ends at event {end}, not {after_seq}");
            (names::store::CONFLICT, problem)
        } else {
            let problem = "has passed to another owner".to_owned();
            (names::store::LEASE_LOST, problem)
        };
        Err(NamedError::new(name, format!("`{id}` {problem}; open it again")).with("stream", id))
    }

    pub(crate) async fn read(&self, after_seq: u64, limit: usize) -> Result<Vec<Event>> {
        let (after, limit) = (bigint(after_seq), bigint(limit));
        let parameters: Parameters<'_> = &[&FORMAT, &self.key, &after, &limit];
        let rows = self.database.query(READ, parameters).await?;
        self.events(rows, after, limit)
            .map_err(|failure| self.database.error(failure))
    }

    pub(crate) async fn delete(&self) -> Result<()> {
        let deleted = self.database.query(DELETE, &[&FORMAT, &self.key]).await;
        deleted.map(drop)
    }

    fn events(&self, rows: Vec<Row>, after: i64, limit: i64) -> Result<Vec<Event>, Failure> {
        let end: i64 = rows.first().map_or(Ok(0), |row| row.try_get(0))?;
        let mut rows = rows.into_iter();
        let event = |before: i64| {
            let seq = before + 1;
            let damaged = |how| Failure::Damaged(format!("event {seq} of `{}` {how}", self.id));
            let row = rows.next().filter(|row| row.try_get(1).ok() == Some(seq));
            let row = row.ok_or_else(|| damaged("is missing"))?;
            let data = RawValue::from_string(text(&row, 3)?).map_err(|_| damaged("is not JSON"))?;
            Ok(Event::from_parts(
                self.id.clone(),
                Some(seq.cast_unsigned()),
                text(&row, 2)?,
                data,
            ))
        };
        (after..end.min(after.saturating_add(limit)))
            .map(event)
            .collect()
    }
}

pub(crate) async fn list(
    database: &Database,
    scope: &Scope,
    prefix: &str,
) -> Result<Vec<StreamId>> {
    let parameters: Parameters<'_> = &[&FORMAT, &key::of_scope(scope), &prefix.as_bytes()];
    let rows = database.query(LIST, parameters).await?;
    let ids = rows.iter().map(|row| text(row, 0).map(StreamId::new));
    ids.collect::<Result<_, _>>()
        .map_err(|failure| database.error(failure))
}

fn text(row: &Row, column: usize) -> Result<String, Failure> {
    String::from_utf8(row.try_get(column)?)
        .map_err(|_| Failure::Damaged("a name or an event is not UTF-8".to_owned()))
}

/// One short of the largest, so that a statement can add one.
fn bigint(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX).min(i64::MAX - 1)
}
