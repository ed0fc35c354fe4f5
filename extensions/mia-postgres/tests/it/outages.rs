use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use mia_postgres::testing::Cluster;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

/// Stands before the server, and drops a connection in place of passing on that a write is committed.
struct LossyLink {
    url: String,
    answers_to_lose: Arc<AtomicUsize>,
}

impl LossyLink {
    async fn to(cluster: &Cluster) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (port, own) = (cluster.port(), listener.local_addr().unwrap().port());
        let answers_to_lose = Arc::<AtomicUsize>::default();
        let counter = Arc::clone(&answers_to_lose);
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(relay(client, port, Arc::clone(&counter)));
            }
        });
        let url = cluster.url().replace(&port.to_string(), &own.to_string());
        Self {
            url,
            answers_to_lose,
        }
    }
}

async fn relay(client: TcpStream, port: u16, to_lose: Arc<AtomicUsize>) -> std::io::Result<()> {
    let (mut from_client, mut to_client) = client.into_split();
    let server = TcpStream::connect(("127.0.0.1", port)).await?;
    let (mut from_server, mut to_server) = server.into_split();
    tokio::spawn(async move { tokio::io::copy(&mut from_client, &mut to_server).await });
    let mut answer = Vec::new();
    while from_server.read_buf(&mut answer).await? > 0 {
        let has = |mark: &[u8]| answer.windows(mark.len()).any(|it| it == mark);
        // The tag of a finished statement, and then "ready, outside a transaction".
        let is_commit = (has(b"SELECT 1\0") || has(b"INSERT 0 1\0")) && has(b"Z\0\0\0\x05I");
        if is_commit && to_lose.load(SeqCst) > 0 {
            to_lose.fetch_sub(1, SeqCst);
            break;
        }
        to_client.write_all(&std::mem::take(&mut answer)).await?;
    }
    Ok(())
}

mod live {
    use std::cell::Cell;

    use mia_errors::names;
    use mia_postgres::PostgresStore;
    use mia_runtime::Store;

    use super::*;
    use crate::{append, events, open, read, scope, stream, wait_until};

    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn a_write_whose_answer_is_lost_succeeds_once() {
        let cluster = Cluster::start().unwrap();
        let link = LossyLink::to(&cluster).await;
        let store = PostgresStore::new(&format!("{}?lease_seconds=3600", link.url)).unwrap();
        read(&store).await.unwrap();

        link.answers_to_lose.store(1, SeqCst);
        let _lease = store.lease(&scope(), &stream()).await.unwrap();
        for after in [0, 3] {
            assert_eq!(link.answers_to_lose.swap(2, SeqCst), 0);
            append(&store, after, 3).await.unwrap();
        }
        assert_eq!(link.answers_to_lose.swap(1, SeqCst), 0);
        // The same events at the same place, but from another call.
        let error = append(&store, 3, 3).await.unwrap_err();
        assert_eq!(error.name(), names::store::CONFLICT);
        assert_eq!(read(&store).await.unwrap(), events(0, 6));
    }

    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn crashes_of_the_server_lose_no_append_and_no_lease() {
        let cluster = Arc::new(Cluster::start().unwrap());
        let careless = "synchronous_commit = off\nwal_writer_delay = 10s";
        cluster.configure(careless).unwrap();
        let store = open(&cluster, "retry_seconds=300");
        let lease = store.lease(&scope(), &stream()).await.unwrap();

        let (end, is_over) = (Cell::new(0), Cell::new(false));
        let writing = async {
            while !is_over.get() {
                append(&store, end.get(), 2).await.unwrap();
                end.set(end.get() + 2);
            }
        };
        let crashing = async {
            for _ in 0..3 {
                let goal = end.get() + 20;
                wait_until("it writes", async || end.get() > goal).await;
                let cluster = Arc::clone(&cluster);
                let restart = move || cluster.crash().and_then(|()| cluster.resume());
                tokio::task::spawn_blocking(restart).await.unwrap().unwrap();
            }
            is_over.set(true);
        };
        tokio::join!(writing, crashing);

        let other = open(&cluster, "");
        assert_eq!(read(&other).await.unwrap(), events(0, end.get()));
        assert!(lease.is_held());
        let refused = other.lease(&scope(), &stream()).await.err().unwrap();
        assert_eq!(refused.name(), names::store::LEASED);
    }

    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn a_long_outage_is_an_error_and_costs_no_owner_its_stream() {
        let cluster = Cluster::start().unwrap();
        let (owner, other) = (open(&cluster, "lease_seconds=3600"), open(&cluster, ""));
        let _lease = owner.lease(&scope(), &stream()).await.unwrap();
        let hasty = open(&cluster, "retry_seconds=2");
        wait_until("it connects", async || read(&hasty).await.is_ok()).await;

        let a_day_passes = "UPDATE mia_leases SET renewed_at = now() - interval '1 day'";
        cluster.sql(a_day_passes).unwrap();
        cluster.crash().unwrap();
        let error = read(&hasty).await.unwrap_err();
        assert_eq!(error.name(), names::store::UNAVAILABLE);
        cluster.resume().unwrap();

        let refused = other.lease(&scope(), &stream()).await.err().unwrap();
        assert_eq!(refused.name(), names::store::LEASED);
        append(&owner, 0, 1).await.unwrap();
    }

    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn a_replaced_owner_cannot_append_even_before_it_knows() {
        let cluster = Cluster::start().unwrap();
        let (old, new) = (open(&cluster, "lease_seconds=3600"), open(&cluster, ""));
        let lease = old.lease(&scope(), &stream()).await.unwrap();
        cluster.sql("UPDATE mia_leases SET term = '0'").unwrap();
        let taken = new.lease(&scope(), &stream()).await.unwrap();

        assert!(lease.is_held());
        let error = append(&old, 0, 1).await.unwrap_err();
        assert_eq!(error.name(), names::store::LEASE_LOST);
        append(&new, 0, 2).await.unwrap();

        // Within one store, a dropped lease is free before its row is gone.
        drop(taken);
        new.lease(&scope(), &stream()).await.unwrap();
    }
}
