//! Reading fields as people and models write them.

use std::fmt;

use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// `null` means the same as leaving the field out.
pub(super) fn or_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

/// A list of strings, one string, or `null`.
pub(super) fn list<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    deserializer.deserialize_any(List)
}

struct List;

impl<'de> Visitor<'de> for List {
    type Value = Vec<String>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of strings")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Vec::new())
    }

    fn visit_str<E>(self, only: &str) -> Result<Self::Value, E> {
        Ok(vec![only.to_owned()])
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let mut list = Vec::new();
        while let Some(item) = items.next_element()? {
            list.push(item);
        }
        list.shrink_to_fit();
        Ok(list)
    }
}

/// Implements `FromStr` and `Deserialize` for an enum of plain words, in any letter case.
macro_rules! in_any_case {
    ($name:ident: $($word:literal => $variant:ident),+) => {
        impl std::str::FromStr for $name {
            type Err = mia_errors::NamedError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                $(if text.trim().eq_ignore_ascii_case($word) {
                    return Ok(Self::$variant);
                })+
                let message = format!(
                    "{} is not one of {}",
                    $crate::plan::validate::quoted(text),
                    [$($word),+].join(", "),
                );
                Err(mia_errors::NamedError::new(mia_errors::names::plan::INVALID, message))
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                let text = String::deserialize(from)?;
                text.parse().map_err(|error: mia_errors::NamedError| {
                    serde::de::Error::custom(error.message())
                })
            }
        }
    };
}

pub(super) use in_any_case;
