//! The tools that read and change one file.

mod change;
mod disk;
mod edit;
mod media;
mod read;
mod seen;
mod write;

pub(crate) use disk::{Place, open};
pub use edit::edit;
pub(crate) use media::attachment;
pub use read::read;
pub use write::write;
