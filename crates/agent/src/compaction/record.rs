//! All that a compaction put out of view, as text to search.

use std::collections::HashMap;
use std::fmt::Write;

use senota_events::{ArtifactUri, Body, Event};

use super::describe;

/// The record that a compaction among `events` named `uri`. Each line says where it is from, so
/// that a match leads to its artifact.
pub(crate) fn record(events: &[Event], uri: &ArtifactUri) -> Option<String> {
    let (end, reader) = events.iter().enumerate().find_map(|(at, event)| match &event.body {
        Body::Compacted(compaction) if compaction.record == *uri => Some((at, &compaction.persona)),
        _ => None,
    })?;
    let (mut text, mut calls, mut speaker, mut count) = (String::new(), HashMap::new(), reader, 0);
    let mut add = |label: &str, words: &str| {
        for line in words.lines().filter(|line| !line.trim().is_empty()) {
            let _ = writeln!(text, "{label}: {line}");
        }
    };
    for Event { body, .. } in &events[..end] {
        calls.extend(body.calls().iter().map(|call| (&call.id, call)));
        match body {
            Body::TurnStarted { persona, .. } => speaker = persona,
            Body::UserMessage(said) => {
                add(said.speaker.as_deref().unwrap_or("user"), &said.text);
                said.attachments.iter().for_each(|file| add(&file.path, &file.text));
            }
            Body::ModelReplied(reply) => {
                add(if speaker == reader { "you" } else { speaker.as_str() }, &reply.prose);
            }
            Body::CallFinished(result) if speaker == reader => {
                count += 1;
                let place = result.artifact.iter().map(|uri| format!(" {uri}"));
                let label: String = std::iter::once(format!("call {count}")).chain(place).collect();
                let what = calls.remove(&result.call).map(describe).unwrap_or_default();
                add(&label, &format!("{what} ({})", result.summary));
                add(&label, &result.observation);
            }
            _ => {}
        }
    }
    Some(text)
}
