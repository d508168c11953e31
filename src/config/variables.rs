//! Settings by name, from the environment or else from the operator's file. The file's key for a
//! variable is its name in lower case, less `BUGJURY_`.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use secrecy::SecretString;
use strum::VariantArray;
use toml::{Spanned, Value};
use url::Url;

use super::Provider;
use crate::diff::{Text, decode};

/// Every variable of our own, less its prefix.
const NAMES: &[&str] = &[
    "ADMIN_TOKEN",
    "AUTOFIX",
    "BLOCK_ON",
    "CHEAP_MODEL",
    "CI_REPAIRS",
    "CONCURRENCY",
    "DATABASE_URL",
    "DATA_DIR",
    "EMBEDDING_API_KEY",
    "EMBEDDING_MODEL",
    "EMBEDDING_PRICE",
    "EMBEDDING_URL",
    "FALLBACK_MODELS",
    "FIXERS",
    "FIX_MODEL",
    "FIX_ROUNDS",
    "GITEA_TOKEN",
    "GITEA_URL",
    "GITHUB_API_URL",
    "GITHUB_APP_ID",
    "GITHUB_APP_KEY",
    "GITHUB_CLIENT_SECRET",
    "GITHUB_TOKEN",
    "ISSUES_AT_ONCE",
    "ISSUE_ATTEMPTS",
    "ISSUE_LABEL",
    "ISSUE_RETRY_SECONDS",
    "ISSUE_ROUND",
    "ISSUE_ROUND_SECONDS",
    "JUDGE_MODEL",
    "JURY_MODELS",
    "JURY_PROMPT",
    "LEASE_SECONDS",
    "MAX_COST",
    "MAX_COST_PER_DAY",
    "MAX_COST_PER_FIX",
    "MAX_COST_PER_PULL",
    "MAX_OUTPUT",
    "MIRROR_MB",
    "MODEL",
    "POLL_SECONDS",
    "PRICE",
    "PROVE",
    "PUBLIC_URL",
    "REPOSITORIES",
    "RERANK_API_KEY",
    "RERANK_MODEL",
    "RERANK_PRICE",
    "RERANK_URL",
    "RETRY_SECONDS",
    "RULES",
    "SANDBOX_CA",
    "SANDBOX_DISK_MB",
    "SANDBOX_ENV",
    "SANDBOX_HOSTS",
    "SANDBOX_MEMORY_MB",
    "SANDBOX_MIRRORS",
    "SANDBOX_PROCESSES",
    "SANDBOX_READ",
    "SANDBOX_SECONDS",
    "SANDBOX_SETUP_WRAPPER",
    "SANDBOX_WRAPPER",
    "SCAN_ISSUES",
    "SCAN_SECONDS",
    "SHADOW",
    "SIGNING_KEY",
    "TIMEOUT",
    "TRANSCRIPT_DAYS",
    "TRIAGE_BOTS",
    "VALIDATOR_MODEL",
    "VALIDATOR_PROMPT",
    "WEBHOOK_SECRET",
    "WEB_SEARCH",
    "WINDOW",
    "WORKERS",
    "WRITE_INTERVAL_MS",
];

/// What a table such as `[models."openai/NAME"]` may set for one model.
const MODEL_KEYS: &[&str] = &["api_key", "base_url", "max_output", "price", "timeout", "window"];

/// What a table such as `[variants.NAME]` may set for its share of the pull requests.
const VARIANT_KEYS: &[&str] = &[
    "cheap_model",
    "effort",
    "jury_models",
    "jury_prompt",
    "model",
    "passes",
    "quorum",
    "validator_model",
    "validator_prompt",
];

/// The operator's settings as text. A blank one counts as unset, as CI systems leave them so.
pub(super) struct Variables {
    values: HashMap<String, String>,
}

impl Variables {
    pub fn load() -> Result<Self> {
        let environment = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        let environment: HashMap<_, _> =
            environment.filter(|(_, value)| !value.trim().is_empty()).collect();
        let usual =
            || Some(dirs::config_dir()?.join("bugjury/config.toml")).filter(|path| path.exists());
        let mut values = match environment.get("BUGJURY_CONFIG").map(PathBuf::from).or_else(usual) {
            Some(path) => read(&path)?,
            None => HashMap::new(),
        };
        values.extend(environment);
        Ok(Self { values })
    }

    /// The name under which the file's `key` for `model` is found.
    pub fn of_model(model: &str, key: &str) -> String {
        format!("models.\"{}\".{key}", model.to_lowercase())
    }

    /// The names of the file's variants.
    pub fn variants(&self) -> BTreeSet<&str> {
        self.values
            .keys()
            .filter_map(|key| key.strip_prefix("variants.\"")?.split('"').next())
            .collect()
    }

