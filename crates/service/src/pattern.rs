//! Cron patterns.

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use senota_events::{Code, Error, Result};

const LONGEST_TEXT: usize = 200;

/// A cron pattern in its time zone.
pub(crate) struct Pattern {
    cron: Cron,
    zone: TimeZone,
}

impl Pattern {
    /// As in Vixie cron, a job at fixed times runs once on the days when clocks change: at the end
    /// of a gap, and in the first pass of a repeat. One with `*` or `/` follows the clock.
    pub(crate) fn new(text: &str, zone: TimeZone) -> Result<Self> {
        if text.len() > LONGEST_TEXT {
            return Err(invalid_pattern("…", &"it is too long"));
        }
        let parser = CronParser::builder().fixed_time_rule(FixedTimeRule::NoWildcard).build();
        let cron = parser.parse(text).map_err(|cause| invalid_pattern(text, &cause))?;
        Ok(Self { cron, zone })
    }

    /// Whether `text` has a field for seconds.
    pub(crate) fn has_seconds(text: &str) -> bool {
        text.split_whitespace().count() > 5
    }

    pub(crate) fn after(&self, time: Timestamp) -> Option<Timestamp> {
        let time =
            Timestamp::from_second(time.as_second()).ok()?.to_zoned_datetime(self.zone.clone());
        self.cron.find_next_occurrence(&time, false).ok().map(|next| next.timestamp())
    }

    pub(crate) fn before(&self, time: Timestamp) -> Option<Timestamp> {
        let time = time.to_zoned_datetime(self.zone.clone());
        self.cron.find_previous_occurrence(&time, false).ok().map(|last| last.timestamp())
    }
}

pub(crate) fn invalid_pattern(text: &str, cause: &dyn std::fmt::Display) -> Error {
    Code::CronInvalid.with("cron", text).with("cause", cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn berlin(time: &str) -> jiff::ZonedDateTime {
        format!("{time}[Europe/Berlin]").parse().unwrap()
    }

    fn instants(cron: &str, from: &str, count: usize) -> Vec<String> {
        let from = berlin(from);
        let pattern = Pattern::new(cron, from.time_zone().clone()).unwrap();
        let all = std::iter::successors(Some(from.timestamp()), |last| pattern.after(*last));
        let local = |time: Timestamp| time.to_zoned_datetime(from.time_zone().clone());
        all.skip(1)
            .take(count)
            .map(|time| local(time).strftime("%d %H:%M%:z").to_string())
            .collect()
    }

    #[test]
    fn a_fixed_time_that_clocks_skip_fires_once_at_the_end_of_the_gap() {
        let expected = ["27 02:30+01:00", "28 03:00+02:00", "29 02:30+02:00"];
        assert_eq!(instants("30 2 * * *", "2027-03-27T00:00", 3), expected);
        assert_eq!(
            instants("30 2,14 * * *", "2027-03-28T00:00", 2),
            ["28 03:00+02:00", "28 14:30+02:00"]
        );
    }

    #[test]
    fn a_fixed_time_that_clocks_repeat_fires_once() {
        let expected = ["30 02:30+02:00", "31 02:30+02:00", "01 02:30+01:00"];
        assert_eq!(instants("30 2 * * *", "2027-10-30T00:00", 3), expected);
        // Nor does a restart in the second pass fire it again.
        assert_eq!(instants("30 2 * * *", "2027-10-31T02:10+01:00", 1), ["01 02:30+01:00"]);
    }

    #[test]
    fn an_interval_keeps_its_pace_when_clocks_change() {
        let spring = ["28 01:30+01:00", "28 03:00+02:00", "28 03:30+02:00"];
        assert_eq!(instants("*/30 * * * *", "2027-03-28T01:00", 3), spring);
        let autumn = ["31 02:00+02:00", "31 02:00+01:00", "31 03:00+01:00"];
        assert_eq!(instants("0 * * * *", "2027-10-31T01:30", 3), autumn);
    }
}
