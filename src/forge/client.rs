//! Requests made under one token.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use http::Method;
use secrecy::SecretString;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use super::allowance::Allowance;
use super::github::app::Grant;
use super::http::{Call, GRAPHQL, Page, retrying};
use super::{Forge, ForgeError};
use crate::config::ForgeKind;

/// 10,000 items on GitHub, whose own pages stop working long before.
pub(super) const MAX_PAGES: u32 = 100;

/// A new installation token can be refused for up to five seconds.
const WARM_UP: [Duration; 4] =
    [Duration::ZERO, Duration::from_secs(1), Duration::from_secs(2), Duration::from_secs(3)];

/// A short first page is cheap to keep, and to fetch again when it has changed.
const GLANCE: usize = 5;

pub(super) struct Client<'a> {
    pub forge: &'a Forge,
    /// What the App's token is for, if there is an App.
    pub grant: Option<Grant>,
    pub allowance: Arc<Allowance>,
}

impl Client<'_> {
    pub async fn token(&self) -> Result<Option<SecretString>, ForgeError> {
        match self.forge.app.as_ref().zip(self.grant.as_ref()) {
            Some((app, grant)) => self.forge.installation_token(app, grant).await.map(Some),
            None => Ok(self.forge.token.clone()),
        }
    }

    /// Sends one request. It is repeated only if its token was refused, so it took no effect.
    async fn send(
        &self,
        method: Method,
        route: &str,
        body: Option<&Value>,
        is_polled: bool,
    ) -> Result<Page, ForgeError> {
        let mut waits = WARM_UP.iter();
        loop {
            let token = self.token().await?;
            let call = Call {
                method: method.clone(),
                route,
                body,
                token: token.as_ref(),
                allowance: &self.allowance,
                is_polled,
            };
            let result = self.forge.http.send(call).await;
            let (Err(ForgeError::Unauthorised), Some(app), Some(grant), Some(wait)) =
                (&result, &self.forge.app, &self.grant, waits.next())
            else {
                return result;
            };
            if wait.is_zero() {
                app.forget(grant).await;
            }
            tokio::time::sleep(*wait).await;
        }
    }

    pub async fn get<T: DeserializeOwned>(&self, route: &str) -> Result<T, ForgeError> {
        retrying(|| self.send(Method::GET, route, None, false)).await?.parse()
    }

    /// A read that is free of the rate limit when its answer has not changed.
    pub async fn poll<T: DeserializeOwned>(&self, route: &str) -> Result<T, ForgeError> {
        retrying(|| self.send(Method::GET, route, None, true)).await?.parse()
    }

    /// The parameter that sets the length of a page.
    pub fn page_size(&self) -> &'static str {
        if self.forge.kind == ForgeKind::Gitea { "limit" } else { "per_page" }
    }

    /// The pages of `route`, which ends in `?` or `&`, for as long as each `wants_more`.
    pub async fn pages<T: DeserializeOwned>(
        &self,
        route: &str,
        is_polled: bool,
        wants_more: impl Fn(&T) -> bool,
    ) -> Result<Vec<T>, ForgeError> {
        let (mut pages, mut seen) = (Vec::new(), 0);
        for number in 1..=MAX_PAGES {
            let route = format!("{route}{}=100&page={number}", self.page_size());
            let page = retrying(|| self.send(Method::GET, &route, None, is_polled)).await?;
            let items = page.parse()?;
            // Some of Gitea's lists have a total and no link, and their pages are as short as it likes.
            let count = page
                .total
                .and_then(|_| page.parse::<Vec<IgnoredAny>>().ok())
                .map_or(0, |it| it.len());
            seen += count;
            let has_next = page.has_next || (count > 0 && Some(seen) < page.total);
            let is_last = !has_next || !wants_more(&items);
            pages.push(items);
            if is_last {
                return Ok(pages);
            }
        }
        Err(ForgeError::Unavailable(format!("a list has over {MAX_PAGES} pages")))
    }

    /// Every item of the list at `route`, which ends in `?` or `&`.
    pub async fn list<T: DeserializeOwned>(&self, route: &str) -> Result<Vec<T>, ForgeError> {
        Ok(self.pages::<Vec<T>>(route, false, |_| true).await?.into_iter().flatten().collect())
    }

    /// The first items of the list at `route`, newest first, for as long as each `is_recent`.
    pub async fn recent<T: DeserializeOwned>(
        &self,
        route: &str,
        is_recent: impl Fn(&T) -> bool,
    ) -> Result<Vec<T>, ForgeError> {
        let mut items: Vec<T> = self.poll(&format!("{route}{}={GLANCE}", self.page_size())).await?;
        if items.len() >= GLANCE && items.iter().all(&is_recent) {
            items = self
                .pages::<Vec<T>>(route, false, |page| page.iter().all(&is_recent))
                .await?
                .into_iter()
                .flatten()
                .collect();
        }
        items.retain(is_recent);
        Ok(items)
    }

    /// An answer that is not JSON.
    pub async fn text(&self, route: &str) -> Result<Arc<str>, ForgeError> {
        Ok(retrying(|| self.send(Method::GET, route, None, false)).await?.text)
    }

    pub async fn delete(&self, route: &str) -> Result<(), ForgeError> {
        retrying(|| self.send(Method::DELETE, route, None, false)).await.map(drop)
    }

    /// A write that does no harm if it is made twice.
    pub async fn set<T: DeserializeOwned>(
        &self,
        method: Method,
        route: &str,
        body: &Value,
    ) -> Result<T, ForgeError> {
        retrying(|| self.send(method.clone(), route, Some(body), false)).await?.parse()
    }

    /// Makes something exactly once. A 5xx can follow a write that was stored, so after one we
    /// `look` for it before we write again.
    pub async fn create<T: DeserializeOwned, F: Future<Output = Result<Option<T>, ForgeError>>>(
        &self,
        route: &str,
        body: &Value,
        look: impl Fn() -> F,
    ) -> Result<T, ForgeError> {
        let may_be_stored = AtomicBool::new(false);
        retrying(|| async {
            if may_be_stored.load(Ordering::Relaxed)
                && let Some(found) = look().await?
            {
                return Ok(found);
            }
            let sent = self.send(Method::POST, route, Some(body), false).await;
            may_be_stored
                .fetch_or(matches!(sent, Err(ForgeError::Unavailable(_))), Ordering::Relaxed);
            sent?.parse()
        })
        .await
    }

    /// The `data` of a GraphQL query or of a mutation that may be repeated.
    pub async fn graphql(&self, query: &str, variables: Value) -> Result<Value, ForgeError> {
        let mut answer: Value = self
            .set(Method::POST, GRAPHQL, &json!({"query": query, "variables": variables}))
            .await?;
        match &answer["errors"][0] {
            Value::Null => Ok(answer["data"].take()),
            error if error["type"] == "FORBIDDEN" => Err(ForgeError::Forbidden),
            error if error["type"] == "RATE_LIMITED" => {
                Err(ForgeError::Limited(Duration::from_secs(60)))
            }
            _ => Err(ForgeError::Rejected(200)),
        }
    }
}
