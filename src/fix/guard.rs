//! What a fix may not do, and what it may do only with a person's leave. Code decides both, as
//! each edit is made, so no wording in a request can change them.

use std::collections::HashMap;
use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use globset::{GlobBuilder, GlobSet};
use regex::Regex;

use crate::agent::Revision;
use crate::code::is_test;
use crate::diff::ellipsis;
use crate::rules::is_rule_file;

/// What CI runs with its secrets, what decides who must review, and our own settings.
static FORBIDDEN: LazyLock<GlobSet> = LazyLock::new(|| {
    globs(
        "{.github,.gitea,.forgejo,.gitlab,.circleci,.buildkite,.woodpecker,.bugjury}/** \
         {.gitlab-ci,.travis,.drone,.woodpecker,azure-pipelines,bitbucket-pipelines}.{yml,yaml} \
         {Jenkinsfile,CODEOWNERS,.gitmodules,.bugjury.toml}",
    )
});

/// Build scripts, manifests and hooks: what runs, or says what is fetched, before any test does.
static BUILD: LazyLock<GlobSet> = LazyLock::new(|| {
    globs(
        "{Cargo.toml,build.rs,rust-toolchain*,go.mod,go.sum,go.work,*.lock,*-lock.*,*.lockb} \
         {package.json,npm-shrinkwrap.json,.npmrc,.yarnrc*,.pnpmfile.*,pnpm-workspace.yaml} \
         {*.config.js,*.config.cjs,*.config.mjs,*.config.ts,gulpfile.*,Gruntfile.*,*.gyp} \
         {setup.py,setup.cfg,pyproject.toml,*requirements*.txt,requirements/*,constraints*.txt} \
         {Pipfile,tox.ini,pytest.ini,noxfile.py,conftest.py,sitecustomize.py,*.pth,environment.yml} \
         {pom.xml,*.gradle,*.gradle.kts,gradle.properties,gradlew*,mvnw*,*.sbt,Package.swift} \
         {Gemfile,*.gemspec,Rakefile,composer.json,*.csproj,*.props,*.targets,nuget.config} \
         {Makefile*,GNUmakefile,*.mk,CMakeLists.txt,*.cmake,configure,configure.ac,meson.build} \
         {BUILD,*.bazel,*.bzl,*.nix,justfile,Taskfile.*,*.sh,*.bash,*.ps1,*.bat,*.cmd} \
         {Dockerfile*,Containerfile,*compose*.yml,*compose*.yaml,action.yml,action.yaml} \
         {.gitattributes,.pre-commit-config.yaml,.envrc} \
         {.cargo,.ci,ci,.husky,.githooks,.mvn,gradle,buildSrc,.yarn,.devcontainer,.vscode}/**",
    )
});

/// What makes a test pass by not running it.
static SILENCER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"#\[(ignore|should_panic)|@(Disabled|Ignore)\b|\b(xfail|expectedFailure|[sS]kipTest|importorskip)\b|(@|\b(it|test|describe|mark|unittest|pytest|t|this)\.)([sS]kip\w*|only|todo)\b|\b(xit|xtest|xdescribe)\(|\bskip: true|collect_ignore|collection_modifyitems|^return;?$|\b(sys|os|process)\._?[eE]xit\(",
    )
});

/// Lines of a test that check nothing.
static INERT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^($|#( |$)|//|(import|from|use|using) |(const|let|var) .* = require\()")
});

/// Where the tests of a Rust file start.
static INLINE_TESTS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^#\[cfg\(test\)\]\s+mod \w+ \{"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is fixed")
}

fn globs(patterns: &str) -> GlobSet {
    let glob = |pattern| {
        let mut builder = GlobBuilder::new(pattern);
        builder.case_insensitive(true).literal_separator(true).build()
    };
    let patterns: Vec<_> = patterns.split(' ').map(|pattern| format!("**/{pattern}")).collect();
    let globs = patterns.iter().map(|pattern| glob(pattern).expect("the patterns are fixed"));
    GlobSet::new(globs).expect("the patterns are fixed")
}

/// The file at `path`, as its code and then its tests. Either may be empty.
pub(super) fn split<'a>(path: &str, text: &'a str) -> (&'a str, &'a str) {
    let inline = || INLINE_TESTS.find(text).filter(|_| path.ends_with(".rs"));
    text.split_at(if is_test(path) {
        0
    } else {
        inline().map_or(text.len(), |found| found.start())
    })
}

