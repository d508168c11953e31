//! The providers, and the prices and windows of their models.

use strum::{Display, EnumString, VariantArray, VariantNames};

use crate::budget::Price;

/// Who serves a model, which decides the API that we speak.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray, VariantNames,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Provider {
    /// Anthropic's Messages API.
    Anthropic,
    /// OpenAI's Responses API.
    OpenAi,
    /// Google's Gemini API.
    Gemini,
    /// DeepSeek's Chat Completions API.
    DeepSeek,
    /// Ollama's native API.
    Ollama,
    /// Any server with OpenAI's Chat Completions API.
    #[strum(serialize = "openai-compatible")]
    Compatible,
}

impl Provider {
    /// The variables that hold its key and its address.
    pub fn variables(self) -> [&'static str; 2] {
        match self {
            Self::Anthropic => ["ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"],
            Self::OpenAi => ["OPENAI_API_KEY", "OPENAI_BASE_URL"],
            Self::Gemini => ["GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"],
            Self::DeepSeek => ["DEEPSEEK_API_KEY", "DEEPSEEK_BASE_URL"],
            Self::Ollama => ["OLLAMA_API_KEY", "OLLAMA_HOST"],
            Self::Compatible => ["BUGJURY_API_KEY", "BUGJURY_BASE_URL"],
        }
    }

    pub(super) fn usual_url(self) -> Option<&'static str> {
        Some(match self {
            Self::Anthropic => "https://api.anthropic.com",
            Self::OpenAi => "https://api.openai.com/v1",
            Self::Gemini => "https://generativelanguage.googleapis.com",
            Self::DeepSeek => "https://api.deepseek.com",
            Self::Ollama => "http://127.0.0.1:11434",
            Self::Compatible => return None,
        })
    }

    /// For a hosted provider, its strongest model at $2/$10 or less.
    pub fn default_model(self) -> Option<&'static str> {
        match self {
            Self::Anthropic => Some("claude-sonnet-5-6"),
            Self::OpenAi => Some("gpt-6.2-sol"),
            Self::Gemini => Some("gemini-4-hydrogen"),
            Self::DeepSeek => Some("deepseek-v4-pro"),
            Self::Ollama | Self::Compatible => None,
        }
    }

    /// What it charges at most to read its cache and to write it, as multiples of plain input.
    pub(super) fn cache_ratios(self) -> (f64, f64) {
        match self {
            Self::Anthropic | Self::OpenAi => (0.1, 1.25),
            Self::Gemini | Self::DeepSeek => (0.1, 1.0),
            Self::Ollama | Self::Compatible => (1.0, 1.0),
        }
    }

    /// Its list price for the model `name`, and that model's window in tokens.
    pub(super) fn listing(self, name: &str) -> Option<(Price, u64)> {
        if self == Self::Ollama {
            return None;
        }
        // A date may follow the name; anything else makes it another model, at another price.
        let is_dated = |rest: &str| {
            rest.is_empty()
                || (rest.starts_with("-20")
                    && rest.bytes().all(|byte| byte == b'-' || byte.is_ascii_digit()))
        };
        let listed = CATALOGUE.iter().find(|(provider, listed, ..)| {
            *provider == self && name.strip_prefix(listed).is_some_and(is_dated)
        });
        listed.map(|&(_, _, price, window)| (price, window))
    }
}

const MILLION: u64 = 1_000_000;

const fn claude(input: f64, read: f64, output: f64) -> Price {
    Price::new(input, output).with_cache(read, input * 1.25)
}

const fn gpt(input: f64, read: f64, output: f64) -> Price {
    claude(input, read, output).with_surcharge(272_000, 2.0, 1.5)
}

/// For a provider that writes its cache for nothing.
const fn flat(input: f64, read: f64, output: f64) -> Price {
    Price::new(input, output).with_cache(read, input)
}

/// List prices of January 2027, as genai-prices 0.4.2 has them. DeepSeek's are for peak hours.
const CATALOGUE: &[(Provider, &str, Price, u64)] = &[
    (Provider::Anthropic, "claude-fable-5-2", claude(8.0, 0.2, 40.0), MILLION),
    (Provider::Anthropic, "claude-opus-5-6", claude(4.0, 0.2, 20.0), MILLION),
    (Provider::Anthropic, "claude-opus-5-5", claude(4.0, 0.2, 20.0), MILLION),
    (Provider::Anthropic, "claude-sonnet-5-6", claude(2.0, 0.1, 10.0), MILLION),
    (Provider::Anthropic, "claude-sonnet-5-5", claude(2.0, 0.1, 10.0), MILLION),
    (
        Provider::Anthropic,
        "claude-haiku-5-5",
        claude(0.1, 0.01, 0.5).with_surcharge(100_000, 5.0, 5.0),
        MILLION,
    ),
    (Provider::Anthropic, "claude-haiku-4-5", claude(1.0, 0.1, 5.0), 200_000),
    (Provider::OpenAi, "gpt-6.3-astra", gpt(8.0, 0.4, 40.0), MILLION),
    (Provider::OpenAi, "gpt-6.2-sol", gpt(2.0, 0.1, 10.0), MILLION),
    (Provider::OpenAi, "gpt-6.1-terra", gpt(1.0, 0.05, 5.0), MILLION),
    (Provider::OpenAi, "gpt-6-luna", gpt(0.1, 0.01, 0.5), MILLION),
    (Provider::Gemini, "gemini-4-carbon", flat(4.0, 0.2, 20.0), MILLION),
    (Provider::Gemini, "gemini-4-neon", flat(3.0, 0.15, 15.0), MILLION),
    (Provider::Gemini, "gemini-4-hydrogen", flat(1.5, 0.075, 7.5), MILLION),
    (Provider::Gemini, "gemini-3.8-flash", flat(1.5, 0.15, 7.5), MILLION),
    (Provider::DeepSeek, "deepseek-flash", flat(0.3, 0.006, 1.2), MILLION),
    (Provider::DeepSeek, "deepseek-v4-pro", flat(1.32, 0.044, 3.96), MILLION),
];
