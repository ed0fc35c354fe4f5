//! What differs between the programs, and their failures as errors that name the fix.

use mia_errors::{NamedError, names};
use mia_runtime::text::one_line;

const LONGEST_QUOTE: usize = 600;
const OVERFLOW: [&str; 3] = ["prompt is too long", "input token count", "context window"];

#[derive(Debug)]
pub(crate) struct Program {
    /// Its command, and the key of its state in a reply.
    pub(crate) name: &'static str,
    pub(crate) package: &'static str,
    pub(crate) key_variable: &'static str,
    /// The prefixes of the secret variables that it may need in order to log in.
    pub(crate) own_variables: &'static [&'static str],
}

impl Program {
    pub(crate) fn cannot_start(&self, cause: NamedError) -> NamedError {
        let message = format!(
            "{}. To install it, run `npm install -g {}`, then run `{}` once to log in",
            cause.message(),
            self.package,
            self.name
        );
        NamedError::new(names::agent::PROCESS_FAILED, message).with_source(cause)
    }

    /// A failure that the program reported, with the HTTP status of its model's API if it gave one.
    pub(crate) fn reported(&self, status: Option<u64>, said: &str) -> NamedError {
        let lower = said.to_lowercase();
        let log_in = format!(
            "run `{}` to log in, or set {}",
            self.name, self.key_variable
        );
        let (name, advice) = match status {
            Some(401 | 403) => (names::api::UNAUTHORIZED, log_in.as_str()),
            Some(429) => (names::api::RATE_LIMITED, "wait, or use another model"),
            _ if status == Some(413) || OVERFLOW.iter().any(|words| lower.contains(words)) => {
                (names::api::CONTEXT_OVERFLOW, "start a new session")
            }
            // Google refuses a wrong key with a 400.
            _ if lower.contains("api key not valid") => (names::api::UNAUTHORIZED, log_in.as_str()),
            Some(408 | 500..) => (names::api::UNAVAILABLE, "try again later"),
            Some(400..) => (names::api::INVALID_REQUEST, "check the model's name"),
            _ => (names::agent::PROCESS_FAILED, "run it by hand to see more"),
        };
        let quote: String = said.chars().take(LONGEST_QUOTE).collect();
        let message = format!("`{}` failed: {}; {advice}", self.name, one_line(&quote));
        let error = NamedError::new(name, message);
        match status {
            Some(status) => error.with("status", status),
            None => error,
        }
    }

    pub(crate) fn out_of_steps(&self) -> NamedError {
        let message = format!(
            "`{}` used up its steps without answering; ask it to go on, or raise the agent's `steps`",
            self.name
        );
        NamedError::new(names::session::LIMIT_REACHED, message)
    }

    /// It has shown that it does not put its calls to us, so it must not go on.
    pub(crate) fn out_of_control(&self, what: &str) -> NamedError {
        let message = format!(
            "`{}` {what}, so it was stopped; update it with `npm install -g {}`, and check whether \
             an administrator's settings allow tools outright",
            self.name, self.package
        );
        NamedError::new(names::agent::PROCESS_FAILED, message)
    }
}
