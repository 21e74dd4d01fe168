//! The marketplace's two routes. An answer is kept for an hour, so that asking again costs none of the quota.

use std::time::Duration;

use serde_json::Value;
use url::Url;

use super::quota::Meter;
use super::{Listing, Method, Order, Results, add_new};
use crate::http::{self, Service};
use crate::store::Store;
use crate::{Error, Result};

pub(super) const PAGE_SIZE: usize = 50;
const ANSWERS: &str = "searches";
const ANSWERS_KEPT_FOR: Duration = Duration::from_secs(60 * 60);
/// Why the semantic route refused, since asking it again would cost a call each time.
const GONE: &str = "gone";
const GONE_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);

pub(super) struct Api {
    service: Service,
    store: Store,
    meter: Meter,
    pub(super) notes: Vec<String>,
}

impl Api {
    pub(super) fn new(store: Store) -> Result<Self> {
        let address = http::address("FIXSEAL_SKILLSMP_URL", "https://skillsmp.com")?;
        let service = Service::new("SkillsMP", address, "SKILLSMP_API_KEY")?;
        store.forget_older(ANSWERS, ANSWERS_KEPT_FOR);
        store.forget_older(GONE, GONE_FOR);
        Ok(Self { meter: Meter::new(&service, store.clone()), service, store, notes: Vec::new() })
    }

    pub(super) fn results(self, method: Method, skills: Vec<Listing>) -> Results {
        Results { method, skills, quota: self.meter.quota(), notes: self.notes }
    }

    /// Always takes whole pages, since a call costs the same and the next may want more.
    pub(super) async fn search(&mut self, query: &str, limit: usize, order: Order) -> Result<Vec<Listing>> {
        let mut found = Vec::new();
        for page in 1..=limit.div_ceil(PAGE_SIZE) {
            let mut url = self.route("search", query);
            let order = if order == Order::Stars { "stars" } else { "recent" };
            let numbers = [("page", page.to_string()), ("limit", PAGE_SIZE.to_string())];
            url.query_pairs_mut().extend_pairs(numbers).append_pair("sortBy", order);
            let data = match self.data(&url, "skills").await {
                Ok(Ok(data)) => data,
                Ok(Err((_, error))) | Err(error) if page == 1 => return Err(error),
                Ok(Err((_, error))) | Err(error) => {
                    self.notes.push(format!("There are more, but {error}."));
                    break;
                }
            };
            // A page past the end repeats the last one.
            items(&data["skills"]).filter_map(Listing::of).for_each(|skill| add_new(&mut found, skill));
            if data["pagination"]["hasNext"] != true {
                break;
            }
        }
        found.truncate(limit);
        Ok(found)
    }

    /// The inner error says why there is no answer by meaning.
    pub(super) async fn semantic(&self, question: &str) -> Result<Result<Vec<Listing>, String>> {
        let key = format!("{} {}", self.service.address, self.service.key.is_some());
        if let Some(why_not) = self.store.recall(GONE, &key) {
            return Ok(Err(why_not));
        }
        let remembered = |why_not: &str| {
            self.store.keep(GONE, &key, &why_not);
            Err(why_not.to_owned())
        };
        Ok(match self.data(&self.route("ai-search", question), "data").await? {
            Ok(data) => {
                let scored = |it: &Value| Some(Listing { score: it["score"].as_f64(), ..Listing::of(&it["skill"])? });
                let mut found = Vec::new();
                items(&data["data"]).filter_map(scored).for_each(|skill| add_new(&mut found, skill));
                if found.is_empty() { Err("Semantic search found nothing".to_owned()) } else { Ok(found) }
            }
            Err((_, error @ Error::Key { .. })) => return Err(error),
            Err((401, _)) => remembered("Semantic search needs SKILLSMP_API_KEY"),
            Err((200..=399 | 403..=405 | 410 | 501, _)) => remembered("SkillsMP has no semantic search now"),
            Err((status, _)) => Err(format!("Semantic search answered {status}")),
        })
    }

    fn route(&self, name: &str, query: &str) -> Url {
        let mut url = self.service.url(["api", "v1", "skills", name]);
        url.query_pairs_mut().append_pair("q", query);
        url
    }

    /// An answer's `data`, which has a list of that name. The inner error is a refusal, with its status.
    async fn data(&self, url: &Url, list: &str) -> Result<Result<Value, (u16, Error)>> {
        if let Some(data) = self.store.recall(ANSWERS, url.as_str()) {
            return Ok(Ok(data));
        }
        self.meter.spend()?;
        let response = self.service.get(url).await?;
        let status = response.status().as_u16();
        let reading = self.meter.read(&response);
        let mut answer = self.service.json(response).await?;
        if status == 429 {
            return Err(self.meter.refused(reading, answer["error"]["code"] == "DAILY_QUOTA_EXCEEDED"));
        }
        if status != 200 || answer["success"] == false {
            return Ok(Err((status, self.service.refusal(status, &answer["error"]["message"]))));
        }
        if !answer["data"][list].is_array() {
            return Ok(Err((status, self.service.fault("answered with something other than a list of skills".into()))));
        }
        self.store.keep(ANSWERS, url.as_str(), &answer["data"]);
        Ok(Ok(answer["data"].take()))
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten().take(PAGE_SIZE)
}
