//! Every operation, with its types put behind functions.

use futures_util::future::BoxFuture;
use schemars::{Schema, SchemaGenerator};
use senota_api::{Caller, Operation, Route, SendMessage};
use senota_events::{Code, Result};
use senota_service::{Perform, Service};

use crate::fields::Fields;

/// Both leave room for JSON's escapes.
const LARGEST_BODY: usize = 512 << 10;
pub(crate) const LARGEST_MESSAGE_BODY: usize = (3 * senota_api::MESSAGE_LIMIT_MB) << 20;

pub(crate) struct Entry {
    pub route: Route,
    /// The schema of its fields, spelled out.
    pub fields: fn(&mut SchemaGenerator) -> Schema,
    pub reply: fn(&mut SchemaGenerator) -> Schema,
    run: fn(Service, Caller, Fields) -> BoxFuture<'static, Result<String>>,
}

macro_rules! entries {
    ($($operation:ident),*) => {
        &[$(Entry::of::<senota_api::$operation>()),*]
    };
}

pub(crate) const TABLE: &[Entry] = senota_api::each_operation!(entries);

impl Entry {
    const fn of<O: Perform>() -> Self {
        Self {
            route: O::ROUTE,
            fields: O::json_schema,
            reply: SchemaGenerator::subschema_for::<O::Reply>,
            run: |service, caller, fields| {
                Box::pin(async move {
                    let operation: O = fields.read()?;
                    drop(fields);
                    let reply = service.call(&caller, operation).await?;
                    serde_json::to_string(&reply)
                        .map_err(|cause| Code::Internal.with("cause", cause))
                })
            },
        }
    }

    /// Carries it out and returns the reply as JSON. A caller that hangs up does not cut it short.
    pub(crate) async fn run(
        &self,
        service: &Service,
        caller: Caller,
        fields: Fields,
    ) -> Result<String> {
        let running = tokio::spawn((self.run)(service.clone(), caller, fields));
        running.await.map_err(|panic| Code::Internal.with("cause", panic))?
    }

    pub(crate) fn largest_body(&self) -> usize {
        if self.takes_idempotency_key() { LARGEST_MESSAGE_BODY } else { LARGEST_BODY }
    }

    pub(crate) fn takes_idempotency_key(&self) -> bool {
        self.route.name == SendMessage::ROUTE.name
    }
}
