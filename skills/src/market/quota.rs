//! Counts calls to the marketplace, and makes none that it would refuse, because refused calls count too.

use fixseal_proof::Digest;
use jiff::{SignedDuration, Timestamp};
use reqwest::Response;
use serde::{Deserialize, Serialize};

use crate::http::{self, Service};
use crate::store::Store;
use crate::text::now;
use crate::{Error, Result};

const QUOTAS: &str = "quotas";
const MINUTE: SignedDuration = SignedDuration::from_mins(1);
const DAY_SECONDS: i64 = 24 * 60 * 60;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Quota {
    /// Calls a day.
    pub limit: u64,
    pub remaining: u64,
    pub resets_at: Timestamp,
}

#[derive(Serialize, Deserialize)]
struct Usage {
    quota: Quota,
    /// The calls of the last minute.
    calls: Vec<Timestamp>,
    refused_until: Option<Timestamp>,
}

pub(super) struct Meter {
    store: Store,
    /// Stands for the address and the key.
    account: String,
    service: &'static str,
    has_key: bool,
}

impl Meter {
    pub(super) fn new(service: &Service, store: Store) -> Self {
        let account = Digest::of(format!("{} {:?}", service.address, service.key)).to_string();
        Self { store, account, service: service.name, has_key: service.key.is_some() }
    }

    pub(super) fn quota(&self) -> Quota {
        self.usage().quota
    }

    /// Before each call.
    pub(super) fn spend(&self) -> Result<()> {
        let mut usage = self.usage();
        let per_minute = if self.has_key { 30 } else { 10 };
        let waits = [
            (usage.quota.remaining == 0).then_some(usage.quota.resets_at),
            (usage.calls.len() >= per_minute).then(|| usage.calls[0] + MINUTE),
            usage.refused_until.filter(|until| *until > now()),
        ];
        if let Some(until) = waits.into_iter().flatten().max() {
            return Err(self.used_up(until));
        }
        usage.calls.push(now());
        self.store.keep(QUOTAS, &self.account, &usage);
        Ok(())
    }

    /// After each answer. The service's own count wins, as it knows of other machines. Gives any time to wait until.
    pub(super) fn read(&self, response: &Response) -> Option<Timestamp> {
        let mut usage = self.usage();
        let said = |header| http::number(response, header).and_then(|number| u64::try_from(number).ok());
        usage.quota.limit = said("x-ratelimit-daily-limit").unwrap_or(usage.quota.limit);
        usage.quota.remaining = said("x-ratelimit-daily-remaining").unwrap_or(usage.quota.remaining.saturating_sub(1));
        self.store.keep(QUOTAS, &self.account, &usage);
        http::retry_after(response)
    }

    pub(super) fn refused(&self, retry_at: Option<Timestamp>, is_for_the_day: bool) -> Error {
        let mut usage = self.usage();
        if is_for_the_day {
            usage.quota.remaining = 0;
        }
        let until = if usage.quota.remaining == 0 { usage.quota.resets_at } else { retry_at.unwrap_or(now() + MINUTE) };
        usage.refused_until = Some(until);
        self.store.keep(QUOTAS, &self.account, &usage);
        self.used_up(until)
    }

    fn usage(&self) -> Usage {
        let now = now();
        let midnight = now + SignedDuration::from_secs(DAY_SECONDS - now.as_second().rem_euclid(DAY_SECONDS));
        let limit = if self.has_key { 500 } else { 50 };
        let fresh = Quota { limit, remaining: limit, resets_at: midnight };
        let mut usage = self.store.recall(QUOTAS, &self.account).unwrap_or(Usage {
            quota: fresh,
            calls: Vec::new(),
            refused_until: None,
        });
        if usage.quota.resets_at != midnight {
            usage.quota = fresh;
        }
        usage.calls.retain(|call| *call <= now && now < *call + MINUTE);
        usage
    }

    fn used_up(&self, until: Timestamp) -> Error {
        let advice = if self.has_key { "" } else { "; SKILLSMP_API_KEY raises it" };
        Error::Quota { service: self.service, until, advice }
    }
}
