//! Pull requests in a storm: nodes are killed and frozen, the database crashes, the disk fills, the
//! forge and the model fail one call in five, and deliveries come twice and out of order.
//!
//! `FAULT_PULLS` and `FAULT_SEED` set the size and the seed. `benches/faults` is the long run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::database::Cluster;
use crate::support::github::{Event, Origin};
use crate::support::*;

const LEASE: Duration = Duration::from_secs(8);
/// Steps between one fault and the next. Each step opens a pull request, and may push to another.
const CALM_STEPS: usize = 8;

fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |text| text.parse().unwrap())
}

/// Reports each division by zero that a diff adds, unless it fails.
fn flaky_model(seed: u64) -> Model {
    let rng = Mutex::new(ChaCha8Rng::seed_from_u64(seed));
    Model::new(move |call| {
        let (fails, milliseconds) = {
            let mut rng = rng.lock().unwrap();
            (rng.random_ratio(1, 5), rng.random_range(0..400))
        };
        std::thread::sleep(Duration::from_millis(milliseconds));
        let names = call
            .opening
            .lines()
            .filter_map(|line| line.split_once("\t+")?.1.strip_suffix(" = 1 / 0"));
        let bug = |name| Bug::new(&format!("{name}.py"), 1, &format!("{name} = 1 / 0"), name);
        match call.role {
            _ if fails => Reply::error(500, "Overloaded"),
            Role::Find => Reply::findings(&names.map(bug).collect::<Vec<_>>()),
            Role::Resolve => Reply::resolution("unresolved"),
            _ => Reply::confirmed(),
        }
    })
}

struct Storm {
    nodes: Vec<Server>,
    bot: Bot,
    rng: ChaCha8Rng,
    /// The node that is frozen, and when it wakes.
    frozen: Option<(usize, Instant)>,
    /// Each pull request's heads, oldest first.
    heads: BTreeMap<u64, Vec<String>>,
    undelivered: Vec<Event>,
    faults: BTreeMap<&'static str, usize>,
}

impl Storm {
    fn new(database: &str) -> Self {
        let (seed, lease) = (setting("FAULT_SEED", 1), LEASE.as_secs().to_string());
        let settings = [
            ("BUGJURY_DATABASE_URL", database),
            ("BUGJURY_LEASE_SECONDS", &lease),
            ("BUGJURY_RETRY_SECONDS", "1"),
            ("BUGJURY_WORKERS", "8"),
            ("BUGJURY_MAX_COST_PER_DAY", "100000"),
        ];
        let mut bot = Bot::start(pager_change(), flaky_model(seed), &settings);
        bot.server.kill();
        let (nodes, frozen, heads, undelivered, faults) = Default::default();
        Self {
            bot,
            rng: ChaCha8Rng::seed_from_u64(seed),
            nodes,
            frozen,
            heads,
            undelivered,
            faults,
        }
    }

    /// Runs the storm, with a `fault` every few steps, and then checks what it left.
    fn run(mut self, mut fault: impl FnMut(&mut Self) -> &'static str) {
        let (start, pulls) = (Instant::now(), setting("FAULT_PULLS", 40) as usize);
        self.bot.github.storm(self.rng.random());
        for step in 1..=pulls {
            self.commit(None, step);
            if self.rng.random_ratio(1, 3) {
                let recent = self.heads.keys().nth_back(self.rng.random_range(0..step.min(10)));
                self.commit(recent.copied(), step);
            }
            self.deliver(5);
            self.wait_for_room(20.0);
            if step % CALM_STEPS == 0 {
                let name = fault(&mut self);
                *self.faults.entry(name).or_default() += 1;
            }
        }
        eventually("every delivery", || self.deliver(0));
        while self.frozen.is_some() {
            std::thread::sleep(Duration::from_millis(100));
            self.deliver(0);
        }
        self.wait_for_room(0.0);
        self.check();
        let pushes = self.heads.values().map(Vec::len).sum::<usize>() - pulls;
        println!(
            "{pulls} pull requests, {pushes} pushes, {:?}, {:.0?}",
            self.faults,
            start.elapsed()
        );
    }

    /// Adds a bug to the pull request `number`, or to a new one.
    fn commit(&mut self, number: Option<u64>, step: usize) {
        let (Bot { repo, github, .. }, name) =
            (&self.bot, format!("bug_{step}_{}", number.unwrap_or(0)));
        repo.git(&[
            "reset",
            "--quiet",
            "--hard",
            number.map_or("main", |it| self.heads[&it].last().unwrap()),
        ]);
        let head = repo.write(&format!("{name}.py"), format!("{name} = 1 / 0\n")).commit("Divide");
        number.into_iter().for_each(|number| github.pull(number).push(repo));
        let opening = Opening { origin: Origin::DeletedFork, ..Opening::default() };
        let number = number.unwrap_or_else(|| github.open_with(repo, opening));
        self.heads.entry(number).or_default().push(head);
    }

    fn awake(&mut self) -> usize {
        let shift = self.rng.random_range(1..self.nodes.len().max(2));
        let frozen = self.frozen.map(|(node, _)| node);
        frozen.map_or(self.rng.random_range(0..self.nodes.len()), |node| {
            (node + shift) % self.nodes.len()
        })
    }

