//! The API's description, from the same types that its routes use.

use axum::Json;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::actions::{NewMode, NewResolution, NewRun, NewTeam, Revision};
use super::api::{Page, Repository, ReviewDetail};
use super::choice::Choice;
use super::experiments::Trial;
use super::figures::Stats;
use super::scans::Scan;
use crate::store::{FindingRow, FixRow, JobRow, Learned, ReviewRow, Team};

struct Description {
    schemas: SchemaGenerator,
    paths: Map<String, Value>,
}

impl Description {
    fn json<T: JsonSchema>(&mut self) -> Value {
        json!({"application/json": {"schema": self.schemas.subschema_for::<T>()}})
    }

    fn add(&mut self, method: &str, path: &str, mut operation: Value) {
        let names = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        let in_path = |name: &str| json!({"name": name, "in": "path", "required": true, "schema": {"type": if name == "id" { "integer" } else { "string" }}});
        let mut parameters: Vec<Value> = names.map(in_path).collect();
        if method == "get" && parameters.is_empty() {
            let choice = schemars::schema_for!(Choice).to_value();
            let fields = choice["properties"].as_object().into_iter().flatten();
            parameters.extend(fields.map(|(name, field)| json!({"name": name, "in": "query", "description": field["description"], "schema": {"type": "string"}})));
        }
        operation["parameters"] = parameters.into();
        operation["responses"]["4XX"] = json!({"description": "`error` says why."});
        self.paths.entry(format!("/api/v1{path}")).or_insert(json!({}))[method] = operation;
    }

    fn get<T: JsonSchema>(&mut self, path: &str, summary: &str) {
        let content = self.json::<T>();
        self.add("get", path, json!({"summary": summary, "responses": {"200": {"description": summary, "content": content}}}));
    }

    fn post(&mut self, path: &str, summary: &str, body: Option<Value>) {
        let mut operation =
            json!({"summary": summary, "responses": {"204": {"description": "Done."}}});
        body.into_iter().for_each(|content| {
            operation["requestBody"] = json!({"required": true, "content": content})
        });
        self.add("post", path, operation);
    }

    fn post_with<T: JsonSchema>(&mut self, path: &str, summary: &str) {
        let body = self.json::<T>();
        self.post(path, summary, Some(body));
    }
}

pub(super) async fn describe() -> Json<Value> {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut api = Description { schemas: settings.into_generator(), paths: Map::new() };
    api.get::<Stats>("/stats", "The resolution rate, and what it cost");
    api.get::<Page<FindingRow>>("/findings", "Findings");
    let csv =
        json!({"description": "CSV", "content": {"text/csv": {"schema": {"type": "string"}}}});
    api.add(
        "get",
        "/findings.csv",
        json!({"summary": "Every finding that the filters leave", "responses": {"200": csv}}),
    );
    api.post_with::<NewResolution>("/findings/{id}/resolution", "Corrects a judgement");
    api.get::<Page<ReviewRow>>("/reviews", "Reviews");
    api.get::<ReviewDetail>("/reviews/{id}", "One review");
    api.get::<Page<FixRow>>("/fixes", "Requests for fixes");
    api.get::<Vec<Scan>>("/scans", "The last scan of each repository");
    api.post_with::<NewRun>("/fixes/{id}/run", "Tries the issue of a request again");
    api.get::<Vec<Repository>>("/repositories", "Repositories");
    api.post_with::<NewMode>(
        "/repositories/{owner}/{name}/mode",
        "Turns a repository off, to shadow or on",
    );
    api.get::<Vec<Learned>>("/rules", "Learned rules");
    api.post_with::<Revision>("/rules/{id}", "Edits, accepts or switches off a learned rule");
    api.get::<Vec<Team>>("/teams", "Teams");
    api.post_with::<NewTeam>("/teams", "Makes, replaces or removes a team");
    api.get::<Vec<Trial>>("/experiments", "The variants, compared");
    api.get::<Vec<JobRow>>("/jobs", "The first hundred jobs");
    api.post("/jobs/{id}/retry", "Tries a parked job again", None);
    api.post("/jobs/{id}/discard", "Removes a parked job", None);
    Json(json!({
        "openapi": "3.1.0",
        "info": {"title": "bugjury", "version": env!("CARGO_PKG_VERSION")},
        "security": [{"adminToken": []}],
        "paths": api.paths,
        "components": {
            "securitySchemes": {"adminToken": {"type": "http", "scheme": "bearer"}},
            "schemas": api.schemas.take_definitions(true),
        },
    }))
}
