//! A request that has been authenticated.

use std::sync::Arc;

use axum::extract::{FromRequestParts, OriginalUri, RawPathParams};
use axum::http::request::Parts;
use mia_agents::TurnOptions;
use mia_errors::{NamedError, Result, names};
use mia_runtime::{EventLog, EventType, StreamId};

use super::live::{Key, Live, RemoteApprover};
use super::wire::invalid;
use super::{Caller, Service};
use crate::Mia;

/// What a handler works with. It reaches the store only through `mia`, which is in the caller's scope.
pub(super) struct Call {
    pub(super) service: Arc<Service>,
    pub(super) mia: Mia,
    pub(super) caller: Caller,
    /// The path's `{id}`. It is empty on a route that has none.
    pub(super) id: StreamId,
    /// The path that the host mounted the router at.
    pub(super) mount: String,
}

impl Call {
    pub(super) async fn admit(service: Arc<Service>, request: &mut Parts) -> Result<Self> {
        let caller = service.authenticate.authenticate(request).await?;
        let mia = match caller.scope() {
            Some(scope) => service.mia.scoped(scope.clone()),
            None => service.mia.clone(),
        };
        let parameters = RawPathParams::from_request_parts(request, &())
            .await
            .map_err(|rejection| invalid(rejection.body_text()))?;
        // The path that the host mounted the router at may have an `{id}` too.
        let ours = parameters.iter().filter(|(name, _)| *name == "id").last();
        Ok(Self {
            id: StreamId::new(ours.map_or("", |(_, id)| id)),
            mount: mount(request).unwrap_or("/").to_owned(),
            service,
            mia,
            caller,
        })
    }

    pub(super) fn log(&self) -> &EventLog {
        self.mia.agents().log()
    }

    pub(super) fn live(&self) -> &Arc<Live> {
        &self.service.live
    }

    /// Names the stream `id` of the caller's scope.
    pub(super) fn key(&self, id: &StreamId) -> Key {
        (self.log().scope().clone(), id.clone())
    }

    /// The first event of the stream `id`, if the caller has such a stream and it begins with a `T`.
    pub(super) async fn opening<T: EventType>(&self, id: &StreamId) -> Result<Option<T>> {
        // Not every store can be asked about such text.
        if id.as_str().contains(char::is_control) {
            return Ok(None);
        }
        let log = self.log();
        let first = log.store().read(log.scope(), id, 0, 1).await?;
        let opening = first.first().filter(|event| event.is::<T>());
        opening.map(|event| event.decode()).transpose()
    }

    pub(super) fn approver(&self) -> RemoteApprover {
        RemoteApprover::new(self.live(), self.service.unasked)
    }

    /// The caller's options, with the work's events and questions sent to the clients.
    pub(super) fn turn_options(&self, approver: RemoteApprover) -> TurnOptions {
        let sink = self.live().hub.sink(self.log().scope().clone());
        let options = self.caller.options().clone();
        options.with_sink(sink).with_approver(approver)
    }
}

fn mount(request: &Parts) -> Option<&str> {
    let OriginalUri(whole) = request.extensions.get::<OriginalUri>()?;
    let mount = whole.path().strip_suffix(request.uri.path());
    mount.filter(|mount| !mount.is_empty())
}

pub(super) fn shutting_down() -> NamedError {
    let message = "the server is shutting down; try again once it is back";
    NamedError::new(names::api::UNAVAILABLE, message)
}
