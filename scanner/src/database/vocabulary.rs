//! What names say about intent, where the schema says nothing else.

use std::borrow::Cow;

/// Words, separated by spaces. One with an underscore matches those words in a row.
#[derive(Clone, Copy)]
pub struct Words(pub &'static str);

impl Words {
    /// Whether one of the words of `name`, in any case style and in the singular or plural, is among these.
    pub fn occur_in(self, name: &str) -> bool {
        let name = snake_case(name);
        let mut starts = [0].into_iter().chain(name.match_indices('_').map(|(at, _)| at + 1)).map(|at| &name[at..]);
        let ends_word = |rest: &str| matches!(rest.split('_').next(), Some("" | "s" | "es"));
        starts.any(|rest| {
            let mut likely = self.0.split_ascii_whitespace().filter(|it| it.bytes().next() == rest.bytes().next());
            likely.any(|known| rest.strip_prefix(known).is_some_and(ends_word))
        })
    }

    /// Whether the last word of `name`, which in English says what the thing is, is among these.
    pub fn end(self, name: &str) -> bool {
        self.occur_in(snake_case(name).rsplit('_').next().unwrap_or_default())
    }
}

fn snake_case(name: &str) -> Cow<'_, str> {
    if name.bytes().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit() || it == b'_') {
        return name.into();
    }
    let (mut snake, mut previous) = (String::with_capacity(2 * name.len()), ' ');
    for c in name.chars() {
        if c.is_uppercase() && previous.is_lowercase() {
            snake.push('_');
        }
        snake.push(if c.is_alphanumeric() { c } else { '_' });
        previous = c;
    }
    snake.to_lowercase().into()
}

// Standing.

pub(crate) const ADMIN: Words = Words("admin administrator superadmin superuser super_user sysadmin root");
/// Standing that somebody has to give.
pub(crate) const ELEVATED: Words = Words(
    "admin administrator superadmin superuser super_user sysadmin root owner staff moderator mod manager supervisor \
     editor agent support operator employee reviewer evaluator auditor approver officer committee",
);
/// Standing above that of any one tenant.
pub(crate) const GLOBAL: Words = Words("super superadmin superuser sysadmin root platform system global staff support");
/// Standing that anybody may choose.
pub(crate) const ORDINARY: Words = Words(
    "user member customer client student learner viewer reader guest basic free standard regular patient buyer seller \
     vendor applicant candidate employer renter tenant landlord host rider driver freelancer player attendee parent \
     none individual business personal company creator brand mentor mentee tutor provider trial",
);
pub(crate) const ROLE: Words = Words("role permission privilege access_level clearance");
/// Says what kind of user someone is, which may or may not be a rank.
pub(crate) const KIND: Words = Words("type kind level rank group");
pub(crate) const VETTED: Words = Words("verified approved");
pub(crate) const ENTITLEMENT: Words = Words(
    "credit balance plan tier premium is_pro has_pro pro_until is_paid has_paid is_vip quota coin gem subscription \
     is_subscribed subscribed_until paid_until trial_end tokens_remaining tokens_left remaining_token wallet allowance",
);
pub(crate) const PAID: Words = Words("premium pro paid plus enterprise vip");
/// May be earned or bought, or may be the user's own tally.
pub(crate) const TALLY: Words = Words("point tokens remaining limit");
/// Beside an entitlement's word, shows that the column grants nothing.
pub(crate) const DESCRIPTIVE: Words = Words(
    "card score meal diet workout training study floor action care lesson reading business travel preferred \
     preference desired requested newsletter email push notification alert reminder threshold address updated created \
     description note title label opening starting initial target job",
);
/// Tables of what users have paid for.
pub(crate) const BILLING: Words = Words("credit wallet entitlement billing quota license licence usage");
const SERVER: Words = Words("service server system backend webhook cron worker edge");

// People and groups.

pub(crate) const PROFILE: Words = Words("profile user account member customer people person player");
pub(crate) const MEMBERSHIP: Words = Words("member membership participant collaborator user seat");
pub(crate) const TENANT: Words =
    Words("team org organization organisation workspace tenant company companies account project household clinic");
/// Tables whose point is that outsiders write to a group.
pub(crate) const PETITION: Words =
    Words("request application report inquiry inquiries enquiry enquiries feedback booking ticket");
/// Columns that hold a user's id even with no foreign key to say so.
pub(crate) const USER_COLUMN: Words = Words("user_id owner_id author_id created_by creator_id sender_id user_uuid");
pub(crate) const AUTHOR: Words = Words(
    "author sender created_by creator reviewer poster posted_by uploaded_by uploader from sent_by written_by \
     submitted_by reporter voter commenter",
);
/// Somebody who handles a row without owning it.
pub(crate) const BYSTANDER: Words = Words(
    "updated modified edited reviewed approved assigned assignee resolved deleted invited verified granted handled",
);
pub(crate) const COUNTERPART: Words = Words("to recipient receiver dest destination payee friend following referrer");
/// What a person says in their own name.
pub(crate) const SPEECH: Words = Words("message comment review post reply replies vote rating reaction answer");

