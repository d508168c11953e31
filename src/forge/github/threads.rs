//! Whether threads are resolved, which only GraphQL tells or changes.

use serde_json::{Map, Value, json};

use crate::forge::client::MAX_PAGES;
use crate::forge::{ForgeError, Repository, Thread};

const THREADS: &str = "query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 100, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes { id isResolved resolvedBy { login } comments(first: 1) { nodes { fullDatabaseId } } }
    }
  } }
}";

/// The threads of the pull request `number`.
pub async fn list(repo: &Repository<'_>, number: u64) -> Result<Vec<Thread>, ForgeError> {
    let ((owner, name), mut threads, mut after) = (repo.name.parts(), Vec::new(), Value::Null);
    for _ in 0..MAX_PAGES {
        let data = repo
            .client
            .graphql(
                THREADS,
                json!({"owner": owner, "name": name, "number": number, "after": after}),
            )
            .await?;
        let page = &data["repository"]["pullRequest"]["reviewThreads"];
        threads.extend(page["nodes"].as_array().into_iter().flatten().filter_map(thread));
        if page["pageInfo"]["hasNextPage"] != true {
            break;
        }
        after = page["pageInfo"]["endCursor"].clone();
    }
    Ok(threads)
}

/// Resolves `threads`, in one request.
pub async fn resolve(repo: &Repository<'_>, threads: &[&Thread]) -> Result<(), ForgeError> {
    let each =
        |write: fn(usize) -> String| (0..threads.len()).map(write).collect::<Vec<_>>().join(" ");
    let parameters = each(|n| format!("$t{n}: ID!"));
    let fields = each(|n| {
        format!("r{n}: resolveReviewThread(input: {{threadId: $t{n}}}) {{ thread {{ id }} }}")
    });
    let ids: Map<_, _> = threads
        .iter()
        .enumerate()
        .map(|(n, thread)| (format!("t{n}"), thread.node.clone().into()))
        .collect();
    repo.client
        .graphql(&format!("mutation({parameters}) {{ {fields} }}"), ids.into())
        .await
        .map(drop)
}

fn thread(node: &Value) -> Option<Thread> {
    // A `BigInt` comes as a string.
    let first = &node["comments"]["nodes"][0]["fullDatabaseId"];
    let resolver = || node["resolvedBy"]["login"].as_str().unwrap_or("ghost").to_owned();
    Some(Thread {
        node: node["id"].as_str()?.to_owned(),
        first: first.as_u64().or_else(|| first.as_str()?.parse().ok())?,
        resolved_by: (node["isResolved"] == true).then(resolver),
    })
}
