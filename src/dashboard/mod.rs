//! The dashboard and its API. Pages are rendered on the server, and load nothing from elsewhere.
//! Every handler takes a [`viewer::Viewer`], so no data is open, and asks the store under that
//! viewer's access.

mod actions;
mod api;
mod chart;
mod choice;
mod experiments;
mod export;
mod fault;
mod figures;
mod findings;
mod fixes;
mod format;
mod frame;
mod openapi;
mod operations;
mod overview;
mod reviews;
mod rules;
mod scans;
mod sign_in;
mod viewer;
mod web;

use std::sync::Arc;

use axum::Router;
use axum::middleware::from_fn;
use axum::routing::{get, post};
use tokio::sync::SetOnce;
pub use web::{is_admin, is_same, notice, origin, page, random_token};

use crate::bot::Bot;
use crate::config::Settings;
use crate::store::Store;

/// What the database keeps the public URL under, if set-up was given one.
pub const PUBLIC_URL: &str = "public url";

/// What the pages are made from.
#[derive(Clone)]
pub struct Dashboard {
    /// The operator's settings.
    pub settings: Arc<Settings>,
    /// The database.
    pub store: Store,
    /// The bot, once there is an App or a token.
    pub bot: Arc<SetOnce<Arc<Bot>>>,
    /// Whether jobs are being run.
    pub can_review: bool,
}

impl Dashboard {
    /// Its routes.
    pub fn routes(self) -> Router {
        let api = Router::new()
            .route("/openapi.json", get(openapi::describe))
            .route("/stats", get(api::stats))
            .route("/findings", get(api::findings))
            .route("/findings.csv", get(export::findings))
            .route("/findings/{id}/resolution", post(actions::correct))
            .route("/reviews", get(api::reviews))
            .route("/reviews/{id}", get(api::review))
            .route("/repositories", get(api::repositories))
            .route("/repositories/{owner}/{name}/mode", post(actions::set_mode))
            .route("/rules", get(api::rules))
            .route("/rules/{id}", post(actions::revise_rule))
            .route("/teams", get(api::teams).post(actions::set_team))
            .route("/experiments", get(api::experiments))
            .route("/fixes", get(api::fixes))
            .route("/scans", get(scans::json))
            .route("/fixes/{id}/run", post(actions::run_issue))
            .route("/jobs", get(api::jobs))
            .route("/jobs/{id}/retry", post(actions::retry))
            .route("/jobs/{id}/discard", post(actions::discard));
        Router::new()
            .route("/", get(overview::everything))
            .route("/teams", get(overview::teams))
            .route("/teams/{name}", get(overview::team))
            .route("/findings", get(findings::list))
            .route("/findings/{id}", get(findings::one))
            .route("/reviews", get(reviews::list))
            .route("/reviews/{id}", get(reviews::one))
            .route("/reviews/{id}/transcripts/{name}", get(reviews::transcript))
            .route("/repositories", get(operations::repositories))
            .route("/rules", get(rules::list))
            .route("/rules/{id}", get(rules::one))
            .route("/experiments", get(experiments::compare))
            .route("/fixes", get(fixes::list))
            .route("/scans", get(scans::list))
            .route("/queue", get(operations::queue))
            .route("/login", get(sign_in::show))
            .route("/auth/github", get(sign_in::start))
            .route("/auth/callback", get(sign_in::finish))
            .route("/auth/token", post(sign_in::with_token))
            .route("/auth/logout", post(sign_in::leave))
            .nest("/api/v1", api)
            .fallback(async || fault::Fault::NotFound)
            .layer(from_fn(fault::dress))
            .with_state(self)
            .merge(web::assets())
    }
}
