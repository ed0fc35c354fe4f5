use std::fs;
use std::path::Path;

use mia_errors::{ErrorName, names};
use mia_runtime::Store;
use mia_sqlite::SqliteStore;
use rusqlite::Connection;
use rusqlite::config::DbConfig;

use crate::{append, events, read, scope, scratch};

fn sql(path: &Path, statements: &str) {
    Connection::open(path)
        .unwrap()
        .execute_batch(statements)
        .unwrap();
}

/// As if the writer were killed: the change is only in the write-ahead log.
fn sql_left_in_log(path: &Path, statements: &str) {
    let connection = Connection::open(path).unwrap();
    connection
        .set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)
        .unwrap();
    connection.execute_batch(statements).unwrap();
}

fn cut(path: &Path, length: impl FnOnce(u64) -> u64) {
    let file = fs::File::options().write(true).open(path).unwrap();
    file.set_len(length(file.metadata().unwrap().len()))
        .unwrap();
}

fn contents(path: &Path) -> [Option<Vec<u8>>; 2] {
    [
        fs::read(path).ok(),
        fs::read(path.with_extension("db-wal")).ok(),
    ]
}

#[tokio::test]
async fn a_store_that_is_not_usable_is_refused_untouched() {
    use names::store::{CORRUPTED, TOO_NEW};
    type Case = (&'static str, fn(&Path), ErrorName<'static>);
    let cases: [Case; 11] = [
        (
            "newer",
            |path| sql(path, "PRAGMA user_version = 99"),
            TOO_NEW,
        ),
        (
            "newer, killed",
            |path| sql_left_in_log(path, "PRAGMA user_version = 99"),
            TOO_NEW,
        ),
        (
            "foreign",
            |path| sql(path, "PRAGMA application_id = 0"),
            CORRUPTED,
        ),
        (
            "text",
            |path| fs::write(path, "my notes\n").unwrap(),
            CORRUPTED,
        ),
        (
            "garbage",
            |path| fs::write(path, [0xA5; 8192]).unwrap(),
            CORRUPTED,
        ),
        ("one byte", |path| cut(path, |_| 1), CORRUPTED),
        (
            "less a byte",
            |path| cut(path, |length| length - 1),
            CORRUPTED,
        ),
        (
            "less a sector",
            |path| cut(path, |length| length - 512),
            CORRUPTED,
        ),
        (
            "less a page",
            |path| cut(path, |length| length - 4096),
            CORRUPTED,
        ),
        ("one page", |path| cut(path, |_| 4096), CORRUPTED),
        (
            "only a log",
            |path| {
                sql_left_in_log(path, "DELETE FROM events");
                cut(path, |_| 0);
            },
            CORRUPTED,
        ),
    ];
    for (case, damage, name) in cases {
        let (_folder, path) = scratch();
        append(&SqliteStore::new(&path), "run", 0, 200)
            .await
            .unwrap();
        damage(&path);
        let before = contents(&path);

        let store = SqliteStore::new(&path);
        let lease = store.lease(&scope(), &"run".into()).await.err();
        for error in [
            lease,
            append(&store, "new", 0, 1).await.err(),
            read(&path, "run").await.err(),
        ] {
            let error = error.expect(case);
            assert_eq!(error.name(), name, "{case}: {error}");
            assert!(error.message().contains("store.db"));
        }
        drop(store);
        assert!(contents(&path) == before, "{case} was changed");
    }
}

#[tokio::test]
async fn a_damaged_event_is_reported_and_other_streams_stay_readable() {
    for damage in [
        "DELETE FROM events",
        "UPDATE events SET data = '{'",
        "UPDATE events SET data = CAST(x'ff' AS TEXT)",
    ] {
        let (_folder, path) = scratch();
        let store = SqliteStore::new(&path);
        append(&store, "damaged", 0, 5).await.unwrap();
        append(&store, "whole", 0, 5).await.unwrap();
        sql(&path, &format!("{damage} WHERE key = (1 << 32) + 3"));
        assert_eq!(
            read(&path, "damaged").await.unwrap_err().name(),
            names::store::CORRUPTED,
            "{damage}"
        );
        assert_eq!(read(&path, "whole").await.unwrap(), events("whole", 0, 5));
    }
}

#[tokio::test]
async fn an_upgrade_by_another_process_stops_the_writing() {
    let (_folder, path) = scratch();
    let store = SqliteStore::new(&path);
    append(&store, "run", 0, 1).await.unwrap();
    sql(&path, "PRAGMA user_version = 99");
    assert_eq!(
        append(&store, "run", 1, 1).await.unwrap_err().name(),
        names::store::TOO_NEW
    );
}

#[tokio::test]
async fn a_failed_open_is_tried_again() {
    let (_folder, path) = scratch();
    let store = SqliteStore::new(&path);
    fs::create_dir_all(&path).unwrap();
    assert_eq!(
        append(&store, "run", 0, 1).await.unwrap_err().name(),
        names::store::UNAVAILABLE
    );
    fs::remove_dir(&path).unwrap();
    append(&store, "run", 0, 1).await.unwrap();
}

#[tokio::test]
async fn one_streams_failure_does_not_fail_its_group() {
    let (_folder, path) = scratch();
    let store = SqliteStore::new(&path);
    append(&store, "bad", 0, 1).await.unwrap();
    sql(
        &path,
        "CREATE TRIGGER t BEFORE INSERT ON events WHEN new.key >> 32 = 1 BEGIN SELECT raise(FAIL, 'no'); END",
    );
    let (a, bad, b) = tokio::join!(
        append(&store, "a", 0, 500),
        append(&store, "bad", 1, 1),
        append(&store, "b", 0, 1)
    );
    assert_eq!((a, bad.is_err(), b), (Ok(()), true, Ok(())));
}

#[cfg(unix)]
#[tokio::test]
async fn it_is_created_on_first_use_for_its_user_alone() {
    use std::os::unix::fs::PermissionsExt;
    let (_folder, path) = scratch();
    let folder = path.parent().unwrap();
    let store = SqliteStore::new(&path);
    assert!(!folder.exists());
    let _lease = store.lease(&scope(), &"run".into()).await.unwrap();
    let entries: Vec<_> = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    assert_eq!(
        entries.len(),
        5,
        "the store, its log, its index, the leases and .gitignore"
    );
    assert_eq!(
        fs::read_to_string(folder.join(".gitignore")).unwrap(),
        "*\n"
    );
    for entry in entries.iter().map(|entry| entry.as_path()).chain([folder]) {
        assert_eq!(
            fs::metadata(entry).unwrap().permissions().mode() & 0o077,
            0,
            "{entry:?}"
        );
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_lease_holds_through_a_symbolic_link() {
    let (folder, path) = scratch();
    let _lease = SqliteStore::new(&path)
        .lease(&scope(), &"run".into())
        .await
        .unwrap();
    let link = folder.path().join("link.db");
    std::os::unix::fs::symlink(&path, &link).unwrap();
    let error = SqliteStore::new(link)
        .lease(&scope(), &"run".into())
        .await
        .err()
        .unwrap();
    assert_eq!(error.name(), names::store::LEASED);
}
