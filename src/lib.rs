//! bugjury reviews a change for real bugs: several model passes read it, vote on what they found,
//! and a validator tries to refute what is left.
//!
//! Each group of modules below imports only from the groups after it. `docs/architecture.md`
//! follows one pull request through them.

pub mod cli;

pub mod action;
pub mod bench;
pub mod dashboard;
pub mod doctor;
pub mod server;

pub mod bot;

pub mod docket;
pub mod forge;
pub mod report;
pub mod store;

pub mod fix;
pub mod locate;
pub mod question;
pub mod resolve;
pub mod review;
pub mod scan;

pub mod agent;

pub mod code;
pub mod git;
pub mod model;
pub mod proof;
pub mod rules;
pub mod sandbox;

pub mod budget;
pub mod config;
pub mod diff;
pub mod estimate;
pub mod finding;
pub mod redact;

#[cfg(test)]
mod fuzz;
