//! Gets valid calls for someone else to run. A reply is handed on whole, or not at all.

mod commission;
mod examples;

use senota_actions::{Ending, Schema, ToolSpec, Toolset};
use senota_events::{AttemptId, Call, Code, Reply, Result, Usage};
use serde_json::{Value, json};
use tokio::sync::Mutex;

pub use self::commission::{Choice, Commission};
use crate::step::Purpose;
use crate::{Conversation, Pending, Recorder, Step, wording};

/// How often the model may plan, each time with one request for each call that needs mending.
const MOST_ROUNDS: usize = 3;
const CALL_AGAIN: &str = "Write your calls again, corrected, or answer in plain words.";
const NOT_RUN: &str = "Not run, because another call in the reply is invalid.";
const FORMAT: &str = "response_format";
const MUST_CALL: &str = "Call one of the tools now.";

impl Step<'_> {
    /// The reply to a commission whose tools are this step's. Its calls are all valid. It has
    /// opaque reasoning only if that was made over the commission's conversation and nothing more.
    pub async fn mediate(&self, asked: &Commission, recorder: &mut impl Recorder) -> Result<Reply> {
        let (mut conversation, mut why) = (asked.conversation(self.model), String::new());
        for round in 1..=MOST_ROUNDS {
            let forced = match &asked.choice {
                Choice::Tool(name) => Some(name.clone()),
                Choice::Required if round == MOST_ROUNDS => {
                    self.choose(asked, &conversation, recorder).await?
                }
                _ => None,
            };
            let mut reply = match forced {
                Some(tool) => self.force(tool, &conversation, recorder).await?,
                None => self.plan(asked, &conversation, recorder).await?,
            };
            if asked.is_contradicted_by(&reply) {
                let in_words = Commission { choice: Choice::None, ..asked.clone() };
                return Box::pin(self.mediate(&in_words, recorder)).await;
            }
            let Reply { history, prose, calls, opaque, .. } = &mut reply;
            conversation.reply(history, prose, calls, opaque.clone());
            self.mend(&mut conversation, calls, recorder).await?;

            let complaint = if calls.is_empty() {
                asked.judge_answer(&mut reply)
            } else {
                refuse_invalid(&mut conversation, calls)
            };
            let Some((cause, advice)) = complaint else {
                // The client runs the others first, and the model can then make these.
                reply.calls.retain(Call::is_runnable);
                reply.opaque.take_if(|_| round > 1);
                return Ok(reply);
            };
            conversation.tell(&advice, &[]);
            why = cause;
        }
        Err(Code::InvalidAction.with("model", &self.model.id).with("cause", why))
    }

    async fn plan(
        &self,
        asked: &Commission,
        conversation: &Conversation,
        recorder: &mut impl Recorder,
    ) -> Result<Reply> {
        let is_plain = !asked.offers_tools();
        let schema = asked.format.as_ref().filter(|_| is_plain);
        let purpose = Purpose { is_plain, schema, fills: None, stops: &asked.stops };
        let prompt = conversation.spell(&self.model.settings);
        let mut reply = self.ask(&prompt, purpose, &Mutex::new(recorder)).await?;
        reply.calls.retain(|_| !is_plain);
        if !asked.is_parallel && reply.calls.len() > 1 {
            reply.calls.truncate(1);
            reply.history = crate::conversation::written(&reply.prose, &reply.calls);
        }
        Ok(reply)
    }

    async fn mend(
        &self,
        conversation: &mut Conversation,
        calls: &mut [Call],
        recorder: &mut impl Recorder,
    ) -> Result<()> {
        let is_due = |at: &usize| calls[*at].fillable && calls[*at].after.is_empty();
        let due: Vec<_> = (0..calls.len()).filter(is_due).collect();
        let pending = Pending { conversation, calls, results: &vec![None; calls.len()] };
        let filled = self.fill(&pending, due.clone(), recorder).await?;
        let has_changed = filled.iter().any(Call::is_runnable);
        due.into_iter().zip(filled).for_each(|(at, call)| calls[at] = call);
        if has_changed {
            conversation.amend(calls);
        }
        Ok(())
    }

    /// Current models refuse to be forced through their tool API, so the arguments are asked for.
    async fn force(
        &self,
        tool: String,
        conversation: &Conversation,
        recorder: &mut impl Recorder,
    ) -> Result<Reply> {
        let (blank, recorder) = (Call::new(tool, json!({})), Mutex::new(recorder));
        let calls = vec![if self.tools.takes_no_arguments(&blank.tool) {
            blank
        } else {
            self.fill_one(conversation.clone(), &blank, String::new(), &recorder).await?
        }];
        Ok(Reply {
            attempt: AttemptId::generate(),
            prose: String::new(),
            history: crate::conversation::written("", &calls),
            calls,
            reasoning: String::new(),
            opaque: None,
            cut_off: false,
            usage: Usage::default(),
        })
    }

    /// Has a model that will not write a call at least name its tool.
    async fn choose(
        &self,
        asked: &Commission,
        conversation: &Conversation,
        recorder: &mut impl Recorder,
    ) -> Result<Option<String>> {
        let names: Vec<_> = asked.tools.iter().map(|tool| &tool.name).collect();
        if let [only] = names[..] {
            return Ok(Some(only.clone()));
        }
        let schema = json!({"type": "object", "properties": {"tool": {"enum": names}}, "required": ["tool"]});
        let step = Step { tools: &one_object("choose_tool", schema), ..*self };
        let reply = step.force("choose_tool".to_owned(), conversation, recorder).await?;
        let chosen = reply.calls.into_iter().find(Call::is_runnable);
        Ok(chosen.and_then(|call| Some(call.arguments["tool"].as_str()?.to_owned())))
    }
}

/// What is wrong with a reply, and what the model is advised.
type Complaint = Option<(String, String)>;

impl Commission {
    /// Also puts an answer that should be JSON into its strict form.
    fn judge_answer(&self, reply: &mut Reply) -> Complaint {
        if self.choice == Choice::Required {
            return Some(("it made no call".to_owned(), MUST_CALL.to_owned()));
        }
        let schema = self.format.clone().filter(|_| !reply.cut_off)?;
        // Read as a call is, a valid answer could be taken for an envelope.
        let strict = serde_json::from_str(&reply.prose).ok().filter(Value::is_object);
        if strict.is_some_and(|answer| Schema::new(schema.clone()).check(&answer).is_empty()) {
            return None;
        }
        let answer =
            one_object(FORMAT, schema).read_filling(FORMAT, &reply.prose, Ending::Complete);
        let Some(problem) = answer.problems.first() else {
            reply.prose = answer.arguments.to_string();
            return None;
        };
        Some((problem.to_string(), format!("{problem}\nReply with the JSON object alone.")))
    }
}

fn refuse_invalid(conversation: &mut Conversation, calls: &[Call]) -> Complaint {
    let (call, problem) = calls.iter().find_map(|call| Some((call, call.problems.first()?)))?;
    conversation.report(calls.iter().map(|call| {
        if call.problems.is_empty() { NOT_RUN.to_owned() } else { wording::refusal(call) }
    }));
    Some((format!("{} {problem}", call.tool).trim().to_owned(), CALL_AGAIN.to_owned()))
}

/// Reads and checks one JSON object as if it were a call's arguments.
fn one_object(name: &str, input_schema: Value) -> Toolset {
    Toolset::new([ToolSpec { name: name.to_owned(), description: String::new(), input_schema }])
}
