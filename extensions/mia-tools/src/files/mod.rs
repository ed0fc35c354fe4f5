//! The tools that read and change one file.

mod change;
mod disk;
mod edit;
mod read;
mod seen;
mod style;
mod write;

pub(crate) use disk::{Place, open};
pub use edit::edit;
pub use read::read;
pub use write::write;
