use std::path::Path;
use std::process::Stdio;

use futures_util::future::join_all;
use mia_errors::{Result, names};
use mia_runtime::Store;
use mia_sqlite::SqliteStore;
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

use crate::{append, events, read, scope, scratch};

const BATCH: u64 = 5;

#[tokio::test]
#[ignore = "a program that the other tests run"]
async fn writer() {
    let Ok(job) = std::env::var("MIA_TEST_WRITER") else {
        return;
    };
    let (path, stream, batches): (String, String, u64) = serde_json::from_str(&job).unwrap();
    let store = SqliteStore::new(path);
    let outcome: Result<()> = async {
        for _ in 0..batches {
            let lease = loop {
                match store.lease(&scope(), &stream.as_str().into()).await {
                    Err(error) if error.name() == names::store::LEASED => {}
                    lease => break lease?,
                }
            };
            let end = store
                .read(&scope(), &stream.as_str().into(), 0, usize::MAX)
                .await?
                .len() as u64;
            append(&store, &stream, end, BATCH).await?;
            println!("\n> {}", end + BATCH);
            if stream.starts_with("held") {
                std::future::pending::<()>().await;
            }
            lease.release().await?;
        }
        Ok(())
    }
    .await;
    println!(
        "\n> {}",
        outcome.map_or_else(|error| error.to_string(), |()| "done".into())
    );
}

struct Writer {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Writer {
    fn start(path: &Path, stream: &str, batches: u64, size_limit: &str) -> Self {
        let mut child = Command::new("sh")
            .args(["-c", "trap '' XFSZ; ulimit -f \"$1\"; exec \"$0\" processes::writer --exact --ignored --nocapture"])
            .arg(std::env::current_exe().unwrap())
            .arg(size_limit)
            .env("MIA_TEST_WRITER", serde_json::json!([path, stream, batches]).to_string())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        Self {
            lines: BufReader::new(child.stdout.take().unwrap()).lines(),
            child,
        }
    }

    async fn says(&mut self) -> Option<String> {
        loop {
            if let Some(said) = self.lines.next_line().await.unwrap()?.strip_prefix("> ") {
                return Some(said.to_owned());
            }
        }
    }

    /// The last event that it was told is durable, and its last words.
    async fn finish(mut self) -> (u64, String) {
        let (mut durable, mut words) = (0, String::new());
        while let Some(said) = self.says().await {
            durable = said.parse().unwrap_or(durable);
            words = said;
        }
        self.child.wait().await.unwrap();
        (durable, words)
    }
}

fn lease_files(path: &Path) -> usize {
    std::fs::read_dir(path.with_extension("db-leases"))
        .unwrap()
        .count()
        - 1
}

#[tokio::test]
async fn processes_create_and_share_one_store_and_take_turns_on_a_stream() {
    let (_folder, path) = scratch();
    let writers = ["shared", "shared", "shared", "a", "b", "c"]
        .map(|stream| Writer::start(&path, stream, 20, "unlimited"));
    for (_, words) in join_all(writers.map(Writer::finish)).await {
        assert_eq!(words, "done");
    }
    for (stream, batches) in [("shared", 60), ("a", 20), ("b", 20), ("c", 20)] {
        assert_eq!(
            read(&path, stream).await.unwrap(),
            events(stream, 0, batches * BATCH)
        );
    }
    assert_eq!(lease_files(&path), 0);
}

#[tokio::test]
async fn a_dead_owners_lease_ends_at_once_and_leaves_no_file() {
    let (_folder, path) = scratch();
    let store = SqliteStore::new(&path);
    for stream in ["held1", "held2"] {
        let mut owner = Writer::start(&path, stream, 1, "unlimited");
        owner.says().await.unwrap();
        let error = store.lease(&scope(), &stream.into()).await.err().unwrap();
        assert_eq!(error.name(), names::store::LEASED);
        assert_eq!(error.metadata()["pid"], owner.child.id().unwrap());
        owner.child.kill().await.unwrap();
    }
    assert_eq!(
        lease_files(&path),
        1,
        "the second owner swept up after the first"
    );
    drop(store.lease(&scope(), &"held2".into()).await.unwrap());
    assert_eq!(lease_files(&path), 0);
}

#[tokio::test]
async fn a_killed_writer_loses_no_commit_and_leaves_no_half_batch() {
    let (_folder, path) = scratch();
    for round in 0..12 {
        let mut writer = Writer::start(&path, "run", u64::MAX, "unlimited");
        let first: u64 = writer.says().await.unwrap().parse().unwrap();
        std::thread::sleep(std::time::Duration::from_micros(round * 370));
        writer.child.start_kill().unwrap();
        let (durable, _) = writer.finish().await;
        let stored = read(&path, "run").await.unwrap();
        let count = stored.len() as u64;
        assert!(count >= durable.max(first) && count.is_multiple_of(BATCH));
        assert_eq!(stored, events("run", 0, count));
    }
}

#[tokio::test]
async fn a_full_disk_is_named_and_the_stream_goes_on_once_there_is_room() {
    // In blocks of 512 bytes: too little for a page, for the log's index, and for many commits.
    for limit in ["0", "3", "40", "301"] {
        let (_folder, path) = scratch();
        let (durable, words) = Writer::start(&path, "run", u64::MAX, limit).finish().await;
        assert!(words.starts_with("store.full"), "{limit}: {words}");
        assert_eq!(durable > 0, limit == "301");
        assert_eq!(read(&path, "run").await.unwrap(), events("run", 0, durable));
        append(&SqliteStore::new(&path), "run", durable, 1)
            .await
            .unwrap();
    }
}
