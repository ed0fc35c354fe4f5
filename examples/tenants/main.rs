//! A service for several tenants, on a bare `Mia`. Each has its own token, its own provider key and
//! its own sessions and runs, and the tools know who is calling.
//!
//! `cargo run --example tenants -- examples/tenants/settings.json`
#![allow(clippy::print_stdout)]

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::request::Parts;
use mia_core::http::{Api, BearerToken, Caller, bearer};
use mia_core::pde::Budget;
use mia_core::policy::{Policy, Rule};
use mia_core::runtime::support::lock;
use mia_core::{
    Context, Mia, NamedError, Result, Scope, Secret, TurnOptions, error_name, names,
    tool_with_context,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
struct Settings {
    /// What `mia-code.json` would hold. It has no key, so no tenant can spend another's.
    config: Value,
    provider: String,
    tenants: Vec<Account>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Account {
    name: String,
    token: String,
    api_key: String,
    orders: BTreeMap<u32, String>,
}

/// What the tools get. It comes from the request's token, and never from the model.
#[derive(Clone)]
struct Tenant {
    name: String,
    orders: Arc<Mutex<BTreeMap<u32, String>>>,
}

fn tenant(cx: &Context) -> Result<Arc<Tenant>> {
    let nobody = || NamedError::new(names::http::UNAUTHORIZED, "the call has no tenant");
    cx.value().ok_or_else(nobody)
}

#[derive(Deserialize, JsonSchema)]
struct Everything {}

async fn list_orders(_: Everything, cx: Context) -> Result<String> {
    let tenant = tenant(&cx)?;
    let orders = json!(*lock(&tenant.orders));
    Ok(format!("The orders of {}: {orders}", tenant.name))
}

#[derive(Deserialize, JsonSchema)]
struct Order {
    id: u32,
}

async fn refund(Order { id }: Order, cx: Context) -> Result<String> {
    let tenant = tenant(&cx)?;
    let item = lock(&tenant.orders).remove(&id).ok_or_else(|| {
        let message = format!("{} has no order {id}; list the orders", tenant.name);
        NamedError::new(error_name!("order.not_found"), message)
    })?;
    Ok(format!("Refunded: {item}"))
}

fn service(settings: Settings, directory: &Path) -> Result<Api> {
    // A client can choose its agent, so what must hold for all of them is a ceiling.
    let rules = [Rule::allow("*", "*"), Rule::ask("refund", "*")];
    let mia = Mia::bare(directory)
        .config(|loader| loader.json(settings.config.to_string()))
        .ceiling(Policy::builder().layer(rules).build()?)
        .tool(tool_with_context("list_orders", "List the orders", list_orders).read_only())
        .tool(tool_with_context("refund", "Refund one order", refund))
        .build()?;

    let mut callers = Vec::new();
    for account in settings.tenants {
        let scope = Scope::new(format!("tenant/{}", account.name));
        let options = TurnOptions::new()
            .with_api_key(&settings.provider, Secret::new(account.api_key))
            .with_value(Tenant {
                name: account.name,
                orders: Arc::new(Mutex::new(account.orders)),
            });
        let token = BearerToken::new(Secret::new(account.token))?;
        callers.push((token, Caller::scoped(scope).with_options(options)));
    }
    let authenticate = move |request: Parts| std::future::ready(identify(&callers, &request));
    Ok(Api::builder(mia, authenticate)
        .before_run(|options, _, _| {
            let budget = Budget::new().with_max_tokens(200_000);
            Ok(options.with_max_parallel(2).with_budget(budget))
        })
        .build())
}

fn identify(callers: &[(BearerToken, Caller)], request: &Parts) -> Result<Caller> {
    let given = bearer(request)?;
    let known = callers.iter().find(|(token, _)| token.matches(given));
    let unknown = || NamedError::new(names::http::UNAUTHORIZED, "no tenant has that token");
    known.map(|(_, caller)| caller.clone()).ok_or_else(unknown)
}

fn app(api: &Api) -> Router {
    Router::new().nest("/v1", api.router())
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let file = std::env::args().nth(1).ok_or("name a settings file")?;
    let settings = serde_json::from_slice(&std::fs::read(file)?)?;
    // Every tenant's work has this folder, so it holds nothing.
    let empty = tempfile::tempdir()?;
    let api = service(settings, empty.path())?;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:4647").await?;
    println!("http://{}/v1", listener.local_addr()?);
    axum::serve(listener, app(&api))
        .with_graceful_shutdown(async move {
            let _ = tokio::signal::ctrl_c().await;
            api.shutdown().await;
        })
        .await?;
    Ok(())
}

#[cfg(test)]
mod tests;
