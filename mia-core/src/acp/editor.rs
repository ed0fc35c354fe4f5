//! The editor, as one session sees it.

use agent_client_protocol::JsonRpcRequest;
use agent_client_protocol::v1::schema::{self as wire, SessionId, SessionUpdate};
use mia_runtime::StreamId;

use super::link::Connection;

#[derive(Clone)]
pub(super) struct Editor {
    connection: Connection,
    session_id: SessionId,
    pub(super) shows_notices: bool,
    pub(super) shows_forms: bool,
}

impl Editor {
    pub(super) fn new(
        connection: Connection,
        session: &StreamId,
        capabilities: &wire::ClientCapabilities,
    ) -> Self {
        let (sessions, forms) = (&capabilities.session, &capabilities.elicitation);
        Self {
            connection,
            session_id: session.to_string().into(),
            shows_notices: sessions.as_ref().is_some_and(|it| it.notices.is_some()),
            shows_forms: forms.as_ref().is_some_and(|it| it.form.is_some()),
        }
    }

    pub(super) fn session_id(&self) -> SessionId {
        self.session_id.clone()
    }

    pub(super) fn update(&self, update: SessionUpdate) {
        let notification = wire::SessionNotification::new(self.session_id(), update);
        // If the connection is gone, its own end reports that.
        let _ = self.connection.send_notification(notification);
    }

    /// `None` if the editor has gone, or answers with an error.
    pub(super) async fn ask<R: JsonRpcRequest>(&self, request: R) -> Option<R::Response> {
        let sent = self.connection.send_request(request);
        sent.block_task().await.ok()
    }
}
