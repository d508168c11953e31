//! What a team asks of its reviews: settings, rules in prose, and structural rules. All of it is
//! read from one commit, which for a review is the trusted one.

mod built_in;
mod foreign;
mod mistake;
mod prose;
mod scope;
mod settings;
mod shelf;
mod structural;

use anyhow::Result;
use ast_grep_config::GlobalRules;

pub use mistake::{Gravity, Mistake};
pub use prose::Prose;
pub use settings::{Delivery, FixSettings, Frequency, SETTINGS_FILE, Settings, Triggers};
pub use shelf::is_rule_file;
pub use structural::{Match, Structural};

use crate::code::{Codebase, Language, is_test};
use crate::config::RuleFile;
use crate::git::ObjectId;
use shelf::{File, Shelf};
use structural::Owner;

/// The id under which `disabled_rules` knows the search for secrets.
pub const SECRET_RULE: &str = "committed-secret";

/// The rules in force.
#[derive(Default)]
pub struct Rulebook {
    /// The repository's settings.
    pub settings: Settings,
    /// The organisation's prose, and then the repository's from the root down.
    pub prose: Vec<Prose>,
    /// The organisation's and the repository's structural rules.
    pub structural: Vec<Structural>,
    /// What could not be understood. The rest applies all the same.
    pub mistakes: Vec<Mistake>,
}

impl Rulebook {
    /// The rules in `commit` and those of the `organisation`. Given `paths`, files that cannot
    /// apply to any of them are not read.
    pub fn load(
        code: &Codebase,
        commit: &ObjectId,
        paths: Option<&[&str]>,
        organisation: &[RuleFile],
    ) -> Result<Self> {
        let mut book = Self::default();
        let shelf = Shelf::open(code, commit, paths, &mut book.mistakes)?;
        for file in organisation {
            let source = &file.name;
            let text = shelf::with_line_feeds(&code.redactor().mask(&file.text));
            match shelf::is_yaml(&file.name) {
                true => {
                    book.add_structural(Owner::Organisation, source, &text, &Default::default())
                }
                false if file.scope.is_empty() => {
                    book.prose.push(Prose::new(source, 1, &text, Default::default()))
                }
                false => book.prose.extend(
                    scope::Scope::globs(&[&file.scope])
                        .map(|scope| Prose::new(source, 1, &text, scope)),
                ),
            }
        }
        book.settings = settings::read(&shelf, &mut book.mistakes);
        book.prose.extend(prose::read(&shelf, &mut book.mistakes)?);
        foreign::read(&shelf, &mut book)?;
        for File { path, text, .. } in shelf.of_kind(shelf::Kind::Structural) {
            book.add_structural(Owner::Repository, path, text.as_str(), &Default::default());
        }
        book.mistakes.extend(settings::vet(&shelf, &mut book.settings, &book.structural));
        prose::limit(&mut book.prose, &mut book.mistakes);
        Ok(book)
    }

    fn add_structural(&mut self, owner: Owner, path: &str, text: &str, utilities: &GlobalRules) {
        let (rules, mistakes) = structural::parse(owner, path, text, utilities, &self.structural);
        self.structural.extend(rules);
        self.mistakes.extend(mistakes);
    }

    /// The prose that applies to any of `paths`, with nothing said twice.
    pub fn prose_for(&self, paths: &[&str]) -> Vec<&Prose> {
        let mut found: Vec<&Prose> = Vec::new();
        for prose in self.prose.iter().filter(|prose| paths.iter().any(|path| prose.covers(path))) {
            let repeats = |earlier: &&Prose| {
                earlier.says_the_same(prose)
                    && paths.iter().all(|path| earlier.covers(path) || !prose.covers(path))
            };
            if !found.iter().any(repeats) {
                found.push(prose);
            }
        }
        found
    }

    /// The structural rules that run on the file at `path`, which is in `language`.
    pub fn structural_for(&self, path: &str, language: Language) -> Vec<&Structural> {
        let own = self.structural.iter().filter(|rule| rule.language() == language);
        // Tests do on purpose what would be a bug elsewhere.
        let built_in = if is_test(path) { &[] } else { built_in::rules(language) };
        own.chain(built_in).filter(|rule| self.is_in_force(rule) && rule.covers(path)).collect()
    }

    /// Whether `rule` is neither switched off nor replaced.
    pub fn is_in_force(&self, rule: &Structural) -> bool {
        let replaces =
            |own: &Structural| own.id() == rule.id() && own.language() == rule.language();
        let is_replaced = rule.owner == Owner::BuiltIn && self.structural.iter().any(replaces);
        !is_replaced && !rule.is_off() && self.settings.allows(rule.id())
    }

    /// Every structural rule, switched off or not.
    pub fn all_structural(&self) -> impl Iterator<Item = &Structural> {
        self.structural.iter().chain(built_in::all())
    }
}

/// Whether `glob` can be the scope of a rule.
pub fn is_scope(glob: &str) -> bool {
    glob.is_empty() || (glob.len() <= 200 && scope::Scope::globs(&[glob]).is_ok())
}
