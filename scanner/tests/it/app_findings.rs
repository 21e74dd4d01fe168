//! What a finding in app code carries: its path, the data for a reproducer, and a lasting fingerprint.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use fixseal_project::ScanSettings;
use fixseal_scanner::app::{Dialect, EntryKind, Place, RequestValue};
use fixseal_scanner::database::Actor;
use fixseal_scanner::database::model::{Name, Operation};
use fixseal_scanner::{Finding, scan};

use super::support::{code_outcome, scan_app, tree};

const ROUTE: &str = r#"--- app/(shop)/api/notes/[id]/route.ts
import { admin, requireUser } from "@/lib/supabase";
export async function DELETE(_request, { params }) {
  const caller = await requireUser();
  const { id } = await params;
  await admin.from("notes").delete().eq("id", id).select();
}"#;

fn only(files: &str) -> Finding {
    let mut findings = scan_app(files).code.findings;
    assert_eq!(findings.len(), 1, "{findings:#?}");
    findings.remove(0)
}

fn flow(finding: &Finding) -> Vec<String> {
    finding.flow.iter().map(|step| format!("{}:{} {}", step.file, step.line, step.note)).collect()
}

#[test]
fn a_finding_says_how_to_make_the_request() {
    let breach = only(ROUTE).breach.unwrap();
    let entry = &breach.entry;
    assert_eq!(
        (entry.kind, &*entry.method, entry.route.as_deref()),
        (EntryKind::Route, "DELETE", Some("/api/notes/[id]"))
    );
    assert_eq!(
        (breach.who, breach.operation, breach.table),
        (Actor::User, Operation::Delete, Some(Name::parse("notes")))
    );
    assert_eq!(breach.input, Some(RequestValue { place: Place::Path, name: "id".to_owned() }));
    assert_eq!((breach.column.as_deref(), breach.database.as_deref()), (Some("id"), Some("")));
}

#[test]
fn its_owner_filter_closes_the_hole() {
    let filter = only(ROUTE).breach.unwrap().owner_filter.unwrap();
    assert_eq!(
        (filter.dialect, &*filter.column, filter.caller_id.as_deref()),
        (Dialect::Supabase, "user_id", Some("caller.id"))
    );
    let (head, source) = ROUTE.split_once('\n').unwrap();
    let (before, after) = source.split_at(filter.location.span.start);
    assert_eq!(code_outcome(&scan_app(&format!("{head}\n{before}.eq(\"user_id\", caller.id){after}"))), [""; 0]);
}

#[test]
fn the_filters_of_drizzle_and_prisma_are_placed_on_their_conditions() {
    let drizzle = r#"const notes = pgTable("notes", { id: uuid() });
        const remove = (id) => drizzle("").delete(notes).where(eq(notes.id, id));"#;
    let prisma = "const remove = (id) => new PrismaClient().notes.delete({ where: { id } });";
    for (code, dialect, text) in [(drizzle, Dialect::Drizzle, "eq(notes.id, id)"), (prisma, Dialect::Prisma, "{ id }")]
    {
        let source = format!(
            r#""use server"; import {{ drizzle, eq, pgTable, uuid }} from "drizzle-orm";
            import {{ PrismaClient }} from "@prisma/client"; import {{ requireUser }} from "@/lib/supabase";
            {code} export async function drop(id) {{ const user = await requireUser(); await remove(id); }}"#
        );
        let filter = only(&format!("--- app/actions.ts\n{source}")).breach.unwrap().owner_filter.unwrap();
        // `user` is not in scope in `remove`.
        assert_eq!((filter.dialect, &source[filter.location.span], filter.caller_id), (dialect, text, None));
    }
}

#[test]
fn the_path_leads_from_the_entry_point_to_the_query() {
    let finding = only(
        r#"--- lib/notes.ts
import { admin } from "./supabase";
export async function read(id) {
  return (await admin.from("notes").select().eq("id", id)).data;
}
--- pages/api/notes/[id].ts
import { read } from "@/lib/notes";
export default async function handler(req, res) {
  if (req.method !== "PUT") return res.status(405).end();
  const { id } = req.query;
  const note = await read(id);
  res.json(note);
}"#,
    );
    let expected = [
        "pages/api/notes/[id].ts:2 A request reaches PUT /api/notes/[id]",
        "pages/api/notes/[id].ts:4 The caller chooses `id` in the path",
        "pages/api/notes/[id].ts:5 `read` is called",
        "lib/notes.ts:3 The query reads rows of public.notes, with no row-level security",
        "pages/api/notes/[id].ts:6 The rows are passed on",
    ];
    assert_eq!(flow(&finding), expected);
    assert_eq!((&*finding.location.file, finding.location.line), ("lib/notes.ts", 3));
}

#[test]
fn a_fingerprint_survives_moved_lines_and_renamed_variables() {
    let edited = ROUTE.replace("export", "\n\nexport").replace("caller", "user").replace(".select()", "");
    assert_eq!(only(ROUTE).fingerprint, only(&edited).fingerprint);
    assert_ne!(only(ROUTE).fingerprint, only(&ROUTE.replace("DELETE", "POST")).fingerprint);
}

#[test]
fn a_key_in_browser_code_is_reported_and_not_repeated() {
    let token = |role: &str| {
        let parts = [r#"{"alg":"HS256"}"#, &format!(r#"{{"iss":"supabase","role":"{role}"}}"#), "not a signature"];
        parts.map(|part| URL_SAFE_NO_PAD.encode(part)).join(".")
    };
    let client = |key: &str| format!("--- app/client.ts\n\"use client\";\nexport const key = \"{key}\";");
    for key in [token("service_role"), format!("sb_{}_{}", "secret", "x".repeat(30))] {
        let finding = only(&client(&key));
        assert_eq!((&*finding.id, &*finding.code), ("APP-004", "export const key = \"[service key]\";"));
        assert!(!format!("{finding:?}").contains(&key));
    }
    assert_eq!(code_outcome(&scan_app(&client(&token("anon")))), [""; 0]);
}

#[test]
fn settings_exclude_files_and_make_tables_public() {
    let route = r#"import { createClient } from "@supabase/supabase-js";
        const admin = createClient("https://db.test", process.env.SUPABASE_SERVICE_ROLE_KEY);
        export const GET = async () => Response.json(await admin.from("notes").select());"#;
    let files = tree(&[("package.json", r#"{"dependencies": {"next": "15"}}"#), ("app/api/test/route.ts", route)]);
    let count = |settings: ScanSettings| scan(&files, &settings).code.findings.len();
    assert_eq!(count(ScanSettings::default()), 1);
    assert_eq!(count(ScanSettings { exclude: vec!["app/api".to_owned()], ..ScanSettings::default() }), 0);
    assert_eq!(count(ScanSettings { public_tables: vec!["notes".to_owned()], ..ScanSettings::default() }), 0);
}
