mod live {
    use futures_util::future::join_all;
    use mia_errors::names;
    use mia_postgres::PostgresStore;
    use mia_postgres::testing::Cluster;
    use mia_runtime::{Event, Scope, Store, StreamId, conformance};

    use crate::{append, open, read, scope, stream};

    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn it_passes_the_conformance_kit() {
        let cluster = Cluster::start().unwrap();
        let (first, second) = (open(&cluster, "lease_seconds=5"), open(&cluster, ""));
        conformance::check(&first, &second).await.unwrap();
        let sever = async { drop(cluster.sql("DELETE FROM mia_leases").unwrap()) };
        conformance::check_lost_lease(&first, &second, sever)
            .await
            .unwrap();
        assert_eq!(cluster.sql("SELECT count(*) FROM mia_events").unwrap(), "0");
    }

    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn any_text_of_any_size_comes_back_whatever_the_database_s_settings() {
        let cluster = Cluster::start().unwrap();
        for sql in [
            "CREATE DATABASE odd ENCODING 'LATIN1' TEMPLATE template0",
            "ALTER DATABASE odd SET default_transaction_isolation = 'serializable'",
        ] {
            cluster.sql(sql).unwrap();
        }
        let (first, second) = (open(&cluster, "dbname=odd"), open(&cluster, "dbname=odd"));
        conformance::check(&first, &second).await.unwrap();

        // Too long for an index, even when compressed.
        let long: String = (0..2000)
            .map(|_| StreamId::random("").to_string())
            .collect();
        let name = format!("\0🦀{long}");
        let (scope, stream) = (Scope::new(name.as_str()), StreamId::new(name.as_str()));
        let data = serde_json::value::to_raw_value(&"\0🦀".repeat(2 << 20)).unwrap();
        let written = [Event::from_parts(stream.clone(), Some(1), "a.\0", data)];
        let _lease = first.lease(&scope, &stream).await.unwrap();
        first.append(&scope, &stream, 0, &written).await.unwrap();
        assert!(second.read(&scope, &stream, 0, 9).await.unwrap() == written);
        assert!(second.list(&scope, "\0").await.unwrap() == [stream]);
    }

    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn stores_that_start_at_once_migrate_once_and_all_refuse_a_newer_format() {
        let cluster = Cluster::start().unwrap();
        let stores: Vec<_> = (0..8).map(|_| open(&cluster, "")).collect();
        for outcome in join_all(stores.iter().map(read)).await {
            assert_eq!(outcome.unwrap(), []);
        }
        assert_eq!(cluster.sql("TABLE mia_format").unwrap(), "1");
        append(&stores[0], 0, 2).await.unwrap();

        cluster.sql("UPDATE mia_format SET version = 2").unwrap();
        for store in [&stores[0], &open(&cluster, "")] {
            for error in [
                append(store, 2, 1).await.err(),
                read(store).await.err(),
                store.list(&scope(), "").await.err(),
                store.delete(&scope(), &stream()).await.err(),
                store.lease(&scope(), &stream()).await.err(),
            ] {
                assert_eq!(error.unwrap().name(), names::store::TOO_NEW);
            }
        }
        let left = cluster.sql("SELECT max(version), count(*) FROM mia_format, mia_events");
        assert_eq!(left.unwrap(), "2|2");
    }

    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn a_user_needs_no_right_to_create_once_the_tables_exist_and_damage_is_named() {
        let cluster = Cluster::start().unwrap();
        cluster.sql("CREATE USER app PASSWORD 'app'").unwrap();
        let url = format!("postgres://app:app@127.0.0.1:{}/postgres", cluster.port());
        let store = PostgresStore::new(&url).unwrap();
        let error = read(&store).await.unwrap_err();
        assert!(error.message().contains("create tables"), "{error}");

        read(&open(&cluster, "")).await.unwrap();
        let grant = "GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO app";
        cluster.sql(grant).unwrap();
        let _lease = store.lease(&scope(), &stream()).await.unwrap();
        append(&store, 0, 4).await.unwrap();

        for (damage, cause) in [
            (
                "DELETE FROM mia_events WHERE seq = 4",
                "4 of `run` is missing",
            ),
            (
                "DELETE FROM mia_events WHERE seq = 2",
                "2 of `run` is missing",
            ),
            ("UPDATE mia_events SET data = '{'", "1 of `run` is not JSON"),
            ("DROP TABLE mia_events", "mia_events"),
        ] {
            cluster.sql(damage).unwrap();
            let error = read(&store).await.unwrap_err();
            assert_eq!(error.name(), names::store::CORRUPTED);
            assert!(error.message().contains(cause), "{error}");
        }
    }
}
