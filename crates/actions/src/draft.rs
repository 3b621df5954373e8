//! A call as it was written, on its way to becoming a checked one.

use serde_json::{Map, Value};

use crate::fault::{Fault, Form};
use crate::limits::MAX_PROBLEMS;
use crate::mend::Mends;
use crate::problem::clip;
use crate::schema::Schema;
use crate::value::{Fields, Node};
use crate::{Call, Mend, Problem, Toolset, conform, dependency, envelope};

#[derive(Debug)]
pub(crate) struct Draft {
    pub(crate) name: String,
    pub(crate) arguments: Result<Node, Fault>,
    /// Further arguments, written without escaping after the JSON.
    pub(crate) raw: Fields,
    /// What the model called this call, so that later ones can refer to it.
    pub(crate) id: Option<String>,
    /// The earlier calls that it depends on, as written.
    pub(crate) after: Option<Node>,
    pub(crate) mends: Mends,
    pub(crate) problems: Vec<Problem>,
    /// Something is wrong that other arguments would not put right.
    pub(crate) is_beyond_filling: bool,
}

/// Where a draft was found.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Source<'s> {
    pub(crate) written: &'s str,
    pub(crate) form: Form,
    pub(crate) is_cut_off: bool,
    /// One entry for each call before it in the reply.
    pub(crate) earlier_ids: &'s [Option<String>],
}

impl Draft {
    pub(crate) fn new(name: &str, arguments: Result<Node, Fault>) -> Self {
        Self {
            name: name.to_owned(),
            arguments,
            raw: Vec::new(),
            id: None,
            after: None,
            mends: Mends::default(),
            problems: Vec::new(),
            is_beyond_filling: false,
        }
    }

    /// Finds the tool, fits the arguments to its schema and validates them.
    pub(crate) fn into_call(mut self, tools: &Toolset, source: Source<'_>) -> Call {
        if source.is_cut_off && matches!(self.arguments, Ok(_) | Err(Fault::Truncated)) {
            self.arguments = Err(Fault::CutOff);
        }
        let after = self.resolve_dependencies(source.earlier_ids);
        let Self { name, arguments, raw, mut mends, mut problems, is_beyond_filling, .. } = self;
        let met_limit = source.is_cut_off || arguments.as_ref().is_err_and(|it| it.is_limit());
        let tool = tools.find(&name);
        if tool.is_some_and(|tool| tool.name != name) {
            mends.add(Mend::ToolName);
        }
        if tool.is_none() && (arguments.is_ok() || !name.is_empty()) {
            problems.push(tools.unknown_tool(&name));
        }
        let schema = tool.map(|tool| &tool.schema);
        let arguments = arguments.map(|mut written| {
            if let Some(tool) = tool {
                written = envelope::without_repeated_envelope(written, tool, &mut mends);
            }
            conform::unwrapped(written, raw, schema, &mut mends)
        });
        let arguments = match arguments {
            Ok(written) if after.is_empty() => checked(written, schema, &mut mends, &mut problems),
            Ok(written) => {
                problems.extend(schema.and_then(Schema::check_itself));
                Some(conform::arguments(written, schema, &mut mends, &mut Vec::new()))
            }
            Err(fault) => {
                problems.insert(0, fault.problem(source.form));
                None
            }
        };
        problems.truncate(MAX_PROBLEMS);
        let needs_arguments = !problems.is_empty() || !after.is_empty();
        let is_fillable = needs_arguments
            && !met_limit
            && !is_beyond_filling
            && schema.is_some_and(|schema| schema.check_itself().is_none());
        Call {
            name: tool.map_or(name, |tool| tool.name.clone()),
            arguments: arguments.filter(Value::is_object).unwrap_or_else(|| Map::new().into()),
            after,
            mends: mends.into_vec(),
            written: if problems.is_empty() { String::new() } else { source.written.to_owned() },
            problems,
            is_fillable,
        }
    }

    fn resolve_dependencies(&mut self, earlier_ids: &[Option<String>]) -> Vec<usize> {
        let Some(written) = &self.after else { return Vec::new() };
        dependency::resolve(written, earlier_ids, &mut self.mends).unwrap_or_else(|problem| {
            self.problems.push(problem);
            self.is_beyond_filling = true;
            Vec::new()
        })
    }
}

fn checked(
    written: Node,
    schema: Option<&Schema>,
    mends: &mut Mends,
    problems: &mut Vec<Problem>,
) -> Option<Value> {
    let arguments = conform::arguments(written, schema, mends, problems);
    if !arguments.is_object() {
        let message = format!(
            r#""arguments" must be an object such as {{"field": "value"}}, not {}"#,
            clip(&arguments.to_string())
        );
        problems.insert(0, Problem::whole(message));
        return None;
    }
    problems.extend(schema.iter().flat_map(|schema| schema.check(&arguments)));
    Some(arguments)
}
