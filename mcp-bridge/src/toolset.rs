//! The groups of tools that a user can choose among.

use crate::tool::Definition;
use crate::{audit, secrets};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Toolset {
    Audit,
    Secrets,
}

/// A dialogue that the user can start from the client's menu.
pub(crate) struct Prompt {
    pub(crate) name: &'static str,
    pub(crate) summary: &'static str,
    pub(crate) text: &'static str,
}

impl Toolset {
    pub const ALL: [Self; 2] = [Self::Audit, Self::Secrets];

    pub fn name(self) -> &'static str {
        match self {
            Self::Audit => "audit",
            Self::Secrets => "secrets",
        }
    }

    pub(crate) fn tools(self) -> Vec<Definition> {
        match self {
            Self::Audit => audit::tools(),
            Self::Secrets => secrets::tools(),
        }
    }

    pub(crate) fn prompts(self) -> &'static [Prompt] {
        match self {
            Self::Audit => &audit::PROMPTS,
            Self::Secrets => &[],
        }
    }

    /// What the client tells its model before any tool is called.
    pub(crate) fn instructions(self) -> &'static str {
        match self {
            Self::Audit => audit::INSTRUCTIONS,
            Self::Secrets => secrets::INSTRUCTIONS,
        }
    }
}
