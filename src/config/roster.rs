//! Which model plays which role. Only a model that the operator listed is ever called.

use anyhow::{Context, Result, ensure};
use strum::{VariantArray, VariantNames};

use super::endpoint::Reach;
use super::{Endpoint, Provider, Variables};

/// The model of each role, as settings or as clients.
#[derive(Clone, Debug)]
pub struct Roster<M = Endpoint> {
    /// The model for every role that has none of its own.
    pub main: M,
    /// The models that take the jury's seats in turn, if not the main one.
    pub jury: Vec<M>,
    /// The validator's model.
    pub validator: Option<M>,
    /// The model that writes fixes.
    pub fixer: Option<M>,
    /// The model for light work.
    pub cheap: Option<M>,
    /// The model that grades benchmark runs.
    pub judge: Option<M>,
    /// The models that are tried, in order, when another fails.
    pub fallbacks: Vec<M>,
}

impl<M> Roster<M> {
    /// One model for everything.
    pub fn of(main: M) -> Self {
        Self {
            main,
            jury: Vec::new(),
            validator: None,
            fixer: None,
            cheap: None,
            judge: None,
            fallbacks: Vec::new(),
        }
    }

    /// Every model, once for each role that it has.
    pub fn all(&self) -> impl Iterator<Item = &M> {
        [&self.main]
            .into_iter()
            .chain(&self.jury)
            .chain(&self.validator)
            .chain(&self.fixer)
            .chain(&self.cheap)
            .chain(&self.judge)
            .chain(&self.fallbacks)
    }

    /// The same roles, played by what `convert` makes of each model.
    pub fn try_map<N>(&self, mut convert: impl FnMut(&M) -> Result<N>) -> Result<Roster<N>> {
        Ok(Roster {
            main: convert(&self.main)?,
            jury: self.jury.iter().map(&mut convert).collect::<Result<_>>()?,
            validator: self.validator.as_ref().map(&mut convert).transpose()?,
            fixer: self.fixer.as_ref().map(&mut convert).transpose()?,
            cheap: self.cheap.as_ref().map(&mut convert).transpose()?,
            judge: self.judge.as_ref().map(&mut convert).transpose()?,
            fallbacks: self.fallbacks.iter().map(&mut convert).collect::<Result<_>>()?,
        })
    }
}

/// What the operator said about models.
#[derive(Clone, Debug)]
pub enum ModelChoice {
    /// They were listed.
    Listed(Box<Roster>),
    /// None was, so there must be just one to be had.
    Open {
        /// The default model of each provider whose key is set.
        hosted: Vec<Endpoint>,
        /// Where an Ollama would be. It names no model yet.
        ollama: Box<Endpoint>,
    },
}

impl ModelChoice {
    pub(super) fn from_variables(variables: &Variables) -> Result<Self> {
        let listed = |variable: &str| -> Result<Vec<_>> {
            variables.list(variable).into_iter().map(|text| parse(variable, text)).collect()
        };
        let single = |variable: &str| -> Result<Option<_>> {
            let mut models = listed(variable)?;
            ensure!(
                models.len() < 2,
                "{variable} takes one model; list a mixed jury in BUGJURY_JURY_MODELS"
            );
            Ok(models.pop())
        };
        let (jury, fallbacks) =
            (listed("BUGJURY_JURY_MODELS")?, listed("BUGJURY_FALLBACK_MODELS")?);
        let (validator, cheap) =
            (single("BUGJURY_VALIDATOR_MODEL")?, single("BUGJURY_CHEAP_MODEL")?);
        let (fixer, judge) = (single("BUGJURY_FIX_MODEL")?, single("BUGJURY_JUDGE_MODEL")?);
        let Some(main) = single("BUGJURY_MODEL")?.or(jury.first().copied()) else {
            // Whoever names a server or a role means a set-up of their own, so nothing is guessed.
            ensure!(
                validator.or(fixer).or(cheap).or(judge).is_none()
                    && fallbacks.is_empty()
                    && variables.text("BUGJURY_BASE_URL").is_none(),
                "no main model is named; set BUGJURY_MODEL to PROVIDER/NAME"
            );
            return Self::open(variables);
        };
        let names = Roster { main, jury, validator, fixer, cheap, judge, fallbacks };
        let has_compatible = names.all().any(|(provider, _)| *provider == Provider::Compatible);
        let reach =
            Reach { main, addressed: if has_compatible { Provider::Compatible } else { main.0 } };
        Ok(Self::Listed(Box::new(names.try_map(|&model| Endpoint::new(variables, model, reach))?)))
    }

    fn open(variables: &Variables) -> Result<Self> {
        let endpoint =
            |main| Endpoint::new(variables, main, Reach { main, addressed: Provider::Compatible });
        let keyed = <Provider as VariantArray>::VARIANTS
            .iter()
            .filter(|provider| variables.text(provider.variables()[0]).is_some());
        let hosted = keyed.filter_map(|&provider| Some((provider, provider.default_model()?)));
        Ok(Self::Open {
            hosted: hosted.map(endpoint).collect::<Result<_>>()?,
            ollama: Box::new(endpoint((Provider::Ollama, ""))?),
        })
    }

    /// Every endpoint in it.
    pub fn endpoints(&self) -> Vec<&Endpoint> {
        match self {
            Self::Listed(roster) => roster.all().collect(),
            Self::Open { hosted, ollama } => hosted.iter().chain([&**ollama]).collect(),
        }
    }
}

/// Reads `provider/name`, or a hosted provider alone for its default model.
fn parse<'a>(variable: &str, text: &'a str) -> Result<(Provider, &'a str)> {
    let (provider, name) = text.split_once('/').unwrap_or((text, ""));
    let model = provider.parse::<Provider>().ok().and_then(|provider| {
        Some((provider, Some(name).filter(|name| !name.is_empty()).or(provider.default_model())?))
    });
    model.with_context(|| {
        let providers = <Provider as VariantNames>::VARIANTS.join(", ");
        format!("{variable} is not valid: write PROVIDER/NAME, with one of {providers}")
    })
}
