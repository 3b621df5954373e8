//! Probing a model, against servers with each quirk that a probe is there to find.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use async_trait::async_trait;
use senota_calling::{Model, probe};
use senota_config::{ModelSettings, ToolFormat};
use senota_events::scorecard::{CallTrials, Recommended, Scorecard, WindowSource};
use senota_events::{Code, Error, Price, Result, Usage, Usd};
use senota_models::{Chunk, Completion, Failure, Listed, NativeCall, OnChunk, Provider, Request};
use senota_testkit::call_text;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

/// What a server does with tools, a schema or a picture.
#[derive(Clone, Copy, Default, PartialEq)]
enum Takes {
    #[default]
    Properly,
    Ignoring,
    Refusing(Code),
}

/// What it does with a prompt that is too long.
#[derive(Clone, Copy, Default)]
enum Overflow {
    #[default]
    Never,
    Says(&'static str),
    CutsStart,
    CutsMiddle,
    Forgets,
}

/// A server and its model, which by default do everything right. A word is a token.
#[derive(Default)]
struct Server {
    tools: Takes,
    schema: Takes,
    images: Takes,
    overflow: Overflow,
    listed: Listed,
    /// Changes each call that is written as text.
    slip: Option<fn(String) -> String>,
    hides_usage: bool,
    /// Tokens of unseen reasoning before each reply but the first.
    thought: u32,
    /// Its first requests fail with these.
    failures: Vec<Code>,
    requests: AtomicU64,
    read: AtomicU64,
}

const WINDOW: u32 = 4096;

fn wanted_call(request: &str) -> Option<(&'static str, Value)> {
    let calls = [
        ("Lisbon", "get_weather", json!({"city": "Lisbon"})),
        ("timer", "set_timer", json!({"minutes": 25})),
        ("milk", "save_note", json!({"text": "Buy milk", "tags": ["home", "urgent"]})),
        ("Ana", "save_note", json!({"text": "Ana said \"yes\" today"})),
    ];
    let (_, name, arguments) = calls.into_iter().find(|(sign, ..)| request.contains(sign))?;
    Some((name, arguments))
}

impl Server {
    fn text(&self, request: &Request<'_>, is_start_lost: bool) -> String {
        let last = request.messages.last().unwrap();
        if let Some(schema) = request.schema {
            let (key, value) = schema["properties"].as_object().unwrap().iter().next().unwrap();
            let is_held = self.schema == Takes::Properly;
            if is_held { json!({key: value["enum"][0]}) } else { json!({"ok": true}) }.to_string()
        } else if !last.images.is_empty() {
            if self.images == Takes::Properly { "Green, yellow." } else { "Red and blue" }.into()
        } else if let Some(rest) = last.text.strip_prefix("The code word is ") {
            if is_start_lost { "river" } else { rest.split('.').next().unwrap() }.into()
        } else if let Some((name, arguments)) = wanted_call(&last.text)
            && request.system.contains(name)
        {
            self.slip.unwrap_or(|text| text)(call_text(name, arguments))
        } else {
            "OK".into()
        }
    }
}

#[async_trait]
impl Provider for Server {
    async fn complete(
        &self,
        request: &Request<'_>,
        on_chunk: OnChunk<'_>,
    ) -> Result<Completion, Failure> {
        let earlier = self.requests.fetch_add(1, Ordering::Relaxed);
        if let Some(code) = self.failures.get(usize::try_from(earlier).unwrap()) {
            return Err(Error::from(*code).into());
        }
        let last = request.messages.last().unwrap();
        for (takes, is_asked) in [
            (self.tools, !request.tools.is_empty()),
            (self.schema, request.schema.is_some()),
            (self.images, !last.images.is_empty()),
        ] {
            if let (Takes::Refusing(code), true) = (takes, is_asked) {
                return Err(Error::from(code).into());
            }
        }
        let shows_tools = !request.tools.is_empty() && self.tools == Takes::Properly;
        let words = last.text.split_inclusive([' ', '.']).count() as u64;
        let sent = words + if shows_tools { 150 } else { 0 };
        let (read, is_start_lost) = match self.overflow {
            _ if sent <= WINDOW.into() => (sent, false),
            Overflow::Never => (sent, false),
            Overflow::Says(cause) => return Err(Code::ContextOverflow.with("cause", cause).into()),
            Overflow::CutsStart => (WINDOW.into(), true),
            Overflow::CutsMiddle => (WINDOW.into(), false),
            Overflow::Forgets => (sent, true),
        };
        self.read.fetch_add(read, Ordering::Relaxed);

        let mut completion = Completion::default();
        if earlier > 0 && request.settings.max_output_tokens.unwrap().get() <= self.thought {
            completion.cut_off = true;
        } else if let Some((name, arguments)) = wanted_call(&last.text).filter(|_| shows_tools) {
            let (name, arguments) = (name.to_owned(), arguments.to_string());
            completion.calls.push(NativeCall { id: None, name, arguments });
        } else {
            let _ = on_chunk(Chunk::Text(&self.text(request, is_start_lost)));
        }
        if !self.hides_usage {
            let (input_tokens, output_tokens) = (Some(read), Some(2));
            completion.usage = Usage { input_tokens, output_tokens, ..Usage::default() };
        }
        Ok(completion)
    }

