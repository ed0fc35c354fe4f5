//! Opens the file, and changes nothing in it until it is known to be ours.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::thread::sleep;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, TransactionBehavior};

use crate::failure::Failure;
use crate::location::{beside, create_private_folder, hide_from_git, private_file};

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"mia\0");

/// Entry `n` takes the schema from version `n` to the next. Add entries, and never edit one.
const MIGRATIONS: &[&str] = &["
    CREATE TABLE streams (
        id    INTEGER PRIMARY KEY,
        scope TEXT NOT NULL,
        name  TEXT NOT NULL,
        UNIQUE (scope, name)
    ) STRICT;
    CREATE TABLE events (
        key  INTEGER PRIMARY KEY, -- streams.id << 32 | seq
        type TEXT NOT NULL,
        data TEXT NOT NULL
    ) STRICT;
"];

const VERSION: i32 = MIGRATIONS.len() as i32;

/// Every store has pages of this many bytes.
const PAGE: u64 = 4096;

/// With a pause of a millisecond each, another process may hold the write lock for half a minute.
const BUSY_ATTEMPTS: i32 = 30_000;

/// The connection, and the file's path without symbolic links.
pub(crate) fn open(path: &Path) -> Result<(Connection, PathBuf), Failure> {
    let path = create_file(path)?;
    let has_log = check_length(&path)?;
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let mut connection = Connection::open_with_flags(&path, flags)?;
    connection.busy_handler(Some(wait_for_lock))?;

    // Closing would fold a leftover log into a file that we refuse.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log)?;
    let version = own_version(&*connection.transaction()?)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;

    connection.execute_batch(
        "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 16777216",
    )?;
    if version < VERSION {
        connection.pragma_update(None, "page_size", PAGE as i64)?;
        use_write_ahead_log(&connection)?;
        migrate(&mut connection)?;
    }
    Ok((connection, path))
}

/// The schema's version, unless it is newer than ours. Another process can raise it at any time.
pub(crate) fn check_version(connection: &Connection) -> Result<i32, Failure> {
    match connection
        .prepare_cached("PRAGMA user_version")?
        .query_row([], |row| row.get(0))?
    {
        newer if newer > VERSION => Err(Failure::TooNew(newer)),
        version => Ok(version),
    }
}

fn create_file(path: &Path) -> Result<PathBuf, Failure> {
    // Closing any handle to a file drops this process's SQLite locks on it. So an existing file is
    // never opened here, and no other thread gets past before the new one is closed.
    static CREATING: Mutex<()> = Mutex::new(());
    let _turn = CREATING.lock();
    if let Some(folder) = path.parent() {
        create_private_folder(folder)?;
        hide_from_git(folder)?;
    }
    match private_file().create_new(true).open(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error.into()),
        _ => Ok(path.canonicalize()?),
    }
}

/// Refuses the truncations that SQLite would take for an empty or a whole store. Returns whether
/// there is a write-ahead log.
fn check_length(path: &Path) -> Result<bool, Failure> {
    let has_log = fs::metadata(beside(path, "-wal")).is_ok_and(|log| log.len() > 0);
    let file = fs::metadata(path)?;
    // With a log, a ragged end can be a copy out of it that a full disk stopped, and SQLite mends it.
    let is_cut = if has_log {
        file.len() < PAGE
    } else {
        file.len() % PAGE != 0
    };
    if is_cut && file.is_file() && !beside(path, "-journal").exists() {
        return Err(Failure::Damaged(
            "it is cut short, or is not a SQLite file".into(),
        ));
    }
    Ok(has_log)
}

fn own_version(connection: &Connection) -> Result<i32, Failure> {
    let number = |sql| connection.query_row(sql, [], |row| row.get::<_, i32>(0));
    match number("PRAGMA application_id")? {
        APPLICATION_ID => check_version(connection),
        0 if number("SELECT count(*) FROM sqlite_schema")? == 0 => Ok(0),
        _ => Err(Failure::Damaged("it is another program's database".into())),
    }
}

/// SQLite does not call the busy handler for this switch, which new processes race to make.
fn use_write_ahead_log(connection: &Connection) -> Result<(), Failure> {
    let mut attempt = 0;
    loop {
        match connection
            .pragma_update(None, "journal_mode", "WAL")
            .map_err(Failure::from)
        {
            Err(failure) if failure.is_busy() && attempt < 1000 && wait_for_lock(attempt) => {
                attempt += 1
            }
            outcome => return outcome,
        }
    }
}

fn migrate(connection: &mut Connection) -> Result<(), Failure> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let done = usize::try_from(own_version(&transaction)?).unwrap_or(0);
    for migration in MIGRATIONS.iter().skip(done) {
        transaction.execute_batch(migration)?;
    }
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.pragma_update(None, "user_version", VERSION)?;
    Ok(transaction.commit()?)
}

/// SQLite's own handler backs off to 100 ms, which lets a busy writer starve the others.
fn wait_for_lock(attempt: i32) -> bool {
    sleep(Duration::from_millis(1));
    attempt < BUSY_ATTEMPTS
}
