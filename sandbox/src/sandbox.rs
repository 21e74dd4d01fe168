//! A running sandbox.

use std::time::Instant;

use bollard::query_parameters::AttachContainerOptions;
use fixseal_proof::Limit;

use crate::container::{Container, Role};
use crate::error::cause;
use crate::user::User;
use crate::watchdog::{SHELL, Watchdog};
use crate::{Engine, Error, Exec, Limits, Result, SandboxId, Spec};

/// A fresh, confined container. It lives until it is removed or dropped, a limit stops it, or this process dies.
pub struct Sandbox {
    pub(crate) container: Container,
    pub(crate) watchdog: Watchdog,
    pub(crate) user: User,
    pub(crate) image_name: String,
    limits: Limits,
}

impl Engine {
    pub async fn start(&self, spec: &Spec) -> Result<Sandbox> {
        spec.limits.validate()?;
        let user = User::resolve(self, &spec.image, spec.user.as_deref()).await?;
        let body = spec.container(self, user)?;
        let container = Container::create(self, Role::Sandbox, spec.limits.lifetime(), body).await?;

        // Attaching comes first, so that at no moment would the container outlive this process.
        let all =
            AttachContainerOptions { stream: true, stdin: true, stdout: true, stderr: true, ..Default::default() };
        let attached = self.docker.attach_container(&container.id, Some(all)).await;
        let attached = attached.map_err(Error::engine("attach to a sandbox"))?;
        let since = Instant::now();
        self.docker.start_container(&container.id, None).await.map_err(|error| {
            if cause(&error).contains(&format!("stat {SHELL}: ")) {
                Error::ImageLacks { image: spec.image.name.clone(), tool: SHELL.to_owned() }
            } else {
                Error::engine("start a sandbox")(error)
            }
        })?;
        let watchdog = Watchdog::greet(attached, spec, since).await?;
        Ok(Sandbox { container, watchdog, user, image_name: spec.image.name.clone(), limits: spec.limits.clone() })
    }
}

impl Sandbox {
    pub fn id(&self) -> SandboxId {
        SandboxId(self.container.id.clone())
    }

    /// As [`Exec::new`], under this sandbox's limits.
    pub fn command(&self, argv: impl IntoIterator<Item = impl Into<String>>) -> Exec {
        Exec::new(argv, &self.limits)
    }

    /// Which of the limits on memory, processes and disk have been reached so far. Starts no process.
    pub async fn limits_reached(&self) -> Result<Vec<Limit>> {
        self.watchdog.limits_reached().await
    }

    /// The limit that has ended this sandbox, if one has.
    pub fn stopped(&self) -> Option<Limit> {
        self.watchdog.stopped()
    }

    /// Returns when the container is gone. Dropping a sandbox removes it too, without the wait.
    pub async fn remove(self) -> Result<()> {
        self.container.remove().await
    }
}
