//! Stories told through the built binary. Only the network is faked: git is real.
//!
//! Tests in `faults`, `gitea`, `nodes`, `proofs`, `sandbox` and `services` need programs that `.ci/run` installs, and run with
//! `--ignored`.

mod access;
mod action;
mod autofix;
mod bad_input;
mod bench;
mod browsing;
mod commands;
mod context;
mod diffs;
mod faults;
mod fixing;
mod gate;
mod gitea;
mod inputs;
mod issues;
mod jury;
mod learning;
mod locate;
mod mining;
mod models;
mod money;
mod nodes;
mod output;
mod posting;
mod proofs;
mod prose_rules;
mod providers;
mod pushes;
mod resolution;
mod roster;
mod sandbox;
mod scan;
mod services;
mod serving;
mod settings;
mod setup;
mod shipping;
mod spending;
mod standing_scan;
mod structural_rules;
mod support;
mod trust;
