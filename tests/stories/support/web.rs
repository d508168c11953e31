//! Plain HTTP requests, as a script or a browser would make them. No redirect is followed.

use std::sync::LazyLock;

use axum::http::{HeaderMap, Method};
use tokio::runtime::Runtime;

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Answer {
    #[track_caller]
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).unwrap_or_else(|| panic!("no {name}: {self:#?}")).to_str().unwrap()
    }

    /// The value of the HTML attribute that `start` leads up to.
    #[track_caller]
    pub fn attribute(&self, start: &str) -> String {
        let value =
            self.text.split(start).nth(1).unwrap_or_else(|| panic!("no {start}: {}", self.text));
        value.split('"').next().unwrap().replace("&#34;", "\"").replace("&#38;", "&")
    }
}

pub fn request(
    method: Method,
    url: &str,
    headers: &[(&str, &str)],
    body: impl Into<reqwest::Body>,
) -> Answer {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
    let client = reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .redirect(reqwest::redirect::Policy::none());
    let request = client.build().unwrap().request(method, url).body(body);
    let request =
        headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    RUNTIME.block_on(async {
        let response = request.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Answer { status, headers, text: response.text().await.unwrap() }
    })
}

pub fn get(url: &str, headers: &[(&str, &str)]) -> Answer {
    request(Method::GET, url, headers, "")
}

pub fn post_form(url: &str, headers: &[(&str, &str)], fields: &[(&str, &str)]) -> Answer {
    let body = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    request(
        Method::POST,
        url,
        &[headers, &[("content-type", "application/x-www-form-urlencoded")]].concat(),
        body,
    )
}
