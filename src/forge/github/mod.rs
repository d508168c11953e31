//! What only GitHub has: Apps, signing in through one, GraphQL, and the shape of its webhooks.

pub(super) mod app;
mod sign_in;
pub(super) mod threads;
pub mod webhook;

pub use app::{Registration, manifest};
pub use sign_in::{Person, SignIn};
