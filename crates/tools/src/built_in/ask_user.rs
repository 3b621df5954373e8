//! `ask_user`: a question that ends the turn until the user answers.

use std::fmt::Write;

use async_trait::async_trait;
use schemars::JsonSchema;
use senota_events::{Excerpt, Preview, Target, WorkspaceUse};
use serde::{Deserialize, Serialize};

use crate::define::{Definition, Preparation};
use crate::{Context, Failure, Output, Plan, Prepared, Report, Tool};

pub(super) fn tool() -> Box<dyn Tool> {
    let definition = Definition {
        name: "ask_user",
        description: "Ask the user.",
        target: Target::Person,
        workspace: WorkspaceUse::None,
        excerpt: Excerpt::Page,
    };
    definition.tool::<Arguments, Asked>(prepare)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    question: String,
    options: Option<Vec<String>>,
}

#[derive(Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Asked {
    question: String,
    options: Vec<String>,
}

struct Question {
    plan: Plan,
    asked: Asked,
}

fn prepare(arguments: Arguments, _: &Context) -> Preparation {
    let Arguments { question, options } = arguments;
    let question = question.trim().to_owned();
    if question.is_empty() {
        return Err(Failure(
            "The question is empty. Call ask_user with the question to ask.".into(),
        ));
    }
    let mut options = options.unwrap_or_default();
    options.retain(|option| !option.trim().is_empty());
    Ok(Box::new(Question { plan: Plan::touching_nothing(), asked: Asked { question, options } }))
}

impl Asked {
    fn text(&self) -> String {
        let mut text = self.question.clone();
        for (index, option) in self.options.iter().enumerate() {
            let _ = write!(text, "\n{}. {}", index + 1, option.trim());
        }
        text
    }
}

#[async_trait]
impl Prepared for Question {
    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn preview(&self) -> Preview {
        Preview::Command(self.asked.text())
    }

    async fn run(self: Box<Self>, _: &Context, output: &mut dyn Output) -> Result<Report, Failure> {
        output.write(self.asked.text().as_bytes());
        Ok(Report::new(self.asked, "asked".into(), "You asked the user:".into()))
    }
}
