//! One model: where it is, what it costs, and how much it can read.

use std::fmt;
use std::num::{NonZeroU16, NonZeroU32};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use secrecy::SecretString;
use url::Url;

use super::{Provider, Variables};
use crate::budget::Price;

/// Reasoning models can think for minutes before their first word.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);
/// Room for a long list of findings after some thinking.
const DEFAULT_MAX_OUTPUT: u64 = 16_000;
/// The instructions and tools alone take half of this.
const LEAST_WINDOW: u64 = 4_096;

/// One model, and all that is needed to call it.
#[derive(Clone, Debug)]
pub struct Endpoint {
    /// Who serves it.
    pub provider: Provider,
    /// Its name at that provider.
    pub name: String,
    /// The root of the provider's API.
    pub base_url: Url,
    /// The key, which goes to `base_url` alone.
    pub key: Option<SecretString>,
    /// What it costs, if known.
    pub price: Option<Price>,
    /// The tokens of a prompt and its reply together, if known.
    pub window: Option<u64>,
    /// The most tokens in a reply.
    pub max_output: u64,
    /// How long it may stay silent during a call.
    pub timeout: Duration,
    /// How many calls its provider may have under way.
    pub concurrency: usize,
    /// Whether a deeper look may use its provider's search of the web.
    pub searches_web: bool,
}

/// How far the settings that name no model reach.
#[derive(Clone, Copy)]
pub(super) struct Reach<'a> {
    /// The main model, whose listed price and window they replace.
    pub main: (Provider, &'a str),
    /// The provider that `BUGJURY_BASE_URL` is the address of.
    pub addressed: Provider,
}

impl Endpoint {
    /// The model `name`, by its own table in the file, else the variables, else the catalogue.
    pub(super) fn new(
        variables: &Variables,
        (provider, name): (Provider, &str),
        reach: Reach<'_>,
    ) -> Result<Self> {
        let label = format!("{provider}/{name}");
        let own = |key: &str| Variables::of_model(&label, key);
        let number = |name: &str| -> Result<Option<u64>> {
            Ok(variables.parsed::<NonZeroU32>(name)?.map(|number| number.get().into()))
        };
        let [key_variable, url_variable] = provider.variables();

        let own_url = variables.url(&own("base_url"))?;
        // A provider's key is for that provider's address, and not for one model's own.
        let usual_key = variables
            .secret(key_variable)?
            .filter(|_| own_url.is_none() || provider != Provider::Compatible);
        let key = variables.secret(&own("api_key"))?.or(usual_key);
        let shared_url = variables.url("BUGJURY_BASE_URL")?.filter(|_| provider == reach.addressed);
        let base_url = match own_url.or(shared_url) {
            Some(url) => url,
            None => address(variables, provider)?.with_context(|| {
                format!("{label} needs its server's address; set {url_variable}")
            })?,
        };

        // Ollama relays a model whose tag ends in `cloud` to its own hosted service.
        let is_free = provider == Provider::Ollama && !name.ends_with("cloud");
        let (listed_price, listed_window) = provider.listing(name).unzip();
        let is_main = (provider, name) == reach.main;
        let listed_price = listed_price.or(is_free.then_some(Price::FREE));
        let price = variables
            .parsed::<Price>("BUGJURY_PRICE")?
            .filter(|_| is_main || listed_price.is_none());
        let price = variables.parsed(&own("price"))?.or(price).or(listed_price);
        let window = number("BUGJURY_WINDOW")?.filter(|_| is_main || listed_window.is_none());
        let window = number(&own("window"))?.or(window).or(listed_window);
        ensure!(
            window.is_none_or(|window| window >= LEAST_WINDOW),
            "the window of {label} is too small; set BUGJURY_WINDOW to {LEAST_WINDOW} tokens or more"
        );

        let seconds = number(&own("timeout"))?.or(number("BUGJURY_TIMEOUT")?);
        let concurrency = variables.parsed::<NonZeroU16>("BUGJURY_CONCURRENCY")?;
        Ok(Self {
            provider,
            name: name.to_owned(),
            base_url,
            key,
            price: price.map(|price| price.or_cache_ratios(provider.cache_ratios())),
            window,
            max_output: number(&own("max_output"))?
                .or(number("BUGJURY_MAX_OUTPUT")?)
                .unwrap_or(DEFAULT_MAX_OUTPUT),
            timeout: seconds.map_or(DEFAULT_TIMEOUT, Duration::from_secs),
            searches_web: variables.switch("BUGJURY_WEB_SEARCH")?,
            // Ollama answers one call at a time, and the others would time out in its queue.
            concurrency: concurrency
                .map_or(if provider == Provider::Ollama { 1 } else { 32 }, |calls| {
                    calls.get().into()
                }),
        })
    }

    /// The host that receives the code, with no credentials or path.
    pub fn host(&self) -> &str {
        &self.base_url[url::Position::BeforeHost..url::Position::AfterPort]
    }
}

/// The address of `provider`, from its own variable or else the usual one.
fn address(variables: &Variables, provider: Provider) -> Result<Option<Url>> {
    let [_, variable] = provider.variables();
    // Ollama takes `host`, `host:port` and `:port` as well as a URL.
    let bare = variables
        .text(variable)
        .filter(|host| provider == Provider::Ollama && !host.contains("://"));
    let Some(host) = bare else {
        return Ok(variables
            .url(variable)?
            .or(provider.usual_url().map(Url::parse).transpose()?));
    };
    let (host, port) =
        host.rsplit_once(':').filter(|_| !host.ends_with(']')).unwrap_or((host, "11434"));
    let host = if matches!(host, "" | "0.0.0.0" | "[::]") { "127.0.0.1" } else { host };
    let url = Url::parse(&format!("http://{host}:{port}"));
    url.map(Some).with_context(|| format!("{variable} is not valid"))
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.provider, self.name)
    }
}
