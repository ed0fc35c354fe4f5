//! The tools that look through a folder.

#[cfg(feature = "ast-grep")]
mod ast;
mod findings;
mod glob;
mod grep;
mod list;
mod tree;
mod walk;

#[cfg(feature = "ast-grep")]
pub use ast::ast_grep_search;
pub use glob::glob;
pub use grep::grep;
pub use list::list;