    async fn catalogue(&self) -> Result<Vec<Listed>, Failure> {
        let other = Listed { context_window: NonZeroU32::new(1), ..Listed::default() };
        Ok(vec![other, Listed { name: "m".to_owned(), ..self.listed.clone() }])
    }
}

async fn run(server: &Arc<Server>, cancel: &CancellationToken) -> Result<Scorecard> {
    let (id, provider) = ("test/m".parse().unwrap(), Arc::clone(server));
    probe(&Model { id, settings: ModelSettings::default(), provider }, cancel).await
}

async fn score(server: Server) -> Scorecard {
    run(&Arc::new(server), &CancellationToken::new()).await.unwrap()
}

fn marks(trials: &CallTrials) -> [usize; 3] {
    [trials.clean, trials.mended, trials.failed]
}

fn listing(window: u32) -> Listed {
    Listed { context_window: NonZeroU32::new(window), ..Listed::default() }
}

#[tokio::test]
async fn a_capable_server_keeps_text_and_gets_no_window_that_nobody_stated() {
    let server = Arc::new(Server::default());
    let card = run(&server, &CancellationToken::new()).await.unwrap();

    assert_eq!([marks(&card.text_calls), marks(&card.native_calls)], [[4, 0, 0]; 2]);
    let written = serde_json::to_value(&card).unwrap();
    assert_eq!(
        written["recommended"],
        json!({"tool_format": "text", "constrained_json": true, "context_window": null, "images": true})
    );
    assert!(card.context.at_least > Some(16_384), "{card:?}");
    assert_eq!(card.usage.input_tokens, Some(server.read.load(Ordering::Relaxed)));
    assert!(card.usage.input_tokens < Some(50_000));
    assert_eq!((card.usage.unreported_requests, card.usage.cost_usd), (0, None));
    assert_eq!(serde_json::from_value::<Scorecard>(written).unwrap().usage, card.usage);
}

#[tokio::test]
async fn what_a_server_ignores_or_refuses_does_not_work() {
    let refusals = [Code::ParameterRejected, Code::RequestRejected, Code::ModelNotFound];
    for takes in refusals.map(Takes::Refusing).into_iter().chain([Takes::Ignoring]) {
        let card =
            score(Server { tools: takes, schema: takes, images: takes, ..Server::default() }).await;
        let (tool_format, no) = (Some(ToolFormat::Text), Some(false));
        assert_eq!(
            card.recommended,
            Recommended { tool_format, constrained_json: no, context_window: None, images: no }
        );
        assert_eq!(card.native_calls.tools_dropped, takes == Takes::Ignoring);
        assert_eq!(card.images.error.is_none(), takes == Takes::Ignoring);
    }
}

#[tokio::test]
async fn trouble_at_the_server_says_nothing_of_the_model() {
    let takes = Takes::Refusing(Code::ProviderTimeout);
    let card =
        score(Server { tools: takes, schema: takes, images: takes, ..Server::default() }).await;
    assert_eq!(card.recommended, Recommended::default());
    assert_eq!(card.usage.unreported_requests, 3);
}

#[tokio::test]
async fn native_calls_win_over_failed_text_but_not_over_mended() {
    let mended =
        score(Server { slip: Some(|call| call.replace("}}", ",}}")), ..Server::default() });
    let card = mended.await;
    assert_eq!(marks(&card.text_calls), [0, 4, 0]);
    assert_eq!(card.recommended.tool_format, Some(ToolFormat::Text));

    let wrong = score(Server { slip: Some(|call| call.replace("25", "250")), ..Server::default() });
    let card = wrong.await;
    assert_eq!(marks(&card.text_calls), [3, 0, 1]);
    assert_eq!(card.recommended.tool_format, Some(ToolFormat::Native));
}

#[tokio::test]
async fn a_limit_in_a_refusal_beats_the_catalogue() {
    for cause in [
        "HTTP 400: This model's maximum context length is 4096 tokens. However, you requested 5016",
        "HTTP 400: request (5000 tokens) exceeds the available context size (4096 tokens), try",
        "HTTP 400: prompt is too long: 5000 tokens > 4096 maximum",
        "The input token count (5000) exceeds the maximum number of tokens allowed (4096).",
        "HTTP 400: Range of input length should be [1, 4096]",
        "the prompt has 5000 tokens, and the context window holds 4096",
    ] {
        let (overflow, listed) = (Overflow::Says(cause), listing(131_072));
        let card = score(Server { overflow, listed, ..Server::default() }).await;
        assert_eq!(card.recommended.context_window, NonZeroU32::new(WINDOW), "{cause}");
        assert_eq!(card.context.source, Some(WindowSource::Refusal));
    }
}

#[tokio::test]
async fn below_an_unstated_limit_only_a_size_that_worked_is_recommended() {
    for (overflow, is_silent) in [
        (Overflow::Says("HTTP 400: too long"), false),
        (Overflow::CutsStart, true),
        (Overflow::CutsMiddle, true),
    ] {
        let card = score(Server { overflow, listed: listing(131_072), ..Server::default() }).await;
        assert_eq!((card.context.window, card.context.truncates_silently), (None, is_silent));
        let recommended = card.recommended.context_window.unwrap().get();
        assert!((3600..=WINDOW).contains(&recommended), "{card:?}");
    }
}

#[tokio::test]
async fn a_lost_start_casts_doubt_on_the_catalogue_unless_the_server_counted_it_all() {
    for (overflow, hides_usage, window) in
        [(Overflow::Forgets, false, 32_768), (Overflow::CutsStart, true, 0)]
    {
        let listed = listing(32_768);
        let card = score(Server { overflow, listed, hides_usage, ..Server::default() }).await;
        assert_eq!(card.recommended.context_window, NonZeroU32::new(window));
        assert_eq!((card.context.lost_at, card.context.truncates_silently), (Some(5000), false));
        assert_eq!(card.usage.input_tokens.is_none(), hides_usage);
    }
}

#[tokio::test]
async fn a_dear_model_gets_shorter_prompts() {
    let input = Usd::try_from(30.0).unwrap();
    let price = Some(Price { input, output: input, cached_input: None, cache_write: None });
    let card =
        score(Server { listed: Listed { price, ..listing(200_000) }, ..Server::default() }).await;
    assert!((0.05..0.15).contains(&f64::from(card.usage.cost_usd.unwrap())), "{card:?}");
    assert_eq!(card.recommended.context_window, NonZeroU32::new(200_000));
}

#[tokio::test]
async fn a_model_that_turns_out_to_reason_is_given_room() {
    let card = score(Server { thought: 500, ..Server::default() }).await;
    assert_eq!((marks(&card.text_calls), card.images.works), ([4, 0, 0], Some(true)));
}

#[tokio::test]
async fn an_unusable_endpoint_fails_at_the_first_request_and_a_fussy_one_does_not() {
    for code in [Code::ProviderUnreachable, Code::Unauthorized, Code::ModelNotFound] {
        let server = Arc::new(Server { failures: vec![code], ..Server::default() });
        assert_eq!(run(&server, &CancellationToken::new()).await.unwrap_err().code(), code);
        assert_eq!(server.requests.load(Ordering::Relaxed), 1);
    }
    let failures = [vec![Code::ParameterRejected; 3], vec![Code::RateLimited]].concat();
    assert_eq!(score(Server { failures, ..Server::default() }).await.text_calls.clean, 4);
}

#[tokio::test]
async fn a_cancelled_probe_gives_no_scorecard() {
    let cancel = CancellationToken::new();
    cancel.cancel();
    assert_eq!(run(&Arc::default(), &cancel).await.unwrap_err().code(), Code::Cancelled);
}
