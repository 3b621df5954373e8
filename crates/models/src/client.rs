//! One attempt at a reply, over any protocol.

use std::mem;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use senota_config::{Endpoint, Protocol};
use senota_events::{Code, OpaqueReasoning, Result, Usage};

use crate::address::Service;
use crate::conversation::Conversation;
use crate::draft::{Draft, Fault, Reader, Stage};
use crate::framing::{Framer, Framing};
use crate::http::{Body, Http, Post};
use crate::json::sum;
use crate::lessons::{Lessons, Parameter};
use crate::options::Options;
use crate::{
    Completion, Failure, Listed, OnChunk, Provider, Request, anthropic, catalogue, gemini, ollama,
    openai_chat, openai_responses, refusal, truncation,
};

/// A connection is reused only if its body is read to the end, which is worth a short wait.
const DRAIN: Duration = Duration::from_millis(25);
/// Each continuation is paid for, so a reply that needs more counts as cut off.
const MOST_CONTINUATIONS: usize = 4;

pub(crate) struct Client {
    http: Http,
    service: Service,
    lessons: Lessons,
}

#[async_trait]
impl Provider for Client {
    async fn complete(
        &self,
        request: &Request<'_>,
        on_chunk: OnChunk<'_>,
    ) -> Result<Completion, Failure> {
        let mut options = Options::new(request, self.service, self.lessons.of(&request.model.name));
        let conversation = Conversation::new(&mut options, &self.http.endpoint.former_names);
        let (post, mut reader) = match self.http.endpoint.protocol {
            Protocol::OpenaiChat => openai_chat::exchange(&conversation, &mut options),
            Protocol::OpenaiResponses => openai_responses::exchange(&conversation, &mut options),
            Protocol::Anthropic => anthropic::exchange(&conversation, &mut options),
            Protocol::Gemini => gemini::exchange(&conversation, &mut options),
            Protocol::Ollama => ollama::exchange(&conversation, &mut options),
        };
        let mut draft = Draft::new(self.service, on_chunk);
        let exchanged = self.exchange(post, &options, &mut *reader, &mut draft).await;
        let checked = exchanged.map_err(|failure| self.explain(failure, &options)).and_then(|()| {
            self.lessons.confirm(&request.model.name);
            let evidence = draft.usage.input_tokens.and_then(|n| truncation::evidence(request, n));
            evidence.map_or(Ok(()), |it| Err(self.http.error(Code::ContextTruncated, &it).into()))
        });
        if let Err(mut failure) = checked {
            failure.usage = used_before(&failure, draft.usage).map(Box::new);
            return Err(failure);
        }

        let model = request.model.to_string();
        let opaque = reader.opaque(&draft).map(|data| OpaqueReasoning { model, data });
        let Draft { mut calls, cut_off, usage, is_stopped, .. } = draft;
        // Whatever the listener did not wait for may be unfinished.
        calls.retain(|_| !is_stopped);
        for call in &mut calls {
            if let Some(name) = conversation.names.back(&call.name) {
                name.clone_into(&mut call.name);
            }
            if call.arguments.trim().is_empty() && !cut_off {
                "{}".clone_into(&mut call.arguments);
            }
        }
        Ok(Completion { cut_off, usage, opaque, calls })
    }

    async fn catalogue(&self) -> Result<Vec<Listed>, Failure> {
        let models = catalogue::read(&self.http, self.service).await?;
        if self.http.endpoint.protocol == Protocol::Anthropic {
            for Listed { name, max_output_tokens, .. } in &models {
                if let Some(most) = max_output_tokens.filter(|n| n.get() < anthropic::OUTPUT_CAP) {
                    self.lessons.learn(name, Parameter::CapAbove(most.get()));
                    self.lessons.confirm(name);
                }
            }
        }
        Ok(models)
    }
}

impl Client {
    pub(crate) fn new(endpoint: Endpoint) -> Result<Self> {
        let service = Service::at(&endpoint);
        Ok(Self { http: Http::new(endpoint)?, service, lessons: Lessons::default() })
    }

    /// Sends `post` and reads the reply, and again while the service has more of it.
    async fn exchange(
        &self,
        mut post: Post,
        options: &Options<'_>,
        reader: &mut dyn Reader,
        draft: &mut Draft<'_>,
    ) -> Result<(), Failure> {
        for continuations in 0..=MOST_CONTINUATIONS {
            let earlier = mem::take(&mut draft.usage);
            let body = self.http.post(&post).await?;
            if body.is_stream(options.stream) {
                self.read_stream(body, reader, draft).await?;
            } else {
                self.read_whole(&body.text().await?, reader, draft)?;
            }
            if continuations > 0 {
                draft.usage = total(earlier, draft.usage);
            }
            let Some((field, token)) = draft.continuation.take() else { break };
            let cap = options.request.settings.max_output_tokens;
            let is_spent =
                cap.is_some_and(|cap| draft.usage.output_tokens >= Some(cap.get().into()));
            if draft.is_stopped || is_spent {
                break;
            }
            post.body[field] = token.into();
            draft.stage = Stage::Open;
        }
        Ok(())
    }

