//! Tests against things that `.ci/run` installs. Each fails if its service is missing.

use crate::support::*;

fn provided(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; run .ci/run"))
}

#[test]
#[ignore = "needs the SARIF schema"]
fn sarif_passes_its_schema() {
    let schema = std::fs::read_to_string(provided("TEST_SARIF_SCHEMA")).unwrap();
    // A stray bracket makes one of the published patterns invalid.
    let schema = serde_json::from_str(&schema.replace("{2}]?$", "{2}$")).unwrap();
    let schema = jsonschema::options().should_validate_formats(true).build(&schema).unwrap();
    let format = ["--format", "sarif"];
    let with =
        |model: Model| bugjury(&pager_change()).model(&model).run(&["review", "--format", "sarif"]);
    let logs = [
        crate::output::printed(&format),
        with(Model::finding(&[])),
        with(Model::new(|_| Reply::Refusal)),
    ];
    for log in logs.iter().map(Run::json) {
        schema.validate(&log).unwrap();
    }
}
