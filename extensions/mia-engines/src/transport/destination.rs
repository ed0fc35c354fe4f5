use std::net::IpAddr;

use mia_errors::{NamedError, Result, names};
use mia_runtime::{Secret, Secrets};
use reqwest::Url;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};

/// Where one request goes, and with which credentials.
pub(crate) struct Destination {
    pub(super) provider: String,
    pub(super) model: String,
    pub(super) url: Url,
    pub(super) headers: HeaderMap,
    pub(super) has_credentials: bool,
    pub(super) secrets: Secrets,
    key_variables: Vec<String>,
}

impl Destination {
    /// Every credential that it is given is added to `secrets`.
    pub(crate) fn new(
        provider: &str,
        model: &str,
        base_url: &str,
        key_variables: &[String],
        secrets: &Secrets,
    ) -> Result<Self> {
        let url = Url::parse(base_url.trim()).ok();
        let Some(url) = url.filter(|url| matches!(url.scheme(), "http" | "https")) else {
            let message = format!(
                "the base URL of `{provider}` is not an http:// or https:// address; \
                 write it in full, like http://127.0.0.1:8080/v1"
            );
            return Err(misconfigured(provider, message));
        };
        let in_query = url
            .query_pairs()
            .filter(|(name, _)| names_a_credential(name));
        let in_url = in_query.map(|(_, value)| value.into_owned());
        let in_url: Vec<_> = in_url
            .chain(url.password().map(str::to_owned))
            .map(Secret::new)
            .collect();
        in_url.iter().for_each(|secret| secrets.add(secret));
        Ok(Self {
            provider: provider.to_owned(),
            model: model.to_owned(),
            url,
            headers: HeaderMap::from_iter([
                (CONTENT_TYPE, HeaderValue::from_static("application/json")),
                (
                    ACCEPT,
                    HeaderValue::from_static("text/event-stream, application/json"),
                ),
            ]),
            has_credentials: !in_url.is_empty(),
            secrets: secrets.clone(),
            key_variables: key_variables.to_vec(),
        })
    }

    pub(crate) fn url_mut(&mut self) -> &mut Url {
        &mut self.url
    }

    pub(crate) fn host(&self) -> &str {
        self.url.host_str().unwrap_or_default()
    }

    pub(super) fn is_tls(&self) -> bool {
        self.url.scheme() == "https"
    }

    pub(super) fn is_loopback(&self) -> bool {
        let host = self.host().trim_matches(['[', ']']).trim_end_matches('.');
        match host.parse::<IpAddr>().map(|address| address.to_canonical()) {
            Ok(address) => address.is_loopback() || address.is_unspecified(),
            Err(_) => host == "localhost" || host.ends_with(".localhost"),
        }
    }

    pub(crate) fn set_key(&mut self, (name, prefix): (&str, &str), key: &Secret) -> Result<()> {
        self.secrets.add(key);
        let key = key
            .expose()
            .trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        if key.chars().any(|c| !c.is_ascii() || c.is_control()) {
            let message = format!(
                "the key for `{}` holds a line break or another character that no key has; {}",
                self.provider,
                self.key_advice()
            );
            return Err(self.unauthorized(message));
        }
        self.set_header(name, &format!("{prefix}{key}"))
    }

    pub(crate) fn set_header(&mut self, name: &str, value: &str) -> Result<()> {
        let value = value.trim();
        let (Ok(header), Ok(mut content)) =
            (HeaderName::try_from(name), HeaderValue::try_from(value))
        else {
            let message = format!(
                "the header {name:?} of `{}` holds a character that HTTP does not allow, such as a line break; remove it",
                self.provider
            );
            return Err(misconfigured(&self.provider, message));
        };
        if names_a_credential(name) {
            self.has_credentials = true;
            content.set_sensitive(true);
            let scheme = value
                .split_once(' ')
                .filter(|_| name.to_lowercase().ends_with("authorization"));
            self.secrets
                .add(&scheme.map_or(value, |(_, token)| token).into());
        }
        self.headers.insert(header, content);
        Ok(())
    }

    /// Fails before anything is sent, if the provider is known to need a key and has none. A
    /// server on this machine that stands in for it may not need one.
    pub(crate) fn check_key(&self) -> Result<()> {
        if self.has_credentials || self.key_variables.is_empty() || self.is_loopback() {
            return Ok(());
        }
        let message = format!(
            "there is no key for `{}`; {}",
            self.provider,
            self.key_advice()
        );
        Err(self.unauthorized(message))
    }

    pub(super) fn key_advice(&self) -> String {
        let in_config = format!(
            "`provider.{}.options.apiKey` in mia-code.json",
            self.provider
        );
        match self.key_variables.first() {
            Some(variable) => format!("set a valid key in {variable}, or in {in_config}"),
            None => format!("set a valid key in {in_config}, or pass one to `with_api_key`"),
        }
    }

    fn unauthorized(&self, message: String) -> NamedError {
        NamedError::new(names::api::UNAUTHORIZED, message)
            .with("provider", &self.provider)
            .with("variables", &self.key_variables)
    }
}

/// `url` without the parts that may hold a credential.
pub(super) fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

fn names_a_credential(name: &str) -> bool {
    let name = name.to_lowercase();
    ["auth", "key", "token", "secret", "cookie", "password"]
        .iter()
        .any(|word| name.contains(word))
}

fn misconfigured(provider: &str, message: String) -> NamedError {
    NamedError::new(names::config::INVALID_FIELD, message).with("provider", provider)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_server_on_this_machine_may_go_without_a_known_key() {
        let cases = [
            ("https://llm.example/v1", false),
            ("http://localhost.example", false),
            ("http://LOCALHOST:8080", true),
            ("http://127.8.0.1", true),
            ("http://0.0.0.0:8000", true),
            ("http://[::1]:8080", true),
            ("http://[::ffff:127.0.0.1]", true),
        ];
        for (url, is_local) in cases {
            let variables = ["ACME_API_KEY".to_owned()];
            let mut to = Destination::new("acme", "m", url, &variables, &Secrets::new()).unwrap();
            assert_eq!(to.is_loopback(), is_local, "{url}");
            let advice = to
                .check_key()
                .err()
                .map(|error| error.message().contains("ACME_API_KEY"));
            assert_eq!(advice, (!is_local).then_some(true), "{url}");
            to.set_header("Api-Key", "from-a-header").unwrap();
            assert_eq!(to.check_key(), Ok(()));
        }
    }
}
