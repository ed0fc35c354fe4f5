use std::process::Stdio;

use mia_errors::names;
use mia_postgres::PostgresStore;
use mia_runtime::{Lease, Store};
use tokio::process::{Child, Command};

use crate::{append, read, scope, stream};

const ROUNDS: u64 = 40;

async fn win(store: &PostgresStore) -> Box<dyn Lease> {
    loop {
        match store.lease(&scope(), &stream()).await {
            Err(error) if error.name() == names::store::LEASED => {}
            lease => return lease.unwrap(),
        }
    }
}

/// Takes the stream again and again. While it has it, it has a folder that only one can create.
#[tokio::test]
#[ignore = "a program that the other tests run"]
async fn racer() {
    let Ok(job) = std::env::var("MIA_TEST_RACER") else {
        return;
    };
    let (url, witness, stays): (String, String, bool) = serde_json::from_str(&job).unwrap();
    let store = PostgresStore::new(&url).unwrap();
    for _ in 0..ROUNDS {
        let lease = win(&store).await;
        std::fs::create_dir(&witness).expect("another process holds the stream");
        let end = read(&store).await.unwrap().len() as u64;
        append(&store, end, 2).await.unwrap();
        if stays {
            std::future::pending::<()>().await;
        }
        std::fs::remove_dir(&witness).unwrap();
        lease.release().await.unwrap();
    }
}

fn start_racer(url: &str, witness: &std::path::Path, stays: bool) -> Child {
    let job = serde_json::json!([url, witness, stays]);
    Command::new(std::env::current_exe().unwrap())
        .args(["processes::racer", "--exact", "--ignored", "--nocapture"])
        .env("MIA_TEST_RACER", job.to_string())
        .stdout(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .unwrap()
}

mod live {
    use mia_postgres::testing::Cluster;

    use super::*;
    use crate::{events, open, wait_until};

    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn processes_that_race_for_a_stream_never_both_hold_it() {
        let cluster = Cluster::start().unwrap();
        let witness = cluster.folder().join("held");
        for mut racer in [(); 3].map(|()| start_racer(&cluster.url(), &witness, false)) {
            assert!(racer.wait().await.unwrap().success());
        }
        let stored = read(&open(&cluster, "")).await.unwrap();
        assert_eq!(stored, events(0, 3 * ROUNDS * 2));
    }

    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn a_lease_is_renewed_while_its_process_lives_and_ends_when_it_is_killed() {
        let cluster = Cluster::start().unwrap();
        let url = format!("{}?lease_seconds=4", cluster.url());
        let mut owner = start_racer(&url, &cluster.folder().join("held"), true);
        let store = open(&cluster, "");
        wait_until("it writes", async || read(&store).await.unwrap().len() == 2).await;

        let first = cluster.sql("SELECT renewed_at FROM mia_leases").unwrap();
        let outlived = format!("SELECT renewed_at > timestamptz '{first}' + term FROM mia_leases");
        wait_until("a term passes", async || {
            tokio::time::sleep(std::time::Duration::from_millis(300)).await;
            cluster.sql(&outlived).unwrap() == "t"
        })
        .await;
        let refused = store.lease(&scope(), &stream()).await.err().unwrap();
        let who = format!("process {} at 127.0.0.1, until 4 s", owner.id().unwrap());
        assert!(refused.message().contains(&who), "{refused}");

        owner.kill().await.unwrap();
        wait_until("the lease ends", async || {
            store.lease(&scope(), &stream()).await.is_ok()
        })
        .await;
        append(&store, 2, 1).await.unwrap();
    }
}
