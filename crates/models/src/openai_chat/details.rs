//! OpenRouter's `reasoning_details`, which stream in fragments but are signed as a whole.

use serde_json::Value;

use crate::json::{filled, text};

/// Adds `fragment` to the block that it continues, or as the next block.
pub(super) fn join(blocks: &mut Vec<Value>, fragment: &Value) {
    let field = match text(&fragment["type"]) {
        "reasoning.text" => Some("text"),
        "reasoning.summary" => Some("summary"),
        _ => None,
    };
    let is_continued = |block: &&mut Value| {
        ["type", "index"].iter().all(|key| block[key] == fragment[key])
            && filled(&block["signature"]).is_none()
    };
    let (Some(field), Some(block)) = (field, blocks.last_mut().filter(is_continued)) else {
        return blocks.push(fragment.clone());
    };
    for (key, value) in fragment.as_object().into_iter().flatten() {
        match &mut block[key] {
            Value::String(so_far) if key == field => so_far.push_str(text(value)),
            old if old.is_null() || *old == "" => value.clone_into(old),
            _ => {}
        }
    }
}

/// The blocks to send back. Older journals hold them in fragments.
pub(super) fn replayed(stored: &[Value]) -> impl Iterator<Item = Value> {
    let mut blocks = Vec::new();
    for fragment in stored {
        join(&mut blocks, fragment);
    }
    // Anthropic refuses thinking that was cut off before its signature.
    blocks.into_iter().filter(|block| {
        let needs_signature =
            block["type"] == "reasoning.text" && text(&block["format"]).starts_with("anthropic");
        !needs_signature || filled(&block["signature"]).is_some()
    })
}
