//! One line of the table of routes, from which both the router and its OpenAPI document are made.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::response::Response;
use axum::routing::{MethodFilter, on};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use mia_errors::{NamedError, Result, names};
use mia_runtime::support::catch_panic;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::call::Call;
use super::{Service, error_response, wire};

type Handler = Arc<dyn Fn(Call, Parts, Body) -> BoxFuture<'static, Result<Response>> + Send + Sync>;
pub(super) type SchemaOf = fn(&mut SchemaGenerator) -> Schema;

/// What a route is called, and where it is.
pub(super) struct Operation {
    pub(super) id: &'static str,
    pub(super) method: Method,
    pub(super) path: &'static str,
    pub(super) status: StatusCode,
    pub(super) summary: &'static str,
}

pub(super) struct Route {
    pub(super) operation: Operation,
    /// The schema of the body or the query, spelled out.
    pub(super) input: SchemaOf,
    pub(super) output: Output,
    handler: Handler,
}

pub(super) enum Output {
    Json(SchemaOf),
    Events,
}

impl Operation {
    pub(super) fn new(id: &'static str, method: Method, path: &'static str) -> Self {
        Self {
            id,
            method,
            path,
            status: StatusCode::OK,
            summary: "",
        }
    }

    pub(super) fn summary(self, summary: &'static str) -> Self {
        Self { summary, ..self }
    }

    pub(super) fn creates(self) -> Self {
        let status = StatusCode::CREATED;
        Self { status, ..self }
    }

    /// Whether the input is in the body, as opposed to the query.
    pub(super) fn has_body(&self) -> bool {
        matches!(self.method, Method::POST | Method::PATCH)
    }

    pub(super) fn json<I, O, F>(self, handle: fn(Call, I) -> F) -> Route
    where
        I: DeserializeOwned + JsonSchema + Send + 'static,
        O: Serialize + JsonSchema + 'static,
        F: Future<Output = Result<O>> + Send + 'static,
    {
        let (status, has_body) = (self.status, self.has_body());
        let handler = move |call: Call, request: Parts, body: Body| {
            async move {
                let input = match has_body {
                    true => wire::body(&request, body, call.service.body_limit).await?,
                    false => wire::query(&request)?,
                };
                let secrets = call.log().secrets().clone();
                wire::reply(status, &handle(call, input).await?, &secrets)
            }
            .boxed()
        };
        Route {
            operation: self,
            input: I::json_schema,
            output: Output::Json(SchemaGenerator::subschema_for::<O>),
            handler: Arc::new(handler),
        }
    }

    pub(super) fn events<I, F>(self, handle: fn(Call, I, Parts) -> F) -> Route
    where
        I: DeserializeOwned + JsonSchema + Send + 'static,
        F: Future<Output = Result<Response>> + Send + 'static,
    {
        let handler = move |call: Call, request: Parts, _: Body| {
            async move {
                let input = wire::query(&request)?;
                handle(call, input, request).await
            }
            .boxed()
        };
        Route {
            operation: self,
            input: I::json_schema,
            output: Output::Events,
            handler: Arc::new(handler),
        }
    }
}

pub(super) fn router<S: Clone + Send + Sync + 'static>(
    service: &Arc<Service>,
    table: Vec<Route>,
) -> Router<S> {
    let guarded = |handler: Handler| {
        let service = Arc::clone(service);
        move |request: Request| serve(Arc::clone(&service), Arc::clone(&handler), request)
    };
    let mut router = Router::new();
    for route in table {
        if let Ok(method) = MethodFilter::try_from(route.operation.method) {
            router = router.route(route.operation.path, on(method, guarded(route.handler)));
        }
    }
    let refusing = |error: NamedError| -> Handler {
        Arc::new(move |_, _, _| std::future::ready(Err(error.clone())).boxed())
    };
    router
        .method_not_allowed_fallback(guarded(refusing(NamedError::new(
            names::http::METHOD_NOT_ALLOWED,
            "this route does not take that method; see the `Allow` header",
        ))))
        .fallback(guarded(refusing(NamedError::new(
            names::http::NOT_FOUND,
            "there is no such route; `openapi.json` lists them",
        ))))
}

/// The one way in: no handler runs for a request that the host has not admitted.
async fn serve(service: Arc<Service>, handler: Handler, request: Request) -> Response {
    let secrets = service.mia.agents().log().secrets().clone();
    let (mut request, body) = request.into_parts();
    let handling = async move {
        let call = Call::admit(service, &mut request).await?;
        handler(call, request, body).await
    };
    let outcome = catch_panic(names::agent::PANICKED, "a hook or a planner", handling).await;
    outcome.unwrap_or_else(|error| error_response(&secrets.redact_error(error)))
}