// Who is meant to see it.

/// A flag or a state that shows a row to others, or keeps it from them.
pub(crate) const SHOWN: Words = Words(
    "public published publish shared shareable sharing visible visibility listed discoverable searchable everyone \
     featured template is_system is_default is_global privacy",
);
pub(crate) const HIDDEN: Words = Words("private hidden draft confidential unlisted internal");
pub(crate) const LISTED: Words =
    Words("approved active live open available verified enabled show opt_in opted_in for_sale");
pub(crate) const REMOVED: Words = Words("deleted archived removed trashed");
pub(crate) const SECRET: Words = Words(
    "secret token password passcode credential api_key apikey private_key access_key key_hash license_key otp pin \
     invite_code invitation_code access_code join_code share_code verification_code reset_code",
);
/// Knowing one of these is the way in.
pub(crate) const PASS: Words = Words("secret token password passcode key hash otp pin code signature nonce share");
pub(crate) const CONTACT: Words = Words("email phone mobile address");
pub(crate) const PERSONAL: Words = Words(
    "ssn social_security salary iban passport date_of_birth dob birth_date birthdate tax_id national_id \
     account_number routing_number card_number diagnosis medical ip_address stripe_customer home_address \
     shipping_address billing_address delivery_address",
);
/// Tables that are private whatever a policy's name says.
pub(crate) const CONFIDENTIAL: Words = Words(
    "invoice order payment payout payslip payroll salary salaries transaction expense receipt budget bank billing \
     wallet tax loan medical health patient prescription diagnosis symptom medication therapy mood diary diaries \
     journal private direct_message dm secret credential password contract appointment application resume passport \
     kyc identity address notification grade ticket claim statement vital lab_result timesheet",
);
/// Tables that are private unless a policy says that it means to show them.
pub(crate) const PERSONAL_THINGS: Words = Words(
    "message conversation chat note document file todo task booking reservation contact lead client customer cart \
     history log session setting preference reminder habit goal workout entry entries record report submission \
     upload attachment draft subscription purchase trip itinerary itineraries location",
);
/// What people write for others to read, and what a business lists.
pub(crate) const ON_SHOW: Words = Words(
    "post article comment review rating listing profile like follow follower vote reaction thread topic reply replies \
     leaderboard directory public product price plan catalog catalogue menu category categories tag event recipe \
     course job faq announcement testimonial badge channel slot type option rate tier template tip",
);
/// Their contact details are meant to be found.
pub(crate) const BUSINESS: Words = Words(
    "store shop restaurant venue business vendor listing property properties location branch office clinic salon \
     event site company companies organization organisation provider directory place hotel school setting team",
);
/// Tables that visitors fill in.
pub(crate) const FORM: Words = Words(
    "contact enquiry enquiries inquiry inquiries waitlist newsletter subscriber feedback lead analytics event log \
     view visit impression click query queries search metric",
);
/// The columns of a profile that other users normally see.
pub(crate) const PUBLIC_FACE: Words = Words(
    "id name username handle nickname slug avatar image photo picture bio website created updated joined score point \
     xp level rank streak count role",
);
pub(crate) const COUNTER: Words = Words("count counter attempt view like vote click download play total updated last");
/// Buckets whose files are meant to be seen.
pub(crate) const PICTURES: Words = Words("avatar logo banner thumbnail public asset");

/// Whether the column only counts something, and grants nothing.
pub(crate) fn is_mere_count(column: &str) -> bool {
    COUNTER.occur_in(column) && !ENTITLEMENT.occur_in(column)
}

// What a policy's name claims.

const CLAIMS_OWN: Words = Words("own their owner my");
pub(crate) const CLAIMS_PUBLIC: Words =
    Words("anyone anybody everyone everybody public publicly visitor guest world browse listed");

/// Whether a policy's name says that it is for the owner, an administrator or the server.
pub(crate) fn promises_less(policy: &str, table: &str) -> bool {
    let claim = snake_case(policy).replace(&*snake_case(table), "");
    [CLAIMS_OWN, ADMIN, SERVER].iter().any(|words| words.occur_in(&claim))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_words_match_in_any_style() {
        for name in ["is_admin", "isAdmin", "Admins manage grades", "SUPER_ADMIN"] {
            assert!(ADMIN.occur_in(name), "{name}");
        }
        assert!(SECRET.occur_in("openaiApiKey") && PROFILE.end("user_profiles"));
        assert!(!ADMIN.occur_in("badminton") && !SECRET.occur_in("sort_key") && !PROFILE.end("user_notes"));
    }
}
