//! One module for each command, or family of commands.

pub(crate) mod acp;
pub(crate) mod agents;
pub(crate) mod chat;
pub(crate) mod classify;
pub(crate) mod decompose;
pub(crate) mod doctor;
pub(crate) mod harness;
pub(crate) mod limits;
pub(crate) mod new_agent;
pub(crate) mod plan;
pub(crate) mod policy;
pub(crate) mod prompt;
pub(crate) mod run;
pub(crate) mod runs;
pub(crate) mod schema;
pub(crate) mod serve;
pub(crate) mod sessions;
pub(crate) mod setup;
pub(crate) mod temporal;

use mia_core::Result;

use crate::cli::Command;
use crate::exit::Exit;
use crate::host::Host;

/// Commands that start processes or record events are supervised. A signal simply ends the others.
pub(crate) async fn dispatch(command: Command, host: &Host) -> Result<Exit> {
    match command {
        Command::Run(args) => host.supervise(run::start(args, host)).await,
        Command::Resume(args) => host.supervise(run::resume(args, host)).await,
        Command::Runs => runs::list(host).await,
        Command::Undo(args) => host.supervise(runs::undo(args, host)).await,
        Command::Report(args) => runs::report(args, host).await,
        Command::Worker(args) => host.supervise(temporal::work(args, host)).await,
        Command::Workflow(args) => host.supervise(temporal::control(args, host)).await,
        Command::Decompose(args) => host.supervise(decompose::show(args, host)).await,
        Command::Plan(command) => plan::dispatch(command, host).await,
        Command::Prompt(args) => host.supervise(prompt::take_turn(args, host)).await,
        Command::Chat(args) => host.supervise(chat::start(args, host)).await,
        Command::Sessions => sessions::list(host).await,
        Command::Agents(args) => agents::dispatch(args, host).await,
        Command::Harness(command) => harness::dispatch(command, host).await,
        Command::Setup(args) => setup::add_defaults(&args, host),
        Command::Policy(command) => policy::dispatch(command, host).await,
        Command::Classify(args) => classify::show(args, host).await,
        Command::Serve(args) => host.supervise(serve::listen(args, host)).await,
        Command::Doctor => host.supervise(doctor::examine(host)).await,
        Command::Acp => host.supervise(acp::serve(host)).await,
        Command::Schema(args) => schema::print(&args, host),
        Command::Completions { shell } => schema::completions(shell, host),
    }
}
