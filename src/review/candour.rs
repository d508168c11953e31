//! Says what a reader must know about the models that really answered.

use super::Review;
use crate::budget::Usage;
use crate::model::{Model, Models};

/// Models below a billion parameters answer in the right form, and find nothing.
const LEAST_PARAMETERS: u64 = 1_000_000_000;

pub(super) fn disclose(models: &Models, usage: &Usage, review: &mut Review) {
    let has_answered = |model: &&Model| usage.models.contains_key(&model.endpoint().to_string());
    for model in models.reserves().filter(has_answered) {
        review
            .note(&format!("A model failed, so the fallback {} took its place.", model.endpoint()));
    }
    for model in models.all().into_iter().filter(has_answered) {
        let name = model.endpoint();
        if !model.has_tools() {
            review.note(&format!(
                "{name} cannot call tools, so it read only the diff and the code prepared for it."
            ));
        }
        if let Some(parameters) = model.parameters().filter(|&count| count < LEAST_PARAMETERS) {
            let millions = parameters / 1_000_000;
            review.fall_short(format!(
                "{name} has {millions} million parameters, too few to find bugs; use a larger model"
            ));
        }
    }
}
