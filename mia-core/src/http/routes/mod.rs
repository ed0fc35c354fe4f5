//! The table of routes. Doc comments on the types of their inputs and outputs go into the OpenAPI document.

mod approvals;
mod events;
mod project;
mod runs;
mod sessions;
mod turns;

use axum::http::Method;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::route::{Operation, Route};

/// An empty object.
#[derive(Serialize, Deserialize, JsonSchema)]
struct Nothing {}

/// What came of asking work to stop.
#[derive(Serialize, JsonSchema)]
struct Cancellation {
    /// Whether this server had work in progress there. It has ended by now.
    cancelled: bool,
}

pub(super) fn table() -> Vec<Route> {
    let get = |id, path| Operation::new(id, Method::GET, path);
    let post = |id, path| Operation::new(id, Method::POST, path);
    vec![
        get("openapi", "/openapi.json")
            .summary("This document")
            .json(project::openapi),
        get("health", "/health")
            .summary("The health snapshot")
            .json(project::health),
        get("listAgents", "/agents")
            .summary("List the agents that are not hidden")
            .json(project::agents),
        get("listCommands", "/commands")
            .summary("List the slash commands")
            .json(project::commands),
        post("decompose", "/decompose")
            .summary("Plan a request, and run nothing")
            .json(project::decompose),
        get("listSessions", "/sessions")
            .summary("List the sessions, newest first")
            .json(sessions::list),
        post("createSession", "/sessions")
            .summary("Create a session")
            .creates()
            .json(sessions::create),
        get("getSession", "/sessions/{id}")
            .summary("Read a session")
            .json(sessions::read),
        Operation::new("updateSession", Method::PATCH, "/sessions/{id}")
            .summary("Switch a session's agent")
            .json(sessions::update),
        Operation::new("deleteSession", Method::DELETE, "/sessions/{id}")
            .summary("Delete a session, and those of its subagents")
            .json(sessions::delete),
        get("followSession", "/sessions/{id}/events")
            .summary("Follow a session's events")
            .events(events::of_session),
        post("prompt", "/sessions/{id}/prompt")
            .summary("Start a turn")
            .json(turns::prompt),
        post("command", "/sessions/{id}/command")
            .summary("Run a line, if it is a slash command")
            .json(sessions::command),
        post("cancelTurn", "/sessions/{id}/cancel")
            .summary("Stop the turn in progress")
            .json(turns::cancel),
        post("resumeTurn", "/sessions/{id}/resume")
            .summary("Go on with a turn that was interrupted")
            .json(turns::resume),
        get("listRuns", "/runs")
            .summary("List the runs, newest first")
            .json(runs::list),
        post("startRun", "/runs")
            .summary("Start a run, whose plan then waits for approval")
            .creates()
            .json(runs::start),
        get("getRun", "/runs/{id}")
            .summary("Read a run")
            .json(runs::read),
        get("followRun", "/runs/{id}/events")
            .summary("Follow a run's events")
            .events(events::of_run),
        post("cancelRun", "/runs/{id}/cancel")
            .summary("Stop a run")
            .json(runs::cancel),
        post("resumeRun", "/runs/{id}/resume")
            .summary("Go on with a run that stopped")
            .json(runs::resume),
        get("listApprovals", "/approvals")
            .summary("List what waits for an answer, oldest first")
            .json(approvals::list),
        post("answerApproval", "/approvals/{id}")
            .summary("Answer a tool call, a question, a plan or a pause")
            .json(approvals::answer),
    ]
}
