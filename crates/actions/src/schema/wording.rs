//! The validator's errors, reworded to say what to write instead.

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::paths::LocationSegment;
use serde_json::Value;

use super::shape::{Shape, declared_types, type_of};
use crate::Problem;
use crate::limits::MAX_PROBLEMS;
use crate::problem::{clip, field_path, list};

/// At least one problem for `error`, which was found somewhere in `whole`.
pub(super) fn explain(
    error: &ValidationError<'_>,
    whole: &Value,
    root: &Shape<'_>,
) -> Vec<Problem> {
    let (path, value, shape) = locate(error, whole, root);
    let wanted = |what: String| format!("must be {what}, not {}", clip(&value.to_string()));
    let message = match error.kind() {
        Kind::Required { property } => {
            let name = property.as_str().unwrap_or_default();
            let message = match expectation(&shape.field(name)) {
                Some(what) => format!("this required field is missing; it must be {what}"),
                None => "this required field is missing".to_owned(),
            };
            return vec![Problem::at(field_path(&path, name), message)];
        }
        Kind::AdditionalProperties { unexpected } | Kind::UnevaluatedProperties { unexpected } => {
            return unknown_fields(&path, unexpected, &shape);
        }
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            if let Some(errors) = closest_option(error, context) {
                return errors.iter().flat_map(|error| explain(error, whole, root)).collect();
            }
            expectation(&shape).map_or_else(|| generic(error), wanted)
        }
        Kind::Type { .. } => match expectation(&shape) {
            Some(what) if !shape.allows(type_of(value)) => wanted(what),
            _ => generic(error),
        },
        Kind::Enum { options } => wanted(one_of(options.as_array().into_iter().flatten())),
        Kind::Constant { expected_value } => wanted(clip(&expected_value.to_string())),
        Kind::Minimum { limit } => wanted(format!("at least {limit}")),
        Kind::Maximum { limit } => wanted(format!("at most {limit}")),
        Kind::ExclusiveMinimum { limit } => wanted(format!("more than {limit}")),
        Kind::ExclusiveMaximum { limit } => wanted(format!("less than {limit}")),
        Kind::MinLength { limit: 1 } | Kind::MinItems { limit: 1 } => {
            "must not be empty".to_owned()
        }
        Kind::FalseSchema => "is not allowed; leave it out".to_owned(),
        _ => generic(error),
    };
    vec![Problem::at(path, message)]
}

/// The field path of an error, with the value and the shape found there.
fn locate<'v, 's>(
    error: &ValidationError<'_>,
    whole: &'v Value,
    root: &Shape<'s>,
) -> (String, &'v Value, Shape<'s>) {
    let mut place = (String::new(), whole, root.clone());
    for segment in error.instance_path().segments() {
        let (path, value, shape) = &place;
        place = match segment {
            LocationSegment::Index(index) if value.is_array() => {
                (format!("{path}[{index}]"), &value[index], shape.item())
            }
            name => {
                let name = name.to_string();
                (field_path(path, &name), &value[&name], shape.field(&name))
            }
        };
    }
    place
}

fn unknown_fields(path: &str, names: &[String], object: &Shape<'_>) -> Vec<Problem> {
    let message = match list(object.field_names()) {
        known if known.is_empty() => "unknown field; no fields are allowed here".to_owned(),
        known => format!("unknown field; the fields are: {known}"),
    };
    let names = names.iter().take(MAX_PROBLEMS);
    names.map(|name| Problem::at(field_path(path, name), &message)).collect()
}

/// The errors of the union's option that the value was most likely meant for.
fn closest_option<'e>(
    union: &ValidationError<'_>,
    options: &'e [Vec<ValidationError<'static>>],
) -> Option<&'e Vec<ValidationError<'static>>> {
    let is_other_kind_of_value = |error: &ValidationError<'_>| {
        error.instance_path().as_str() == union.instance_path().as_str()
            && matches!(error.kind(), Kind::Type { .. } | Kind::Enum { .. } | Kind::Constant { .. })
    };
    // A wrong constant is usually the tag of another variant.
    let distance = |errors: &&Vec<ValidationError<'_>>| {
        (errors.iter().any(|error| matches!(error.kind(), Kind::Constant { .. })), errors.len())
    };
    options
        .iter()
        .filter(|errors| !errors.is_empty() && !errors.iter().any(is_other_kind_of_value))
        .min_by_key(distance)
}

fn expectation(shape: &Shape<'_>) -> Option<String> {
    if let Some(values) = shape.allowed_values() {
        return (!values.is_empty()).then(|| one_of(values));
    }
    let mut phrases = Vec::new();
    for json_type in shape.nodes().flat_map(declared_types) {
        let phrase = match json_type {
            "string" => "a string",
            "integer" => "an integer",
            "number" => "a number",
            "boolean" => "true or false",
            "array" => "an array",
            "object" => "an object",
            _ => continue,
        };
        if !phrases.contains(&phrase) {
            phrases.push(phrase);
        }
    }
    (!phrases.is_empty()).then(|| phrases.join(" or "))
}

fn one_of<'v>(values: impl IntoIterator<Item = &'v Value>) -> String {
    format!("one of {}", list(values.into_iter().map(Value::to_string)))
}

/// The validator's own words, without the value, which may be huge.
fn generic(error: &ValidationError<'_>) -> String {
    error.masked_with("the value").to_string()
}
