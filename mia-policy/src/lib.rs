//! Permission policies that understand shell and paths, explain themselves and can be proven.
//!
//! - A [`Rule`] gives an [`Action`] to a permission and a pattern. The last matching rule wins.
//! - A [`Policy`] holds rules, and answers a [`Request`] with a [`Decision`].
//! - A [`Workspace`] says where the project is. It is the only door to the file system.
//! - A [`PolicyTester`] makes assertions in tests, and a [`Prover`] answers for every subject.
//!
//! ```
//! use mia_policy::{Action, Policy, Rule, Workspace, edit};
//!
//! let policy = Policy::builder()
//!     .defaults()
//!     .layer([Rule::deny("edit", "*"), Rule::allow("edit", "docs/*")])
//!     .build()?;
//! let workspace = Workspace::pure("/project");
//!
//! let decision = policy.decide(&edit("docs/../src/main.rs"), &workspace);
//! assert_eq!(decision.action(), Action::Deny);
//! # Ok::<(), mia_errors::NamedError>(())
//! ```

mod approval;
mod builder;
mod decision;
mod defaults;
mod judge;
mod policy;
mod proof;
mod request;
mod rule;
mod rules;
mod shell;
mod testing;
mod wildcard;
mod workspace;

pub use approval::Approval;
pub use builder::PolicyBuilder;
pub use decision::{Cause, Decision, Part};
pub use policy::Policy;
pub use proof::{Finding, FindingKind, PolicySet, Proof, ProofResult, Prover, Report};
pub use request::{Request, bash, edit, read};
pub use rule::{Action, Rule, Source};
pub use testing::{Coverage, PolicyTester};
pub use wildcard::wildcard_matches;
pub use workspace::Workspace;
