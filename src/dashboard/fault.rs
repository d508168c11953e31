//! Why a request was not served: as JSON for a script, and as a page for a browser.

use axum::Json;
use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};

use super::notice;

pub(super) type Reply<T = Response> = Result<T, Fault>;

#[derive(Clone, Debug)]
pub(super) enum Fault {
    Anonymous,
    /// It does not exist, or may not be seen. Nobody is told which.
    NotFound,
    Forbidden(&'static str),
    Invalid(String),
    Internal,
}

impl From<anyhow::Error> for Fault {
    fn from(error: anyhow::Error) -> Self {
        tracing::error!(error = format!("{error:#}"), "could not serve a request");
        Self::Internal
    }
}

impl Fault {
    fn parts(&self) -> (StatusCode, &'static str, &str) {
        match self {
            Self::Anonymous => (
                StatusCode::UNAUTHORIZED,
                "Not signed in",
                "Sign in, or send the admin token as a bearer token.",
            ),
            Self::NotFound => (
                StatusCode::NOT_FOUND,
                "Not found",
                "There is no such page, or you have no access to it.",
            ),
            Self::Forbidden(why) => (StatusCode::FORBIDDEN, "Not allowed", why),
            Self::Invalid(why) => (StatusCode::BAD_REQUEST, "That did not work", why),
            Self::Internal => (
                StatusCode::INTERNAL_SERVER_ERROR,
                "Something went wrong",
                "The server's log says what.",
            ),
        }
    }
}

impl IntoResponse for Fault {
    fn into_response(self) -> Response {
        let (status, _, text) = self.parts();
        (status, axum::Extension(self.clone()), Json(serde_json::json!({"error": text})))
            .into_response()
    }
}

/// Turns a fault into a page for a browser, and keeps every answer out of caches.
pub(super) async fn dress(request: Request, next: Next) -> Response {
    let accepts = request.headers().get(header::ACCEPT).and_then(|value| value.to_str().ok());
    let is_browser = accepts.is_some_and(|kinds| kinds.contains("text/html"));
    let wanted = request
        .uri()
        .path_and_query()
        .filter(|_| request.method().is_safe())
        .map(ToString::to_string);
    let response = next.run(request).await;
    let mut response = match response.extensions().get::<Fault>().filter(|_| is_browser) {
        Some(Fault::Anonymous) => {
            let query = url::form_urlencoded::Serializer::new(String::new())
                .extend_pairs(wanted.map(|path| ("next", path)))
                .finish();
            Redirect::to(&format!("/login?{query}")).into_response()
        }
        Some(fault) => {
            let (status, title, text) = fault.parts();
            notice(status, title, text)
        }
        None => response,
    };
    response
        .headers_mut()
        .insert(header::CACHE_CONTROL, header::HeaderValue::from_static("no-store"));
    response
        .headers_mut()
        .insert(header::X_CONTENT_TYPE_OPTIONS, header::HeaderValue::from_static("nosniff"));
    response
}
