//! An engine, a tool and an agent of the host's own. It needs no model, key or config.
//!
//! `cargo run --example own_engine`
#![allow(clippy::print_stdout)]

use mia_core::policy::{Request, Rule};
use mia_core::{
    Agent, Context, Engine, Message, Mia, ModelRequest, ReplyWriter, Result, StopReason, ToolCall,
    async_trait, tool,
};
use serde_json::json;

/// Deploys to wherever the user says, and then repeats what the tool answered.
struct Obedient;

#[async_trait]
impl Engine for Obedient {
    async fn generate(
        &self,
        request: &ModelRequest,
        reply: &mut ReplyWriter,
        _: &Context,
    ) -> Result<StopReason> {
        match request.messages.last() {
            Some(Message::User(user)) => {
                reply.tool_call(ToolCall::new("deploy", json!({"target": user.text})))
            }
            other => reply.text(other.map_or("", Message::text)),
        }
        Ok(StopReason::Complete)
    }
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Deploy {
    target: String,
}

#[tokio::main]
async fn main() -> Result<()> {
    let deploy = tool("deploy", "Deploy the app", |deploy: Deploy| async move {
        Ok(format!("Deployed to {}.", deploy.target))
    })
    .with_needs(|deploy| [Request::new("deploy", &deploy.target)]);
    let releaser = Agent::new("releaser").with_rule(Rule::deny("deploy", "production"));
    let mia = Mia::bare(".")
        .engine("obedient", Obedient)
        .tool(deploy)
        .agent(releaser)
        .build()?;

    let session = mia.new_session().agent("releaser").await?;
    for target in ["staging", "production"] {
        println!("{}", session.prompt(target).await?.text);
    }
    Ok(())
}
