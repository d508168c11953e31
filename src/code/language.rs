//! The languages that we parse.

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use ast_grep_core::matcher::{Pattern, PatternBuilder, PatternError};
use ast_grep_core::tree_sitter::{LanguageExt, StrDoc, TSLanguage};
use ast_grep_language::SupportLang;
use serde::{Deserialize, Deserializer};
use strum::{Display, EnumString, VariantArray, VariantNames};
use tree_sitter::{ParseOptions, Parser};

/// Larger files are treated as text. Their trees would take some hundred megabytes.
pub const MAX_PARSED_BYTES: usize = 2 << 20;

/// Recovering from errors can take a parser quadratic time. Sound code of any size takes under 1 s.
const PARSE_TIMEOUT: Duration = Duration::from_secs(5);

/// A parsed file.
pub type Syntax = ast_grep_core::AstGrep<StrDoc<Language>>;

/// A language with a grammar. Ast-grep's own list also names those that we leave out, and panics
/// on them.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Display,
    EnumString,
    VariantArray,
    VariantNames,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Language {
    C,
    #[strum(to_string = "cpp", serialize = "c++", serialize = "cc", serialize = "cxx")]
    Cpp,
    #[strum(to_string = "csharp", serialize = "cs")]
    CSharp,
    #[strum(to_string = "go", serialize = "golang")]
    Go,
    Java,
    #[strum(to_string = "javascript", serialize = "js", serialize = "jsx")]
    JavaScript,
    #[strum(to_string = "kotlin", serialize = "kt")]
    Kotlin,
    Php,
    #[strum(to_string = "python", serialize = "py")]
    Python,
    #[strum(to_string = "ruby", serialize = "rb")]
    Ruby,
    #[strum(to_string = "rust", serialize = "rs")]
    Rust,
    Sql,
    Swift,
    Tsx,
    #[strum(to_string = "typescript", serialize = "ts")]
    TypeScript,
}

impl Language {
    /// The language that the name of a file stands for.
    pub fn of(path: &str) -> Option<Self> {
        let (_, extension) = path.rsplit_once('.')?;
        Some(match extension.to_ascii_lowercase().as_str() {
            "c" | "h" => Self::C,
            "cc" | "cpp" | "cxx" | "c++" | "hh" | "hpp" | "hxx" | "cu" => Self::Cpp,
            "cs" => Self::CSharp,
            "go" => Self::Go,
            "java" => Self::Java,
            "js" | "jsx" | "mjs" | "cjs" => Self::JavaScript,
            "kt" | "kts" => Self::Kotlin,
            "php" => Self::Php,
            "py" | "pyi" => Self::Python,
            "rb" | "rake" => Self::Ruby,
            "rs" => Self::Rust,
            "sql" => Self::Sql,
            "swift" => Self::Swift,
            "tsx" => Self::Tsx,
            "ts" | "mts" | "cts" => Self::TypeScript,
            _ => return None,
        })
    }

    /// The language of a file whose `text` is at hand, which tells a C++ header from a C one.
    pub fn of_file(path: &str, text: &str) -> Option<Self> {
        let is_cpp = || {
            ["\nclass ", "\nnamespace ", "\ntemplate", "std::"]
                .iter()
                .any(|mark| text.contains(mark))
        };
        if path.ends_with(".h") && is_cpp() { Some(Self::Cpp) } else { Self::of(path) }
    }

    /// One language for all those whose files call each other.
    pub fn family(self) -> Self {
        match self {
            Self::Cpp => Self::C,
            Self::Kotlin => Self::Java,
            Self::TypeScript | Self::Tsx => Self::JavaScript,
            other => other,
        }
    }

    /// `text` as a tree, unless it is too large or too tangled.
    pub fn parse(self, text: &str) -> Option<Syntax> {
        if text.len() > MAX_PARSED_BYTES {
            return None;
        }
        let mut parser = Parser::new();
        parser.set_language(&self.get_ts_language()).expect("the grammars suit this tree-sitter");
        let deadline = Instant::now() + PARSE_TIMEOUT;
        let mut watch = |_: &_| match Instant::now() < deadline {
            true => ControlFlow::Continue(()),
            false => ControlFlow::Break(()),
        };
        let mut read = |offset: usize, _| text.as_bytes().get(offset..).unwrap_or_default();
        let options = ParseOptions::new().progress_callback(&mut watch);
        let tree = parser.parse_with_options(&mut read, None, Some(options))?;
        Some(Syntax::doc(StrDoc { src: text.to_owned(), lang: self, tree }))
    }

    /// The language whose way of writing patterns it follows.
    fn dialect(self) -> SupportLang {
        match self {
            Self::C => SupportLang::C,
            Self::Cpp => SupportLang::Cpp,
            Self::CSharp => SupportLang::CSharp,
            Self::Go => SupportLang::Go,
            Self::Java => SupportLang::Java,
            Self::JavaScript => SupportLang::JavaScript,
            Self::Kotlin => SupportLang::Kotlin,
            Self::Php => SupportLang::Php,
            Self::Python | Self::Sql => SupportLang::Python,
            Self::Ruby => SupportLang::Ruby,
            Self::Rust => SupportLang::Rust,
            Self::Swift => SupportLang::Swift,
            Self::Tsx => SupportLang::Tsx,
            Self::TypeScript => SupportLang::TypeScript,
        }
    }
}

impl ast_grep_core::Language for Language {
    fn pre_process_pattern<'q>(&self, pattern: &'q str) -> Cow<'q, str> {
        self.dialect().pre_process_pattern(pattern)
    }

    fn expando_char(&self) -> char {
        self.dialect().expando_char()
    }

    fn kind_to_id(&self, kind: &str) -> u16 {
        self.get_ts_language().id_for_node_kind(kind, true)
    }

    fn field_to_id(&self, field: &str) -> Option<u16> {
        self.get_ts_language().field_id_for_name(field).map(Into::into)
    }

    fn build_pattern(&self, builder: &PatternBuilder) -> Result<Pattern, PatternError> {
        builder.build(|source| StrDoc::try_new(source, *self))
    }
}

impl LanguageExt for Language {
    fn get_ts_language(&self) -> TSLanguage {
        match self {
            Self::Sql => tree_sitter_sequel::LANGUAGE.into(),
            _ => self.dialect().get_ts_language(),
        }
    }
}

impl<'de> Deserialize<'de> for Language {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        name.parse().map_err(|_| {
            let known = <Self as VariantNames>::VARIANTS.join(", ");
            serde::de::Error::custom(format!(
                "`{name}` is not among the languages that bugjury parses: {known}"
            ))
        })
    }
}
