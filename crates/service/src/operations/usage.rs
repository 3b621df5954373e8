//! Reporting what was used.

use async_trait::async_trait;
use jiff::civil::Date;
use jiff::{Span, Timestamp};
use senota_api::{Caller, GetUsage, Page, Today, UsageReport, page_size};
use senota_config::Settings;
use senota_events::{Amount, Code, Result};
use senota_store::UsageQuery;

use crate::{Perform, Service};

#[async_trait]
impl Perform for GetUsage {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<UsageReport> {
        let (settings, store) = (service.settings(), &service.store);
        let day = today(&settings);
        let persona = match &self.persona {
            Some(name) => Some(service.persona_for(caller, Some(name)).await?.name),
            None => None,
        };
        let query = UsageQuery {
            by: self.by,
            session: service.narrowed_to(caller, self.session.as_deref()).await?,
            persona,
            since: self.since.map(|text| first_day(&text, day)).transpose()?,
        };
        let Page { items, next_cursor } =
            store.usage(&query, page_size(self.limit), self.cursor.as_deref()).await?;
        let (counted, cap) = (store.counted_on(day).await?, day_cap(&settings));
        Ok(UsageReport { items, next_cursor, today: Today { day: day.to_string(), counted, cap } })
    }
}

pub(super) fn today(settings: &Settings) -> Date {
    settings.time_zone().to_datetime(Timestamp::now()).date()
}

pub(super) fn day_cap(settings: &Settings) -> Amount {
    Amount { usd: settings.budget().day_usd, tokens: settings.budget().day_tokens }
}

/// Only a date with its year first is read, since 01/02 is January to some and February to others.
fn first_day(text: &str, today: Date) -> Result<Date> {
    let text = text.trim().to_lowercase();
    let day = match text.as_str() {
        "today" => Some(today),
        "yesterday" => today.yesterday().ok(),
        text => (Date::strptime("%Y-%m-%d", text.replace(['/', '.'], "-")).ok())
            .filter(|day| day.year() > 999)
            .or_else(|| today.checked_sub(text.parse::<Span>().ok()?.abs()).ok()),
    };
    let cause = format!("write a date such as {today}, today, yesterday, or a span such as 7d");
    day.ok_or_else(|| Code::ValueInvalid.with("field", "since").with("cause", cause))
}
