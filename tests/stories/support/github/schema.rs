//! Holds requests and answers against GitHub's own schemas, if the environment names them.
//!
//! `TEST_GITHUB_OPENAPI` is `generated/api.github.com.json` of `@octokit/openapi`, and
//! `TEST_GITHUB_GRAPHQL` is `schema.graphql` of `@octokit/graphql-schema`.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};

use apollo_compiler::request::coerce_variable_values;
use apollo_compiler::validation::Valid;
use apollo_compiler::{ExecutableDocument, Schema};
use jsonschema::Validator;
use serde_json::{Value, json};

use super::call::{Answer, items, keys, text};
use super::rest::Request;
use super::routes::fit;

/// Where the document forbids a null that GitHub sends: a deleted fork, an outdated comment.
const NULLABLE: [&str; 5] = [
    "pull-request/properties/head/properties/repo",
    "pull-request-simple/properties/head/properties/repo",
    "pull-request-review-comment/properties/line",
    "pull-request-review-comment/properties/position",
    "review-comment/properties/line",
];
const JSON: &str = "application/json";

fn named_file(variable: &str) -> Option<String> {
    let path = std::env::var_os(variable).filter(|path| !path.is_empty())?;
    Some(std::fs::read_to_string(path).expect(variable))
}

static OPENAPI: LazyLock<Option<OpenApi>> =
    LazyLock::new(|| named_file("TEST_GITHUB_OPENAPI").map(|json| OpenApi::new(&json)));

static GRAPHQL: LazyLock<Option<Valid<Schema>>> = LazyLock::new(|| {
    let parsed = Schema::parse(named_file("TEST_GITHUB_GRAPHQL")?, "schema.graphql");
    Some(Valid::assume_valid(parsed.unwrap_or_else(|flawed| flawed.partial)))
});

pub(super) fn violations(request: &Request, answer: &Answer) -> Vec<String> {
    let problems = match &*request.path {
        "/graphql" => GRAPHQL.iter().filter_map(|schema| graphql(schema, request).err()).collect(),
        _ => OPENAPI.as_ref().map_or_else(Vec::new, |api| api.check(request, answer)),
    };
    problems
        .iter()
        .map(|problem| format!("{} {}: {problem}", request.method, request.path))
        .collect()
}

fn graphql(schema: &Valid<Schema>, request: &Request) -> Result<(), String> {
    let body = request.json().unwrap_or_default();
    let document = ExecutableDocument::parse_and_validate(schema, text(&body["query"]), "query");
    let document = document.map_err(|flawed| flawed.errors.to_string())?;
    let operation = document.operations.get(None).map_err(|e| e.message().to_string())?;
    let variables = serde_json::from_value(body["variables"].clone()).unwrap_or_default();
    coerce_variable_values(schema, operation, &variables).map_err(|e| e.message().to_string())?;
    Ok(())
}

struct OpenApi {
    document: Value,
    /// By operation and part, compiled when first needed.
    validators: Mutex<HashMap<String, Arc<Validator>>>,
}

impl OpenApi {
    fn new(json: &str) -> Self {
        let mut document: Value = serde_json::from_str(json).unwrap();
        let schemas = &mut document["components"]["schemas"];
        for place in NULLABLE {
            schemas.pointer_mut(&format!("/{place}")).expect(place)["nullable"] = true.into();
        }
        // The document wants an account to be a user and an enterprise at once.
        let account = &mut schemas["installation"]["properties"]["account"];
        *account = json!({"anyOf": account["allOf"]});
        Self { document, validators: Mutex::default() }
    }

    fn follow<'a>(&'a self, value: &'a Value) -> &'a Value {
        value["$ref"].as_str().map_or(value, |to| self.document.pointer(&to[1..]).expect(to))
    }

    /// `schema` as plain JSON Schema. If `closed`, an object takes no field that it does not name.
    fn plain(&self, schema: &Value, closed: bool) -> Value {
        let source = self.follow(schema);
        let mut plain = source.clone();
        for name in keys(&source["properties"]) {
            plain["properties"][name] = self.plain(&source["properties"][name], closed);
        }
        for key in ["items", "additionalProperties"].into_iter().filter(|k| source[k].is_object()) {
            plain[key] = self.plain(&source[key], closed);
        }
        for key in ["allOf", "anyOf", "oneOf"].into_iter().filter(|key| source[key].is_array()) {
            plain[key] = items(&source[key]).iter().map(|part| self.plain(part, false)).collect();
        }
        if closed && source["properties"].is_object() && source["additionalProperties"].is_null() {
            plain["additionalProperties"] = false.into();
        }
        match schema["nullable"] == true || source["nullable"] == true {
            true => json!({"if": {"type": "null"}, "else": plain}),
            false => plain,
        }
    }

    /// The operation that fits `request` with the fewest parameters.
    fn operation(&self, request: &Request) -> Option<&Value> {
        let (paths, method) = (&self.document["paths"], request.method.as_str().to_lowercase());
        let fitting = keys(paths).filter_map(|path| {
            Some((paths[path].get(&method)?, fit(path, &request.path)?.len(), path.len()))
        });
        Some(fitting.min_by_key(|(_, args, length)| (*args, std::cmp::Reverse(*length)))?.0)
    }

    fn check(&self, request: &Request, answer: &Answer) -> Vec<String> {
        let Some(operation) = self.operation(request) else { return vec!["no such route".into()] };
        let mut problems = Vec::new();
        let mut hold = |part: &str, schema: &Value, value: &Value| {
            let key = format!("{} {part}", operation["operationId"]);
            let validator = self.validator(key, schema, part == "body");
            let errors = validator.iter_errors(value);
            problems.extend(errors.map(|e| format!("{part}{}: {e}", e.instance_path())));
        };
        // The schema that nothing fits, for what the operation does not have.
        let absent = json!({"not": {}});
        let or_absent =
            |schema: &Value| if schema.is_null() { absent.clone() } else { schema.clone() };
        for (name, value) in &request.query {
            let mut parameters = items(&operation["parameters"]).iter().map(|p| self.follow(p));
            let parameter = parameters.find(|p| p["in"] == "query" && p["name"] == **name);
            let schema = parameter.map_or(&absent, |parameter| self.follow(&parameter["schema"]));
            let typed = serde_json::from_str(value).ok().filter(|_| schema["type"] != "string");
            hold(&format!("query {name}"), schema, &typed.unwrap_or_else(|| json!(value)));
        }
        let body = self.follow(&operation["requestBody"]);
        if !request.body.is_empty() || body["required"] == true {
            let sent = request.json().unwrap_or_default();
            hold("body", &or_absent(&body["content"][JSON]["schema"]), &sent);
        }
        if (200..300).contains(&answer.status) {
            let response = self.follow(&operation["responses"][answer.status.to_string()]);
            let schema = or_absent(&response["content"][JSON]["schema"]);
            hold(&format!("answer {}", answer.status), &schema, &answer.body);
        }
        problems
    }

    fn validator(&self, key: String, schema: &Value, closed: bool) -> Arc<Validator> {
        let compile = || {
            let options = jsonschema::draft7::options().should_validate_formats(true);
            Arc::new(options.build(&self.plain(schema, closed)).unwrap())
        };
        self.validators.lock().unwrap().entry(key).or_insert_with(compile).clone()
    }
}
