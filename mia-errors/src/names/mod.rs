//! The names of the errors that mia returns, one Rust module for each error module.

use crate::ErrorName;

/// Declares the constants and their catalogue entries together, so that neither can be forgotten.
/// An entry reads `CONSTANT = "error_type", HTTP status, whether a retry can help;`.
macro_rules! catalogue {
    ($(
        #[doc = $module_doc:literal]
        mod $module:ident {$(
            #[doc = $meaning:literal]
            $constant:ident = $kind:literal, $status:literal, $retryable:literal;
        )*}
    )*) => {
        $(
            #[doc = $module_doc]
            pub mod $module {$(
                #[doc = $meaning]
                pub const $constant: $crate::ErrorName<'static> =
                    $crate::error_name!(concat!(stringify!($module), ".", $kind));
            )*}
        )*

        pub(super) const ENTRIES: &[super::NameInfo] = &[$($(
            super::NameInfo {
                name: $module::$constant,
                meaning: $meaning.trim_ascii(),
                http_status: $status,
                retryable: $retryable,
            },
        )*)*];
    };
}

mod of_agents;
mod of_config;
mod of_governance;
mod of_plans;
mod of_runs;
mod of_runtime;
mod of_services;

pub use {
    of_agents::*, of_config::*, of_governance::*, of_plans::*, of_runs::*, of_runtime::*,
    of_services::*,
};

/// What is known about a built-in name.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct NameInfo {
    /// The name.
    pub name: ErrorName<'static>,
    /// When it is returned.
    pub meaning: &'static str,
    /// The status of an HTTP response that carries it.
    pub http_status: u16,
    /// Whether a retry can help, unless the error itself says otherwise.
    pub retryable: bool,
}

/// Every built-in name.
pub fn all() -> impl Iterator<Item = &'static NameInfo> {
    [
        of_agents::ENTRIES,
        of_config::ENTRIES,
        of_governance::ENTRIES,
        of_plans::ENTRIES,
        of_runs::ENTRIES,
        of_runtime::ENTRIES,
        of_services::ENTRIES,
    ]
    .into_iter()
    .flatten()
}

pub(crate) fn describe(name: ErrorName<'_>) -> Option<&'static NameInfo> {
    all().find(|info| info.name == name)
}
