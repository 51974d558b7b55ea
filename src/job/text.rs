//! The choices among the options, from the words that the command has for them.

use std::fmt::Display;
use std::str::FromStr;

use serde::de::{self, Deserialize, IntoDeserializer};

use super::{BasisKind, KernelKind};
use crate::{Confinement, Coupling, Error, Knots, Method, Norm, Partners, Result, Units};

/// Serde knows the names of the variants already, so a new one needs no line here.
macro_rules! from_names {
    ($($choice:ty),*) => {$(
        impl FromStr for $choice {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                Self::deserialize(text.into_deserializer()).map_err(|Unknown(error)| error)
            }
        }
    )*};
}

from_names!(BasisKind, Confinement, Coupling, KernelKind, Knots, Method, Norm, Units);

/// Puts serde's refusal of a name into this crate's words.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
struct Unknown(Error);

impl de::Error for Unknown {
    fn custom<T: Display>(cause: T) -> Self {
        Self(Error::new(cause.to_string(), "Give the name of a choice"))
    }

    fn unknown_variant(name: &str, known: &[&str]) -> Self {
        Self(Error::new(
            format!("'{name}' is not known"),
            format!("Give one of the possible values: {}", known.join(", ")),
        ))
    }
}

impl FromStr for Partners {
    type Err = Error;

    /// `all`, or how many random ones.
    fn from_str(text: &str) -> Result<Self> {
        let random = text.parse().ok().filter(|&count| count >= 2).map(Self::Random);
        let unknown =
            || Error::new(format!("'{text}' is no number of partners"), "Give all, or a whole number from 2 on");
        random.or((text == "all").then_some(Self::All)).ok_or_else(unknown)
    }
}
