//! GitHub's OpenAPI description, which routes each request to the fake and judges both sides of it.

use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex};

use jsonschema::Validator;
use regex::Regex;
use serde::Deserialize;
use serde_json::{Map, Value, json};

#[derive(Deserialize)]
struct Spec {
    operations: Vec<Operation>,
    #[serde(rename = "$defs")]
    definitions: Value,
}

#[derive(Deserialize)]
pub struct Operation {
    pub id: String,
    method: String,
    path: String,
    query: Value,
    request: Value,
    responses: Map<String, Value>,
}

static SPEC: LazyLock<Spec> =
    LazyLock::new(|| serde_json::from_str(include_str!("../openapi/operations.json")).unwrap());

static PATHS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let parameter = Regex::new(r"\{\w+\}").unwrap();
    let pattern = |operation: &Operation| {
        let path = operation.path.replace("{ref}", "(.+)");
        Regex::new(&format!("^{}$", parameter.replace_all(&path, "([^/]+)"))).unwrap()
    };
    SPEC.operations.iter().map(pattern).collect()
});

/// The operation, and the values of its path's parameters.
pub fn route(method: &str, path: &str) -> Result<(&'static Operation, Vec<String>), String> {
    let matching = SPEC.operations.iter().zip(PATHS.iter()).find_map(|(operation, pattern)| {
        let values = pattern.captures(path).filter(|_| operation.method == method)?;
        Some((operation, values.iter().skip(1).flatten().map(|it| it.as_str().into()).collect()))
    });
    matching.ok_or_else(|| format!("{method} {path} is not in the description"))
}

impl Operation {
    pub fn check_request(&self, query: &Map<String, Value>, body: &Value) -> Result<(), String> {
        for (name, value) in query {
            validate(self.query.get(name).ok_or(format!("unknown parameter {name}"))?, value)?;
        }
        match &self.request {
            Value::Null if body.is_null() => Ok(()),
            Value::Null => Err("it takes no body".to_owned()),
            schema => complete(schema, Some(body)).and_then(|_| validate(schema, body)),
        }
    }

    /// The fake's reply, with placeholders for the required fields that it has no opinion on.
    pub fn reply(&self, status: u16, body: &Value) -> Result<Value, String> {
        match self.responses.get(&status.to_string()) {
            None => Err(format!("it never answers {status}")),
            Some(Value::Null) => Ok(body.clone()),
            Some(schema) => {
                let whole = complete(schema, Some(body))?;
                validate(schema, &whole).map(|()| whole)
            }
        }
    }
}

fn validate(schema: &Value, value: &Value) -> Result<(), String> {
    static COMPILED: Mutex<BTreeMap<String, Validator>> = Mutex::new(BTreeMap::new());
    let mut compiled = COMPILED.lock().unwrap();
    let validator = compiled.entry(schema.to_string()).or_insert_with(|| {
        jsonschema::validator_for(&json!({ "allOf": [schema], "$defs": SPEC.definitions })).unwrap()
    });
    validator.validate(value).map_err(|error| format!("{}: {error}", error.instance_path()))
}

/// Adds missing required fields, and refuses unknown ones, which the description would let pass.
fn complete(schema: &Value, given: Option<&Value>) -> Result<Value, String> {
    if let Some(name) = schema["$ref"].as_str() {
        return complete(&SPEC.definitions[name.trim_start_matches("#/$defs/")], given);
    }
    if let Some(choices) = ["anyOf", "oneOf", "allOf"].iter().find_map(|it| schema[it].as_array()) {
        let nullable = choices.contains(&json!({ "type": "null" }));
        return if nullable && given.is_none() {
            Ok(Value::Null)
        } else {
            complete(&choices[0], given)
        };
    }
    Ok(match (given, schema["type"].as_str()) {
        (Some(Value::Array(items)), _) => {
            items.iter().map(|it| complete(&schema["items"], Some(it))).collect::<Result<_, _>>()?
        }
        (Some(Value::Object(fields)), _) => complete_object(schema, fields)?,
        (Some(value), _) => value.clone(),
        (None, _) if schema["enum"].is_array() => schema["enum"][0].clone(),
        (None, Some("string")) => json!("placeholder"),
        (None, Some("integer" | "number")) => json!(1),
        (None, Some("boolean")) => json!(false),
        (None, Some("array")) => json!([]),
        (None, _) => complete_object(schema, &Map::new())?,
    })
}

fn complete_object(schema: &Value, fields: &Map<String, Value>) -> Result<Value, String> {
    let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    if let Some(name) = fields.keys().find(|name| schema["properties"].get(name).is_none()) {
        return Err(format!("unknown field {name}"));
    }
    let field = |name: &str| {
        Ok((name.to_owned(), complete(&schema["properties"][name], fields.get(name))?))
    };
    fields.keys().map(String::as_str).chain(required).map(field).collect()
}

#[test]
fn the_description_catches_wrong_requests_and_replies() {
    assert!(route("POST", "/repos/o/r/issues/comments/1").is_err());
    let (create, _) = route("POST", "/repos/o/r/issues/1/comments").unwrap();
    assert!(create.check_request(&Map::new(), &json!({ "body": "a" })).is_ok());
    for wrong in [json!({}), json!({ "body": 1 }), json!({ "body": "a", "text": "a" })] {
        assert!(create.check_request(&Map::new(), &wrong).is_err(), "{wrong}");
    }
    assert!(create.reply(201, &json!({ "id": 1 })).is_ok());
    assert!(create.reply(200, &json!({ "id": 1 })).is_err());
    assert!(create.reply(201, &json!({ "id": "1" })).is_err());
    assert!(create.reply(201, &json!({ "user": { "name_of": "a" } })).is_err());
}
