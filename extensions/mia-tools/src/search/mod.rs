//! The tools that look through a folder.

mod findings;
mod glob;
mod grep;
mod list;
mod tree;

pub use glob::glob;
pub use grep::grep;
pub use list::list;
