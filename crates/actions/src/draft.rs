//! A call as it was written, on its way to becoming a checked one.

use serde_json::{Map, Value};

use crate::fault::Fault;
use crate::limits::MAX_PROBLEMS;
use crate::mend::Mends;
use crate::problem::clip;
use crate::value::Node;
use crate::{Call, Mend, Problem, Toolset, conform};

#[derive(Debug)]
pub(crate) struct Draft {
    pub(crate) name: String,
    pub(crate) arguments: Result<Node, Fault>,
    pub(crate) mends: Mends,
    pub(crate) problems: Vec<Problem>,
}

impl Draft {
    pub(crate) fn new(name: &str, arguments: Result<Node, Fault>) -> Self {
        Self { name: name.to_owned(), arguments, mends: Mends::default(), problems: Vec::new() }
    }

    /// Finds the tool, fits the arguments to its schema and validates them.
    pub(crate) fn into_call(self, tools: &Toolset) -> Call {
        let Self { name, arguments, mut mends, mut problems } = self;
        let tool = tools.find(&name);
        if tool.is_some_and(|tool| tool.name != name) {
            mends.add(Mend::ToolName);
        }
        if tool.is_none() && (arguments.is_ok() || !name.is_empty()) {
            problems.push(tools.unknown_tool(&name));
        }
        let schema = tool.map(|tool| &tool.schema);
        let arguments =
            arguments.map_err(Problem::from).and_then(|written| {
                match conform::arguments(written, schema, &mut mends, &mut problems) {
                    object @ Value::Object(_) => Ok(object),
                    other => Err(Problem::whole(format!(
                        r#""arguments" must be an object such as {{"field": "value"}}, not {}"#,
                        clip(&other.to_string())
                    ))),
                }
            });
        let arguments = match arguments {
            Ok(arguments) => {
                problems.extend(schema.iter().flat_map(|schema| schema.check(&arguments)));
                arguments
            }
            Err(problem) => {
                problems.insert(0, problem);
                Value::Object(Map::new())
            }
        };
        problems.truncate(MAX_PROBLEMS);
        let name = tool.map_or(name, |tool| tool.name.clone());
        Call { name, arguments, mends: mends.into_vec(), problems }
    }
}
