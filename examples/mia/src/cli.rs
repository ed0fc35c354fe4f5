//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use mia_core::ModelRef;

use crate::commands::{
    agents, classify, decompose, plan, policy, prompt, run, runs, schema, serve, setup,
};

/// Turns a request into a plan, and has agents carry it out under permission policies.
#[derive(Debug, Parser)]
#[command(name = "mia", version, after_help = EXIT_CODES)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) flags: Flags,
}

const EXIT_CODES: &str = "Exit codes: 0 done; 1 the run, test or proof failed; 2 bad usage, config or plan; \
3 stopped for want of approval, or gated; 4 out of budget; 130 interrupted.";

/// The flags that every command takes.
#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Flags {
    /// Work as if started in this folder
    #[arg(
        short = 'C',
        value_name = "DIR",
        global = true,
        default_value = ".",
        hide_default_value = true
    )]
    pub(crate) directory: PathBuf,
    /// The model to use; repeat it for fallbacks
    #[arg(long, value_name = "PROVIDER/MODEL", global = true)]
    pub(crate) model: Vec<ModelRef>,
    /// The agent to use, instead of the default one
    #[arg(long, value_name = "KEY", global = true)]
    pub(crate) agent: Option<String>,
    /// Print JSON, for scripts
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// Trust this project's config, for this command
    #[arg(long, global = true)]
    pub(crate) trust: bool,
    /// Turn governance on: the gate, `/lazy` and the close report
    #[arg(long, global = true)]
    pub(crate) governed: bool,
    /// A file of rules that bound every agent, whatever the config says
    #[arg(long, value_name = "FILE", global = true)]
    pub(crate) ceiling: Option<PathBuf>,
    /// Approve the plan, a model download and a shell re-run
    #[arg(short, long, global = true)]
    pub(crate) yes: bool,
    /// Approve those, and every `ask`; never a `deny`
    #[arg(long, global = true)]
    pub(crate) approve_all: bool,
}

impl Flags {
    pub(crate) fn says_yes(&self) -> bool {
        self.yes || self.approve_all
    }
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Plan a request, ask for approval, carry it out and sum up
    Run(run::RunArgs),
    /// Continue a run that stopped
    Resume(run::ResumeArgs),
    /// List this project's runs
    Runs,
    /// Take back a run's changes to files
    Undo(runs::UndoArgs),
    /// Write a run's HTML report
    Report(runs::ReportArgs),
    /// Take tasks from a Temporal server
    Worker(crate::commands::temporal::WorkerArgs),
    /// Follow, approve or cancel a run that workers have
    Workflow(crate::commands::temporal::WorkflowArgs),
    /// Show the plan for a request, and run nothing
    Decompose(decompose::DecomposeArgs),
    /// Check or draw a plan file
    #[command(subcommand)]
    Plan(plan::PlanCommand),
    /// Take one turn with an agent
    Prompt(prompt::PromptArgs),
    /// Talk with the agents
    Chat(crate::commands::chat::ChatArgs),
    /// List this project's sessions
    Sessions,
    /// List the agents, or draft a new one
    Agents(agents::AgentsArgs),
    /// Check or run a harness: a conversation with several modes
    #[command(subcommand)]
    Harness(crate::commands::harness::HarnessCommand),
    /// Add a team and profiles to a config that has none
    Setup(setup::SetupArgs),
    /// Explain, test and prove permission policies
    #[command(subcommand)]
    Policy(policy::PolicyCommand),
    /// Show what the gate makes of a request
    Classify(classify::ClassifyArgs),
    /// Serve the HTTP API and a web page, on this machine only
    Serve(serve::ServeArgs),
    /// Check the config, models, programs, store, sandbox, skills and MCP servers
    Doctor,
    /// Be an editor's agent, over the Agent Client Protocol on standard input and output
    Acp,
    /// Print a JSON Schema
    Schema(schema::SchemaArgs),
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}
