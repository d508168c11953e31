//! `bugjury review`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::builder::RangedU64ValueParser;
use tokio::runtime::Runtime;

use super::progress::Progress;
use super::{Exit, choice, complain, interruptible, print, read_input, tell, view, warn};
use crate::bot::{self, Bot, Case, Published};
use crate::budget::{Budget, Dollars};
use crate::code::Codebase;
use crate::config::{Effort, Settings};
use crate::diff::patch::Patch;
use crate::finding::Severity;
use crate::fix::{self, Proving};
use crate::forge::PullAddress;
use crate::git::{self, Checkout, Selection};
use crate::model::{Models, Retrievers};
use crate::report::{self, Format, count};
use crate::resolve::Earlier;
use crate::review::{self, Plan, Prior, Review, Status};
use crate::store::Mode;

fn jury_size() -> RangedU64ValueParser<usize> {
    (1..=32).into()
}

/// How a review is run.
#[derive(clap::Args)]
pub(super) struct JuryArguments {
    /// Two passes, a jury that grows from three to eight, or eight with deeper research
    #[arg(long, value_parser = choice::<Effort>(), ignore_case = true)]
    pub effort: Option<Effort>,
    /// Fix the jury at N passes
    #[arg(long, value_name = "N", value_parser = jury_size())]
    pub passes: Option<usize>,
    /// The votes that a finding needs [default: 2]
    #[arg(long, value_name = "N", value_parser = jury_size())]
    pub quorum: Option<usize>,
    /// The seed of the shuffles
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// The most that a review may cost, in dollars [default: 5]
    #[arg(long, value_name = "USD")]
    pub max_cost: Option<Dollars>,
}

#[derive(clap::Args)]
#[command(
    after_help = "With no change named: uncommitted work, else this branch, else the last commit.\n\n\
    Exit status: 0 done, 1 a finding at or above --fail-on, 2 bad usage or settings, 3 incomplete."
)]
pub(super) struct Arguments {
    /// A pull request's URL, or a branch
    #[arg(value_name = "PR_URL|BRANCH", conflicts_with_all = ["head", "patch"])]
    target: Option<String>,
    /// What the change is compared with, and whose rules apply [default: the default branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// The commit to review [default: HEAD]
    #[arg(long, value_name = "REV")]
    head: Option<String>,
    /// Review a patch file, or - for standard input
    #[arg(long, value_name = "FILE", conflicts_with = "head")]
    patch: Option<PathBuf>,
    /// Post the findings on the pull request
    #[arg(long)]
    post: bool,
    /// How to print the review
    #[arg(long, value_parser = choice::<Format>(), ignore_case = true, default_value = "text")]
    format: Format,
    /// Show every dropped candidate, with its reason
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    jury: JuryArguments,
    /// Exit with status 1 on a finding of this severity or worse
    #[arg(long, value_name = "SEVERITY", value_parser = choice::<Severity>(), ignore_case = true)]
    fail_on: Option<Severity>,
    /// Run only the structural rules, and ask no model
    #[arg(long)]
    rules_only: bool,
    /// Have a test written for each finding, and run it in the sandbox
    #[arg(long, conflicts_with = "rules_only")]
    prove: bool,
    /// Run those tests, and the repository's code, with no sandbox
    #[arg(long, requires = "prove")]
    no_sandbox: bool,
    /// Save each conversation with the model in this folder
    #[arg(long, value_name = "DIR")]
    transcripts: Option<PathBuf>,
}

pub(super) fn run(runtime: &Runtime, arguments: Arguments) -> Result<Exit> {
    let settings = Settings::load()?;
    let models = if arguments.rules_only {
        None
    } else {
        runtime.block_on(Models::choose(&settings.models, &settings.prompts))?
    };

    if models.is_none() && !arguments.rules_only {
        ensure!(
            !arguments.post && arguments.fail_on.is_none(),
            "no model is configured, so this would pass for a review that it is not; set a provider's key or BUGJURY_MODEL, or give --rules-only"
        );
        tell(
            "No model is configured, so only the structural rules run. For the jury, set a key such as ANTHROPIC_API_KEY, start Ollama, or set BUGJURY_MODEL.",
        );
        tell("");
    }
    if let Some(url) = arguments.target.as_deref().filter(|target| PullAddress::is_url(target)) {
        return interruptible(runtime, async {
            pull_request(&arguments, &Bot::stateless(settings, models)?, url).await
        });
    }
    ensure!(!arguments.post, "--post needs a pull request's URL");
    let checkout = git::check_out(Path::new("."), arguments.selection()?);
    let checkout = match arguments.target.as_deref().filter(|target| Path::new(target).is_file()) {
        Some(file) => checkout
            .with_context(|| format!("{file} is a file, and a patch is given with --patch"))?,
        None => checkout?,
    };
    interruptible(runtime, async {
        let budget = arguments.budget(&settings);
        arguments.conclude(
            &arguments
                .review(&settings, models.as_ref(), &budget, checkout, &Prior::default())
                .await?,
        )
    })
}

