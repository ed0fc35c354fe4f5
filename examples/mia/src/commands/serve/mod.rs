//! `mia serve`.

mod guard;
mod page;

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use axum::http::request::Parts;
use axum::{Router, middleware};
use clap::Args;
use mia_core::http::{Api, Authenticate, BearerToken};
use mia_core::{Mia, NamedError, Result, ResultExt, Secret, names};
use serde_json::json;
use tokio::net::TcpListener;

use crate::exit::Exit;
use crate::host::Host;
use crate::model_choice::ensure_model;

const TOKEN_VARIABLE: &str = "MIA_SERVE_TOKEN";
/// How long clients get to read the last events. One that has stalled never would.
const TIME_TO_FLUSH: Duration = Duration::from_secs(2);

#[derive(Debug, Args)]
pub(crate) struct ServeArgs {
    /// The port on 127.0.0.1; 0 takes a free one
    #[arg(long, default_value_t = 4646)]
    port: u16,
}

pub(crate) async fn listen(args: ServeArgs, host: &Host) -> Result<Exit> {
    let mia = host.mia().await?;
    let given = mia
        .config()
        .env(TOKEN_VARIABLE)
        .map(str::trim)
        .map(Secret::new);
    let token = given.clone().map_or_else(random_token, Ok)?;
    // That also keeps it from the agents' commands, with which they could approve their own calls.
    mia.agents().log().secrets().add(&token);
    let api = api(&mia, &token, host)?;
    let (listener, address) = bind(args.port).await?;
    prepare_agent(&mia, host).await?;
    announce(address, given.is_none().then_some(&token), host);

    let app: Router = page::router().merge(api.router());
    let app = app.layer(middleware::from_fn(guard::only_from_here));
    let stop = || {
        let (api, interruption) = (api.clone(), host.interruption.clone());
        async move {
            interruption.cancelled().await;
            api.shutdown().await;
        }
    };
    let impatience = async {
        stop().await;
        tokio::time::sleep(TIME_TO_FLUSH).await;
    };
    tokio::select! {
        served = axum::serve(listener, app).with_graceful_shutdown(stop()) => {
            served.or_named(names::http::LISTEN_FAILED)?;
        }
        () = impatience => {}
    }
    Ok(Exit::Interrupted)
}

fn api(mia: &Mia, token: &Secret, host: &Host) -> Result<Api> {
    let token = BearerToken::new(token.clone()).map_err(|error| {
        let message = format!("{TOKEN_VARIABLE} is unusable: {}", error.message());
        error.with_message(message)
    })?;
    let crew = host.crew();
    let options = host.turn_options(&crew);
    let authenticate = move |request: Parts| {
        let (token, options) = (token.clone(), options.clone());
        async move { Ok(token.authenticate(&request).await?.with_options(options)) }
    };
    Ok(Api::builder(mia.clone(), authenticate)
        .approve_plans(host.flags.says_yes())
        .approve_calls(host.flags.approve_all)
        .before_run(move |options, _, so_far| crew.settle(options, so_far))
        .build())
}

/// Plans of shell tasks need no model, so the lack of one is only a warning.
async fn prepare_agent(mia: &Mia, host: &Host) -> Result<()> {
    if let Some(agent) = &host.flags.agent {
        let setting = json!({ "default_agent": agent }).to_string();
        host.reconfigure(mia, |loader| Ok(loader.json(setting)))?;
    }
    let agent = mia.config().default_agent()?.key().to_owned();
    match ensure_model(mia, Some(&agent), host).await {
        Err(error) if error.name() == names::agent::NO_MODEL => host.warn(&error),
        outcome => outcome?,
    }
    Ok(())
}

fn random_token() -> Result<Secret> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| {
        let message = format!("no token can be drawn ({error}); set {TOKEN_VARIABLE}");
        NamedError::new(names::http::LISTEN_FAILED, message)
    })?;
    Ok(Secret::new(format!("{:032x}", u128::from_le_bytes(bytes))))
}

async fn bind(port: u16) -> Result<(TcpListener, SocketAddr)> {
    let bound = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
    let located = bound.and_then(|listener| listener.local_addr().map(|at| (listener, at)));
    located.map_err(|error| {
        let message = format!("port {port} cannot be used: {error}; choose another with --port");
        NamedError::new(names::http::LISTEN_FAILED, message)
    })
}

/// A token that the user set is not repeated. Browsers send a URL's fragment to no server.
fn announce(address: SocketAddr, drawn: Option<&Secret>, host: &Host) {
    let (url, token) = (format!("http://{address}"), drawn.map(Secret::expose));
    if host.flags.json {
        return host.terminal.json(&json!({ "url": url, "token": token }));
    }
    let fragment = token.map_or(String::new(), |token| format!("#token={token}"));
    host.terminal.line(format!("{url}/{fragment}"));
    host.terminal.note(
        "Open that in a browser. The API is described at /openapi.json. Ctrl-C stops the server.",
    );
}
