//! What a build without the `temporal` feature does.

use mia_core::pde::Executor;
use mia_core::{Mia, NamedError, Result};

use super::{Route, WorkerArgs, WorkflowArgs};
use crate::crew::Crew;
use crate::exit::Exit;
use crate::host::Host;

pub(crate) async fn route(route: &Route, mia: &Mia, _: &Crew, _: &Host) -> Result<Executor> {
    route.is_local().then(|| mia.executor()).ok_or_else(absent)
}

pub(crate) async fn work(_: WorkerArgs, _: &Host) -> Result<Exit> {
    Err(absent())
}

pub(crate) async fn control(_: WorkflowArgs, _: &Host) -> Result<Exit> {
    Err(absent())
}

fn absent() -> NamedError {
    crate::bad_usage(
        "this mia was built without Temporal; install one that has it: cargo install --path examples/mia --features temporal",
    )
}