    fn read_whole(
        &self,
        body: &str,
        reader: &mut dyn Reader,
        draft: &mut Draft<'_>,
    ) -> Result<(), Failure> {
        let body = self.http.parse(body, Code::ReplyInvalid)?;
        reader.whole(&body, draft).map_err(|fault| self.failure(fault))?;
        if draft.stage == Stage::Open {
            return Err(self.http.error(Code::ReplyInvalid, "it holds no finished reply").into());
        }
        Ok(())
    }

    async fn read_stream(
        &self,
        mut body: Body<'_>,
        reader: &mut dyn Reader,
        draft: &mut Draft<'_>,
    ) -> Result<(), Failure> {
        let is_ollama = self.http.endpoint.protocol == Protocol::Ollama;
        let mut framer = Framer::new(if is_ollama { Framing::Lines } else { Framing::Events });
        let (mut has_more, mut last_news) = (true, Instant::now());
        while draft.stage != Stage::Closed {
            match framer.pop() {
                Some(frame) if frame.is_error => return Err(self.http.refusal(None, &frame.data)),
                // Proxies send this after a failure too, so it finishes nothing by itself.
                Some(frame) if frame.data.trim() == "[DONE]" => break,
                Some(frame) => {
                    let event = self.http.parse(&frame.data, Code::StreamBroken)?;
                    if event["type"] != "ping" {
                        last_news = Instant::now();
                    }
                    reader.event(&event, draft).map_err(|fault| self.failure(fault))?;
                    if draft.is_stopped {
                        return Ok(());
                    }
                }
                None if !has_more => break,
                None if last_news.elapsed() > self.http.longest_stall() => {
                    if draft.stage == Stage::Finished {
                        return Ok(());
                    }
                    let cause = "it only keeps the connection alive";
                    return Err(self.http.error(Code::ProviderTimeout, cause).into());
                }
                None => match body.next().await {
                    Ok(Some(bytes)) => framer.push(&bytes),
                    Ok(None) => {
                        framer.finish();
                        has_more = false;
                    }
                    // Only the usage can be missing by now.
                    Err(_) if draft.stage == Stage::Finished => return Ok(()),
                    Err(error) => return Err(error.into()),
                },
            }
        }
        if draft.stage == Stage::Open {
            return Err(self.http.error(Code::StreamBroken, "it was never marked finished").into());
        }
        if has_more {
            let _ = tokio::time::timeout(DRAIN, body.text()).await;
        }
        Ok(())
    }

    fn failure(&self, fault: Fault) -> Failure {
        match fault {
            Fault::Error(error) => self.http.refusal(None, &error.to_string()),
            Fault::Ended(code, reason) => self.http.error(code, &reason).into(),
        }
    }

    /// Finds what in the request a refusal is about, and remembers it if it can be left out.
    fn explain(&self, failure: Failure, options: &Options<'_>) -> Failure {
        let Request { model, messages, .. } = options.request;
        let (code, cause) =
            (failure.error.code(), failure.error.detail("cause").unwrap_or_default());
        if refusal::is_of_images(cause) && messages.iter().any(|turn| !turn.images.is_empty()) {
            return failure.error.recode(Code::ImagesUnsupported).with("model", model).into();
        }
        if code != Code::RequestRejected {
            return failure;
        }
        let Some((parameter, name)) = options.blame(cause) else {
            self.lessons.forget_unconfirmed(&model.name);
            return failure;
        };
        self.lessons.learn(&model.name, parameter);
        failure.error.recode(Code::ParameterRejected).with("parameter", name).into()
    }
}

/// A stream that broke off has counted only the start of its output.
fn used_before(failure: &Failure, usage: Usage) -> Option<Usage> {
    let is_final = matches!(failure.error.code(), Code::ReplyFiltered | Code::ContextTruncated);
    let output_tokens = usage.output_tokens.filter(|_| is_final);
    usage.input_tokens.map(|_| Usage { output_tokens, ..usage })
}

fn total(a: Usage, b: Usage) -> Usage {
    Usage {
        input_tokens: sum([a.input_tokens, b.input_tokens]),
        cached_tokens: sum([a.cached_tokens, b.cached_tokens]),
        output_tokens: sum([a.output_tokens, b.output_tokens]),
        ..b
    }
}
