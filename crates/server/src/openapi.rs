//! The `OpenAPI` description, made from the same declarations as the routes.

use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform};
use schemars::{Schema, SchemaGenerator};
use senota_api::{
    ARTIFACT, EXPORT, ExportFormat, Frame, ListEvents, Operation, PREFIX, Refusal, Route,
};
use serde_json::{Map, Value, json};

use crate::routes::OPENAPI;
use crate::table::{Entry, TABLE};

const REFUSALS: [(&str, &str); 13] = [
    ("400", "The request does not meet its schema."),
    ("401", "The token is missing, unknown, revoked or expired."),
    ("402", "A spending cap is reached."),
    ("403", "The token's level or scope is not enough, or Host or Origin is foreign."),
    ("404", "There is no such thing, or none that the token may know of."),
    ("408", "The body did not arrive in time."),
    ("409", "A session, a schedule or the settings are not in a state for this."),
    ("413", "The request is too large."),
    ("422", "A value cannot be used, such as a time that has passed."),
    ("424", "A provider failed, or refused."),
    ("429", "Too many requests, streams or queued messages. See `Retry-After`."),
    ("500", "The store failed."),
    ("503", "The daemon is stopping."),
];

/// The whole REST API as an `OpenAPI` 3.1 document.
pub fn describe() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.definitions_path = "/components/schemas".into();
    });
    let mut requests = settings.clone().for_deserialize().into_generator();
    let mut replies = settings.for_serialize().into_generator();
    let mut paths = fixed_paths();
    for entry in TABLE {
        let method = <&str>::from(entry.route.method).to_lowercase();
        paths[format!("{PREFIX}{}", entry.route.path)][method] =
            operation(entry, &mut requests, &mut replies);
    }
    let refusal = json!({"application/json": {"schema": replies.subschema_for::<Refusal>()}});
    let responses: Map<_, _> = (REFUSALS.iter())
        .map(|(status, about)| {
            (format!("Refused{status}"), json!({"description": about, "content": refusal}))
        })
        .collect();
    let mut schemas = requests.take_definitions(false);
    schemas.extend(replies.take_definitions(false));
    schemas.values_mut().for_each(bound_numbers);
    schemas.sort_keys();
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "Senota",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "Each operation names the lowest level that may use it as `x-level`, \
                and the scope that it needs as `x-scope`.",
            "license": {"name": env!("CARGO_PKG_LICENSE"), "identifier": env!("CARGO_PKG_LICENSE")},
        },
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "responses": responses,
            "schemas": schemas,
        },
    })
}

fn fixed_paths() -> Value {
    let object = json!({"application/json": {"schema": {"type": "object"}}});
    let get = |name: &str, summary: &str| {
        let responses =
            with_refusals(json!({"200": {"description": "Success.", "content": object}}));
        json!({"get": {"operationId": name, "summary": summary, "tags": ["daemon"], "responses": responses}})
    };
    let mut paths = json!({
        "/health": get("GetHealth", "Says that the daemon is alive."),
        "/ready": get("GetReady", "Says that the daemon takes work."),
    });
    paths
        .as_object_mut()
        .into_iter()
        .flatten()
        .for_each(|(_, path)| path["get"]["security"] = json!([]));
    paths[format!("{PREFIX}{OPENAPI}")] = get("GetOpenApi", "Returns this description.");

    let text = |about: &str| json!({"type": "string", "description": about});
    let mut format = text("How it is written; `senota`, which is signed, unless given.");
    format["enum"] = json!(ExportFormat::NAMES);
    let export = vec![
        parameter("id", "path", true, text("The session.")),
        parameter("format", "query", false, format),
        parameter("language", "query", false, text("A locale, for the words that Senota adds.")),
    ];
    let artifact = vec![parameter("id", "path", true, text("The call."))];
    for (route, about, parameters) in [
        (ARTIFACT, "Returns the full output of a call.", artifact),
        (EXPORT, "Returns a session as one file.", export),
    ] {
        let bytes = json!({"description": "Success.", "content": {"application/octet-stream": {}}});
        let mut download = outline(&route, about);
        download["parameters"] = parameters.into();
        download["responses"] = with_refusals(json!({"200": bytes}));
        paths[format!("{PREFIX}{}", route.path)] = json!({"get": download});
    }
    paths
}

