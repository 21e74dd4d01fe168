//! Starts and stops the service.

use std::fs::File;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use fixseal_client::api::NewToken;
use fixseal_cluster::Dispatcher;
use fixseal_job::Runner;
use fixseal_project::Home;
use tokio::net::TcpListener;

use crate::artifacts::Artifacts;
use crate::service::Service;
use crate::store::Store;
use crate::{Failure, Result, Settings, http, janitor, local, workers};

/// For the requests in flight.
const TIME_TO_ANSWER: Duration = Duration::from_secs(5);

/// Who runs the jobs.
pub enum Executor {
    Local(Box<Runner>),
    /// A job fails once no worker has been heard of for as long as the `patience`.
    Workers {
        dispatcher: Box<Dispatcher>,
        patience: Duration,
    },
}

/// Has its port and its folder, and answers nothing yet.
pub struct Server {
    service: Arc<Service>,
    listener: TcpListener,
    first_token: Option<NewToken>,
    _lock: File,
}

impl Server {
    /// Needs a runtime with several threads.
    pub async fn bind(mut settings: Settings, home: Home) -> Result<Self> {
        home.settings()?;
        home.signing_key()?;
        let artifacts = Artifacts::create(&home)?;
        let (lock, store) = (artifacts.lock()?, Store::open(&artifacts.database())?);
        let listening = format!("listen on {}", settings.listen);
        let listener = TcpListener::bind(settings.listen).await.map_err(Failure::io(&listening))?;
        settings.listen = listener.local_addr().map_err(Failure::io(&listening))?;
        artifacts.tidy(|id| store.job(id))?;
        let vault = fixseal_vault::Vault::open(&home)?;
        // Last, so that a start which fails does not use up the one time that it is shown.
        let first_token = store.first_admin_token()?;
        Ok(Self {
            service: Service::new(settings, home, store, artifacts, vault).into(),
            listener,
            first_token,
            _lock: lock,
        })
    }

    pub fn address(&self) -> SocketAddr {
        self.service.settings.listen
    }

    /// What users type.
    pub fn url(&self) -> String {
        let mut address = self.address();
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        let chosen = self.service.settings.urls.first();
        chosen.map_or_else(|| format!("http://{address}"), |url| url.origin().ascii_serialization())
    }

    /// The folder that the tools at `/mcp` work on, unless it is one that they refuse.
    pub fn project(&self) -> Option<std::path::PathBuf> {
        fixseal_mcp_bridge::Host::project_in(&self.service.settings.project, &self.service.home)
    }

    /// Present at the first start, and never again.
    pub fn first_token(&self) -> Option<&NewToken> {
        self.first_token.as_ref()
    }

    /// Serves until `stop`. Jobs that are running here then start again with the next server.
    pub async fn run(self, executor: Executor, stop: impl Future) -> Result<()> {
        let Self { service, listener, _lock, .. } = self;
        let stopping = service.stopping.clone();
        let router = http::router(service.clone()).into_make_service_with_connect_info::<SocketAddr>();
        let serving = axum::serve(listener, router);
        let serving = tokio::spawn(serving.with_graceful_shutdown(stopping.clone().cancelled_owned()).into_future());
        let executing = async {
            let outcome = match executor {
                Executor::Local(runner) => local::run(&service, &runner).await,
                Executor::Workers { dispatcher, patience } => workers::run(&service, *dispatcher, patience).await,
            };
            outcome.inspect_err(|_| stopping.cancel())
        };
        let waiting = async {
            service.bridges.keep(&service, stopping.run_until_cancelled(stop)).await;
            stopping.cancel();
            drop(tokio::time::timeout(TIME_TO_ANSWER, serving).await);
        };
        tokio::join!(executing, waiting, stopping.run_until_cancelled(janitor::run(&service))).0
    }
}
