//! Just enough English to find the actions in a request and the words that order them.
//!
//! Text becomes [`token`]s, tokens an [`outline`] of lists and sentences, and a sentence
//! [`clause`]s. Nothing here knows about plans.

pub(super) mod clause;
pub(super) mod connective;
pub(super) mod files;
pub(super) mod outline;
pub(super) mod parts;
pub(super) mod reference;
pub(super) mod token;
pub(super) mod verbs;
pub(super) mod words;
