use std::fmt;

/// The name of an error: `module.error_type`, in lower snake case.
///
/// Constants of this type work as patterns in a `match` on [`NamedError::name`](crate::NamedError::name).
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ErrorName<'a>(pub(crate) &'a str);

/// Declares an error name. A malformed one fails at compile time.
///
/// ```
/// use mia_errors::{ErrorName, error_name};
///
/// const DECLINED: ErrorName = error_name!("billing.card_declined");
/// assert_eq!(DECLINED.module(), "billing");
/// ```
///
/// ```compile_fail
/// let name = mia_errors::error_name!("CardDeclined");
/// ```
#[macro_export]
macro_rules! error_name {
    ($name:expr) => {
        const {
            match $crate::ErrorName::parse($name) {
                Some(name) => name,
                None => panic!("an error name is `module.error_type`, in lower snake case"),
            }
        }
    };
}

impl<'a> ErrorName<'a> {
    /// The name that `text` spells, if it is well formed.
    pub const fn parse(text: &'a str) -> Option<Self> {
        let bytes = text.as_bytes();
        let mut dots = 0;
        let mut starts_part = true;
        let mut index = 0;
        while index < bytes.len() {
            match bytes[index] {
                b'a'..=b'z' => starts_part = false,
                b'0'..=b'9' | b'_' if !starts_part => {}
                b'.' if !starts_part => {
                    dots += 1;
                    starts_part = true;
                }
                _ => return None,
            }
            index += 1;
        }
        if dots == 1 && !starts_part {
            Some(Self(text))
        } else {
            None
        }
    }

    /// The whole name.
    pub const fn as_str(self) -> &'a str {
        self.0
    }

    /// The part before the dot.
    pub fn module(self) -> &'a str {
        self.0.split_once('.').map_or(self.0, |(module, _)| module)
    }
}

impl fmt::Display for ErrorName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0)
    }
}

impl fmt::Debug for ErrorName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.0, f)
    }
}

impl PartialEq<&str> for ErrorName<'_> {
    fn eq(&self, other: &&str) -> bool {
        self.0 == *other
    }
}
