//! What can go wrong with the database, and what to tell its owner.

use std::error::Error;
use std::io::{self, ErrorKind};

use deadpool_postgres::PoolError;
use mia_errors::{NamedError, names};
use tokio_postgres::error::SqlState;

use crate::migrations::TOO_NEW;

#[derive(Debug)]
pub(crate) enum Failure {
    Postgres(tokio_postgres::Error),
    NoAnswer,
    Damaged(String),
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::Postgres(error)
    }
}

impl From<PoolError> for Failure {
    fn from(error: PoolError) -> Self {
        match error {
            PoolError::Backend(error) => Self::Postgres(error),
            _ => Self::NoAnswer,
        }
    }
}

impl Failure {
    /// Whether the server says "not now": it starts, stops, is crowded or undid a transaction.
    pub(crate) fn is_passing(&self) -> bool {
        matches!(
            self.code(),
            "57P01" | "57P02" | "57P03" | "57P05" | "53300" | "40001" | "40P01"
        )
    }

    /// Whether the server is out of reach, or has become a standby.
    pub(crate) fn is_outage(&self) -> bool {
        let Self::Postgres(error) = self else {
            return false;
        };
        let io = error.source().and_then(|it| it.downcast_ref::<io::Error>());
        error.is_closed()
            // rustls reports a refused certificate as invalid data.
            || io.is_some_and(|io| io.kind() != ErrorKind::InvalidData)
            || self.code().starts_with("08")
            || self.code() == SqlState::READ_ONLY_SQL_TRANSACTION.code()
    }

    pub(crate) fn named(&self, database: &str) -> NamedError {
        use names::store;
        let is_damaged = matches!(self, Self::Damaged(_));
        let (name, problem, fix) = match self.code() {
            TOO_NEW => (
                store::TOO_NEW,
                "is from a newer version of mia",
                "upgrade, or use another database",
            ),
            "53100" => (store::FULL, "cannot grow", "free some space and resume"),
            code if is_damaged || matches!(code, "XX001" | "XX002" | "42P01") => {
                (store::CORRUPTED, "is damaged", "restore it from a backup")
            }
            "28000" | "28P01" => (
                store::UNAVAILABLE,
                "refuses the login",
                "check the URL's user and password, and the server's pg_hba.conf",
            ),
            "3D000" => (
                store::UNAVAILABLE,
                "does not exist",
                "create the database, or correct its name",
            ),
            "42501" | "3F000" => (
                store::UNAVAILABLE,
                "is closed to this user",
                "let the user create tables in a schema on its search path, and use them",
            ),
            _ => (
                store::UNAVAILABLE,
                "cannot be used",
                "check that the server runs, and the URL",
            ),
        };
        let message = format!("the store `{database}` {problem} ({}); {fix}", self.cause());
        NamedError::new(name, message).with("database", database)
    }

    fn code(&self) -> &str {
        match self {
            Self::Postgres(error) => error.code().map_or("", SqlState::code),
            _ => "",
        }
    }

    fn cause(&self) -> String {
        match self {
            // Without the server's details, which may quote a row.
            Self::Postgres(error) => error
                .as_db_error()
                .map_or_else(|| with_sources(error), |it| it.message().to_owned()),
            Self::NoAnswer => "no answer within `retry_seconds`".to_owned(),
            Self::Damaged(cause) => cause.clone(),
        }
    }
}

pub(crate) fn with_sources(error: &tokio_postgres::Error) -> String {
    match error.source() {
        Some(source) => format!("{error}: {source}"),
        None => error.to_string(),
    }
}
