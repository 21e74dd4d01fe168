//! A running server with a data folder of its own.

use std::fs;
use std::io::BufReader;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::{Answer, User, stdout_of};

pub(crate) struct Service {
    /// Who runs it. The server's folder is their project, and its data folder their own.
    pub(crate) operator: User,
    pub(crate) url: String,
    pub(crate) admin: String,
    process: Child,
    pub(crate) options: Vec<String>,
    environment: Vec<(String, String)>,
}

/// An HTTP answer.
#[derive(Debug)]
pub(crate) struct Response {
    pub(crate) status: u16,
    /// With names in lower case.
    pub(crate) headers: Value,
    pub(crate) body: String,
}

impl Service {
    pub(crate) fn start(options: &[&str]) -> Self {
        Self::start_as(User::with(&[]), options)
    }

    pub(crate) fn start_as(operator: User, options: &[&str]) -> Self {
        Self::start_in(operator, &[], options)
    }

    pub(crate) fn start_in(operator: User, environment: &[(&str, &str)], options: &[&str]) -> Self {
        let environment: Vec<_> =
            environment.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect();
        let options: Vec<_> = options.iter().map(|&option| option.to_owned()).collect();
        let (process, greeting) = spawn(&operator, "127.0.0.1:0", &options, &environment);
        let text = |key: &str| greeting[key].as_str().unwrap().to_owned();
        Self {
            url: format!("http://{}", text("listen")),
            // Only a new server has one to give.
            admin: greeting["admin_token"].as_str().unwrap_or_default().to_owned(),
            operator,
            process,
            options,
            environment,
        }
    }

    /// Waits for the exit, and gives its code.
    pub(crate) fn signal(&mut self, name: &str) -> Option<i32> {
        stdout_of(Command::new("sh").args(["-c", &format!("kill -{name} {}", self.process.id())]));
        self.process.wait().unwrap().code()
    }

    /// After a signal: on the same port and data, with more options. Gives what the start printed.
    pub(crate) fn start_again(&mut self, more: &[&str]) -> Value {
        self.options.extend(more.iter().map(|&option| option.to_owned()));
        let (process, greeting) =
            spawn(&self.operator, self.url.trim_start_matches("http://"), &self.options, &self.environment);
        self.process = process;
        greeting
    }

    pub(crate) fn folder(&self) -> PathBuf {
        self.operator.beside("home/server")
    }

    pub(crate) fn token(&self, name: &str, role: &str) -> String {
        self.operator.run(&["token", "create", name, "--role", role]).at("/token").to_owned()
    }

    /// The user's command, as the admin, on a laptop that has no Docker.
    pub(crate) fn command(&self, user: &User, args: &[&str]) -> Command {
        let mut command = user.command(args);
        let no_engine = format!("unix://{}", user.beside("no-engine.sock").display());
        command.args(["--server", &self.url]).env("FIXSEAL_TOKEN", &self.admin).env("DOCKER_HOST", no_engine);
        command
    }

    pub(crate) fn run(&self, user: &User, args: &[&str]) -> Answer {
        Answer::of(&mut self.command(user, args))
    }

    /// `path` is from the top of the site, and `args` are curl's.
    pub(crate) fn curl(&self, path: &str, args: &[&str]) -> Response {
        let mut curl = Command::new("curl");
        curl.args(["--silent", "--noproxy", "*", "--write-out", "%{stderr}[%{http_code}, %{header_json}]"]);
        let output = curl.args(args).arg(format!("{}{path}", self.url)).output().expect("scripts/test installs curl");
        let (status, headers) = serde_json::from_slice(&output.stderr).expect("the server answers");
        Response { status, headers, body: String::from_utf8_lossy(&output.stdout).into_owned() }
    }

    /// `route` is below `/api/v1`.
    pub(crate) fn api_as(&self, token: &str, route: &str, args: &[&str]) -> Response {
        self.curl(&format!("/api/v1{route}"), &[&["--oauth2-bearer", token], args].concat())
    }

    pub(crate) fn api(&self, route: &str, args: &[&str]) -> Response {
        self.api_as(&self.admin, route, args)
    }

    /// Submits the user's last commit and their uncommitted work, as a script would.
    pub(crate) fn submit(&self, user: &User, request: &Value, args: &[&str]) -> Response {
        let [tree, patch] = ["tree.tar.gz", "work.patch"].map(|name| user.beside(name));
        user.git(&["archive", "--output", tree.to_str().unwrap(), "HEAD"]);
        user.git(&["add", "--all"]);
        fs::write(&patch, user.git(&["diff", "--cached", "--binary"])).unwrap();
        let (tree, patch) = (format!("tree=@{}", tree.display()), format!("patch=@{}", patch.display()));
        let form = ["--form-string", &format!("request={request}"), "--form", &tree, "--form", &patch];
        self.api("/jobs", &[&form, args].concat())
    }

    /// Follows the job's events to their end.
    pub(crate) fn finished(&self, job: &str) -> Value {
        self.api(&format!("/jobs/{job}/events"), &[]);
        self.api(&format!("/jobs/{job}"), &[]).json()
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        // Unlike a kill, this waits until the containers are gone.
        if self.process.try_wait().unwrap().is_none() {
            self.signal("TERM");
        }
    }
}

fn spawn(operator: &User, listen: &str, options: &[String], environment: &[(String, String)]) -> (Child, Value) {
    let log = fs::File::options().create(true).append(true).open(operator.beside("server.log")).unwrap();
    let mut serve = operator.command(&["serve", "--listen", listen, "--format", "json"]);
    let mut process =
        serve.args(options).envs(environment.iter().cloned()).stdout(Stdio::piped()).stderr(log).spawn().unwrap();
    let stdout = BufReader::new(process.stdout.take().unwrap());
    let greeting: Value = serde_json::Deserializer::from_reader(stdout).into_iter().next().unwrap().unwrap();
    assert!(greeting["url"].is_string(), "{greeting:#}");
    (process, greeting)
}

impl Response {
    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|_| panic!("{self:#?}"))
    }

    /// Of a job that was accepted.
    #[track_caller]
    pub(crate) fn id(&self) -> String {
        assert_eq!(self.status, 202, "{self:#?}");
        self.json()["id"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub(crate) fn is_refusal(&self, status: u16, code: &str, message: &str) {
        let error = &self.json()["error"];
        assert_eq!((self.status, error["code"].as_str()), (status, Some(code)), "{self:#?}");
        assert!(error["message"].as_str().unwrap().contains(message), "{self:#?}");
    }
}

/// An image whose label tells its containers from all others.
pub(crate) struct Marked {
    pub(crate) image: String,
}

impl Marked {
    pub(crate) fn new(name: &str, base: &str) -> Self {
        let image = format!("fixseal-test-{name}-{}", std::process::id());
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("Dockerfile"), format!("FROM {base}\nLABEL {image}=1\n")).unwrap();
        stdout_of(Command::new("docker").args(["build", "--quiet", "--tag", &image]).arg(folder.path()));
        Self { image }
    }

    pub(crate) fn containers(&self) -> usize {
        let filter = format!("label={}", self.image);
        stdout_of(Command::new("docker").args(["ps", "--all", "--quiet", "--filter", &filter])).lines().count()
    }

    pub(crate) fn await_containers(&self, count: usize) {
        eventually(&format!("{count} containers"), || self.containers() == count);
    }
}

impl Drop for Marked {
    fn drop(&mut self) {
        drop(Command::new("docker").args(["rmi", "--force", &self.image]).output());
    }
}

#[track_caller]
pub(crate) fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(300), "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(200));
    }
}
