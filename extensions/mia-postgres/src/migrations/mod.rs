//! Brings the tables to this version's format. A released migration is never edited.

use deadpool_postgres::{Client, GenericClient};
use tokio_postgres::IsolationLevel;

use crate::failure::Failure;

const MIGRATIONS: [&str; 1] = [include_str!("1.sql")];

/// The format that this version reads and writes.
pub(crate) const FORMAT: i32 = MIGRATIONS.len() as i32;

/// The SQLSTATE with which `mia_accepts` refuses a newer format.
pub(crate) const TOO_NEW: &str = "MIA01";

/// The advisory lock of migrations: "mia" in ASCII.
const LOCK: i64 = 0x6d_69_61;

/// A database that is up to date, or newer, is only read: its user needs no right to create.
pub(crate) async fn migrate(client: &mut Client) -> Result<(), Failure> {
    if stored_format(client).await? >= FORMAT {
        return Ok(());
    }
    // At a stricter level, whoever waited for the lock would not see what its holder did.
    let builder = client.build_transaction();
    let builder = builder.isolation_level(IsolationLevel::ReadCommitted);
    let transaction = builder.start().await?;
    transaction
        .execute("SELECT pg_advisory_xact_lock($1)", &[&LOCK])
        .await?;
    let stored = stored_format(&transaction).await?;
    for (version, migration) in (1..=FORMAT).zip(MIGRATIONS) {
        if version > stored {
            transaction.batch_execute(migration).await?;
            transaction
                .execute("UPDATE mia_format SET version = $1", &[&version])
                .await?;
        }
    }
    Ok(transaction.commit().await?)
}

async fn stored_format(client: &impl GenericClient) -> Result<i32, Failure> {
    // Not `to_regclass`, whose cache may be older than the lock.
    let find = "SELECT FROM pg_tables \
                WHERE tablename = 'mia_format' AND schemaname = ANY (current_schemas(false))";
    if client.query(find, &[]).await?.is_empty() {
        return Ok(0);
    }
    let row = client
        .query_opt("SELECT version FROM mia_format", &[])
        .await?;
    let row = row.ok_or_else(|| Failure::Damaged("`mia_format` is empty".to_owned()))?;
    Ok(row.try_get(0)?)
}
