//! Times, delays and time zones as people and models write them.

use jiff::civil::{Date, Time, Weekday};
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;
use jiff::{RoundMode, Span, Timestamp, TimestampRound, Unit, ZonedDateTime};
use senota_events::{Code, Result};

/// Stands for a system zone that has no name.
const LOCAL: &str = "local";
const NUMBERS: [&str; 12] = [
    "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven",
    "twelve",
];
#[rustfmt::skip]
const DELAY_WORDS: [(&str, &str); 10] = [
    ("half an hour", "30m"), ("半小时", "30m"), ("分钟", "m"), ("小时", "h"), ("秒", "s"), ("天", "d"),
    ("周", "w"), ("个", ""), ("后", ""), ("from now", ""),
];
#[rustfmt::skip]
const TIME_WORDS: [(&str, &str); 13] = [
    ("a.m.", "am"), ("p.m.", "pm"), ("12 noon", "noon"), ("tonight", "today pm"), ("：", ":"),
    ("今天", " today "), ("明天", " tomorrow "), ("早上", " am "), ("上午", " am "), ("下午", " pm "),
    ("晚上", " pm "), ("点半", ":30"), ("点", ":"),
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "january", "february", "march", "april", "may", "june", "july", "august", "september", "october",
    "november", "december",
];

pub(crate) fn zone(name: &str) -> Result<TimeZone> {
    let zone = match name.trim() {
        LOCAL => Ok(TimeZone::system()),
        offset if offset.starts_with(['+', '-']) => DateTimeParser::new().parse_time_zone(offset),
        name => TimeZone::get(name),
    };
    zone.map_err(|_| Code::TimeZoneUnknown.with("zone", name))
}

/// What [`zone`] reads back.
pub(crate) fn zone_name(zone: &TimeZone) -> String {
    let offset = || zone.to_fixed_offset().ok().map(|offset| offset.to_string());
    zone.iana_name().map(str::to_owned).or_else(offset).unwrap_or_else(|| LOCAL.to_owned())
}

/// A time as it is shown to a model.
pub(crate) fn shown(time: &ZonedDateTime) -> String {
    time.strftime("%a %Y-%m-%dT%H:%M:%S%:z").to_string()
}

/// `now` and a delay such as `90s`, `in an hour` or `PT2H`. A day is a day of the calendar.
pub(crate) fn after(delay: &str, now: &ZonedDateTime) -> Result<Timestamp> {
    let later = span(delay).filter(Span::is_positive).and_then(|span| now.checked_add(span).ok());
    later
        .and_then(|later| whole_second(later.timestamp()))
        .ok_or_else(|| Code::DelayInvalid.with("delay", delay))
}

/// A length of time as people write one.
pub(crate) fn span(text: &str) -> Option<Span> {
    let plain = reworded(text, &DELAY_WORDS);
    let words =
        plain.split_whitespace().filter(|word| !matches!(*word, "in" | "and")).map(|word| {
            let word = if matches!(word, "a" | "an") { NUMBERS[0] } else { word };
            NUMBERS
                .iter()
                .position(|number| *number == word)
                .map_or(word.to_owned(), |at| (at + 1).to_string())
        });
    words.collect::<Vec<_>>().join(" ").parse().ok()
}

/// The instant that `text` names: RFC 3339, or a local time with or without its day.
///
/// A local time that clocks skip comes as much later, and one that they repeat comes the first time.
pub(crate) fn at(text: &str, now: &ZonedDateTime) -> Result<Timestamp> {
    let text = text.trim();
    if text.to_lowercase().starts_with("in ") {
        return after(text, now);
    }
    let invalid = || Code::TimeInvalid.with("time", text).with("today", now.date());
    let time = text.parse().ok().or_else(|| Local::read(text)?.resolve(now));
    let time = time.and_then(whole_second).ok_or_else(invalid)?;
    // A time of "now" is a little past by the time that it gets here.
    if now.timestamp().duration_since(time).as_secs() > 60 {
        return Err(Code::TimePast.with("time", text).with("now", shown(now)));
    }
    Ok(time)
}

