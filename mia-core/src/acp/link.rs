//! The JSON-RPC connection. It hands each message on at once, so that none waits behind another's work.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use agent_client_protocol::v1::schema::{CancelNotification, ClientRequest};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{
    Agent, ByteStreams, Client, Error, ErrorCode, on_receive_notification, on_receive_request,
};
use mia_agents::CancellationToken;
use mia_errors::{NamedError, Result, names};
use tokio::io::{AsyncRead, ReadBuf};
use tokio::sync::mpsc::UnboundedSender;
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};

use super::{Input, Output};

const LONGEST_MESSAGE: usize = 64 << 20;

pub(super) type Connection = ConnectionTo<Client>;

pub(super) enum Incoming {
    Request(Box<(ClientRequest, Responder, Connection)>),
    Cancel(CancelNotification),
    Ended,
}

/// Fills `inbox` until the input ends, and goes on writing until all is `served`.
pub(super) async fn connect(
    input: Input,
    output: Output,
    inbox: UnboundedSender<Incoming>,
    served: CancellationToken,
) -> Result<()> {
    let input = BoundedLines { input, in_line: 0 };
    let (requests, cancels) = (inbox.clone(), inbox.clone());
    // The inbox only closes once the server is done, when nothing is left to answer.
    let connection = Agent
        .v1()
        .on_receive_request(
            async move |request: ClientRequest, responder, connection| {
                let request = Box::new((request, responder, connection));
                let _ = requests.send(Incoming::Request(request));
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_notification(
            async move |cancel: CancelNotification, _| {
                let _ = cancels.send(Incoming::Cancel(cancel));
                Ok(())
            },
            on_receive_notification!(),
        )
        .on_close(async move |_| {
            let _ = inbox.send(Incoming::Ended);
            Ok(())
        })
        .connect_with(
            ByteStreams::new(output.compat_write(), input.compat()),
            async move |_| {
                served.cancelled().await;
                Ok(())
            },
        );
    connection.await.map_err(|error| {
        let message =
            format!("the connection to the editor broke ({error}); start the agent again");
        NamedError::new(names::acp::CONNECTION_FAILED, message)
    })
}

/// The error as the protocol has it, with the whole `NamedError` as its data.
pub(super) fn rpc_error(error: &NamedError) -> Error {
    let code = match error.http_status() {
        400 => ErrorCode::INVALID_PARAMS,
        404 => ErrorCode::RESOURCE_NOT_FOUND,
        _ => ErrorCode::INTERNAL_ERROR,
    };
    Error::new(code, error.message()).data(serde_json::to_value(error).ok())
}

pub(super) fn invalid(message: impl Into<String>) -> NamedError {
    NamedError::new(names::api::INVALID_REQUEST, message)
}

/// Fails on a line that would otherwise be gathered without end.
struct BoundedLines {
    input: Input,
    in_line: usize,
}

impl AsyncRead for BoundedLines {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.in_line > LONGEST_MESSAGE {
            let problem = format!("a message is over {} MiB", LONGEST_MESSAGE >> 20);
            return Poll::Ready(Err(io::Error::other(problem)));
        }
        let before = buffer.filled().len();
        ready!(self.input.as_mut().poll_read(context, buffer))?;
        let read = &buffer.filled()[before..];
        self.in_line = match read.iter().rev().position(|&byte| byte == b'\n') {
            Some(since_line_end) => since_line_end,
            None => self.in_line + read.len(),
        };
        Poll::Ready(Ok(()))
    }
}
