//! What names say about intent, where the schema says nothing else.

pub(crate) use fixseal_scanner::database::Words;

pub(crate) const ADMIN: Words = Words("admin administrator superadmin superuser sysadmin root");
/// Standing that somebody has to give.
pub(crate) const ELEVATED: Words = Words(
    "admin administrator superadmin superuser sysadmin root owner staff moderator mod manager supervisor editor agent \
     support operator teacher instructor doctor employee reviewer evaluator auditor approver officer committee",
);
/// Standing that anybody may choose.
pub(crate) const ORDINARY: Words = Words(
    "user member customer client student learner viewer reader guest basic free standard regular patient buyer seller \
     vendor applicant candidate employer renter tenant landlord host rider driver freelancer player attendee parent none",
);
/// Sides of a market, between which users may choose and switch.
pub(crate) const PARTY: Words = Words(
    "customer client buyer seller vendor applicant candidate employer renter tenant landlord host guest rider driver freelancer",
);
pub(crate) const ROLE: Words = Words("role permission privilege");
pub(crate) const ENTITLEMENT: Words =
    Words("credit balance plan tier premium pro quota coin point subscription wallet");
pub(crate) const PROFILE: Words = Words("profile user account member customer people person");
pub(crate) const SIGNED_IN: Words = Words("authenticated signed logged");
/// Tables that only the server has any business with.
pub(crate) const INTERNAL: Words = Words("log audit webhook job queue outbox migration cache internal");

/// A flag or a state that shows a row to others.
pub(crate) const SHOWN: Words = Words("public published shared visible listed discoverable searchable everyone live");
pub(crate) const HIDDEN: Words = Words("private hidden draft confidential");
/// Holding one of these is a way in, so a private row has none.
pub(crate) const LINK: Words = Words("share shared invite public");

pub(crate) const SECRET: Words = Words("secret token password credential key hash");
pub(crate) const PERSONAL: Words = Words("email phone address ip ssn salary iban");
/// Tables that visitors fill in and never read.
pub(crate) const FORM: Words =
    Words("contact enquiry enquiries inquiry inquiries waitlist newsletter subscriber feedback lead signup");
/// What people write for others to read.
pub(crate) const SOCIAL: Words = Words(
    "post article comment review rating listing profile like follow follower vote reaction thread topic reply replies \
     leaderboard directory public",
);
/// A view or a function that is there to show users to each other.
pub(crate) const SHOWCASE: Words = Words("public directory leaderboard ranking feed");
pub(crate) const INVITATION: Words = Words("invite invitation");
/// A column that records who last touched a row, and gives them no right to it.
pub(crate) const STAMP: Words = Words("updated modified deleted edited blocked reported");

/// Whether the name speaks of a role, credits or a plan.
pub(crate) fn names_standing(name: &str) -> bool {
    [ROLE, ADMIN, ENTITLEMENT].iter().any(|words| words.occur_in(name))
}
