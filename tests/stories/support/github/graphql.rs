//! As much GraphQL as threads and issues need. An answer holds only the fields that were selected.

use apollo_compiler::ast::{self, Definition, Document, Field, OperationType, Selection};
use serde_json::{Map, Value, json};

use super::State;
use super::call::{Call, Outcome, ok, text};
use super::comments::Comment;
use super::shapes::with;

/// The `type` and `message` of an error.
type Failure = (&'static str, String);

/// What a field is asked of.
#[derive(Clone)]
enum Node {
    Query,
    Mutation,
    Repository,
    Pull(u64),
    /// Its fields are known whatever their arguments.
    Data(Value),
}

struct Run<'a> {
    state: &'a mut State,
    call: &'a Call,
    errors: Vec<Value>,
}

pub(super) fn run(state: &mut State, call: &Call) -> Outcome {
    let document = Document::parse(text(&call.body["query"]), "query").ok();
    let Some([Definition::OperationDefinition(operation)]) =
        document.as_ref().map(|document| &document.definitions[..])
    else {
        state.violations.push(format!("not one GraphQL operation: {}", call.body["query"]));
        return ok(json!({"errors": [{"message": "Parse error"}]}));
    };
    for variable in &operation.variables {
        let needed = variable.ty.is_non_null() && variable.default_value.is_none();
        if needed && call.body["variables"][variable.name.as_str()].is_null() {
            let message = format!("Variable ${} was provided invalid value", variable.name);
            return ok(json!({"errors": [{"message": message}]}));
        }
    }
    let mutates = operation.operation_type == OperationType::Mutation;
    let mut run = Run { state, call, errors: Vec::new() };
    let data =
        run.select(if mutates { Node::Mutation } else { Node::Query }, &operation.selection_set);
    let errors = (!run.errors.is_empty()).then(|| json!({"errors": run.errors}));
    ok(with([json!({"data": data}), errors.unwrap_or_default()]))
}

fn missing(what: impl std::fmt::Display) -> Failure {
    ("NOT_FOUND", format!("Could not resolve to {what}."))
}

