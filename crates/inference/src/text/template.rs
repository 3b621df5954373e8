//! The model's own chat template, run as the Transformers library runs it.

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, Error, ErrorKind, Value, context};

use super::Tokenizer;
use crate::error::{InferenceError, Result};
use crate::gguf::Gguf;
use crate::request::{Request, Role};

const NAME: &str = "chat_template";
/// A template is a program from a downloaded file, so its steps are counted.
const FUEL: u64 = 20_000_000;

pub(crate) struct ChatTemplate {
    environment: Environment<'static>,
}

impl ChatTemplate {
    pub(crate) fn read(gguf: &Gguf, tokenizer: &Tokenizer) -> Result<Self> {
        let Some(source) = gguf.get::<&str>("tokenizer.chat_template")? else {
            return Err(InferenceError::unsupported("it has no chat template"));
        };
        let mut environment = Environment::new();
        let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build();
        environment.set_syntax(syntax.map_err(|error| failed(&error))?);
        environment.set_fuel(Some(FUEL));
        environment
            .set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_function("raise_exception", |message: String| {
            Err::<Value, _>(Error::new(ErrorKind::InvalidOperation, message))
        });
        // The clock stands still, or midnight would change the start of a cached prompt.
        let now = jiff::ZonedDateTime::now();
        environment.add_function("strftime_now", move |format: String| {
            jiff::fmt::strtime::format(format, &now)
                .map_err(|error| Error::new(ErrorKind::InvalidOperation, error.to_string()))
        });
        for name in ["bos_token", "eos_token"] {
            let token = gguf.get(&format!("tokenizer.ggml.{name}_id"))?;
            let spelling = token.and_then(|token| tokenizer.spelling(token));
            environment.add_global(name, spelling.unwrap_or_default().to_owned());
        }
        environment.add_template_owned(NAME, source.to_owned()).map_err(|error| failed(&error))?;
        Ok(Self { environment })
    }

    /// The prompt for the assistant's next message, for `tokenizer` to encode.
    pub(crate) fn render(&self, request: &Request<'_>, tokenizer: &Tokenizer) -> Result<String> {
        let system = (!request.system.is_empty()).then_some(("system", request.system));
        let turns = request.messages.iter().map(|message| match message.role {
            Role::User => ("user", message.text.as_str()),
            Role::Assistant => ("assistant", message.text.as_str()),
        });
        let messages: Value = (system.into_iter().chain(turns))
            .map(|(role, text)| context! { role, content => tokenizer.escape(text) })
            .collect();
        // A reply that is held to a schema has no room for thoughts.
        let enable_thinking = request.schema.map_or(Value::UNDEFINED, |_| false.into());
        let context =
            context! { messages, add_generation_prompt => true, tools => (), enable_thinking };
        let template = self.environment.get_template(NAME);
        template.and_then(|template| template.render(context)).map_err(|error| failed(&error))
    }
}

fn failed(error: &Error) -> InferenceError {
    InferenceError::unsupported(format!("its chat template failed: {error}"))
}
