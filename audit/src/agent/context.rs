//! All that a model is told about a finding.

use std::str::FromStr;

use fixseal_project::Settings;
use fixseal_scanner::database::databases;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Block, app, code, database, feedback};
use crate::{Auditor, Error, Finding, FindingId, Result, Status};

/// How a coding agent takes a project from scan to proof.
pub const DIALOGUE: &str = include_str!("prompts/dialogue.md");
/// With the instructions and the schema, about 12,000 tokens of code.
const MATERIAL_BYTES: usize = 30_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// Is the finding real?
    Reason,
    /// What closes it, and what test shows that?
    Fix,
}

impl FromStr for Stage {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "reason" => Ok(Self::Reason),
            "fix" => Ok(Self::Fix),
            _ => Err(Error::Usage("the stage must be `reason` or `fix`".to_owned())),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Context {
    pub finding_id: FindingId,
    pub stage: Stage,
    /// fixseal's own words, with none of the project's.
    pub instructions: String,
    /// One untrusted block.
    pub material: String,
    pub response_schema: Value,
    /// How an agent hands its answer in.
    pub next: String,
}

impl Context {
    pub fn text(&self) -> String {
        format!("{}\n{}\n\n{}\n", self.instructions, self.question(), self.next)
    }

    /// What follows the instructions.
    pub(crate) fn question(&self) -> String {
        format!("{}\n\nThe answer is one JSON object with this schema:\n{}", self.material, self.response_schema)
    }
}

impl Auditor {
    /// Writes nothing, and reads only the files that a proof would see.
    pub fn context(&self, name: &str, stage: Stage) -> Result<Context> {
        let finding = self.finding(name)?;
        if stage == Stage::Fix {
            finding.check_takes_fix()?;
        }
        let (id, tree) = (finding.finding_id, self.project.snapshot()?);
        let settings = Settings::from_tree(&tree)?;
        let database =
            databases(&tree, &settings.scan).into_iter().find(|it| Some(&it.root) == finding.database.as_ref());

        let app_test = self.app_test(&tree, &finding)?;

        let mut block = Block::new(MATERIAL_BYTES);
        describe(&mut block, &finding, stage);
        if stage == Stage::Fix {
            match &database {
                Some(database) => {
                    database::add_fix_guide(&mut block, &tree, database, &finding, self.failing_test(&tree, &finding)?);
                }
                None if let Some(test) = &app_test => app::add_fix_guide(&mut block, test),
                None => code::add_fix_guide(&mut block, &tree, &settings, &finding),
            }
            feedback::add_last_try(&mut block, self, &tree, &finding)?;
        }
        match &database {
            Some(database) => database::add_schema(&mut block, &tree, database, &finding),
            None => code::add_source(&mut block, &tree, &finding, stage),
        }

        let task: &[&str] = match (stage, &database) {
            (Stage::Reason, None) => &[include_str!("prompts/reason.md")],
            (Stage::Reason, Some(_)) => &[include_str!("prompts/reason.md"), include_str!("prompts/database.md")],
            (Stage::Fix, None) if app_test.is_some() => {
                &[include_str!("prompts/fix.md"), include_str!("prompts/fix-app.md")]
            }
            (Stage::Fix, None) => &[include_str!("prompts/fix.md"), include_str!("prompts/fix-code.md")],
            (Stage::Fix, Some(_)) => &[
                include_str!("prompts/fix.md"),
                include_str!("prompts/database.md"),
                include_str!("prompts/fix-database.md"),
            ],
        };
        let next = match stage {
            Stage::Reason if finding.reproduced || finding.fix.is_some() => {
                format!("No verdict is needed. {}", finding.next_step())
            }
            Stage::Fix if finding.status == Status::Verified => {
                format!("{} Only if they want another, hand it to audit_propose_fix.", finding.next_step())
            }
            Stage::Reason => {
                format!("Hand the answer to audit_record_verdict, or as a file to `fixseal verdict {id} FILE`.")
            }
            Stage::Fix => format!("Hand the answer to audit_propose_fix, or as a file to `fixseal propose {id} FILE`."),
        };
        let instructions = [task, &[include_str!("prompts/untrusted.md")]].concat().join("\n");
        Ok(Context {
            finding_id: id,
            stage,
            instructions,
            material: block.close(),
            response_schema: schema(stage),
            next,
        })
    }
}

fn describe(block: &mut Block, finding: &Finding, stage: Stage) {
    let Finding { id, name, location, message, recommendation, fix_hint, .. } = finding;
    let severity = format!("{:?}", finding.severity).to_lowercase();
    let mut lines = vec![format!("Rule {id}, {severity}: {name}"), format!("At {}:{}", location.file, location.line)];
    lines.extend(finding.cwe_ids.iter().take(5).map(|cwe| format!("CWE-{cwe}")));
    lines.extend(
        [message, fix_hint, recommendation].into_iter().chain(&finding.note).filter(|it| !it.is_empty()).cloned(),
    );
    block.add(&format!("Finding {}", finding.finding_id), &lines.join("\n"), 2500);
    block.add("The code that it points at", &finding.code, 1500);
    let steps: Vec<String> = finding.flow.iter().map(|it| format!("{}:{}: {}", it.file, it.line, it.note)).collect();
    block.add("The path that leads to it", &steps.join("\n"), 2000);
    if let Some(evidence) = &finding.evidence {
        let given = evidence.given.iter().map(|sql| format!("Given: {sql}\n")).collect::<String>();
        let text = format!(
            "{}\n{given}As {}: {}\nResult: {}",
            evidence.summary, evidence.who, evidence.statement, evidence.returned
        );
        block.add("What happened when fixseal tried it in the sandbox", &text, 2000);
    }
    if let Some(decision) = &finding.decision {
        block.add("What has to be decided", &decision.question, 1000);
    }
    if let Some(review) = finding.review.as_ref().filter(|review| review.vulnerable && stage == Stage::Fix) {
        block.add("Why it was judged to be real", &review.reasoning, 1000);
    }
}

/// Every field is required and none is bounded, because the APIs' strict modes take nothing else.
fn schema(stage: Stage) -> Value {
    let object = |properties: Value| {
        let required: Vec<&String> = properties.as_object().into_iter().flat_map(|fields| fields.keys()).collect();
        json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
    };
    let field = |kind: &str, description: &str| json!({"type": kind, "description": description});
    let file = field("string", "A path from the top of the project");
    let whole_file = object(json!({"file": file, "content": field("string", "The whole file")}));
    object(match stage {
        Stage::Reason => json!({
            "reasoning": field("string", "Who can do what, or what stops them, citing the code"),
            "vulnerable": field("boolean", "Whether the hole is real"),
            "confidence": field("number", "From 0 to 1: how likely it is that `vulnerable` is right"),
        }),
        Stage::Fix => json!({
            "summary": field("string", "What the fix does, in one sentence"),
            "edits": {"type": "array", "items": object(json!({
                "file": file,
                "search": field("string", "Text that occurs exactly once in the file"),
                "replace": field("string", "What takes its place"),
            }))},
            "new_files": {"type": "array", "items": whole_file},
            "test": whole_file,
            "command": field("string", "Selects the test. Empty for the project's own test command"),
        }),
    })
}
