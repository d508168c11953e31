//! `--post`.

use crate::support::github::Mishap;
use crate::support::*;

/// A pull request on the fake GitHub.
struct Pull {
    repo: Repo,
    github: GitHub,
    url: String,
}

impl Pull {
    fn open(repo: Repo) -> Self {
        let github = GitHub::start();
        Self { url: github.open(&repo, "main"), repo, github }
    }

    fn post_with(&self, model: &Model) -> Run {
        bugjury(&self.repo).model(model).github(&self.github).review(&[&self.url, "--post"])
    }

    fn post(&self, bugs: &[Bug]) -> Run {
        self.post_with(&Model::finding(bugs))
    }

    fn push(&self, path: &str, text: &str) {
        self.repo.write(path, text).commit("Push");
        self.github.push(&self.repo);
    }

    /// The first and last line of each inline comment.
    fn anchors(&self) -> Vec<(Option<u64>, u64)> {
        let anchor =
            |c: &serde_json::Value| (c["start_line"].as_u64(), c["line"].as_u64().unwrap());
        self.github.comments().iter().map(anchor).collect()
    }
}

/// A change to lines 10 and 20 of 60, which are two hunks.
fn two_hunks() -> Pull {
    let before = lines("v", 60);
    let after = before.replace("= 10\n", "= -10\n").replace("= 20\n", "= -20\n");
    Pull::open(Repo::changing(&[("a.py", &before)], &[("a.py", &after)]))
}

#[test]
fn a_finding_becomes_one_review_and_a_second_run_adds_nothing() {
    let pull = Pull::open(pager_change());
    pull.post(&[off_by_one()]);
    let posted = (pull.github.reviews(), pull.github.comments());
    insta::assert_snapshot!(visible(&pull.github.bodies().concat()));
    assert_eq!(pull.anchors(), [(None, 7)]);

    for bugs in [vec![off_by_one()], vec![]] {
        let model = Model::finding(&bugs);
        let again = pull.post_with(&model);
        assert_eq!(again.list("findings", &["start_line", "posted"]), ["7:true"]);
        assert!(model.calls(Role::Validate).is_empty());
        assert_eq!((pull.github.reviews(), pull.github.comments()), posted);
    }
}

#[test]
fn a_finding_that_moves_and_is_reworded_is_not_posted_again() {
    let pull = Pull::open(pager_change());
    pull.post(&[off_by_one()]);
    pull.push("pager.py", &(lines("v", 10) + &PAGER.replace("count - 1", "count")));
    let reworded = Bug::new("pager.py", 17, "return items[count]", "IndexError in last")
        .description("The index equals the length of the list, which is out of range.");

    assert_eq!(pull.post(&[reworded]).places(), ["pager.py:17"]);
    assert_eq!((pull.github.reviews().len(), pull.github.comments().len()), (1, 1));
}

#[test]
fn a_fixed_finding_is_marked_and_is_posted_anew_if_it_returns() {
    let pull = Pull::open(pager_change());
    pull.post(&[off_by_one()]);
    pull.push("pager.py", &PAGER.replace("count - 1", "-1"));
    assert!(pull.post(&[]).places().is_empty());
    assert!(pull.github.bodies()[0].starts_with("✅ **Fixed**"));

    pull.push("pager.py", &PAGER.replace("count - 1", "count"));
    pull.post(&[off_by_one()]);
    assert_eq!(pull.github.comments().len(), 2);
}

#[test]
fn our_comment_is_found_on_a_later_page_and_a_copy_of_it_is_not_trusted() {
    let pull = Pull::open(pager_change());
    (0..130).for_each(|_| pull.github.comment_as("author", "A remark"));
    pull.post(&[off_by_one()]);
    pull.post(&[off_by_one()]);
    assert_eq!(pull.github.comments().len(), 131);

    let other = Pull::open(pager_change());
    other.github.comment_as("author", pull.github.bodies().last().unwrap());
    other.post(&[off_by_one()]);
    assert_eq!(other.github.comments().len(), 2);
}

#[test]
fn a_finding_outside_every_hunk_goes_in_the_summary() {
    let pull = two_hunks();
    pull.post(&[
        Bug::new("a.py", 10, "v_10 = -10", "The offset is negative"),
        Bug::new("a.py", 20, "v_20 = -20", "A size below zero"),
        Bug::new("a.py", 50, "v_50 = 50", "Stale limit overflows"),
    ]);
    assert_eq!(pull.anchors(), [(None, 10), (None, 20)]);
    assert!(pull.github.summary().contains("Stale limit overflows · [`a.py:50`]"));
}

