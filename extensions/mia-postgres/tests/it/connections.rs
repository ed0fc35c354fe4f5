mod live {
    use std::process::Command;

    use mia_errors::names;
    use mia_postgres::PostgresStore;
    use mia_postgres::testing::Cluster;

    use crate::{open, read};

    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn a_failed_connection_names_its_cause_and_never_the_password() {
        let cluster = Cluster::start().unwrap();
        let refuses = async |url: String, cause: &str| {
            let store = PostgresStore::new(&url).unwrap();
            let error = read(&store).await.unwrap_err();
            assert_eq!(error.name(), names::store::UNAVAILABLE);
            assert!(error.message().contains(cause), "{error}");
            assert!(!format!("{store:?} {error:?}").contains(Cluster::PASSWORD));
        };
        let url = cluster.url();
        refuses(url.replace('@', "-not@"), "refuses the login").await;
        refuses(format!("{url}_2"), "create the database").await;
        refuses(format!("{url}?sslmode=require"), "does not support TLS").await;
        cluster.crash().unwrap();
        // It would outlast the test, if a server that was never reached were waited for.
        refuses(format!("{url}?retry_seconds=86400"), "refused").await;
    }

    /// The server's certificate is for `db.test`, from the issuer `ours`.
    const CERTIFICATES: &str = "
        new() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \"$@\"; }
        new -subj /CN=ours -keyout ours.key -out ours.pem
        new -subj /CN=other -keyout other.key -out other.pem
        new -subj /CN=db.test -keyout data/server.key -out data/server.crt -CA ours.pem -CAkey ours.key \
            -addext subjectAltName=DNS:db.test -addext basicConstraints=CA:FALSE
        chown --reference=data data/server.*
        echo 'hostssl all all 127.0.0.1/32 scram-sha-256' > data/pg_hba.conf";

    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn each_sslmode_checks_what_libpq_does() {
        let cluster = Cluster::start().unwrap();
        let mut shell = Command::new("sh");
        let made = shell
            .args(["-ec", CERTIFICATES])
            .current_dir(cluster.folder());
        let made = made.output().unwrap();
        assert!(made.status.success(), "{made:?}");
        cluster.configure("ssl = on").unwrap();
        cluster.crash().unwrap();
        cluster.resume().unwrap();

        let error = read(&open(&cluster, "sslmode=disable")).await.unwrap_err();
        assert!(error.message().contains("no encryption"), "{error}");
        for (host, mode, issuer, refusal) in [
            ("wrong.test", "prefer", None, None),
            ("wrong.test", "require", None, None),
            ("wrong.test", "verify-ca", Some("ours"), None),
            ("db.test", "verify-full", Some("ours"), None),
            ("db.test", "require", Some("other"), Some("UnknownIssuer")),
            ("db.test", "verify-ca", Some("other"), Some("UnknownIssuer")),
            ("db.test", "verify-full", None, Some("UnknownIssuer")),
            (
                "wrong.test",
                "verify-full",
                Some("ours"),
                Some("not valid for"),
            ),
        ] {
            // With `hostaddr`, the name is only compared, and never looked up.
            let mut url = cluster.url().replace("127.0.0.1", host);
            url += &format!("?hostaddr=127.0.0.1&sslmode={mode}");
            if let Some(issuer) = issuer {
                url += &format!("&sslrootcert={}/{issuer}.pem", cluster.folder().display());
            }
            match (read(&PostgresStore::new(&url).unwrap()).await, refusal) {
                (Ok(_), None) => {}
                (Err(error), Some(cause)) if error.message().contains(cause) => {}
                (outcome, _) => panic!("{url}: {outcome:?}"),
            }
        }
    }
}
