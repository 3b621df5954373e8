//! What providers want back with a call, which the gateway's clients have no field to carry.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;

use senota_api::Caller;
use senota_calling::Commission;
use senota_events::{OpaqueReasoning, Reply};

use crate::service::lock;

const MOST_KEPT: usize = 1024;
const MOST_BYTES: usize = 16 << 20;

/// The opaque reasoning and the provider's ids of the latest replies that had calls.
#[derive(Default)]
pub(crate) struct Thoughts(Mutex<VecDeque<Thought>>);

struct Thought {
    /// Stands for the client and all that came before, over which the reasoning may be signed.
    prefix: u64,
    /// Each call's id for the client, and for the provider.
    ids: Vec<(String, Option<String>)>,
    opaque: OpaqueReasoning,
    bytes: usize,
}

/// The id by which a client knows a call.
pub fn call_id(call: &senota_events::Call) -> String {
    format!("call_{}", call.id)
}

impl Thoughts {
    /// Gives earlier replies back what they came with. Returns the prefix of the next.
    pub(crate) fn restore(&self, caller: &Caller, commission: &mut Commission) -> u64 {
        let mut prefix = DefaultHasher::new();
        (&caller.id, &commission.system, &commission.format).hash(&mut prefix);
        for tool in &commission.tools {
            (&tool.name, &tool.description, &tool.input_schema).hash(&mut prefix);
        }
        for message in &mut commission.messages {
            if let Some(first) = message.calls.first()
                && let Some(thought) = lock(&self.0).iter().rfind(|thought| {
                    thought.prefix == prefix.finish() && thought.ids[0].0 == first.id
                })
            {
                message.opaque = Some(thought.opaque.clone());
                for (call, (_, native)) in message.calls.iter_mut().zip(&thought.ids) {
                    call.id = native.clone().unwrap_or(std::mem::take(&mut call.id));
                }
            }
            message.text.hash(&mut prefix);
            message.images.iter().for_each(|image| image.data.hash(&mut prefix));
            message.calls.iter().for_each(|call| (&call.id, &call.arguments).hash(&mut prefix));
            message.results.iter().for_each(|result| result.text.hash(&mut prefix));
        }
        prefix.finish()
    }

    pub(crate) fn keep(&self, prefix: u64, reply: &Reply) {
        let Some(opaque) = reply.opaque.clone().filter(|_| !reply.calls.is_empty()) else { return };
        let ids = reply.calls.iter().map(|call| (call_id(call), call.native_id.clone())).collect();
        let (bytes, kept) = (opaque.data.to_string().len(), &mut *lock(&self.0));
        kept.push_back(Thought { prefix, ids, opaque, bytes });
        while kept.len() > MOST_KEPT || kept.iter().map(|it| it.bytes).sum::<usize>() > MOST_BYTES {
            kept.pop_front();
        }
    }
}
