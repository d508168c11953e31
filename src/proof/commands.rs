//! The commands that set a repository up and check it: those that it names, and otherwise those
//! that are usual for its toolchain.

use crate::code::{Codebase, Language};
use crate::diff::Side;
use crate::git::Tree;
use crate::rules::FixSettings;

const PYTEST: &str =
    r#"python3 -m pytest -q -p no:cacheprovider --junitxml="$HOME/junit.xml" --tb=short"#;

/// The machine's own packages stay in sight, behind those that are installed.
const VENV: &str = r#"hosts=$(python3 -c 'import site; print(*site.getsitepackages(), sep="\n")') && python3 -m venv "$HOME/.local" && hash -r && echo "$hosts" > "$(echo "$HOME"/.local/lib/python*/site-packages)/host.pth""#;

const REQUIREMENTS: &[&str] = &[
    "requirements.txt",
    "requirements-dev.txt",
    "requirements-test.txt",
    "requirements/dev.txt",
    "requirements/test.txt",
    "requirements/tests.txt",
    "dev-requirements.txt",
    "test-requirements.txt",
];

/// Shell commands, each run at the root of the repository.
#[derive(Clone, Debug, Default)]
pub struct Commands {
    /// Installs dependencies.
    pub setup: Option<String>,
    /// Runs the whole suite.
    pub check: Option<String>,
    /// Runs the linters.
    pub lint: Option<String>,
    /// Runs one test, given `{path}`, `{dir}`, `{stem}` or `{name}`.
    pub test: Option<String>,
}

/// A test that a model wrote.
#[derive(Clone, Debug, Default)]
pub struct Test {
    /// The files that hold it.
    pub paths: Vec<String>,
    /// Its name, as its runner knows it.
    pub name: Option<String>,
}

impl Commands {
    /// The commands for `code`. Where it has several toolchains, the file at `near` decides.
    /// An empty command in `settings` switches its step off. Blocks.
    pub fn choose(code: &Codebase, settings: &FixSettings, near: Option<&str>) -> Self {
        let mut usual = detect(code, near).unwrap_or_default();
        if let Some(check) = &settings.check {
            // A repository with a check of its own may not use the usual runner at all.
            let is_pytest = usual.test.take().is_some_and(|test| test.contains("pytest"));
            if is_pytest && !check.contains("pytest") {
                usual.setup = python_setup(code, false);
            }
            usual.lint = None;
        }
        let pick = |own: &Option<String>, usual: Option<String>| {
            own.clone().or(usual).filter(|command| !command.trim().is_empty())
        };
        Self {
            setup: pick(&settings.setup, usual.setup),
            check: pick(&settings.check, usual.check),
            lint: pick(&settings.lint, usual.lint),
            test: pick(&settings.test, usual.test),
        }
    }

    /// The command that runs `test` alone, if the template can be filled in. The model chose these
    /// words, so each is quoted and none can pass for an option.
    pub(super) fn for_test(&self, test: &Test) -> Option<String> {
        let first = test.paths.first()?;
        let (dir, file) = first.rsplit_once('/').unwrap_or((".", first));
        let stem = file.split('.').next().unwrap_or(file);
        let words = |words: &[&str]| {
            let is_safe = words.iter().all(|word| !word.is_empty() && !word.starts_with('-'));
            shlex::try_join(words.iter().copied()).ok().filter(|_| is_safe)
        };
        let paths: Vec<&str> = test.paths.iter().map(String::as_str).collect();
        let mut pieces = self.test.as_ref()?.split('{');
        let mut command = pieces.next()?.to_owned();
        for piece in pieces {
            let (value, rest) = match piece.split_once('}') {
                Some(("path", rest)) => (words(&paths)?, rest),
                Some(("dir", rest)) => (words(&[dir])?, rest),
                Some(("stem", rest)) => (words(&[stem])?, rest),
                Some(("name", rest)) => (words(&[test.name.as_deref()?])?, rest),
                _ => ("{".into(), piece),
            };
            command += &(value + rest);
        }
        Some(command)
    }

    fn of(setup: &str, check: &str, lint: Option<&str>, test: &str) -> Self {
        let [setup, check, test] = [setup, check, test].map(|command| Some(command.to_owned()));
        Self { setup, check, lint: lint.map(Into::into), test }
    }
}

fn detect(code: &Codebase, near: Option<&str>) -> Option<Commands> {
    let tree = code.tree(Side::New).ok()?;
    let has = |path: &str| tree.get(path).is_some();
    let found = [
        (Language::Rust, has("Cargo.toml").then(cargo)),
        (Language::Go, has("go.mod").then(go)),
        (Language::Java, has("pom.xml").then(maven)),
        (Language::Java, (has("build.gradle") || has("build.gradle.kts")).then(|| gradle(&tree))),
        (Language::JavaScript, npm(code, &tree)),
        (
            Language::Python,
            tree.files().any(|(path, _)| path.ends_with(".py")).then(|| pytest(code)),
        ),
    ];
    let wanted = near.and_then(Language::of).map(|language| match language.family() {
        Language::Kotlin => Language::Java,
        family => family,
    });
    let found = found.into_iter().filter_map(|(language, commands)| Some((language, commands?)));
    found.min_by_key(|(language, _)| Some(*language) != wanted).map(|(_, commands)| commands)
}