impl Run<'_> {
    fn select(&mut self, node: Node, selections: &[Selection]) -> Value {
        match node {
            Node::Data(Value::Array(list)) => {
                return list
                    .into_iter()
                    .map(|item| self.select(Node::Data(item), selections))
                    .collect();
            }
            Node::Data(leaf) if !leaf.is_object() => return leaf,
            _ => {}
        }
        let mut fields = Map::new();
        for selection in selections {
            let Selection::Field(field) = selection else {
                self.state.violations.push("the fake knows no GraphQL fragments".into());
                continue;
            };
            let key = field.alias.as_ref().unwrap_or(&field.name).to_string();
            let value = match self.resolve(&node, field) {
                Ok(node) => self.select(node, &field.selection_set),
                Err((kind, message)) => {
                    self.errors.push(json!({"type": kind, "path": [key], "message": message}));
                    Value::Null
                }
            };
            fields.insert(key, value);
        }
        fields.into()
    }

    fn evaluate(&self, value: &ast::Value) -> Value {
        match value {
            ast::Value::Variable(name) => self.call.body["variables"][name.as_str()].clone(),
            ast::Value::String(text) => json!(text),
            ast::Value::Int(number) => json!(number.try_to_i32().ok()),
            ast::Value::Object(fields) => {
                fields.iter().map(|(name, value)| (name.as_str(), self.evaluate(value))).collect()
            }
            _ => Value::Null,
        }
    }

    fn needs(&self, name: &str, level: &str) -> Result<(), Failure> {
        let refused = self.call.caller.needs(name, level);
        refused.map_err(|refusal| ("FORBIDDEN", text(&refusal.body["message"]).into()))
    }

    fn resolve(&mut self, node: &Node, field: &Field) -> Result<Node, Failure> {
        let args = field.arguments.iter().map(|arg| (arg.name.as_str(), self.evaluate(&arg.value)));
        let args: Value = args.collect();
        match (node, field.name.as_str()) {
            (Node::Query, "repository") => {
                let ours = args["owner"] == "acme" && args["name"] == "shop";
                let seen = ours && self.call.caller.may("metadata", "read");
                seen.then_some(Node::Repository).ok_or_else(|| missing("a Repository"))
            }
            (Node::Repository, "pullRequest") => {
                self.needs("pull_requests", "read")?;
                let number = args["number"].as_u64().filter(|n| self.state.pull(*n).is_ok());
                number.map(Node::Pull).ok_or_else(|| missing("a PullRequest"))
            }
            (Node::Repository, "issue") => {
                self.needs("issues", "read")?;
                let issue = args["number"].as_u64().and_then(|n| self.state.issue(n).ok());
                let issue =
                    issue.filter(|it| it.pull.is_none()).ok_or_else(|| missing("an Issue"))?;
                Ok(Node::Data(json!({"lastEditedAt": issue.edited})))
            }
            (Node::Pull(number), "reviewThreads") => {
                let firsts = self.state.comments_on(*number, true).filter(|c| c.parent.is_none());
                page(firsts.map(|first| self.thread(first)).collect(), &args)
            }
            (Node::Mutation, name @ ("resolveReviewThread" | "unresolveReviewThread")) => {
                self.set_resolved(text(&args["input"]["threadId"]), name.starts_with("resolve"))
            }
            (Node::Data(Value::Object(data)), name) if data.contains_key(name) => match &data[name]
            {
                Value::Array(list) if name == "comments" => page(list.clone(), &args),
                value => Ok(Node::Data(value.clone())),
            },
            (_, name) => {
                self.state.violations.push(format!("the fake has no GraphQL field {name}"));
                Err(missing(name))
            }
        }
    }

    fn set_resolved(&mut self, thread: &str, resolved: bool) -> Result<Node, Failure> {
        let named = |c: &&Comment| c.is_inline() && format!("PRRT_{}", c.thread()) == thread;
        let first = self.state.comments.iter().find(named);
        let id =
            first.ok_or_else(|| missing(format!("a node with the global id of '{thread}'")))?.id;
        self.needs("contents", "write")?;
        self.state.resolve(id, self.call.caller.login(), resolved);
        Ok(Node::Data(json!({"thread": self.thread(self.state.comment(id).unwrap())})))
    }

    fn thread(&self, first: &Comment) -> Value {
        // Here a bot goes by its bare slug, and a BigInt is a string.
        let actor = |login: &str| json!({"login": login.trim_end_matches("[bot]")});
        let comment = |c: &Comment| {
            let (id, author) = (format!("PRRC_{}", c.id), actor(&c.author));
            json!({"id": id, "fullDatabaseId": c.id.to_string(), "author": author, "body": c.body})
        };
        let comments = self.state.comments.iter().filter(|c| c.thread() == first.id).map(comment);
        json!({
            "id": format!("PRRT_{}", first.id), "isResolved": first.resolver.is_some(),
            "resolvedBy": first.resolver.as_deref().map(actor),
            "isOutdated": first.anchor["line"].is_null(), "comments": comments.collect::<Value>(),
        })
    }
}

/// The connection that `first` and `after` cut from `nodes`.
fn page(nodes: Vec<Value>, args: &Value) -> Result<Node, Failure> {
    let first = match args["first"].as_u64() {
        Some(first @ ..=100) => first as usize,
        Some(_) => {
            return Err(("EXCESSIVE_PAGINATION", "The `first` limit is 100 records.".into()));
        }
        None => return Err(("MISSING_PAGINATION_BOUNDARIES", "You must provide `first`.".into())),
    };
    let start =
        args["after"].as_str().map_or(Some(0), |at| at.strip_prefix("cursor:")?.parse().ok());
    let start = start.filter(|start| *start <= nodes.len());
    let start = start.ok_or(("INVALID_CURSOR_ARGUMENTS", "Not a valid cursor.".into()))?;
    let end = nodes.len().min(start + first);
    let cursor = (start < end).then(|| format!("cursor:{end}"));
    Ok(Node::Data(json!({
        "nodes": nodes[start..end], "totalCount": nodes.len(),
        "pageInfo": {"hasNextPage": end < nodes.len(), "endCursor": cursor},
    })))
}
