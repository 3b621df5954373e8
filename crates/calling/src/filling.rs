//! Asks for one call's arguments alone, on a side branch of the conversation.

use futures_util::{StreamExt, stream};
use senota_actions::{Ending, ToolSpec, documented_signature};
use senota_events::{Body, Call, Code, Error, Filled, Problem, Reply, Result};
use tokio::sync::Mutex;

use crate::listener::identify;
use crate::step::Purpose;
use crate::{Conversation, Recorder, Step, wording};

const MOST_AT_ONCE: usize = 8;
/// Recorded on a call whose arguments came from a request of their own.
const MEND: &str = "filled";
const NOT_RUN_YET: &str = "Not run yet.";

/// The calls of a conversation's last reply, and how far they have come.
pub struct Pending<'a> {
    /// It ends in that reply.
    pub conversation: &'a Conversation,
    /// All of them, in order.
    pub calls: &'a [Call],
    /// The result of each, if it has one yet.
    pub results: &'a [Option<String>],
}

impl Step<'_> {
    /// Asks for the arguments of each call at `positions`, all at once, and records the answers.
    /// Returns those calls as they then are. None is fillable any more.
    pub async fn fill(
        &self,
        pending: &Pending<'_>,
        positions: Vec<usize>,
        recorder: &mut impl Recorder,
    ) -> Result<Vec<Call>> {
        let recorder = Mutex::new(recorder);
        let request = |at: usize| {
            let (call, mut branch) = (&pending.calls[at], pending.conversation.clone());
            // A tool API demands a result for every call. Text needs only those up to the last.
            let last = pending.results.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
            let shown = if branch.is_native() { pending.results } else { &pending.results[..last] };
            branch.report(shown.iter().map(|result| result.clone().unwrap_or(NOT_RUN_YET.into())));
            let place = (pending.calls.len() > 1).then(|| format!(", your call number {}", at + 1));
            self.fill_one(branch, call, place.unwrap_or_default(), &recorder)
        };
        // Each is seen to its end, so that none is left open in the ledger when another fails.
        let requests = stream::iter(positions.clone()).map(request).buffered(MOST_AT_ONCE);
        let mut calls = Vec::new();
        for (&at, filled) in positions.iter().zip(requests.collect::<Vec<_>>().await) {
            calls.push(match filled.as_ref().map_err(Error::code) {
                // What the others had reserved may have been all that stood in its way.
                Err(Code::TurnCapReached | Code::DayCapReached) => request(at).await?,
                _ => filled?,
            });
        }
        Ok(calls)
    }

    pub(crate) async fn fill_one(
        &self,
        mut branch: Conversation,
        call: &Call,
        place: String,
        recorder: &Mutex<&mut impl Recorder>,
    ) -> Result<Call> {
        let schema = self.tools.schema(&call.tool);
        let (name, input_schema) = (call.tool.clone(), schema.cloned().unwrap_or_default());
        let tool = ToolSpec { name, description: String::new(), input_schema };
        branch.tell(&question(call, &tool, &place), &[]);
        let prompt = branch.spell(&self.model.settings);
        drop(branch);

        let purpose = Purpose { is_plain: true, schema, fills: Some(&call.id), stops: &[] };
        let reply = match self.ask(&prompt, purpose, recorder).await {
            Err(error) if spares_the_turn(error.code()) => {
                let message = "its arguments could not be asked for; write the whole call".into();
                return Ok(unfilled(call, vec![Problem { path: String::new(), message }]));
            }
            reply => reply?,
        };
        let call = self.read(call, &reply);
        let Reply { attempt, history: written, usage, .. } = reply;
        let filled = Filled { attempt, call: call.clone(), written, usage };
        recorder.lock().await.record(Body::ArgumentsFilled(filled)).await.map(|()| call)
    }

    fn read(&self, call: &Call, reply: &Reply) -> Call {
        let answer = match &reply.calls[..] {
            // A model that has a tool API may answer through that.
            [native] if native.tool == call.tool => native.clone(),
            _ => {
                let ending = if reply.cut_off { Ending::CutOff } else { Ending::Complete };
                identify(self.tools.read_filling(&call.tool, &reply.prose, ending), &[])
            }
        };
        if !answer.problems.is_empty() {
            return unfilled(call, answer.problems);
        }
        Call {
            arguments: answer.arguments,
            mends: std::iter::once(MEND.to_owned()).chain(answer.mends).collect(),
            problems: Vec::new(),
            fillable: false,
            written: String::new(),
            ..call.clone()
        }
    }
}

fn question(call: &Call, tool: &ToolSpec, place: &str) -> String {
    let name = &call.tool;
    let problems = match wording::problems(call) {
        none if none.is_empty() => none,
        problems => format!("It did not run:{problems}\n"),
    };
    format!(
        "Now write the arguments for {name}{place}.\n{problems}\n{}\n\n\
         Reply with the arguments alone, as one JSON object.",
        documented_signature(tool)
    )
}

/// The model never sees the side branch, so it is told of its first mistakes where it made any.
fn unfilled(call: &Call, later_problems: Vec<Problem>) -> Call {
    let problems = if call.problems.is_empty() { later_problems } else { call.problems.clone() };
    Call { problems, fillable: false, ..call.clone() }
}

/// Whether the trouble may lie in this one request, so that the conversation can go on without it.
fn spares_the_turn(code: Code) -> bool {
    matches!(
        code,
        Code::RequestRejected | Code::ContextOverflow | Code::ReplyFiltered | Code::ReplyInvalid
    )
}
