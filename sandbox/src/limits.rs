//! How much one sandbox may use.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

const POLICY: &str = include_str!("../../policies/sandbox.toml");
const MEGABYTE: u64 = 1 << 20;
/// Far above any machine, and low enough that sums in bytes cannot overflow.
const LARGEST: u64 = 4_000_000;

/// `policies/sandbox.toml` explains each limit and holds the defaults.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    pub memory_mb: u64,
    pub cpus: u64,
    pub processes: u64,
    pub disk_mb: u64,
    pub output_mb: u64,
    pub seconds: u64,
    pub install_seconds: u64,
}

impl Default for Limits {
    fn default() -> Self {
        #[derive(Deserialize)]
        struct Policy {
            limits: Limits,
        }
        toml::from_str::<Policy>(POLICY).expect("the embedded policy is valid").limits
    }
}

impl Limits {
    /// These limits, with those that `overrides` names replaced.
    pub fn with_overrides(&self, overrides: &toml::Table) -> Result<Self> {
        let mut limits = self.clone();
        for (name, value) in overrides {
            let fields = limits.fields();
            let known = fields.each_ref().map(|(name, _)| *name).join(", ");
            let Some((_, field)) = fields.into_iter().find(|(field, _)| field == name) else {
                return Err(Error::InvalidLimits(format!("there is no limit {name:?}, only {known}")));
            };
            *field = value.as_integer().and_then(|value| value.try_into().ok()).ok_or_else(|| out_of_range(name))?;
        }
        limits.validate()?;
        Ok(limits)
    }

    /// The engine reads zero as "no limit", and limits also arrive in proofs.
    pub(crate) fn validate(&self) -> Result<()> {
        match self.clone().fields().into_iter().find(|(_, value)| !(1..=LARGEST).contains(*value)) {
            Some((name, _)) => Err(out_of_range(name)),
            None => Ok(()),
        }
    }

    fn fields(&mut self) -> [(&'static str, &mut u64); 7] {
        [
            ("memory_mb", &mut self.memory_mb),
            ("cpus", &mut self.cpus),
            ("processes", &mut self.processes),
            ("disk_mb", &mut self.disk_mb),
            ("output_mb", &mut self.output_mb),
            ("seconds", &mut self.seconds),
            ("install_seconds", &mut self.install_seconds),
        ]
    }

    pub(crate) fn output_bytes(&self) -> u64 {
        self.output_mb.saturating_mul(MEGABYTE)
    }

    pub fn disk_bytes(&self) -> u64 {
        self.disk_mb.saturating_mul(MEGABYTE)
    }

    pub(crate) fn memory_bytes(&self) -> u64 {
        self.memory_mb * MEGABYTE
    }

    /// When a sandbox ends whatever happens. It is a last resort, so it leaves room for every step.
    pub(crate) fn lifetime(&self) -> Duration {
        Duration::from_secs(2 * (self.seconds + self.install_seconds))
    }
}

fn out_of_range(name: &str) -> Error {
    Error::InvalidLimits(format!("`{name}` must be a whole number from 1 to {LARGEST}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn overridden(text: &str) -> Result<Limits> {
        Limits::default().with_overrides(&text.parse().unwrap())
    }

    #[test]
    fn overrides_replace_only_the_limits_that_they_name() {
        let expected = Limits { memory_mb: 64, install_seconds: 5, ..Limits::default() };
        assert_eq!(overridden("memory_mb = 64\ninstall_seconds = 5").unwrap(), expected);
    }

    #[test]
    fn a_bad_override_is_named() {
        for (text, expected) in [
            ("memory = 1", "no limit \"memory\", only memory_mb, cpus"),
            ("processes = 0", "`processes` must be"),
            ("processes = -1", "`processes` must be"),
            ("cpus = 1.5", "`cpus` must be"),
            ("disk_mb = '4g'", "`disk_mb` must be"),
            ("seconds = 9223372036854775807", "`seconds` must be"),
        ] {
            let message = overridden(text).unwrap_err().to_string();
            assert!(message.contains(expected), "{text}: {message}");
        }
    }
}
