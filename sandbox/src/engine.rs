//! A connection to a Docker engine.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bollard::Docker;
use bollard::models::{SystemInfo, SystemInfoCgroupVersionEnum};

use crate::client_config::ClientConfig;
use crate::container::Owned;
use crate::{Error, Result};

/// An address that swallows packets should not keep the user waiting for minutes.
const FIRST_ANSWER: Duration = Duration::from_secs(30);

/// Clones share the connection, and the containers that count as their own.
#[derive(Clone)]
pub struct Engine {
    pub(crate) docker: Docker,
    pub(crate) config: Arc<ClientConfig>,
    pub(crate) owned: Arc<Owned>,
    system: Arc<SystemInfo>,
    connected: Instant,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct EngineInfo {
    pub version: String,
    pub endpoint: String,
    /// Such as `linux/amd64`.
    pub platform: String,
    pub cpus: u64,
    /// In bytes.
    pub memory: u64,
}

impl Engine {
    /// Connects to the engine that the `docker` command would use.
    pub async fn connect() -> Result<Self> {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        let variables = std::env::vars_os().filter_map(text).collect();
        Self::connect_with(&variables).await
    }

    /// As [`Self::connect`], with these environment variables in place of the process's.
    pub async fn connect_with(variables: &BTreeMap<String, String>) -> Result<Self> {
        let config = ClientConfig::read(variables)?;
        let docker = config.endpoint.client()?;
        let system = docker.clone().with_timeout(FIRST_ANSWER).info().await;
        let system = system.map_err(|error| config.endpoint.unreachable(&error))?;
        if let Some(lack) = lack(&system) {
            return Err(Error::UnfitEngine { endpoint: config.endpoint.host, lack });
        }
        Ok(Self {
            docker,
            config: config.into(),
            owned: Arc::default(),
            system: system.into(),
            connected: Instant::now(),
        })
    }

    /// What the engine said of itself on connecting.
    pub fn info(&self) -> EngineInfo {
        let architecture = match self.system.architecture.as_deref().unwrap_or_default() {
            "x86_64" => "amd64",
            "aarch64" => "arm64",
            other => other,
        };
        EngineInfo {
            version: self.system.server_version.clone().unwrap_or_default(),
            endpoint: self.config.endpoint.host.clone(),
            platform: format!("linux/{architecture}"),
            cpus: self.system.ncpu.unwrap_or(1).unsigned_abs(),
            memory: self.system.mem_total.unwrap_or_default().unsigned_abs(),
        }
    }

    pub(crate) fn has_cgroup_v2(&self) -> bool {
        self.system.cgroup_version == Some(SystemInfoCgroupVersionEnum::_2)
    }

    /// Unix time by the engine's clock, which on another machine or in a VM need not agree with ours.
    pub(crate) fn now(&self) -> Option<i64> {
        let connected: jiff::Timestamp = self.system.system_time.as_ref()?.parse().ok()?;
        Some(connected.checked_add(self.connected.elapsed()).ok()?.as_second())
    }
}

/// An engine that cannot enforce a limit drops it with a warning, and runs the container all the same.
fn lack(system: &SystemInfo) -> Option<&'static str> {
    if system.os_type.as_deref() != Some("linux") {
        Some("does not run Linux containers; switch it to them")
    } else if [system.memory_limit, system.pids_limit, system.cpu_cfs_quota].contains(&Some(false)) {
        Some("cannot limit memory, processes and CPU; give it the memory, pids and cpu cgroup controllers")
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_engine_that_cannot_enforce_the_limits_is_refused() {
        let fit = SystemInfo { os_type: Some("linux".to_owned()), memory_limit: Some(true), ..Default::default() };
        assert_eq!(lack(&fit), None);
        assert!(lack(&SystemInfo { pids_limit: Some(false), ..fit.clone() }).unwrap().contains("cannot limit"));
        assert!(lack(&SystemInfo { os_type: Some("windows".to_owned()), ..fit }).unwrap().contains("Linux"));
    }
}