async fn pull_request(arguments: &Arguments, bot: &Bot, url: &str) -> Result<Exit> {
    let (settings, models) = (&*bot.settings, bot.models.as_deref());
    ensure!(arguments.base.is_none(), "a pull request has its own base; leave out --base");
    let address = PullAddress::parse(url, &settings.forge)?;
    ensure!(
        !arguments.post || settings.forge.token.is_some(),
        "--post needs a token; set {}",
        settings.forge.kind.token_variable()
    );
    let (repo, budget) = (bot.forge.repository(&address.repo, None), arguments.budget(settings));
    let pull = repo.pull_request(address.number).await?;
    let checkout = bot::check_out(settings, &repo, &pull).await?;
    bot::trim_mirrors(settings)
        .await
        .unwrap_or_else(|error| warn(&format!("could not trim the mirrors: {error}")));
    if !arguments.post {
        return arguments.conclude(
            &arguments.review(settings, models, &budget, checkout, &Prior::default()).await?,
        );
    }

    let mut case = Case::open(bot, repo, pull, Mode::On, None).await?;
    let review = arguments.review(settings, models, &budget, checkout, &case.prior(false)).await?;
    // The review is printed first, so that it is not lost if the forge fails.
    let exit = arguments.conclude(&review)?;
    match case.publish(&review, None, &budget).await {
        Ok(Published { inline: 0, listed: 0 }) => {
            tell("No new findings to post; the summary is up to date.")
        }
        Ok(Published { inline, listed }) => tell(&format!(
            "Posted {}, and {listed} more in the summary.",
            count(inline, "inline finding")
        )),
        Err(error) => {
            complain(&format!("could not post the review: {error}"));
            return Ok(if matches!(exit, Exit::Done) { Exit::Incomplete } else { exit });
        }
    }
    Ok(exit)
}

impl Arguments {
    fn selection(&self) -> Result<Selection> {
        let (base, head) = (self.base.clone(), self.head.clone().or(self.target.clone()));
        Ok(match &self.patch {
            Some(path) => {
                let bytes = read_input(path)
                    .with_context(|| format!("could not read the patch {}", path.display()))?;
                Selection::Patch { patch: Patch::new(&bytes)?, base }
            }
            None if base.is_none() && head.is_none() => Selection::Automatic,
            None => Selection::Range { base, head },
        })
    }

    fn budget(&self, settings: &Settings) -> Budget {
        Budget::new(self.jury.max_cost.unwrap_or(settings.max_cost))
    }

    async fn review(
        &self,
        settings: &Settings,
        models: Option<&Models>,
        budget: &Budget,
        checkout: Checkout,
        prior: &Prior,
    ) -> Result<Review> {
        let progress = Progress::new(
            checkout.label.clone(),
            models.map(Models::recipients).unwrap_or_default(),
            self.transcripts.as_deref(),
        )?;
        let plan = Plan {
            models,
            budget,
            organisation: &settings.rules,
            is_strict: !self.target.as_deref().is_some_and(PullAddress::is_url),
            effort: self.jury.effort,
            passes: self.jury.passes,
            quorum: self.jury.quorum,
            seed: self.jury.seed,
            briefing: "",
            listener: &|event| progress.hear(event),
        };
        let code = || Codebase::new(checkout.clone(), settings.redactor());
        let mut review = review::review(code(), &plan, prior).await?;
        if let Some(models) = models.filter(|_| self.prove) {
            let plan = fix::Plan {
                models,
                retrievers: &Retrievers::default(),
                budget,
                organisation: &settings.rules,
                sandbox: &super::fix::sandbox(settings, self.no_sandbox),
                check: None,
                listener: &|event| progress.hear_fixer(event),
            };
            prove(code(), &plan, &mut review).await?;
        }
        Ok(review)
    }

    /// Prints `review`, and decides the exit status.
    fn conclude(&self, review: &Review) -> Result<Exit> {
        review.mistakes.iter().for_each(|mistake| warn(&mistake.to_string()));
        if review.status != Status::Failed
            || self.format != Format::Text
            || !review.findings.is_empty()
        {
            print(&report::render(review, self.format, view(self.explain))?)?;
        }
        let outcome =
            if review.status == Status::Failed { "not reviewed" } else { "partial review" };
        review.problems.iter().for_each(|problem| complain(&format!("{outcome}: {problem}")));
        let blocks = self
            .fail_on
            .is_some_and(|least| review.findings.iter().any(|finding| finding.severity >= least));
        Ok(match review.status {
            _ if blocks => Exit::Findings,
            Status::Complete | Status::RulesOnly => Exit::Done,
            Status::Partial | Status::Failed => Exit::Incomplete,
        })
    }
}

/// Gives each finding of `review` its proof, or a note on why it has none.
async fn prove(code: Codebase, plan: &fix::Plan<'_>, review: &mut Review) -> Result<()> {
    let claims: Vec<_> = review.findings.iter().map(|it| Earlier::of(it, &review.head)).collect();
    for (finding, result) in review.findings.iter_mut().zip(fix::prove(code, plan, &claims).await?)
    {
        match result {
            Proving::Proved(proof) => finding.proof = Some(proof),
            Proving::Unproved(reason) => {
                review
                    .notes
                    .push(format!("The finding at {} is not proved. {reason}", finding.location));
            }
        }
    }
    review.usage = plan.budget.usage();
    Ok(())
}