#[test]
fn a_range_over_two_hunks_is_clipped_and_a_comment_follows_its_quote() {
    let pull = two_hunks();
    let across = "v_10 = -10\n...\nv_18 = 18";
    pull.post(&[
        Bug::new("a.py", 10, across, "The offset is negative"),
        Bug::new("a.py", 17, "v_20 = -20", "A size below zero"),
    ]);
    assert_eq!(pull.anchors(), [(Some(10), 13), (None, 20)]);
}

#[test]
fn a_finding_in_a_deleted_file_is_on_the_left() {
    let repo = Repo::with(&[("pager.py", PAGER)]);
    repo.branch("feature").git(&["rm", "--quiet", "pager.py"]);
    repo.commit("Remove");
    let pull = Pull::open(repo);
    pull.post(&[Bug::new("pager.py", 1, "def last(items):", "last() is still imported")]);
    assert_eq!(
        (pull.anchors(), &pull.github.comments()[0]["side"]),
        (vec![(None, 5)], &"LEFT".into())
    );
}

#[test]
fn a_suggestion_is_repaired_or_is_not_one() {
    let mended = "```suggestion\n    return items[count - 1]\n```";
    for (fix, expected) in [
        ("    count = len(items)\n    return items[count - 1]", mended),
        ("return items[count - 1]", mended),
        ("    return items[-1]  # ```", "````suggestion\n    return items[-1]  # ```\n````"),
        ("    return items[count - 1", "```diff\n"),
    ] {
        let pull = Pull::open(pager_change());
        pull.post(&[off_by_one().fix(fix)]);
        assert!(pull.github.bodies()[0].contains(expected), "{}", pull.github.bodies()[0]);
        assert_eq!(pull.anchors(), [(None, 7)]);
    }
}

#[test]
fn twenty_style_notes_and_a_bug_are_one_comment_and_a_clean_push_adds_none() {
    let repo = pager_change();
    repo.write("a.py", lines("v", 20)).commit("More");
    let pull = Pull::open(repo);
    let note =
        |n| Bug::new("a.py", n, &format!("v_{n} = {n}"), "A poor name").with("category", "style");
    let bugs: Vec<_> = (1..=20).map(note).chain([off_by_one()]).collect();
    assert_eq!(pull.post(&bugs).dropped(), ["category"; 20]);
    assert!(!pull.github.summary().contains("poor name"));

    pull.push("README.md", "Words\n");
    pull.post(&[]);
    assert_eq!((pull.github.reviews().len(), pull.github.comments().len()), (1, 1));
}

#[test]
fn the_ten_most_severe_go_inline_and_any_number_fit_in_the_summary() {
    let pull = Pull::open(Repo::changing(&[], &[("a.py", &lines("v", 60))]));
    let bug = |n: u32| {
        Bug::new("a.py", n, &format!("v_{n} = {n}"), &format!("Wrong v_{n}"))
            .description(&format!("v_{n} ").repeat(300))
            .with("severity", if n > 50 { "critical" } else { "low" })
    };
    let bugs: Vec<_> = (1..=60).map(bug).collect();
    pull.post(&bugs);
    pull.post(&bugs);
    assert_eq!(pull.anchors(), (51..=60).map(|n| (None, n)).collect::<Vec<_>>());
    assert!((1..=50).all(|n| pull.github.summary().contains(&format!("`a.py:{n}`"))));
}

#[test]
fn a_rate_limit_and_a_lost_answer_leave_exactly_one_review() {
    let pull = Pull::open(pager_change());
    pull.github.state().mishaps.extend([Mishap::Limited, Mishap::LostAnswer]);
    assert_eq!(pull.post(&[off_by_one()]).code, 0);
    assert_eq!((pull.github.reviews().len(), pull.github.comments().len()), (1, 1));
}

#[test]
fn if_github_refuses_an_anchor_the_findings_go_in_the_summary() {
    let pull = Pull::open(pager_change());
    pull.github.state().mishaps.push_back(Mishap::OtherDiff);
    assert_eq!(pull.post(&[off_by_one()]).code, 0);
    assert!(pull.github.summary().contains("reads one past the end"));
}

#[test]
fn a_failed_review_says_so_once_without_naming_the_operators_server() {
    let pull = Pull::open(pager_change());
    let model = Model::new(|_| Reply::error(400, "No"));
    assert_eq!((pull.post_with(&model).code, pull.post_with(&model).code), (3, 3));
    let summary = pull.github.summary();
    assert!(summary.contains("Not reviewed") && !summary.contains("127.0.0.1"), "{summary}");

    pull.post(&[]);
    assert!(pull.github.summary().contains("No bugs found"));
}
