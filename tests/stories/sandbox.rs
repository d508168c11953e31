//! What real bubblewrap keeps from a repository's code, against canaries and listeners of our own.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use crate::support::fixer::*;
use crate::support::{Repo, Role};

/// What the check `script` printed, under the operator's `settings`.
fn printed(repo: &Repo, settings: &[(&str, &str)], script: &str) -> String {
    let model = fixer(&[vec![mend()]]);
    let program =
        settings.iter().fold(fixing(repo, &model), |it, (name, value)| it.env(name, value));
    program.fix(&["--check", script]).text("/test/after")
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_toolchain_runs_and_nothing_beside_it_can_be_read_or_written() {
    let repo = doubler();
    let canaries = [
        ".cargo/credentials.toml",
        ".npmrc",
        ".nvm/v1/etc/npmrc",
        ".nvm/v1/lib/node_modules/npm/npmrc",
        "repo/.git/canary",
    ];
    let programs = [".cargo/bin/cargo", ".nvm/v1/bin/node"];
    for (names, text) in
        [(&canaries[..], "canary"), (&programs, "#!/bin/sh\necho \"I am ${0##*/}\"")]
    {
        for name in names {
            repo.write(&format!("../{name}"), text);
            fs::set_permissions(repo.outside(name), PermissionsExt::from_mode(0o755)).unwrap();
        }
    }
    let home = repo.outside("").display().to_string();
    let path = format!("{home}.cargo/bin:{home}.nvm/v1/bin:{}", std::env::var("PATH").unwrap());
    let script = format!(
        "cargo; node; env; cat /proc/1/environ; for f in {}; do cat {home}$f; done 2>/dev/null; \
         for d in {home}.cargo/bin /sandbox /dev . /tmp; do touch $d/new 2>/dev/null && echo wrote $d; done; true",
        canaries.join(" ")
    );
    let output = printed(&repo, &[("PATH", &path), ("OTHER_TOKEN", "canary")], &script);
    assert!(output.contains("I am cargo\nI am node") && !output.contains("canary"), "{output}");
    assert!(!output.contains("BUGJURY"), "{output}");
    assert_eq!(output.matches("wrote").count(), 2, "{output}");
    assert!(output.ends_with("wrote .\nwrote /tmp") && !repo.path().join("new").exists());
}

#[test]
#[ignore = "needs bubblewrap and curl"]
fn neither_a_check_nor_a_set_up_reaches_a_listener_on_loopback() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let place = listener.local_addr().unwrap();
    let calls = format!(
        "curl -sm5 http://{place}; curl -sm5 https://{place}; curl -sm5 --noproxy '*' http://{place}"
    );
    let repo = doubler();
    repo.write(".bugjury.toml", format!("[fix]\nsetup = \"{calls}\"\ncheck = \"{calls}; true\"\n"));
    let model = fixer(&[vec![mend()]]);
    let run = fixing(&repo, &model).without("BUGJURY_SANDBOX_HOSTS").fix(&[]);
    run.is("checked").says("/caveats/0", "set-up failed");
    assert!(run.stderr.contains(&format!("no way to {place}")), "{run:#?}");
    assert!(listener.accept().is_err());
}

#[test]
#[ignore = "needs bubblewrap"]
fn what_the_code_writes_takes_no_effect_outside() {
    let repo = doubler();
    repo.write("../target/file", "canary");
    let target = repo.outside("target").display().to_string();
    let model = fixer(&[vec![mend()]]);
    let script =
        format!("grep -q '* 2' double.sh || ln -sf {target}/file double.sh; echo a > stray");
    let run = fixing(&repo, &model).fix(&["--check", &script]);
    assert_eq!(run.is("checked").json()["files"], serde_json::json!(["double.sh"]));

    let model = fixer(&[vec![mend(), three()]]);
    let run =
        fixing(&repo, &model).fix(&["--check", &format!("rm -r tests; ln -s {target} tests")]);
    assert!(run.stderr.contains("has been replaced") && model.calls(Role::Critic).is_empty());
    let untouched = vec![(repo.outside("target/file"), b"canary".to_vec())];
    assert_eq!(Repo::files_under(&repo.outside("target")), untouched);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_command_is_ended_at_each_limit() {
    let hold = "(x=$(head -c 8000000 /dev/zero | tr '\\0' a); sleep 20; : $x)";
    for (name, value, script, limit) in [
        ("SECONDS", "1", "sleep 20".to_owned(), "time"),
        ("MEMORY_MB", "50", format!("for n in $(seq 9); do {hold} & done; wait"), "memory"),
        (
            "DISK_MB",
            "2",
            "for n in 1 2 3; do head -c 1000000 /dev/zero > $n; done; sleep 20".into(),
            "disk",
        ),
        ("SECONDS", "60", "head -c 300000000 /dev/zero | tr '\\0' '\\n'".into(), "output"),
    ] {
        let output = printed(&doubler(), &[(&format!("BUGJURY_SANDBOX_{name}"), value)], &script);
        assert!(output.ends_with(&format!("limit on {limit}]")), "{limit}: {output}");
    }
    // The kernel refuses the fork, unless we are root.
    let crowd = "for n in $(seq 40); do sleep 20 & done; wait";
    let output = printed(&doubler(), &[("BUGJURY_SANDBOX_PROCESSES", "20")], crowd);
    assert!(output.contains("limit on processes") || output.contains("fork"), "{output}");
}
