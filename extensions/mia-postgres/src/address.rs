//! What a `postgres://` URL says. No error from here quotes it, since it holds a password.

use std::path::PathBuf;
use std::time::Duration;

use mia_errors::{NamedError, Result, names};
use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

use crate::failure::with_sources;
use crate::tls::Verify;

const DEFAULT_PORT: u16 = 5432;
const LARGEST_SETTING: u64 = 86_400;
/// How long a server or a network may be silent before the connection counts as broken.
const SILENCE: Duration = Duration::from_secs(10);

pub(crate) struct Address {
    pub(crate) config: Config,
    pub(crate) verify: Verify,
    /// The file of certificates to trust, in place of the system's.
    pub(crate) roots: Option<PathBuf>,
    pub(crate) pool_size: usize,
    pub(crate) lease_term: Duration,
    /// How long a call keeps trying.
    pub(crate) patience: Duration,
}

impl Address {
    pub(crate) fn parse(url: &str) -> Result<Self> {
        let (scheme, rest) = url.trim().split_once("://").unwrap_or_default();
        if !matches!(&*scheme.to_ascii_lowercase(), "postgres" | "postgresql") {
            return Err(invalid("does not start with `postgres://`"));
        }
        // The driver would take a piece of the password for the host, and errors name the host.
        if rest
            .rsplit_once('@')
            .is_some_and(|(credentials, _)| credentials.contains(['@', '?']))
        {
            return Err(invalid(
                "has an `@` or a `?` in a name or password; write them as `%40` and `%3F`",
            ));
        }
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        let mut address = Self {
            config: Config::new(),
            verify: Verify::Nothing,
            roots: None,
            pool_size: 8,
            lease_term: Duration::from_secs(15),
            patience: Duration::from_secs(30),
        };
        let mut mode = None;
        let mut for_driver = Vec::new();
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            let value = percent_decode_str(value).decode_utf8_lossy();
            match key {
                "sslmode" => {
                    let (stated, verify) = ssl_mode(&value)?;
                    (mode, address.verify) = (Some(stated), verify);
                }
                "sslrootcert" => address.roots = Some(PathBuf::from(&*value)),
                "pool_size" => address.pool_size = number(key, &value)? as usize,
                "lease_seconds" => address.lease_term = Duration::from_secs(number(key, &value)?),
                "retry_seconds" => address.patience = Duration::from_secs(number(key, &value)?),
                _ => for_driver.push(pair),
            }
        }
        // As in libpq, naming certificates asks for them to be used.
        if address.roots.take_if(|roots| roots == "system").is_some() {
            (mode, address.verify) = (Some(SslMode::Require), Verify::IssuerAndHost);
        } else if address.roots.is_some() && address.verify == Verify::Nothing {
            // A check that the server can decline, by offering no TLS, is none.
            (mode, address.verify) = (mode.or(Some(SslMode::Require)), Verify::Issuer);
        } else if address.roots.is_none() && address.verify == Verify::Issuer {
            return Err(invalid(
                "has `sslmode=verify-ca` and no `sslrootcert`, so any public certificate would pass; name your issuer's file, or use `verify-full`",
            ));
        }
        address.config = driver_config(&format!("postgres://{place}?{}", for_driver.join("&")))?;
        address.config.ssl_mode(mode.unwrap_or(SslMode::Prefer));
        Ok(address)
    }

    /// The server and the database, as `host:port/name`.
    pub(crate) fn label(&self) -> String {
        let config = &self.config;
        let host = match config.get_hosts().first() {
            Some(Host::Tcp(name)) => name.clone(),
            #[cfg(unix)]
            Some(Host::Unix(folder)) => folder.display().to_string(),
            None => String::new(),
        };
        let port = config.get_ports().first().unwrap_or(&DEFAULT_PORT);
        let name = config.get_dbname().or(config.get_user());
        format!("{host}:{port}/{}", name.unwrap_or_default())
    }
}

fn driver_config(url: &str) -> Result<Config> {
    let mut config: Config = url
        .parse()
        .map_err(|error| invalid(&format!("cannot be read ({})", with_sources(&error))))?;
    if config.get_hosts().is_empty() {
        return Err(invalid(
            "names no host; for a Unix socket, add `?host=/var/run/postgresql`",
        ));
    }
    if config.get_application_name().is_none() {
        config.application_name("mia");
    }
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(SILENCE);
    }
    if config.get_tcp_user_timeout().is_none() {
        config.tcp_user_timeout(SILENCE);
    }
    if config.get_keepalives_idle() == Config::new().get_keepalives_idle() {
        config.keepalives_idle(SILENCE);
    }
    Ok(config)
}

