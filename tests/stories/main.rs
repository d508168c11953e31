//! Stories told through the built binary. Only the network is faked: git is real.
//!
//! Tests in `services` need programs that `.ci/run` installs, and run with `--ignored`.

mod bad_input;
mod context;
mod diffs;
mod inputs;
mod jury;
mod models;
mod money;
mod output;
mod posting;
mod prose_rules;
mod providers;
mod roster;
mod services;
mod settings;
mod structural_rules;
mod support;
mod trust;