/// The parts of a local time. Each may be given once, in any order.
#[derive(Default)]
struct Local {
    date: Option<Date>,
    days_ahead: Option<i8>,
    weekday: Option<Weekday>,
    month: Option<i8>,
    day: Option<i8>,
    year: Option<i16>,
    clock: Option<String>,
    half_of_day: Option<&'static str>,
    zone: Option<TimeZone>,
}

impl Local {
    fn read(text: &str) -> Option<Self> {
        let text = reworded(text, &TIME_WORDS);
        let words: Vec<_> =
            text.split([' ', ',']).filter(|word| !matches!(*word, "" | "at" | "on")).collect();
        let mut local = Self::default();
        for (index, word) in words.iter().enumerate() {
            local.take(word, matches!(words.get(index + 1), Some(&("am" | "pm"))))?;
        }
        Some(local)
    }

    fn take(&mut self, word: &str, is_hour: bool) -> Option<()> {
        let among = |names: &[&str]| {
            let at = names.iter().position(|name| word.len() >= 3 && name.starts_with(word))?;
            i8::try_from(at + 1).ok()
        };
        let (day, time) = word.split_once('t').unwrap_or((word, ""));
        let number = word
            .trim_end_matches(|c| "stndrh".contains(c))
            .parse::<i16>()
            .ok()
            .filter(|_| !is_hour);
        match word {
            "today" | "tomorrow" => once(&mut self.days_ahead, i8::from(word == "tomorrow")),
            "am" => once(&mut self.half_of_day, "am"),
            "pm" => once(&mut self.half_of_day, "pm"),
            _ if let Some(day) = among(&WEEKDAYS) => {
                once(&mut self.weekday, Weekday::from_monday_one_offset(day).ok()?)
            }
            _ if let Some(month) = among(&MONTHS) => once(&mut self.month, month),
            _ if let Some(year @ 1000..) = number => once(&mut self.year, year),
            _ if let Some(day) = number => once(&mut self.day, day.try_into().ok()?),
            _ if let Some(date) = year_first(day) => {
                once(&mut self.date, date)?;
                if time.is_empty() { Some(()) } else { once(&mut self.clock, time.to_owned()) }
            }
            // Of the short names, the others stand for different zones in different places.
            _ if let Ok(zone) = TimeZone::get(word)
                && (word.contains('/') || matches!(word, "utc" | "gmt")) =>
            {
                once(&mut self.zone, zone)
            }
            _ => once(&mut self.clock, word.to_owned()),
        }
    }

    /// Without a whole date, it is the next time that fits.
    fn resolve(self, now: &ZonedDateTime) -> Option<Timestamp> {
        let now = self.zone.clone().map_or(now.clone(), |zone| now.with_time_zone(zone));
        let (today, time) = (now.date(), self.time_of_day()?);
        let ahead = |days: i8| today.checked_add(Span::new().days(days)).ok();
        let mut dates: Vec<Option<Date>> =
            match (self.date, self.days_ahead, self.month, self.day, self.year) {
                (Some(date), None, None, None, None) => vec![Some(date)],
                (None, Some(days), None, None, None) => vec![ahead(days)],
                (None, None, Some(month), Some(day), Some(year)) => {
                    vec![Date::new(year, month, day).ok()]
                }
                (None, None, Some(month), Some(day), None) => (today.year()
                    ..=today.year().saturating_add(1))
                    .map(|year| Date::new(year, month, day).ok())
                    .collect(),
                (None, None, None, None, None) => (0..=7).map(ahead).collect(),
                _ => return None,
            };
        // Midnight on a given day could be its start or its end.
        if self.clock.as_deref() == Some("midnight") && (dates.len() < 8 || self.weekday.is_some())
        {
            return None;
        }
        dates.retain(|date| {
            self.weekday.is_none_or(|weekday| date.map(Date::weekday) == Some(weekday))
        });
        let zoned = |date: Option<Date>| {
            date?.to_datetime(time).to_zoned_datetime(now.time_zone().clone()).ok()
        };
        let times: Vec<_> =
            dates.into_iter().filter_map(zoned).map(|time| time.timestamp()).collect();
        times.iter().find(|time| **time > now.timestamp()).or(times.last()).copied()
    }