fn ssl_mode(value: &str) -> Result<(SslMode, Verify)> {
    match &*value.to_ascii_lowercase() {
        "disable" => Ok((SslMode::Disable, Verify::Nothing)),
        "allow" | "prefer" => Ok((SslMode::Prefer, Verify::Nothing)),
        "require" => Ok((SslMode::Require, Verify::Nothing)),
        "verify-ca" => Ok((SslMode::Require, Verify::Issuer)),
        "verify-full" => Ok((SslMode::Require, Verify::IssuerAndHost)),
        _ => Err(invalid(
            "needs `sslmode` to be `disable`, `prefer`, `require`, `verify-ca` or `verify-full`",
        )),
    }
}

fn number(key: &str, value: &str) -> Result<u64> {
    let number = value.parse().ok();
    number
        .filter(|number| (1..=LARGEST_SETTING).contains(number))
        .ok_or_else(|| {
            invalid(&format!(
                "needs `{key}` to be a whole number from 1 to {LARGEST_SETTING}"
            ))
        })
}

pub(crate) fn invalid(problem: &str) -> NamedError {
    NamedError::new(
        names::config::INVALID_FIELD,
        format!("the store's URL {problem}"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_gives_the_place_the_password_and_the_checks() {
        use {SslMode::*, Verify::*};
        for (rest, mode, verify) in [
            ("", Prefer, Nothing),
            ("?", Prefer, Nothing),
            ("?sslmode=disable&", Disable, Nothing),
            ("?sslmode=require&connect_timeout=3", Require, Nothing),
            ("?sslmode=require&sslrootcert=ca.pem", Require, Issuer),
            ("?sslrootcert=ca.pem", Require, Issuer),
            ("?sslmode=prefer&sslrootcert=ca.pem", Prefer, Issuer),
            ("?sslmode=verify-ca&sslrootcert=ca.pem", Require, Issuer),
            ("?pool_size=2&sslmode=Verify-Full", Require, IssuerAndHost),
            ("?sslrootcert=system", Require, IssuerAndHost),
        ] {
            let url = format!(" PostgreSQL://u:a/b%40c@db:6543/app{rest}\r\n");
            let address = Address::parse(&url).unwrap();
            assert_eq!(address.label(), "db:6543/app");
            assert_eq!(address.config.get_password(), Some(&b"a/b@c"[..]));
            let found = (address.config.get_ssl_mode(), address.verify);
            assert_eq!(found, (mode, verify), "{rest}");
        }
    }

    #[test]
    fn a_bad_url_is_refused_with_its_cause() {
        for (url, cause) in [
            ("mysql://u:hunter2@db/app", "does not start"),
            ("host=db password=hunter2", "does not start"),
            ("postgres://u:x@hunter2@db/app", "%40"),
            ("postgres://db:1/app?password=x@hunter2", "%40"),
            ("postgres://u:hunter2/app", "`port`"),
            ("postgres://u:hunter2@/app", "no host"),
            ("postgres://u:hunter2@db?sslmode=on", "`verify-full`"),
            ("postgres://u:hunter2@db?sslmode=verify-ca", "`sslrootcert`"),
            ("postgres://u:hunter2@db?pool_size=0", "`pool_size`"),
            ("postgres://u:hunter2@db?pool=3", "unknown option `pool`"),
        ] {
            let error = format!("{:?}", Address::parse(url).err().unwrap());
            assert!(error.contains(cause), "{url}: {error}");
            assert!(!error.contains("hunter2"), "{error}");
        }
    }

    #[test]
    fn no_unescaped_character_brings_a_password_into_the_open() {
        let marks = || (b' '..=b'~').map(char::from);
        for (a, b) in marks().flat_map(|a| marks().map(move |b| (a, b))) {
            let url = format!("postgres://u:hunter{a}hunter{b}hunter@db/app");
            let shown = Address::parse(&url).map_or_else(|it| format!("{it:?}"), |it| it.label());
            assert!(!shown.contains("hunter"), "{url}: {shown}");
        }
    }
}