fn cargo() -> Commands {
    let test = "cargo test --offline --workspace --no-fail-fast";
    let lint = "cargo clippy --offline --workspace --all-targets";
    Commands::of("cargo fetch", test, Some(lint), &format!("{test} {{name}}"))
}

fn go() -> Commands {
    let (check, test) = ("go test -v ./...", "go test -v ./{dir}");
    Commands::of("go mod download", check, Some("go vet ./..."), test)
}

/// Maven and Gradle fetch a test runner only once they run tests, so their set-up does.
fn maven() -> Commands {
    let test = "mvn -B -o test -Dtest={stem} -Dsurefire.failIfNoSpecifiedTests=false";
    Commands::of("mvn -B -q test -Dmaven.test.failure.ignore", "mvn -B -o -fae test", None, test)
}

fn gradle(tree: &Tree) -> Commands {
    let program = if tree.get("gradlew").is_some() { "sh gradlew" } else { "gradle" };
    let run = format!("{program} --no-daemon --continue");
    let check = format!("{run} --offline cleanTest test");
    let setup = format!("{run} test || {run} testClasses");
    Commands::of(&setup, &check, None, &format!("{check} --tests '*'{{stem}}"))
}

fn npm(code: &Codebase, tree: &Tree) -> Option<Commands> {
    let manifest = code.read(Side::New, "package.json").ok()?;
    let manifest: serde_json::Value = serde_json::from_str(manifest.as_str()).unwrap_or_default();
    let script = |name: &str| {
        manifest["scripts"][name].as_str().filter(|script| !script.contains("no test specified"))
    };
    let verb = if tree.get("package-lock.json").is_some() { "ci" } else { "install" };
    let (check, test) = match script("test") {
        Some(_) => ("npm test", "npm test -- {path}"),
        None => ("node --test", "node --test {path}"),
    };
    let setup = format!("npm {verb} --no-audit --no-fund --no-update-notifier");
    Some(Commands::of(&setup, check, script("lint").map(|_| "npm run lint"), test))
}

fn pytest(code: &Codebase) -> Commands {
    Commands {
        setup: python_setup(code, true),
        // Pytest exits with 5 when there is no test yet.
        check: Some(format!("{PYTEST} --continue-on-collection-errors || [ $? = 5 ]")),
        lint: None,
        test: Some(format!("{PYTEST} {{path}}")),
    }
}

fn python_setup(code: &Codebase, needs_pytest: bool) -> Option<String> {
    let read = |path: &str| code.read(Side::New, path).ok();
    let project = read("pyproject.toml").map(|text| text.as_str().to_owned()).unwrap_or_default();
    let mut installs: Vec<String> = (REQUIREMENTS.iter().filter(|path| read(path).is_some()))
        .map(|path| format!("pip install -r {path}"))
        .collect();
    if read("setup.py").is_some()
        || ["[project]", "[tool.poetry]"].iter().any(|table| project.contains(table))
    {
        // The copy has no history to take a version from, and pip ignores an unknown extra.
        installs.push(
            "SETUPTOOLS_SCM_PRETEND_VERSION=9999 pip install -e '.[test,tests,testing]'".into(),
        );
    }
    let has_pytest = "python3 -c 'import pytest' 2>/dev/null";
    Some(match (installs.join(" && "), needs_pytest) {
        (installs, false) if installs.is_empty() => return None,
        (installs, false) => format!("{VENV} && {installs}"),
        (installs, true) if installs.is_empty() => {
            format!("{has_pytest} || {{ {VENV} && pip install pytest; }}")
        }
        (installs, true) => {
            format!("{VENV} && {{ {has_pytest} || pip install pytest; }} && {installs}")
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_models_words_fill_a_template_only_as_words() {
        let fill = |template: &str, path: &str, name: Option<&str>| {
            let commands = Commands { test: Some(template.into()), ..Commands::default() };
            commands.for_test(&Test { paths: vec![path.into()], name: name.map(Into::into) })
        };
        let filled = fill("t ${X} {dir} {stem} {name}", "a b/c.test.js", Some("x; {path}"));
        assert_eq!(filled.unwrap(), "t ${X} 'a b' c 'x; {path}'");
        assert_eq!(fill("t {name}", "a.py", None), None);
        assert_eq!(fill("t {path}", "--help", None), None);
    }
}
