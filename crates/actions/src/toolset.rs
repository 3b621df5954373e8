//! The tools that a reply may call, and how a written name finds one.

use serde_json::Value;

use crate::problem::{clip, list};
use crate::schema::Shape;
use crate::{Problem, Schema};

/// A tool as a model sees it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ToolSpec {
    /// The name that calls use.
    pub name: String,
    /// What the tool does.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub input_schema: Value,
}

/// The tools that a reply may call. Cheap to make: a schema is compiled on its tool's first call.
#[derive(Debug, Default)]
pub struct Toolset {
    /// Sorted by name.
    tools: Vec<Tool>,
}

#[derive(Debug)]
pub(crate) struct Tool {
    pub(crate) name: String,
    pub(crate) schema: Schema,
    folded_name: String,
}

/// What a reply is read for.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Scope<'t> {
    pub(crate) tools: &'t Toolset,
    /// The tool whose arguments were asked for, so that an object needs no name.
    pub(crate) filling: Option<&'t Tool>,
}

impl Toolset {
    /// Collects tools. Of two with the same name, the first counts.
    pub fn new(tools: impl IntoIterator<Item = ToolSpec>) -> Self {
        let tool = |spec: ToolSpec| Tool {
            folded_name: fold(&spec.name),
            name: spec.name,
            schema: Schema::new(spec.input_schema),
        };
        let mut tools: Vec<_> = tools.into_iter().map(tool).collect();
        tools.sort_by(|a, b| a.name.cmp(&b.name));
        tools.dedup_by(|a, b| a.name == b.name);
        Self { tools }
    }

    /// The schema of the tool with exactly this name.
    pub fn schema(&self, tool: &str) -> Option<&Value> {
        self.named(tool).map(|tool| tool.schema.source())
    }

    /// Whether the tool with exactly this name lists its fields, and has none.
    pub fn takes_no_arguments(&self, tool: &str) -> bool {
        self.named(tool).is_some_and(|Tool { schema, .. }| {
            let (source, empty) = (schema.source(), Value::Object(serde_json::Map::new()));
            let has_others = source.get("additionalProperties").is_some_and(|it| it != false);
            source["properties"] == empty && !has_others && schema.check(&empty).is_empty()
        })
    }

    /// Compiles every schema now. Returns a tool that cannot be used, and why.
    pub fn find_unusable(&self) -> Option<(&str, Problem)> {
        self.tools.iter().find_map(|tool| Some((&*tool.name, tool.schema.check_itself()?)))
    }

    pub(crate) fn named(&self, name: &str) -> Option<&Tool> {
        self.first_starting_with(name).filter(|tool| tool.name == name)
    }

    /// The tool that `written` means, forgiving case, separators and namespace prefixes.
    pub(crate) fn find(&self, written: &str) -> Option<&Tool> {
        self.find_in_namespaces(written).or_else(|| {
            // Servers leak a template's tokens into names, and Kimi numbers its calls.
            let bare = written.split_once('<').map(|it| it.0).or_else(|| {
                let (name, number) = written.rsplit_once(':')?;
                number.parse::<u32>().is_ok().then_some(name)
            });
            self.find_in_namespaces(bare?)
        })
    }

    fn find_in_namespaces(&self, written: &str) -> Option<&Tool> {
        const MAX_NAMESPACES: usize = 4;
        let mut name = written;
        for _ in 0..=MAX_NAMESPACES {
            if let Some(tool) = self.named(name) {
                return Some(tool);
            }
            let folded = fold(name);
            let mut alike = self.tools.iter().filter(|tool| tool.folded_name == folded);
            if let Some(tool) = alike.next() {
                return (!folded.is_empty() && alike.next().is_none()).then_some(tool);
            }
            name = name.split_once(['.', ':', '/']).or_else(|| name.split_once("__"))?.1;
        }
        None
    }

    /// What the tool that `written` means expects; anything, if there is none.
    pub(crate) fn shape(&self, written: &str) -> Shape<'_> {
        self.find(written).map_or_else(Shape::anything, |tool| tool.schema.shape())
    }

    pub(crate) fn first_starting_with(&self, prefix: &str) -> Option<&Tool> {
        let index = self.tools.partition_point(|tool| tool.name.as_str() < prefix);
        self.tools.get(index).filter(|tool| tool.name.starts_with(prefix))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.tools.is_empty()
    }

    /// Says that there is no such tool, and which there are, the closest first.
    pub(crate) fn unknown_tool(&self, written: &str) -> Problem {
        let written = clip(written);
        let complaint = if written.is_empty() {
            r#"the call has no "name""#.to_owned()
        } else {
            format!(r#"there is no tool named "{written}""#)
        };
        if self.is_empty() {
            return Problem::whole(format!("{complaint}; no tools are available"));
        }
        let folded = fold(&written);
        let likeness = |tool: &Tool| strsim::sorensen_dice(&folded, &tool.folded_name);
        let mut ranked: Vec<_> = self.tools.iter().map(|tool| (likeness(tool), tool)).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let names = list(ranked.iter().map(|(_, tool)| &tool.name));
        Problem::whole(format!("{complaint}; the tools are: {names}"))
    }
}

/// A name without its case and separators.
pub(crate) fn fold(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
