//! The pages, which are rendered on the server and load nothing from elsewhere.

mod web;

pub use web::{assets, is_admin, is_same, notice, origin, page, random_token};
