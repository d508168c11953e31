//! The pack in `rules/`. A language's rules are compiled when a file of it is first checked.

use std::sync::OnceLock;

use strum::VariantArray;

use super::structural::{self, Structural};
use crate::code::Language;

const C: &str = include_str!("../../rules/c.yml");

fn files(language: Language) -> &'static [&'static str] {
    match language {
        Language::C => &[C],
        Language::Cpp => &[C, include_str!("../../rules/cpp.yml")],
        Language::CSharp => &[include_str!("../../rules/csharp.yml")],
        Language::Go => &[include_str!("../../rules/go.yml")],
        Language::Java => &[include_str!("../../rules/java.yml")],
        Language::JavaScript | Language::TypeScript | Language::Tsx => {
            &[include_str!("../../rules/javascript.yml")]
        }
        Language::Kotlin => &[include_str!("../../rules/kotlin.yml")],
        Language::Php => &[include_str!("../../rules/php.yml")],
        Language::Python => &[include_str!("../../rules/python.yml")],
        Language::Ruby => &[include_str!("../../rules/ruby.yml")],
        Language::Rust => &[include_str!("../../rules/rust.yml")],
        Language::Sql => &[include_str!("../../rules/sql.yml")],
        Language::Swift => &[include_str!("../../rules/swift.yml")],
    }
}

pub(super) fn rules(language: Language) -> &'static [Structural] {
    static RULES: [OnceLock<Vec<Structural>>; Language::VARIANTS.len()] =
        [const { OnceLock::new() }; _];
    RULES[language as usize].get_or_init(|| {
        let rules = files(language).iter().flat_map(|text| structural::parse_for(language, text));
        rules.collect::<Result<_, _>>().expect("the pack is fixed and tested")
    })
}

/// The id of every rule, some more than once. Nothing is compiled.
pub(super) fn ids<'a>() -> impl Iterator<Item = &'a str> {
    let texts = Language::VARIANTS.iter().flat_map(|&language| files(language));
    texts.flat_map(|text| text.lines()).filter_map(|line| line.strip_prefix("id: "))
}

pub(super) fn all<'a>() -> impl Iterator<Item = &'a Structural> {
    Language::VARIANTS.iter().flat_map(|&language| rules(language))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_ids_that_are_skimmed_are_those_that_are_compiled() {
        assert_eq!(ids().collect::<BTreeSet<_>>(), all().map(Structural::id).collect());
    }
}
