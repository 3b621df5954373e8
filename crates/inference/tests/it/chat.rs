//! Short ways to talk to a model.

use std::ops::ControlFlow;

use senota_inference::{ChatModel, Generated, Message, Output, Progress, Request, Role};

pub(crate) fn carry_on(_: Progress) -> ControlFlow<()> {
    ControlFlow::Continue(())
}

/// Messages that take turns, the user's first.
pub(crate) fn turns(texts: &[&str]) -> Vec<Message> {
    let roles = [Role::User, Role::Assistant].into_iter().cycle();
    roles.zip(texts).map(|(role, &text)| Message { role, text: text.to_owned() }).collect()
}

pub(crate) fn greedy(messages: &[Message]) -> Request<'_> {
    Request { system: "", messages, temperature: None, max_output_tokens: Some(24), schema: None }
}

pub(crate) struct Reply {
    pub(crate) pieces: Vec<String>,
    pub(crate) progress: Vec<Progress>,
    pub(crate) generated: Generated,
}

impl Reply {
    pub(crate) fn text(&self) -> String {
        self.pieces.concat()
    }
}

pub(crate) fn reply(model: &mut ChatModel, request: &Request<'_>) -> Reply {
    reply_until(model, request, |_| false)
}

pub(crate) fn reply_until(
    model: &mut ChatModel,
    request: &Request<'_>,
    mut stop: impl FnMut(Output<'_>) -> bool,
) -> Reply {
    let (mut pieces, mut progress) = (Vec::new(), Vec::new());
    let generated = model.generate(request, &mut |output| {
        match output {
            Output::Text(text) => pieces.push(text.to_owned()),
            Output::Progress(report) => progress.push(report),
        }
        if stop(output) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    Reply { pieces, progress, generated: generated.unwrap() }
}