fn outline(route: &Route, about: &str) -> Value {
    let (summary, more) = about.split_once("\n\n").unwrap_or((about, ""));
    let tag = route.path.split('/').nth(1);
    let mut outline = json!({"operationId": route.name, "summary": summary, "tags": [tag], "x-level": route.level});
    if !more.is_empty() {
        outline["description"] = more.into();
    }
    if let Some(scope) = route.scope {
        outline["x-scope"] = json!(scope);
    }
    outline
}

fn operation(
    entry: &Entry,
    requests: &mut SchemaGenerator,
    replies: &mut SchemaGenerator,
) -> Value {
    let route = &entry.route;
    let mut fields = (entry.fields)(requests).to_value();
    bound_numbers(&mut fields);
    let about = fields.as_object_mut().and_then(|fields| fields.shift_remove("description"));
    let mut operation = outline(route, about.as_ref().and_then(Value::as_str).unwrap_or_default());

    let mut required = fields["required"].as_array().cloned().unwrap_or_default();
    let (mut parameters, mut in_body) = (Vec::new(), Map::new());
    for (name, schema) in fields["properties"].as_object().cloned().unwrap_or_default() {
        if route.path_fields().any(|field| field == name) {
            required.retain(|field| *field != name);
            parameters.push(parameter(&name, "path", true, schema));
        } else if route.method.has_body() {
            in_body.insert(name, schema);
        } else {
            parameters.push(parameter(&name, "query", required.contains(&json!(name)), schema));
        }
    }
    if entry.takes_idempotency_key() {
        let key = in_body.get("idempotency_key").cloned().unwrap_or_default();
        parameters.push(parameter("Idempotency-Key", "header", false, key));
    }
    operation["parameters"] = parameters.into();
    if !in_body.is_empty() {
        let is_required = !required.is_empty();
        (fields["properties"], fields["required"]) = (in_body.into(), required.into());
        operation["requestBody"] =
            json!({"required": is_required, "content": {"application/json": {"schema": fields}}});
    }
    operation["responses"] = with_refusals(successes(entry, replies));
    operation
}

fn successes(entry: &Entry, replies: &mut SchemaGenerator) -> Value {
    let mut content = json!({"application/json": {"schema": (entry.reply)(replies)}});
    if entry.route.name == ListEvents::ROUTE.name {
        let frame = replies.subschema_for::<Frame>();
        let data = json!({"type": "string", "contentMediaType": "application/json", "contentSchema": frame});
        content["text/event-stream"] =
            json!({"schema": {"type": "object", "properties": {"data": data}}});
    }
    match entry.route.status {
        204 => json!({"204": {"description": "Success."}}),
        202 => json!({
            "200": {"description": "It has ended; `wait` was true.", "content": content},
            "202": {"description": "It is stored.", "content": content},
        }),
        status => json!({status.to_string(): {"description": "Success.", "content": content}}),
    }
}

/// Outside a body, a field that is left out cannot be null.
fn parameter(name: &str, place: &str, is_required: bool, mut schema: Value) -> Value {
    if let Some(first) = schema["type"].get(0).cloned() {
        schema["type"] = first;
    }
    let about = schema.as_object_mut().and_then(|schema| schema.shift_remove("description"));
    json!({"name": name, "in": place, "required": is_required, "description": about, "schema": schema})
}

fn with_refusals(mut responses: Value) -> Value {
    for (status, _) in REFUSALS {
        responses[status] = json!({"$ref": format!("#/components/responses/Refused{status}")});
    }
    responses
}

/// Validators do not know Rust's integer types by name.
fn bound_numbers(schema: &mut Value) {
    let mut bound = RecursiveTransform(|schema: &mut Schema| {
        let most = match schema.get("format").and_then(Value::as_str) {
            Some("uint32") => u64::from(u32::MAX),
            Some("uint64" | "uint") => u64::MAX,
            _ => return,
        };
        schema.remove("format");
        schema.insert("maximum".to_owned(), most.into());
    });
    if let Ok(schema) = <&mut Schema>::try_from(schema) {
        bound.transform(schema);
    }
}
