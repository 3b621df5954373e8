//! Finds out in about a minute what an endpoint can really do.
//!
//! Servers ignore what they do not understand, so nothing counts because it was accepted. Each trial
//! has an answer that only the real thing gives.

mod abilities;
mod calls;
mod context;
mod examiner;

use std::time::Duration;

use senota_config::ToolFormat;
use senota_events::scorecard::{Recommended, Scorecard};
use senota_events::{Code, Result};
use tokio_util::sync::CancellationToken;

use self::examiner::Examiner;
use crate::Model;

/// From the first reply on, until when each kind of trial may be repeated.
const TEXT_CALLS_UNTIL: Duration = Duration::from_secs(18);
const NATIVE_CALLS_UNTIL: Duration = Duration::from_secs(40);
const CONTEXT_UNTIL: Duration = Duration::from_secs(62);

/// Tries `model` for about a minute, once it has loaded, and changes nothing.
///
/// It fails if the model cannot be reached or used at all. What there was no time for is unknown.
pub async fn probe(model: &Model, cancel: &CancellationToken) -> Result<Scorecard> {
    cancel.run_until_cancelled(examine(model)).await.ok_or(Code::Cancelled)?
}

async fn examine(model: &Model) -> Result<Scorecard> {
    let mut examiner = Examiner::greet(model).await?;
    let text = calls::try_calls(&mut examiner, ToolFormat::Text, TEXT_CALLS_UNTIL).await?;
    let native = calls::try_calls(&mut examiner, ToolFormat::Native, NATIVE_CALLS_UNTIL).await?;
    let constrained_json = abilities::constrained_json(&mut examiner).await?;
    let images = abilities::images(&mut examiner).await?;
    let context = context::measure(&mut examiner, CONTEXT_UNTIL).await?;
    let recommended = Recommended {
        tool_format: calls::better(&text, &native),
        constrained_json: constrained_json.works,
        context_window: context::recommended(&context),
        images: images.works,
    };
    Ok(Scorecard {
        model: model.id.to_string(),
        text_calls: text.summary(),
        native_calls: native.summary(),
        constrained_json,
        images,
        context,
        speed: examiner.speed(),
        usage: examiner.usage(),
        recommended,
    })
}