/// Refuses an edit that no fix may make. A test may change only if it is among the `subjects`,
/// the files that are themselves said to be wrong.
pub(super) fn permit(revision: &Revision<'_>, subjects: &[String]) -> Result<()> {
    let Revision { path, before, after } = *revision;
    ensure!(
        !FORBIDDEN.is_match(path) && !is_rule_file(path),
        "workflows, settings and rule files are never edited by a fix"
    );
    let (old, new) = (split(path, before.unwrap_or_default()).1, split(path, after).1);
    let mut balance: HashMap<&str, isize> = HashMap::new();
    for (text, weight) in [(old, -1), (new, 1)] {
        text.lines().for_each(|line| *balance.entry(line.trim()).or_default() += weight);
    }
    let first = |text: &'_ str, is_wrong: &dyn Fn(&str) -> bool| {
        text.lines().map(str::trim).find(|line| is_wrong(line)).map(|line| ellipsis(line, 120))
    };
    let can_silence = !old.is_empty() || path.ends_with("conftest.py");
    let silencer = first(new, &|line| can_silence && balance[line] > 0 && SILENCER.is_match(line));
    if let Some(line) = silencer {
        bail!("a fix may not weaken a test, and `{line}` could switch one off");
    }
    if is_test(path) && subjects.iter().any(|subject| subject == path) {
        let checks = |text: &str| ["assert", "expect"].map(|word| text.matches(word).count());
        ensure!(
            checks(new).iter().sum::<usize>() >= checks(old).iter().sum(),
            "a fix may not weaken a test, and this one would assert less"
        );
    } else if let Some(line) = first(old, &|line| balance[line] < 0 && !INERT.is_match(line)) {
        bail!(
            "a fix may not delete or weaken a test, and this would remove `{line}`; only add to it"
        );
    }
    Ok(())
}

/// Why a patch to `files` must wait for a person, if it must.
pub(super) fn needs_approval(files: &[String], subjects: &[String]) -> Option<String> {
    let named = |is_meant: &dyn Fn(&String) -> bool| {
        let files: Vec<_> =
            files.iter().filter(|file| is_meant(file)).map(|file| format!("`{file}`")).collect();
        (!files.is_empty()).then(|| files.join(", "))
    };
    let build = named(&|file| BUILD.is_match(file));
    let build = build.map(|files| format!("It changes how the code is built or run: {files}."));
    let tests = named(&|file| is_test(file) && subjects.contains(file));
    build.or(tests.map(|files| format!("It changes what existing tests check: {files}.")))
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEST: &str = "from a import b\n\ndef test_b():\n    assert b() == 1\n";

    fn permits(path: &str, before: &str, after: &str) -> bool {
        permit(&Revision { path, before: Some(before), after }, &[]).is_ok()
    }

    #[test]
    fn a_test_may_grow_and_not_shrink() {
        let grown = TEST.replace("import b", "import b, c") + "\ndef test_c():\n    assert c()\n";
        assert!(permits("test_a.py", TEST, &grown));
        for (find, replacement) in [
            (TEST, ""),
            ("== 1", ">= 0"),
            ("    assert", "    # assert"),
            ("    assert", "    return\n    assert"),
            ("def", "@pytest.mark.skip\ndef"),
        ] {
            assert!(!permits("test_a.py", TEST, &TEST.replace(find, replacement)), "{replacement}");
        }
        let rust = "fn a() {}\n#[cfg(test)]\nmod tests {\n#[test]\nfn b() { assert!(c()); }\n}\n";
        assert!(permits("src/a.rs", rust, &rust.replace("a() {}", "a() { d() }")));
        assert!(!permits("src/a.rs", rust, &rust.replace("#[test]", "#[test]\n#[ignore]")));
        assert!(permits(
            "src/a.rs",
            rust,
            &rust.replace("#[test]", "const D: E = f.skip(1);\n#[test]")
        ));
        assert!(!permits("src/a.rs", rust, "fn a() {}\n"));
    }

    #[test]
    fn workflows_are_refused_and_build_files_wait() {
        for path in [".GitHub/workflows/a.yml", ".bugjury.toml", "a/BUGJURY.md", ".gitlab-ci.yml"] {
            assert!(!permits(path, "a", "b"), "{path}");
        }
        for path in ["a/package.json", "build.rs", "requirements/dev.txt", ".cargo/config.toml"] {
            assert!(needs_approval(&[path.into()], &[]).is_some(), "{path}");
        }
        assert_eq!(needs_approval(&["src/config.js".into(), "tests/a.rs".into()], &[]), None);
    }
}
