//! Fetches the JUnit reports that a run wrote.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::time::Instant;

use fixseal_project::{Tree, decode};
use fixseal_sandbox::{Exec, Exit, Limits, Sandbox, Stream};
use globset::GlobMatcher;

use crate::environment::Fault;
use crate::event::Event;
use crate::own_files::source;
use crate::paths::{folder_of, glob};
use crate::recorder::Recorder;
use crate::toolchain::{Variables, WORK};
use crate::{Error, Setup, Toolchain, junit, workspace};

const SCRIPT: &str = source!("common/reports.sh");
const USUAL_PLACES: &str = "**/{junit*.xml,*.junit.xml,TEST-*.xml,report.xml,results.xml,rspec.xml,test-results.xml,\
    surefire-reports/*.xml,failsafe-reports/*.xml,test-results/**/*.xml,test-reports/**/*.xml,TestResults/**/*.xml}";
/// Starts the load error that stands for a report file, of which the log shows nothing.
pub const UNREADABLE_REPORT: &str = "the report cannot be read";
const MOST_MEGABYTES: u64 = 16;

pub(crate) struct ReportFiles {
    /// Matches paths from `/`, without the leading slash.
    pattern: GlobMatcher,
    named: bool,
}

impl ReportFiles {
    /// `None` when there is no reason to look for reports.
    pub(crate) fn of(setup: &Setup) -> Result<Option<Self>, Error> {
        let named = setup.environment.report.as_deref();
        let own_image = setup.toolchain == Toolchain::Other || !crate::detect::is_official_image(&setup.base_image);
        let Some(pattern) = named.or(own_image.then_some(USUAL_PLACES)) else { return Ok(None) };
        let absolute = if pattern.starts_with('/') { pattern.to_owned() } else { format!("{WORK}/{pattern}") };
        let absolute = absolute.replace("/./", "/") + if pattern.ends_with('/') { "**/*.xml" } else { "" };
        let pattern = glob(&absolute[1..]).map_err(|error| Error::Setting {
            setting: "environment.report".to_owned(),
            reason: format!("is not a path or a glob: {}", error.kind()),
        })?;
        Ok(Some(Self { pattern, named: named.is_some() }))
    }

    pub(crate) fn is_named(&self) -> bool {
        self.named
    }

    /// A report that came with the tree says nothing about this run.
    pub(crate) fn remove_from(&self, tree: &Tree) -> Tree {
        tree.filter(|path| {
            !self.pattern.is_match(format!("{}/{path}", &WORK[1..]))
                || !tree.text(path.as_str()).is_none_or(|text| text.contains("<testsuite"))
        })
    }

    pub(crate) async fn read(&self, sandbox: &Sandbox, limits: &Limits) -> Result<Recorder, Fault> {
        let pattern = self.pattern.glob().glob();
        let folder = folder_of(pattern.split(['*', '?', '[', '{']).next().unwrap_or_default());
        let name = pattern.rsplit('/').next().filter(|name| !name.contains(['{', '}', ','])).unwrap_or("*.xml");
        let exec = workspace::script(SCRIPT, &[&format!("./{folder}"), name], &Variables::new(), limits);
        let mut archive = Vec::new();
        let on_output = |stream, chunk: &[u8]| {
            if matches!(stream, Stream::Stdout) {
                archive.extend_from_slice(chunk);
            }
        };
        let exit = sandbox.exec(Exec { output_limit: MOST_MEGABYTES << 20, ..exec }, on_output).await?;
        let files = match exit {
            Exit::Stopped(limit) => Err(format!("fetching it reached {limit} ({MOST_MEGABYTES} MB for XML files)")),
            Exit::Code(_) => self.unpack(&archive).map_err(|error| error.to_string()),
        };
        let reports = match files {
            Ok(files) => {
                files.into_iter().map(|(path, xml)| (junit::events(&path, &decode(&xml)), Some(path))).collect()
            }
            Err(reason) => vec![(Err(reason), None)],
        };
        let mut recorder = Recorder::default();
        for (events, file) in reports {
            let unreadable =
                |reason| vec![Event::LoadError { file, line: None, message: format!("{UNREADABLE_REPORT}: {reason}") }];
            events.unwrap_or_else(unreadable).into_iter().for_each(|event| recorder.record(event, Instant::now()));
        }
        Ok(recorder)
    }

    /// Sorted, so that repeated names are numbered alike in every run.
    fn unpack(&self, archive: &[u8]) -> io::Result<BTreeMap<String, Vec<u8>>> {
        let mut files = BTreeMap::new();
        for entry in tar::Archive::new(archive).entries()? {
            let entry = entry?;
            let path = String::from_utf8_lossy(&entry.path_bytes()).trim_start_matches("./").to_owned();
            if entry.header().entry_type().is_file() && self.pattern.is_match(&path) {
                let mut xml = Vec::new();
                entry.take(MOST_MEGABYTES << 20).read_to_end(&mut xml)?;
                files.insert(path.strip_prefix("work/").unwrap_or(&path).to_owned(), xml);
            }
        }
        Ok(files)
    }
}
