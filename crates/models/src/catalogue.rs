//! Asks a provider which models it has.

use std::num::NonZeroU32;
use std::time::Duration;

use senota_config::Protocol;
use senota_events::{Code, Price, Usd};
use serde_json::Value;

use crate::address::{Route, Service};
use crate::http::Http;
use crate::json::{filled, items, text};
use crate::{Failure, Listed};

/// For each request. Someone is waiting, and a list takes no thought.
const TIMEOUT: Duration = Duration::from_secs(10);
const MOST_PAGES: usize = 10;
const MOST_MODELS: usize = 10_000;
const PAGE_SIZE: Option<&str> = Some("1000");
const PRICED_TOKENS: f64 = 1e6;

/// Where services give the window that a model is served with, as opposed to trained with.
const WINDOWS: &[&str] = &[
    "/meta/n_ctx",
    "/max_model_len",
    "/top_provider/context_length",
    "/context_length",
    "/context_window",
    "/max_input_tokens",
    "/inputTokenLimit",
];

const OUTPUT_CAPS: &[&str] = &[
    "/top_provider/max_completion_tokens",
    "/max_completion_tokens",
    "/max_tokens",
    "/outputTokenLimit",
];

pub(crate) async fn read(http: &Http, service: Service) -> Result<Vec<Listed>, Failure> {
    let entries = entries(http).await?;
    let mut models: Vec<_> = entries.iter().filter_map(listed).collect();
    // These two keep the served window elsewhere, and the list is of use without it.
    if service == Service::Ollama || http.endpoint.protocol == Protocol::Ollama {
        let loaded = http.get(&Route::beside_version(&["api", "ps"]), TIMEOUT).await;
        let loaded = loaded.unwrap_or_default();
        for model in &mut models {
            let entry = items(&loaded["models"]).find(|entry| entry["name"] == model.name);
            model.context_window = entry.and_then(|entry| count(entry, WINDOWS));
        }
    } else if let [model] = models.as_mut_slice()
        && entries[0]["owned_by"] == "llamacpp"
        && let Ok(props) = http.get(&Route::beside_version(&["props"]), TIMEOUT).await
    {
        let served = count(&props, &["/default_generation_settings/n_ctx"]);
        model.context_window = model.context_window.or(served);
        model.images = props["modalities"]["vision"].as_bool();
    }
    Ok(models)
}

async fn entries(http: &Http) -> Result<Vec<Value>, Failure> {
    let (mut entries, mut cursor) = (Vec::new(), None::<String>);
    for _ in 0..MOST_PAGES {
        let (models, after) = (Route::to(&["models"]), cursor.as_deref());
        let (route, list) = match http.endpoint.protocol {
            Protocol::Anthropic => {
                (models.with("limit", PAGE_SIZE).with("after_id", after), "data")
            }
            Protocol::Gemini => {
                (models.with("pageSize", PAGE_SIZE).with("pageToken", after), "models")
            }
            Protocol::Ollama => (Route::to(&["api", "tags"]), "models"),
            Protocol::OpenaiChat | Protocol::OpenaiResponses => (models, "data"),
        };
        let page = http.get(&route, TIMEOUT).await?;
        let Some(list) = page.get(list).unwrap_or(&page).as_array() else {
            return Err(http.error(Code::ReplyInvalid, "it holds no list of models").into());
        };
        entries.extend(list.iter().take(MOST_MODELS - entries.len()).cloned());
        let next = match http.endpoint.protocol {
            Protocol::Anthropic if page["has_more"] == true => filled(&page["last_id"]),
            Protocol::Gemini => filled(&page["nextPageToken"]),
            _ => None,
        };
        if next.is_none() || next == after {
            break;
        }
        cursor = next.map(str::to_owned);
    }
    Ok(entries)
}

/// The services' names for things do not clash, so one reader does for all.
fn listed(entry: &Value) -> Option<Listed> {
    let has = |list: &Value, item: &str| Some(list.as_array()?.iter().any(|entry| entry == item));
    let can_chat = has(&entry["supportedGenerationMethods"], "generateContent") != Some(false);
    if !can_chat || entry["lifecycle"] == "retired" {
        return None;
    }
    let (id, name) = (filled(&entry["id"]), filled(&entry["name"]));
    let display_name = filled(&entry["display_name"]).or_else(|| filled(&entry["displayName"]));
    Some(Listed {
        name: id.or_else(|| name.map(crate::gemini::bare_name))?.to_owned(),
        display_name: display_name.or(id.and(name)).map(str::to_owned),
        context_window: count(entry, WINDOWS),
        max_output_tokens: count(entry, OUTPUT_CAPS),
        images: (entry["capabilities"]["image_input"]["supported"].as_bool())
            .or_else(|| has(&entry["architecture"]["input_modalities"], "image"))
            .or_else(|| has(&entry["capabilities"], "vision")),
        price: price(&entry["pricing"]),
    })
}

fn count(entry: &Value, places: &[&str]) -> Option<NonZeroU32> {
    places
        .iter()
        .find_map(|place| NonZeroU32::new(entry.pointer(place)?.as_u64()?.try_into().ok()?))
}

/// OpenRouter's prices are decimal strings for one token, and `-1` where they vary.
fn price(pricing: &Value) -> Option<Price> {
    let of =
        |name: &str| Usd::try_from(text(&pricing[name]).parse::<f64>().ok()? * PRICED_TOKENS).ok();
    Some(Price {
        input: of("prompt")?,
        output: of("completion")?,
        cached_input: of("input_cache_read"),
        cache_write: of("input_cache_write"),
    })
}
