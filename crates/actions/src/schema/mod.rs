//! JSON Schema validation, with errors that a model can act on.

mod expansion;
mod shape;
mod wording;

use std::sync::OnceLock;

use jsonschema::Validator;
use serde_json::Value;

use crate::Problem;
use crate::limits::{MAX_PROBLEMS, MAX_SUBSCHEMAS};
use crate::problem::clip;
pub(crate) use shape::{Shape, declared_types};

/// A JSON Schema, compiled once, when it is first used.
#[derive(Debug)]
pub struct Schema {
    source: Value,
    validator: OnceLock<Result<Validator, String>>,
}

impl Schema {
    /// Keeps the schema without looking at it. References to other documents are never fetched.
    pub fn new(schema: Value) -> Self {
        Self { source: schema, validator: OnceLock::new() }
    }

    /// What is wrong with `value`; empty when it is valid. An invalid schema accepts nothing.
    pub fn check(&self, value: &Value) -> Vec<Problem> {
        let validator = match self.validator() {
            Ok(validator) => validator,
            Err(problem) => return vec![problem],
        };
        if validator.is_valid(value) {
            return Vec::new();
        }
        let errors = validator.iter_errors(value);
        let problems = errors.flat_map(|error| wording::explain(&error, value, &self.shape()));
        problems.take(MAX_PROBLEMS).collect()
    }

    /// Why no value can be checked: the schema is invalid, or refers to another document.
    pub fn check_itself(&self) -> Option<Problem> {
        self.validator().err()
    }

    fn validator(&self) -> Result<&Validator, Problem> {
        self.validator.get_or_init(|| compile(&self.source)).as_ref().map_err(Problem::whole)
    }

    pub(crate) fn source(&self) -> &Value {
        &self.source
    }

    pub(crate) fn shape(&self) -> Shape<'_> {
        Shape::of(&self.source)
    }
}

fn compile(schema: &Value) -> Result<Validator, String> {
    if expansion::is_excessive(schema) {
        return Err(format!(
            "the tool cannot be used, because its own schema's references expand to more than \
             {MAX_SUBSCHEMAS} choices for one value"
        ));
    }
    // Features are unified across a build, so fetching is refused here and not left to them.
    jsonschema::options().offline().build(schema).map_err(|error| {
        let reason = clip(&error.to_string());
        format!("the tool cannot be used, because its own schema is invalid: {reason}")
    })
}
