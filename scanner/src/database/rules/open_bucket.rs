use std::collections::{BTreeMap, BTreeSet};

use super::lookups::policy_names;
use super::wording::{high_if, the_policies, untied_remark, verbs, who};
use super::{Account, DatabaseRule, Found};
use crate::database::access::{Access, Reach};
use crate::database::hole::{Actor, Hole};
use crate::database::model::{Name, Operation, Policy};
use crate::database::ownership::bucket;
use crate::database::vocabulary::{CLAIMS_PUBLIC, CONFIDENTIAL, PICTURES, Words, promises_less};
use crate::finding::{Confidence, Severity};
use crate::rule::{Category, Rule};

pub(super) static RULE: DatabaseRule = DatabaseRule {
    about: Rule {
        id: "DB-009",
        name: "A storage policy on a private bucket has no owner check",
        category: Category::Authorization,
        severity: Severity::High,
        confidence: Confidence::Firm,
        cwe_ids: &[639],
        description: "A policy on `storage.objects` that tests only the bucket lets everyone at everyone's files. \
            Reading is reported for private buckets, and replacing or deleting for public ones too. Uploading is \
            reported only where the bucket's other policies give each user a folder. It is a question if the \
            bucket is named for shared material, such as manuals, and only the server uploads to it, or if no migration \
            creates the bucket and nothing shows that the files are users' own.",
        recommendation: "Require the file's first folder, or its `owner_id`, to be the caller's id.",
        example: "insert into storage.buckets (id, name) values ('receipts', 'receipts');\n\
            create policy \"Users open receipts\" on storage.objects for select to authenticated\n  \
            using (bucket_id = 'receipts');",
        remedy: "alter policy \"Users open receipts\" on storage.objects\n  \
            using (bucket_id = 'receipts' and (storage.foldername(name))[1] = (select auth.uid())::text);",
    },
    find,
    explain,
};

/// What an app hands to all its users.
const LIBRARY: Words = Words("manual guide handbook template sample brochure resource material library shared common");

fn find(access: Access, found: &mut Found) {
    let Some(objects) = access.schema.tables.get(&Name::storage_objects()) else { return };
    let is_public = |id: &Option<String>| match id {
        Some(id) => access.schema.buckets.get(id).is_some_and(|bucket| bucket.public),
        None => !access.schema.buckets.is_empty() && access.schema.buckets.values().all(|bucket| bucket.public),
    };
    type Through<'a> = (Actor, BTreeSet<Operation>, Vec<&'a Policy>);
    let mut open: BTreeMap<(Option<String>, bool), Through> = BTreeMap::new();
    for (actor, operation) in Actor::with_each_operation() {
        for opening in access.openings(objects, actor, operation) {
            let id = bucket(&opening.way);
            let is_hole = match operation {
                Operation::Select => opening.reach > Reach::Published && !is_public(&id),
                Operation::Insert => {
                    opening.reach == Reach::All
                        && !is_public(&id)
                        && access.bucket_policies(&id).is_some_and(|it| it.has_folders)
                }
                _ => true,
            };
            if is_hole {
                let (first, operations, policies) =
                    open.entry((id, operation == Operation::Select)).or_insert((actor, BTreeSet::new(), Vec::new()));
                operations.extend((*first == actor).then_some(operation));
                policies.push(opening.policy);
            }
        }
    }
    found.holes.extend(open.into_iter().map(|((bucket, _), (who, operations, policies))| Hole::Bucket {
        bucket,
        operations: operations.into_iter().collect(),
        who,
        policies: policy_names(policies),
    }));
}

fn explain(access: Access, hole: &Hole) -> Option<Account> {
    let Hole::Bucket { bucket: id, operations, who: actor, policies } = hole else { return None };
    let name = Name::storage_objects();
    let openings = |operations: &[Operation]| access.bucket_openings(id, operations);
    let open = openings(operations);
    let is_confidential = id.as_ref().is_some_and(|id| CONFIDENTIAL.occur_in(id));
    let is_personal = is_confidential
        || policies.iter().any(|policy| promises_less(policy, &name.name))
        || access.bucket_policies(id).is_some_and(|it| it.has_folders || it.has_owners);
    let is_known = id.as_ref().is_none_or(|id| access.schema.buckets.contains_key(id));
    let is_shown = !is_known
        && (id.iter().any(|id| PICTURES.occur_in(id)) || policies.iter().any(|it| CLAIMS_PUBLIC.occur_in(it)));
    let is_library = id.as_ref().is_some_and(|id| PICTURES.occur_in(id) || LIBRARY.occur_in(id));
    let is_private = is_confidential
        || !is_shown && (is_personal || is_known && (!is_library || !openings(&[Operation::Insert]).is_empty()));
    let is_whole = open.is_empty() || open.iter().any(|opening| opening.reach == Reach::All);
    let is_sure = operations != &[Operation::Select] || is_private && is_whole;
    let is_staff = *actor == Actor::User && access.ownership.is_shared_by_staff(&name) && !is_personal;
    let place = id.as_ref().map_or("every bucket".to_owned(), |id| format!("the bucket \"{id}\""));
    let what = match operations[..] {
        [Operation::Insert] => "put files into other people's folders".to_owned(),
        _ => format!("{} other people's files", verbs(operations)),
    };
    Some(Account {
        severity: high_if(is_sure && !is_staff),
        origin: access.blame(&name, policies),
        message: format!(
            "{} can {what} in {place}, through {}.{}{}",
            who(*actor),
            the_policies(policies),
            untied_remark(&open),
            if is_sure && !is_staff { "" } else { " Are those files meant to be shared?" }
        ),
        hint: "Add `and (storage.foldername(name))[1] = (select auth.uid())::text` if each user has a folder, or else \
               `and owner_id = (select auth.uid())::text`."
            .to_owned(),
    })
}
