//! Fixes proved by real toolchains in real bubblewrap, with the commands that we detect.

use std::process::Command;

use axum::Router;
use axum::response::Html;
use axum::routing::get;
use serde_json::json;

use crate::support::fixer::*;
use crate::support::{Repo, Run, buggy_pager, serve};

const TEST_LAST: &str =
    "from pager import last\n\ndef test_last():\n    assert last([1, 2]) == 2\n";

fn with_pytest(repo: &Repo, edits: Vec<Edit>, settings: &[(&str, &str)]) -> Run {
    let path = ["TEST_PYTEST_BIN", "PATH"].map(|name| std::env::var(name).expect(name)).join(":");
    let model = fixer(&[edits]);
    let program = fixing(repo, &model).env("PATH", path);
    settings.iter().fold(program, |it, (name, value)| it.env(name, value)).fix(&[])
}

#[test]
#[ignore = "needs bubblewrap and pytest"]
fn pytest_is_compared_with_its_baseline_test_by_test() {
    let old = "from pager import *\n\ndef test_count():\n    assert page_count([1], 2) == 1\n\ndef test_old():\n    assert False\n";
    let repo = Repo::with(&[("pager.py", &buggy_pager()), ("tests/test_old.py", old)]);
    let test = || write("tests/test_last.py", TEST_LAST);
    let run = with_pytest(&repo, vec![mend_pager(), test()], &[]);
    run.is("proved").says("/test/before", "IndexError").says("/caveats/0", "as they did before");

    let run = with_pytest(
        &repo,
        vec![mend_pager(), edit("pager.py", "size - 1", "size - 2"), test()],
        &[],
    );
    run.is("failing").says("/caveats/0", "test_count");

    let renamed =
        edit("pager.py", "def last(", "def final(items):\n    return items[-1]\n\n\ndef last(");
    let test = write("tests/test_last.py", &TEST_LAST.replace("last", "final"));
    with_pytest(&repo, vec![renamed, test], &[])
        .is("checked")
        .says("/caveats/0", "compile or import");
}

#[test]
#[ignore = "needs bubblewrap and pytest"]
fn a_test_is_not_blamed_for_a_neighbour_that_the_checks_leave_out_and_that_fails_already() {
    let old = "def test_sound():\n    pass\n\ndef test_online():\n    assert False\n";
    let settings = "[fix]\nsetup = ''\ncheck = 'python -m pytest -rA -k sound'\ntest = 'python -m pytest -rA {path}'\n";
    let repo = Repo::with(&[
        ("pager.py", &buggy_pager()),
        ("tests/test_all.py", old),
        (".bugjury.toml", settings),
    ]);
    let test = edit("tests/test_all.py", "def test_sound", &format!("{TEST_LAST}\ndef test_sound"));
    with_pytest(&repo, vec![test.clone(), mend_pager()], &[]).is("proved");
    with_pytest(&repo, vec![test, edit("pager.py", "items[count]", "items[0]")], &[]).is("failing");
}

#[test]
#[ignore = "needs bubblewrap and pytest"]
fn the_set_up_alone_installs_from_the_operators_mirror() {
    const WHEEL: &str = "sizes-1.0-py3-none-any.whl";
    let package = Repo::folder();
    package.write("sizes.py", "PAGE = 2\n").write("sizes-1.0.dist-info/RECORD", "");
    package.write(
        "sizes-1.0.dist-info/METADATA",
        "Metadata-Version: 2.1\nName: sizes\nVersion: 1.0\n",
    );
    package.write(
        "sizes-1.0.dist-info/WHEEL",
        "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    );
    let zip = ["-m", "zipfile", "-c", WHEEL, "sizes.py", "sizes-1.0.dist-info"];
    assert!(
        Command::new("python3").args(zip).current_dir(package.path()).status().unwrap().success()
    );
    let wheel = std::fs::read(package.path().join(WHEEL)).unwrap();
    let index = serve(
        Router::new()
            .route("/simple/sizes/", get(Html(format!("<a href='/{WHEEL}'>{WHEEL}</a>"))))
            .route(&format!("/{WHEEL}"), get(wheel)),
    );

    let pager = format!("import sizes\n{}", buggy_pager());
    let repo = Repo::with(&[("pager.py", &pager), ("requirements.txt", "sizes\n")]);
    let offline = format!(
        "{TEST_LAST}\ndef test_offline():\n    import pytest, urllib.request\n    with pytest.raises(OSError):\n        urllib.request.urlopen('{index}/simple/sizes/')\n"
    );
    let edits = vec![mend_pager(), write("test_last.py", &offline)];
    let variables = format!("PIP_INDEX_URL={index}/simple PIP_DISABLE_PIP_VERSION_CHECK=1");
    let settings = [("BUGJURY_SANDBOX_ENV", &*variables), ("BUGJURY_SANDBOX_MIRRORS", &index)];
    with_pytest(&repo, edits.clone(), &settings).is("proved").says("/test/after", "2 passed");
    with_pytest(&repo, edits, &settings[..1]).says("/caveats/0", "set-up failed");
}

#[test]
#[ignore = "needs bubblewrap and node"]
fn a_node_project_is_proved() {
    let manifest = json!({"name": "pager", "scripts": {"test": "node --test"}}).to_string();
    let pager = "exports.last = (items) => items[items.length];\n";
    let repo = Repo::with(&[("package.json", &manifest), ("pager.js", pager)]);
    let test = "const { last } = require('../pager');\nrequire('node:test')('last', () => require('node:assert').equal(last([1, 2]), 2));\n";
    let edits = vec![edit("pager.js", "length]", "length - 1]"), write("test/pager.test.js", test)];
    let run = fixing(&repo, &fixer(&[edits])).fix(&[]);
    run.is("proved").says("/test/command", "npm test -- test/pager.test.js");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_rust_test_in_the_fixed_file_is_run_with_only_the_fix_reverted() {
    let manifest = "[package]\nname = \"doubler\"\nedition = \"2021\"\n";
    let library = "pub fn double(n: u32) -> u32 {\n    n + 2\n}\n";
    let repo = Repo::with(&[("Cargo.toml", manifest), ("src/lib.rs", library)]);
    let fixed = |name: &str| {
        let tests = format!(
            "#[cfg(test)]\nmod tests {{\n    #[test]\n    fn three() {{\n        assert_eq!(super::{name}(3), 6);\n    }}\n}}\n"
        );
        let code = library.replace("+ 2", "* 2").replace("double", name);
        fixing(&repo, &fixer(&[vec![write("src/lib.rs", &format!("{code}\n{tests}"))]])).fix(&[])
    };
    fixed("double").is("proved").says("/test/before", "left: 5");
    fixed("twice").is("checked").says("/caveats/0", "compile or import");
}
