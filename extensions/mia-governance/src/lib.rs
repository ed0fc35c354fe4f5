//! Teams of mia agents, and the gate, jobs and reports that govern them.
//!
//! - [`Governance`] is the whole hook set. It does nothing until a config turns it on.
//! - The **gate** gives each request a [`Level`], and its [`GateMode`] says whether that passes.
//!   A blocked turn runs under a policy that lets it change nothing.
//! - A [`Governor`] answers the host: a decision, the [`HealthSnapshot`], the [`CloseReport`].
//!   Users reach the same through `/lazy`.
//! - [`Teams`], the [`Council`], the [`Unifier`] and [`Profiles`] each work with or without it.
//!
//! ```
//! use mia_agents::{Agents, Config};
//! use mia_governance::{GateAction, Governance, Governor};
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> mia_errors::Result<()> {
//! let loader = Config::loader(".").bare().extension(Governance::new());
//! let config = loader.json(r#"{ "governance": { "mode": "strict" } }"#).load()?;
//! let agents = Agents::builder().hook(Governance::new()).build(config)?;
//!
//! let decision = Governor::new(agents).classify("implement CSV export").await?;
//! assert_eq!(decision.action, GateAction::Block);
//! # Ok(()) }
//! ```
#![cfg_attr(docsrs, feature(doc_cfg))]

#[macro_use]
mod named_enum;

mod classify;
mod commands;
mod council;
pub mod events;
mod gate;
mod governance;
mod governor;
mod health;
pub mod images;
mod isolation;
pub mod jobs;
mod own_keys;
mod ponytail;
mod profiles;
mod report;
mod settings;
mod skills;
mod state;
mod teams;
mod unifier;
mod workflow;

pub use classify::Classifier;
pub use council::{Absence, Council, Opinion, Verdict};
pub use gate::{Classification, GateAction, GateDecision, GateEvent, GateMode, Level, Lift};
pub use governance::Governance;
pub use governor::Governor;
pub use health::{HealthSnapshot, PendingPermission, PruningFigures, SessionHealth, Standing};
pub use profiles::Profiles;
pub use report::{CheckOutcome, CheckRun, CloseReport, Collected, ManualEntry};
pub use skills::WorkflowSkill;
pub use teams::{Team, Teams};
pub use unifier::Unifier;
pub use workflow::Stage;
pub(crate) use workflow::is_guarded_work;