    /// These settings as the variant `name` changes them.
    pub fn under(&self, name: &str) -> Self {
        let mut values = self.values.clone();
        let own = |key: &str| self.values.get(&format!("variants.\"{name}\".{key}"));
        // A variant's own model is for its jury too.
        if own("model").is_some() {
            values.remove("BUGJURY_JURY_MODELS");
        }
        values.extend(VARIANT_KEYS.iter().filter_map(|key| {
            Some((format!("BUGJURY_{}", key.to_uppercase()), own(key)?.clone()))
        }));
        Self { values }
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// The items of a list, which commas or white space separate.
    pub fn list(&self, name: &str) -> Vec<&str> {
        let items =
            self.text(name).unwrap_or_default().split(|c: char| c == ',' || c.is_whitespace());
        items.filter(|item| !item.is_empty()).collect()
    }

    pub fn parsed<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>> {
        let parse =
            |value: &str| value.parse().map_err(|error| anyhow!("{name} is not valid: {error}"));
        self.text(name).map(parse).transpose()
    }

    /// Whether something that is off by default is switched on.
    pub fn switch(&self, name: &str) -> Result<bool> {
        match self.text(name).map(str::to_lowercase).as_deref() {
            None | Some("false" | "no" | "off" | "0") => Ok(false),
            Some("true" | "yes" | "on" | "1") => Ok(true),
            Some(_) => bail!("{name} is not valid: write true or false"),
        }
    }

    /// One of the names of `T`.
    pub fn choice<T: FromStr + strum::VariantNames>(&self, name: &str) -> Result<Option<T>> {
        let wrong = |_| anyhow!("{name} is not valid: write one of {}", T::VARIANTS.join(", "));
        self.text(name).map(|value| value.parse().map_err(wrong)).transpose()
    }

    pub fn url(&self, name: &str) -> Result<Option<Url>> {
        let Some(text) = self.text(name) else { return Ok(None) };
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(Some).with_context(|| {
            format!("{name} is not valid: write a URL that starts with https:// or http://")
        })
    }

    /// A secret of the operator's own choosing, which may hold any character.
    pub fn passphrase(&self, name: &str) -> Option<SecretString> {
        self.text(name).map(Into::into)
    }

    pub fn secret(&self, name: &str) -> Result<Option<SecretString>> {
        let Some(text) = self.text(name) else { return Ok(None) };
        ensure!(
            text.bytes().all(|byte| byte.is_ascii_graphic()),
            "{name} holds a space or a special character; copy the key again"
        );
        Ok(Some(text.into()))
    }
}

/// The file's settings, by the names of their variables. No error quotes it, since it holds keys.
fn read(path: &Path) -> Result<HashMap<String, String>> {
    let bytes = std::fs::read(path)
        .with_context(|| format!("could not read the settings in {}", path.display()))?;
    let text = Text::new(decode(&bytes).into_owned());
    let place = |offset: usize| format!("{}:{}", path.display(), text.line_at(offset));
    let table: BTreeMap<Spanned<String>, Value> =
        toml::from_str(text.as_str()).map_err(|error| {
            anyhow!("{}: {}", place(error.span().map_or(0, |span| span.start)), error.message())
        })?;
    let mut values = HashMap::new();
    for (key, value) in &table {
        values.extend(entries(key.get_ref(), value).with_context(|| place(key.span().start))?);
    }
    Ok(values)
}

fn entries(key: &str, value: &Value) -> Result<Vec<(String, String)>> {
    let group = [("models", MODEL_KEYS), ("variants", VARIANT_KEYS)]
        .into_iter()
        .find(|(group, _)| key.eq_ignore_ascii_case(group));
    let Some((tables, (group, keys))) = value.as_table().zip(group) else {
        let providers = Provider::VARIANTS.iter().flat_map(|provider| provider.variables());
        let names =
            NAMES.iter().map(|name| format!("BUGJURY_{name}")).chain(providers.map(Into::into));
        return Ok(vec![(known(key, names)?, scalar(key, value)?)]);
    };
    let mut entries = Vec::new();
    for (name, table) in tables {
        let table = table
            .as_table()
            .with_context(|| format!("write each as a table, [{group}.\"NAME\"]"))?;
        let prefix = format!("{group}.\"{}\".", name.to_lowercase());
        // A variant that changes nothing is the control, and must still be there.
        entries.push((prefix.clone(), String::new()));
        for (key, value) in table {
            let key = known(key, keys.iter().map(ToString::to_string))?;
            entries.push((format!("{prefix}{key}"), scalar(&key, value)?));
        }
    }
    Ok(entries)
}

/// The one of `names` that `key` stands for.
fn known(key: &str, names: impl Iterator<Item = String>) -> Result<String> {
    let bare = |name: &str| {
        name.to_lowercase().replace('-', "_").trim_start_matches("bugjury_").to_owned()
    };
    let nearest = names.min_by_key(|name| strsim::damerau_levenshtein(&bare(key), &bare(name)));
    let nearest = nearest.expect("there are names");
    ensure!(
        bare(&nearest) == bare(key),
        "unknown key `{key}`; the nearest valid one is `{}`",
        bare(&nearest)
    );
    Ok(nearest)
}

fn scalar(key: &str, value: &Value) -> Result<String> {
    Ok(match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => {
            items.iter().map(|item| scalar(key, item)).collect::<Result<Vec<_>>>()?.join(",")
        }
        Value::Table(_) => bail!("`{key}` takes a value, not a table"),
        other => other.to_string(),
    })
}
