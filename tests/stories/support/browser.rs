//! Real Chromium, through WebDriver.

use axum::http::Method;
use serde_json::{Value, json};

use super::{eventually, provided, web};

pub struct Browser {
    session: String,
}

fn send(method: Method, url: &str, body: Value) -> Value {
    let answer =
        web::request(method, url, &[("content-type", "application/json")], body.to_string());
    assert_eq!(answer.status, 200, "{url} {body}: {}", answer.text);
    serde_json::from_str::<Value>(&answer.text).unwrap()["value"].take()
}

impl Browser {
    pub fn start() -> Self {
        let mut args = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--no-proxy-server",
            "--disable-sync",
        ];
        args.extend([
            "--disable-background-networking",
            "--disable-component-update",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ]);
        let is_root =
            std::os::unix::fs::MetadataExt::uid(&tempfile::tempfile().unwrap().metadata().unwrap())
                == 0;
        args.extend(is_root.then_some("--no-sandbox"));
        let (driver, options) =
            (provided("TEST_WEBDRIVER"), json!({"goog:chromeOptions": {"args": args}}));
        let session = send(
            Method::POST,
            &format!("{driver}/session"),
            json!({"capabilities": {"alwaysMatch": options}}),
        );
        Self { session: format!("{driver}/session/{}", session["sessionId"].as_str().unwrap()) }
    }

    fn post(&self, path: &str, body: Value) -> Value {
        send(Method::POST, &format!("{}/{path}", self.session), body)
    }

    pub fn visit(&self, url: &str) {
        self.post("url", json!({"url": url}));
    }

    pub fn evaluate(&self, expression: &str) -> Value {
        self.post("execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    pub fn text(&self) -> String {
        self.evaluate("document.body.innerText").as_str().unwrap().to_owned()
    }

    fn element(&self, xpath: &str) -> String {
        let found = self.post("element", json!({"using": "xpath", "value": xpath}));
        format!("element/{}", found.as_object().unwrap().values().next().unwrap().as_str().unwrap())
    }

    /// Types into the field `name`. In a list, that chooses the option.
    pub fn fill(&self, name: &str, text: &str) {
        self.post(
            &format!("{}/value", self.element(&format!("//*[@name='{name}']"))),
            json!({"text": text}),
        );
    }

    /// Presses Enter on the link or button `label`, and waits for the next page.
    pub fn press(&self, label: &str) {
        self.evaluate("window.isOld = true");
        let element =
            self.element(&format!("//*[self::a or self::button][contains(., '{label}')]"));
        self.post(&format!("{element}/value"), json!({"text": "\u{e007}"}));
        eventually("the next page", || {
            self.evaluate("!window.isOld && document.readyState == 'complete'") == true
        });
    }

    /// Makes the page `width` pixels wide, as on a phone.
    pub fn narrow(&self, width: u32) {
        let params = json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": true});
        self.post(
            "goog/cdp/execute",
            json!({"cmd": "Emulation.setDeviceMetricsOverride", "params": params}),
        );
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        web::request(Method::DELETE, &self.session, &[], "");
    }
}
