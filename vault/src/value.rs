//! Text that must not be printed by accident.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use zeroize::Zeroizing;

/// A secret's value, or a passphrase. Has no `Display`, and its `Debug` shows nothing.
#[derive(Clone, PartialEq, Eq)]
pub struct Value(Zeroizing<String>);

impl Value {
    pub fn expose(&self) -> &str {
        &self.0
    }

    /// A single line loses the ending that `echo`, Enter or a paste gave it. Several lines are kept to the byte.
    pub fn without_line_ending(text: &str) -> &str {
        let line = text.strip_suffix('\n').map(|line| line.strip_suffix('\r').unwrap_or(line));
        line.filter(|line| !line.contains('\n')).unwrap_or(text)
    }

    /// In base64, if it has a character that a page may not show, or a copy not keep.
    pub fn expose_exactly(&self) -> Option<String> {
        self.0.contains(|c| !matches!(c, ' '..='~' | '\n')).then(|| BASE64_STANDARD.encode(self.expose()))
    }
}

impl<T: Into<String>> From<T> for Value {
    fn from(text: T) -> Self {
        Self(Zeroizing::new(text.into()))
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[hidden]")
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for Value {
    /// serde's own error would quote a PIN that came as a number.
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(Self::from).map_err(|_| de::Error::custom("expected a string"))
    }
}
