//! The options that send a command's work to a server.

/// For the commands that can ask a server.
#[derive(clap::Args)]
pub(crate) struct ServerArg {
    /// Use this fixseal server, with the token in FIXSEAL_TOKEN
    #[arg(long, value_name = "URL", env = "FIXSEAL_SERVER", hide_env_values = true, help_heading = "Server")]
    server: Option<String>,
}

/// For the commands that can run their containers there.
#[derive(clap::Args)]
pub(crate) struct Remote {
    #[command(flatten)]
    pub(crate) server: ServerArg,
    /// The name under which the server lists the job [default: the folder's name]
    #[arg(long, value_name = "NAME", env = "FIXSEAL_PROJECT", help_heading = "Server")]
    project: Option<String>,
}

impl ServerArg {
    /// An empty value turns FIXSEAL_SERVER off.
    pub(crate) fn url(&self) -> Option<&str> {
        self.server.as_deref().filter(|url| !url.is_empty())
    }
}

impl From<Option<String>> for ServerArg {
    fn from(server: Option<String>) -> Self {
        Self { server }
    }
}

impl Remote {
    pub(crate) fn project(&self) -> Option<String> {
        self.project.clone().filter(|name| !name.is_empty())
    }
}
