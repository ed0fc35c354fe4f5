//! The requests that the hub is sent.

use mia_errors::{NamedError, Result};
use mia_runtime::Secret;
use reqwest::{Response, StatusCode, header};
use serde::Deserialize;

use super::Hub;
use crate::failure::unavailable;
use crate::source::is_plain_name;

#[derive(Deserialize)]
struct Revision {
    sha: String,
}

#[derive(Debug, Deserialize)]
pub(super) struct RemoteFile {
    #[serde(rename = "path")]
    pub(super) name: String,
    #[serde(default)]
    pub(super) size: u64,
    oid: String,
    lfs: Option<LargeFile>,
}

#[derive(Debug, Deserialize)]
struct LargeFile {
    oid: String,
}

impl RemoteFile {
    /// What the cache calls this content.
    pub(super) fn id(&self) -> &str {
        self.sha256().unwrap_or(&self.oid)
    }

    /// The hub states this for large files only.
    pub(super) fn sha256(&self) -> Option<&str> {
        self.lfs.as_ref().map(|large| large.oid.as_str())
    }
}

#[derive(Debug)]
pub(super) struct Client {
    http: reqwest::Client,
    endpoint: String,
    token: Option<Secret>,
    pub(super) repository: String,
}

impl Client {
    pub(super) async fn new(hub: &Hub, repository: &str) -> Result<Self> {
        if hub.is_offline {
            let message = format!(
                "{repository} has not been downloaded, and HF_HUB_OFFLINE is set; unset it once, or name a folder that holds the model"
            );
            return Err(unavailable(message).with("reason", "offline"));
        }
        let http = reqwest::Client::builder()
            .user_agent(concat!("mia/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(hub.silence_limit)
            .read_timeout(hub.silence_limit);
        Ok(Self {
            http: http.build().map_err(interrupted)?,
            endpoint: hub.endpoint.clone(),
            token: token_of(hub).await,
            repository: repository.to_owned(),
        })
    }

    /// The commit that the main branch is at.
    pub(super) async fn head(&self) -> Result<String> {
        let path = format!("api/models/{}/revision/main", self.repository);
        let revision: Revision = self
            .get(&path, 0)
            .await?
            .json()
            .await
            .map_err(interrupted)?;
        match is_plain_name(&revision.sha) {
            true => Ok(revision.sha),
            false => Err(refused(format!(
                "the hub gave no usable revision of {}; check HF_ENDPOINT",
                self.repository
            ))),
        }
    }

    pub(super) async fn list(&self, commit: &str) -> Result<Vec<RemoteFile>> {
        let path = format!("api/models/{}/tree/{commit}", self.repository);
        let mut files: Vec<RemoteFile> = self
            .get(&path, 0)
            .await?
            .json()
            .await
            .map_err(interrupted)?;
        // These become paths in the cache.
        files.retain(|file| is_plain_name(&file.name) && is_plain_name(file.id()));
        Ok(files)
    }

    /// Asks for a file from `offset` on. A server may send all of it instead.
    pub(super) async fn fetch(&self, commit: &str, name: &str, offset: u64) -> Result<Response> {
        self.get(
            &format!("{}/resolve/{commit}/{name}", self.repository),
            offset,
        )
        .await
    }

    async fn get(&self, path: &str, offset: u64) -> Result<Response> {
        let mut request = self.http.get(format!("{}/{path}", self.endpoint));
        if let Some(token) = &self.token {
            request = request.bearer_auth(token.expose());
        }
        if offset > 0 {
            request = request.header(header::RANGE, format!("bytes={offset}-"));
        }
        let response = request.send().await.map_err(interrupted)?;
        let (status, repository) = (response.status(), &self.repository);
        let advice = match status {
            _ if status.is_success() => return Ok(response),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::NOT_FOUND => {
                "check its name, and set HF_TOKEN if it is private or gated"
            }
            _ => "try again later",
        };
        Err(refused(format!(
            "the hub answered {status} for {repository}; {advice}"
        ))
        .with("status", status.as_u16()))
    }
}

async fn token_of(hub: &Hub) -> Option<Secret> {
    if !hub.sends_token {
        return None;
    }
    if hub.token.is_some() {
        return hub.token.clone();
    }
    let saved = tokio::fs::read_to_string(&hub.token_file).await.ok()?;
    (!saved.trim().is_empty()).then(|| Secret::new(saved.trim().to_owned()))
}

pub(super) fn refused(message: String) -> NamedError {
    unavailable(message).with("reason", "download_failed")
}

pub(super) fn interrupted(error: reqwest::Error) -> NamedError {
    // A redirect's URL is signed, which makes it a secret.
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| {
        error.source()
    });
    let cause = causes.last().map(ToString::to_string).unwrap_or_default();
    refused(format!(
        "the request to the model hub failed ({cause}). Check the network and HF_ENDPOINT, then \
         try again: a download goes on from where it stopped"
    ))
    .with_source(error)
}
