//! Checks a job's result against its input, signs its proofs, and lays out its folder.

use std::fs::{self, File};
use std::path::Path;

use fixseal_audit::{Report, Status};
use fixseal_job::{Audited, Manifest, Output};
use fixseal_orchestrator::Destination;
use fixseal_proof::{Record, ServiceRecord, SigningKey};

use crate::artifacts::{self, PROOFS, RECORDS, REPORT};
use crate::store::Conclusion;
use crate::{Failure, Result};

pub(crate) struct Sealing<'a> {
    pub(crate) input: &'a Manifest,
    pub(crate) submitter: &'a str,
    pub(crate) worker: &'a str,
    pub(crate) key: &'a SigningKey,
}

impl Sealing<'_> {
    pub(crate) fn write(&self, result: &Path, folder: &Path) -> Result<Conclusion> {
        let Output { proofs, audited } = Output::read(result, self.input)?;
        let service = ServiceRecord {
            job: self.input.job.clone(),
            submitter: self.submitter.to_owned(),
            worker: self.worker.to_owned(),
            inputs: self.input.parts.iter().map(|(part, digest)| (part.name().to_owned(), *digest)).collect(),
        };
        let mut signed = Vec::new();
        for proof in proofs {
            let place = folder.join(PROOFS).join(&proof.record().id);
            signed.push(proof.made_for(service.clone()).seal(self.key, &Destination::Folder(&place))?.record);
        }
        let (verdict, passed, summary) = match (&audited, signed.first()) {
            (Some(audited), _) => (None, audited.report.summary.passed, sentence(&audited.report)),
            (None, Some(Record { judgement: it, .. })) => {
                (Some(it.verdict), it.verdict.meets(self.input.request.options.require), it.reason.clone())
            }
            (None, None) => unreachable!("a result has a report or a proof"),
        };
        let store = || {
            if let Some(Audited { report, records }) = &audited {
                fs::write(folder.join(REPORT), serde_json::to_vec(report)?)?;
                records.write_archive(File::create(folder.join(RECORDS))?)?;
            }
            artifacts::sync(folder)
        };
        store().map_err(Failure::io("store the job's result"))?;
        Ok(Conclusion { worker: self.worker.to_owned(), proofs: signed, verdict, passed, summary })
    }
}

fn sentence(report: &Report) -> String {
    let active = || report.findings.iter().filter(|finding| finding.active);
    let reproduced = active().filter(|finding| finding.reproduced).count();
    let verified = active().filter(|finding| finding.status == Status::Verified).count();
    let counts = match active().count() {
        0 => "No findings.".to_owned(),
        1 => format!("1 finding: {reproduced} reproduced, {verified} with a verified fix."),
        count => format!("{count} findings: {reproduced} reproduced, {verified} with a verified fix."),
    };
    if report.summary.complete { counts } else { counts + " Not everything could be checked." }
}