    fn time_of_day(&self) -> Option<Time> {
        let clock = self.clock.as_deref()?.replace("noon", "12pm").replace("midnight", "12am");
        let clock = clock.strip_suffix(':').map_or(clock.clone(), |hour| format!("{hour}:00"));
        let read = |text: &str, forms: &[&str]| {
            forms.iter().find_map(|form| Time::strptime(form, text).ok())
        };
        let as_written = read(&clock, &["%H:%M:%S", "%H:%M", "%I:%M%p", "%I%p"]);
        let Some(half) = self.half_of_day else { return as_written };
        let agrees = |time: &Time| (time.hour() >= 12) == (half == "pm");
        read(&format!("{clock}{half}"), &["%I:%M%p", "%I%p"]).or(as_written.filter(agrees))
    }
}

fn once<T>(part: &mut Option<T>, value: T) -> Option<()> {
    part.replace(value).is_none().then_some(())
}

fn reworded(text: &str, words: &[(&str, &str)]) -> String {
    words.iter().fold(text.to_lowercase(), |text, (written, plain)| text.replace(written, plain))
}

/// With the year last, nobody could tell the day from the month.
fn year_first(text: &str) -> Option<Date> {
    let year = text.split(['-', '/', '.']).next()?;
    (year.len() == 4).then(|| Date::strptime("%Y-%m-%d", text.replace(['/', '.'], "-")).ok())?
}

/// Jobs are due in whole seconds, and none may come early.
fn whole_second(time: Timestamp) -> Option<Timestamp> {
    time.round(TimestampRound::new().smallest(Unit::Second).mode(RoundMode::Ceil)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn berlin(time: &str) -> ZonedDateTime {
        format!("{time}[Europe/Berlin]").parse().unwrap()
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
            ("5 p.m.", "2027-03-27T17:00"),
            ("tonight 8pm", "2027-03-27T20:00"),
            ("midnight", "2027-03-28T00:00"),
            ("Saturday 12 noon", "2027-04-03T12:00"),
            ("on Mon at 9:00", "2027-03-29T09:00"),
            ("Jan 5th 9 am", "2028-01-05T09:00"),
            ("Fri, 5 January 2029 17:30", "2029-01-05T17:30"),
            ("2027-03-27 17:30 UTC", "2027-03-27T18:30"),
            ("9am Asia/Shanghai", "2027-03-28T03:00"),
            ("明天下午3点半", "2027-03-28T15:30"),
            ("in two hours", "2027-03-27T18:00"),
            ("in half an hour", "2027-03-27T16:30"),
            ("in 5分钟后", "2027-03-27T16:05"),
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
        for text in [
            "04/05/2027 9:00",
            "2027-04-05",
            "9",
            "tomorrow",
            "today tomorrow 9:00",
            "25:00",
            "1 2:30",
            "next monday 9am",
            "tomorrow midnight",
            "Mon 2027-03-30 9:00",
            "9:00 CST",
            "17:00 am",
            "",
        ] {
            assert_eq!(code(text), Code::TimeInvalid, "{text}");
        }
        for text in ["in 60", "in -5m", "in 5 minutes ago", "in 99999 years"] {
            assert_eq!(code(text), Code::DelayInvalid, "{text}");
        }
        assert_eq!(code("today 9:00"), Code::TimePast);
    }
}
