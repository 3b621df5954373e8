//! Times, delays and cron patterns as people and models write them.

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule};
use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use jiff::{RoundMode, Span, Timestamp, TimestampRound, Unit, ZonedDateTime};
use senota_events::{Code, Result};

/// Stands for a system zone that has no name.
const LOCAL: &str = "local";
const LONGEST_TEXT: usize = 200;

pub(crate) fn zone(name: &str) -> Result<TimeZone> {
    match name.trim() {
        LOCAL => Ok(TimeZone::system()),
        name => TimeZone::get(name).map_err(|_| Code::TimeZoneUnknown.with("zone", name)),
    }
}

pub(crate) fn zone_name(zone: &TimeZone) -> String {
    zone.iana_name().unwrap_or(LOCAL).to_owned()
}

/// A time as it is shown to a model.
pub(crate) fn shown(time: &ZonedDateTime) -> String {
    time.strftime("%a %Y-%m-%dT%H:%M:%S%:z").to_string()
}

/// `now` and a delay such as `90s`, `in an hour` or `PT2H`. A day is a day of the calendar.
pub(crate) fn after(delay: &str, now: &ZonedDateTime) -> Result<Timestamp> {
    let lower = delay.to_lowercase();
    let words = lower.split_whitespace().filter(|word| !matches!(*word, "in" | "and"));
    let words = words.map(|word| if matches!(word, "a" | "an" | "one") { "1" } else { word });
    let span = words.collect::<Vec<_>>().join(" ").parse::<Span>().ok();
    let later = span.filter(|span| span.is_positive()).and_then(|span| now.checked_add(span).ok());
    later
        .and_then(|later| whole_second(later.timestamp()))
        .ok_or_else(|| Code::DelayInvalid.with("delay", delay))
}

/// The instant that `text` names: RFC 3339, a local date and time, or the next such time of day.
///
/// A local time that clocks skip comes as much later, and one that they repeat comes the first time.
pub(crate) fn at(text: &str, now: &ZonedDateTime) -> Result<Timestamp> {
    let text = text.trim();
    if text.to_lowercase().starts_with("in ") {
        return after(text, now);
    }
    let invalid = || Code::TimeInvalid.with("time", text).with("today", now.date());
    let time = text.parse().ok().or_else(|| local(&text.to_lowercase(), now));
    let time = time.and_then(whole_second).ok_or_else(invalid)?;
    // A time of "now" is a little past by the time that it gets here.
    if now.timestamp().duration_since(time).as_secs() > 60 {
        return Err(Code::TimePast.with("time", text).with("now", shown(now)));
    }
    Ok(time)
}

fn local(text: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let resolve = |date: Date, time: Time| {
        date.to_datetime(time)
            .to_zoned_datetime(now.time_zone().clone())
            .ok()
            .map(|at| at.timestamp())
    };
    let (mut date, mut clock) = (None, String::new());
    for word in text.split([' ', ',']).filter(|word| *word != "at") {
        let (day, rest) = match word {
            "today" => (Some(now.date()), ""),
            "tomorrow" => (now.date().tomorrow().ok(), ""),
            _ => {
                let (day, rest) = word.split_once('t').unwrap_or((word, ""));
                year_first(day).map_or((None, word), |day| (Some(day), rest))
            }
        };
        if day.is_some() && std::mem::replace(&mut date, day).is_some() {
            return None;
        }
        clock += rest;
    }
    let time = time_of_day(&clock)?;
    match date {
        Some(date) => resolve(date, time),
        None => resolve(now.date(), time)
            .filter(|today| *today > now.timestamp())
            .or_else(|| resolve(now.date().tomorrow().ok()?, time)),
    }
}

/// With the year last, nobody could tell the day from the month.
fn year_first(text: &str) -> Option<Date> {
    let year = text.split(['-', '/', '.']).next()?;
    (year.len() == 4).then(|| Date::strptime("%Y-%m-%d", text.replace(['/', '.'], "-")).ok())?
}

fn time_of_day(text: &str) -> Option<Time> {
    let text = text.replace('：', ":").replace("noon", "12pm");
    let forms = ["%H:%M:%S", "%H:%M", "%I:%M%p", "%I%p"];
    forms.into_iter().find_map(|form| Time::strptime(form, &text).ok())
}

/// Jobs are due in whole seconds, and none may come early.
fn whole_second(time: Timestamp) -> Option<Timestamp> {
    time.round(TimestampRound::new().smallest(Unit::Second).mode(RoundMode::Ceil)).ok()
}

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

pub(crate) fn invalid_pattern(text: &str, cause: &dyn std::fmt::Display) -> senota_events::Error {
    Code::CronInvalid.with("cron", text).with("cause", cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn berlin(time: &str) -> ZonedDateTime {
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

    #[test]
    fn times_are_read_as_people_write_them() {
        let now = berlin("2027-03-27T16:00");
        for (text, expected) in [
            ("2027-03-27T18:00:00Z", "2027-03-27T19:00"),
            ("2027-03-27 18:00:00.2+01:00", "2027-03-27T18:00:01"),
            ("2027-03-27T17:30", "2027-03-27T17:30"),
            ("2027/3/27 17:30", "2027-03-27T17:30"),
            (" 17：30 ", "2027-03-27T17:30"),
            ("5:30 PM", "2027-03-27T17:30"),
            ("9:05", "2027-03-28T09:05"),
            ("Tomorrow at 9am", "2027-03-28T09:00"),
            ("noon tomorrow", "2027-03-28T12:00"),
            ("tomorrow 02:30", "2027-03-28T03:30"),
            ("2027-10-31 02:30", "2027-10-31T02:30+02:00"),
            ("in an hour and 5 Minutes", "2027-03-27T17:05"),
            ("in 1 day", "2027-03-28T16:00"),
            ("in 24h", "2027-03-28T17:00"),
            ("in PT90S", "2027-03-27T16:01:30"),
        ] {
            assert_eq!(at(text, &now), Ok(berlin(expected).timestamp()), "{text}");
        }
    }

    #[test]
    fn a_time_that_could_mean_two_things_is_refused() {
        let now = berlin("2027-03-27T16:00");
        let code = |text| at(text, &now).unwrap_err().code();
        for text in
            ["04/05/2027 9:00", "2027-04-05", "9", "tomorrow", "today tomorrow 9:00", "25:00", ""]
        {
            assert_eq!(code(text), Code::TimeInvalid, "{text}");
        }
        for text in ["in 60", "in -5m", "in 5 minutes ago", "in 99999 years"] {
            assert_eq!(code(text), Code::DelayInvalid, "{text}");
        }
        assert_eq!(code("today 9:00"), Code::TimePast);
    }
}