    /// Tries to deliver all but `held_back` events, in any order, and returns whether none is left.
    /// One that is refused comes again, and so do some that are taken.
    fn deliver(&mut self, held_back: usize) -> bool {
        if let Some((node, _)) = self.frozen.take_if(|(_, until)| Instant::now() > *until) {
            self.nodes[node].signal("CONT");
        }
        let events = self.bot.github.take_events();
        self.undelivered.extend(events.into_iter().filter(|event| event.name == "pull_request"));
        for _ in held_back..self.undelivered.len() {
            let (index, node) = (self.rng.random_range(0..self.undelivered.len()), self.awake());
            let is_taken = self.undelivered[index].deliver(&self.nodes[node].hook(), SECRET) == 202;
            if is_taken && self.rng.random_ratio(2, 3) {
                self.undelivered.swap_remove(index);
            }
        }
        self.undelivered.is_empty()
    }

    /// Waits until at most so many jobs are left.
    fn wait_for_room(&mut self, jobs: f64) {
        let start = Instant::now();
        loop {
            let node = self.awake();
            let node = &self.nodes[node];
            if node.as_admin("/metrics").status == 200
                && node.metric(&[r#"queue{state="queued""#, r#"queue{state="running""#]) <= jobs
            {
                return;
            }
            assert!(
                start.elapsed() < Duration::from_secs(300),
                "the queue is stuck: {}",
                node.api("/jobs")
            );
            std::thread::sleep(Duration::from_millis(100));
            self.deliver(usize::MAX);
        }
    }

    fn kill(&mut self) -> &'static str {
        let node = self.awake();
        self.nodes[node].kill();
        self.nodes[node] = self.bot.node(&format!("node-{node}"));
        "kills"
    }

    fn freeze(&mut self) -> &'static str {
        if self.frozen.is_some() {
            return self.kill();
        }
        let node = self.awake();
        self.nodes[node].signal("STOP");
        self.frozen = Some((node, Instant::now() + LEASE.mul_f64(self.rng.random_range(1.1..2.0))));
        "freezes"
    }

    fn check(&self) {
        assert_eq!(
            self.nodes[0].metric(&[r#"queue{state="parked""#]),
            0.0,
            "{}",
            self.nodes[0].api("/jobs")
        );
        for (number, heads) in &self.heads {
            let (pull, last) = (self.bot.github.pull(*number), heads.last().unwrap());
            let reviews = pull.reviews().into_iter().filter(|review| review["commit_id"] == **last);
            assert_eq!(
                (reviews.count(), pull.said().len()),
                (1, 1),
                "#{number}: {:#?}",
                pull.said()
            );
            let comments = pull.review_comments();
            let paths: BTreeSet<_> =
                comments.iter().map(|comment| comment["path"].as_str()).collect();
            assert_eq!(
                (comments.len(), paths.len()),
                (heads.len(), heads.len()),
                "#{number}: {comments:#?}"
            );
            assert_eq!(pull.check_state(), "neutral", "#{number}");
            for runs in heads.iter().map(|head| self.bot.github.check_runs(head)) {
                assert!(
                    runs.len() <= 1 && runs.iter().all(|run| run["status"] == "completed"),
                    "#{number}: {runs:#?}"
                );
            }
        }
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn three_nodes_on_postgresql_review_each_last_head_once() {
    let cluster = Cluster::start();
    let (mut storm, mut turn) = (Storm::new(&cluster.url()), 0);
    storm.nodes = (0..3).map(|node| storm.bot.node(&format!("node-{node}"))).collect();
    storm.run(|storm| {
        turn += 1;
        match turn % 5 {
            1 | 4 => storm.freeze(),
            3 => {
                cluster.crash();
                "database crashes"
            }
            _ => storm.kill(),
        }
    });
}

#[test]
#[ignore = "takes a minute"]
fn one_node_on_sqlite_reviews_each_last_head_once() {
    let (mut storm, mut turn) = (Storm::new(""), 0);
    storm.nodes.push(storm.bot.node("node-0"));
    storm.run(|storm| {
        turn += 1;
        if turn % 4 != 2 {
            return storm.kill();
        }
        storm.nodes[0].signal("STOP");
        std::thread::sleep(LEASE.mul_f64(1.1));
        storm.nodes[0].signal("CONT");
        "freezes"
    });
}

#[test]
#[ignore = "needs a mount namespace"]
fn one_node_whose_disk_keeps_filling_reviews_each_last_head_once() {
    let mut storm = Storm::new("");
    let (node, disk) = storm.bot.node_on_a_small_disk();
    storm.nodes.push(node);
    let filler = disk.join("filler");
    storm.run(|storm| {
        assert!(std::fs::write(&filler, vec![0; 64 << 20]).is_err());
        for _ in 0..storm.rng.random_range(5..30) {
            storm.deliver(2);
            std::thread::sleep(Duration::from_millis(100));
        }
        std::fs::remove_file(&filler).unwrap();
        "full disks"
    });
}
