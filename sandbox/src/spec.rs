//! What a sandbox is to be, and the container settings that make it so.

use std::collections::HashMap;

use bollard::models::{
    ContainerCreateBody, HealthConfig, HostConfig, HostConfigCgroupnsModeEnum, HostConfigLogConfig, ResourcesUlimits,
};

use crate::usage::Capacity;
use crate::user::User;
use crate::{Engine, Error, Image, Limits, Result, watchdog};

#[derive(Debug, Clone)]
pub struct Spec {
    pub image: Image,
    pub limits: Limits,
    pub network: Network,
    /// Absolute paths of folders that start empty, belong to the user and may hold programs.
    pub writable: Vec<String>,
    /// The size of the project's own files, which does not count against the limits.
    pub extra_bytes: u64,
    /// `USER` or `USER:GROUP`, by name or number, and never root. The default is 65534, `nobody`.
    pub user: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Network {
    /// A loopback of its own, and nothing else.
    None,
    /// The network that `FIXSEAL_BUILD_NETWORK` names, with the user's proxy variables.
    Download,
    /// The same network without those variables, for untrusted code: a proxy's address may hold a password.
    Install,
    /// That of a running sandbox, so that both have the same loopback.
    SharedWith(SandboxId),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SandboxId(pub(crate) String);

impl std::fmt::Display for SandboxId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl Spec {
    /// No network, the default user, and only `/tmp` writable.
    pub fn new(image: Image, limits: Limits) -> Self {
        Self { image, limits, network: Network::None, writable: vec!["/tmp".to_owned()], extra_bytes: 0, user: None }
    }

    pub(crate) fn capacity(&self) -> Capacity {
        Capacity { memory: self.limits.memory_bytes(), disk: self.limits.disk_bytes().saturating_add(self.extra_bytes) }
    }

    pub(crate) fn container(&self, engine: &Engine, user: User) -> Result<ContainerCreateBody> {
        let (network_mode, env) = match &self.network {
            Network::None => (Some("none".to_owned()), None),
            Network::SharedWith(other) => (Some(format!("container:{other}")), None),
            Network::Install => (engine.config.build_network.clone(), None),
            Network::Download => (
                engine.config.build_network.clone(),
                Some(engine.config.proxies.iter().map(|(name, value)| format!("{name}={value}")).collect()),
            ),
        };
        let capacity = self.capacity();
        // The kernel counts files in tmpfs as memory. The watchdog's readings hold each to its own share.
        let memory = Some(signed(capacity.memory.saturating_add(capacity.disk)));
        let host_config = HostConfig {
            network_mode,
            cap_drop: Some(vec!["ALL".to_owned()]),
            security_opt: Some(vec!["no-new-privileges".to_owned()]),
            ipc_mode: Some("private".to_owned()),
            cgroupns_mode: engine.has_cgroup_v2().then_some(HostConfigCgroupnsModeEnum::PRIVATE),
            readonly_rootfs: Some(true),
            tmpfs: Some(self.tmpfs(user)?),
            shm_size: Some(signed(capacity.disk)),
            memory,
            memory_swap: memory,
            nano_cpus: Some(signed(self.limits.cpus.min(engine.info().cpus) * 1_000_000_000)),
            pids_limit: Some(signed(self.limits.processes + watchdog::PROCESSES)),
            ulimits: Some(vec![ResourcesUlimits { name: Some("core".to_owned()), soft: Some(0), hard: Some(0) }]),
            log_config: Some(HostConfigLogConfig { typ: Some("none".to_owned()), config: None }),
            init: Some(false),
            auto_remove: Some(true),
            ..Default::default()
        };
        Ok(ContainerCreateBody {
            image: Some(self.image.id.clone()),
            entrypoint: Some(watchdog::command(self.limits.lifetime())),
            user: Some(User::WATCHDOG.to_string()),
            working_dir: Some("/".to_owned()),
            // The same in every run, and it resolves without a network. A shared network brings its own.
            hostname: (!matches!(self.network, Network::SharedWith(_))).then(|| "localhost".to_owned()),
            env,
            healthcheck: Some(HealthConfig { test: Some(vec!["NONE".to_owned()]), ..Default::default() }),
            open_stdin: Some(true),
            stdin_once: Some(true),
            host_config: Some(host_config),
            ..Default::default()
        })
    }

    /// A declared volume that no mount covered would be a folder of unlimited size on the engine's disk.
    fn tmpfs(&self, user: User) -> Result<HashMap<String, String>> {
        let options = format!("rw,exec,nosuid,nodev,size={},uid={},gid={}", self.capacity().disk, user.uid, user.gid);
        self.writable
            .iter()
            .chain(&self.image.volumes)
            .map(|folder| Ok((mount_point(folder)?, options.clone())))
            .collect()
    }
}

fn mount_point(folder: &str) -> Result<String> {
    let parts: Vec<_> = folder.split('/').filter(|part| !["", "."].contains(part)).collect();
    let is_allowed = parts.first().is_some_and(|top| !["proc", "sys", "dev"].contains(top)) && !parts.contains(&"..");
    if folder.starts_with('/') && is_allowed {
        Ok(format!("/{}", parts.join("/")))
    } else {
        Err(Error::InvalidFolder(folder.to_owned()))
    }
}

fn signed(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
