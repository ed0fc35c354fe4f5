//! Views of a plan and of a run.
//!
//! Each takes any plan, valid or not, and keeps its text as text: an id, a description or a result
//! cannot steer a terminal or become markup. Their size is linear in the plan's, or bounded.
//!
//! ```
//! use mia_pde::render::{self, Color};
//! use mia_pde::{Direction, Plan, Stage, Task};
//!
//! let stage = Stage::new("check", Direction::West).with_task(Task::shell("test", "cargo test"));
//! let plan = Plan::new("ci", "Check the build").with_stage(stage);
//! assert!(render::terminal(&plan, Color::Off).contains("$ cargo test"));
//! ```

mod html;
mod markdown;
mod mermaid;
mod terminal;
mod view;

pub(crate) use view::cut;

pub use html::html;
pub use markdown::markdown;
pub use mermaid::mermaid;
pub use terminal::{Color, terminal};
