//! What follows when a schedule is due.

use jiff::{SignedDuration, Timestamp};
use senota_api::{Schedule, ScheduleState, Session, TurnOptions};
use senota_events::{Code, Error, Fired, Participant, Result, Said, ScheduleId};
use senota_store::{Due, Missed, Run};

use crate::Service;
use crate::pattern::Pattern;
use crate::when;
use crate::work::{Task, Work, check_active};

const LATE: SignedDuration = SignedDuration::from_secs(30);
const MOST_COUNTED: u32 = 50_000;

impl Service {
    /// Fires a schedule if it is due. Called twice for one instant, it fires once.
    pub(crate) async fn fire(&self, id: &ScheduleId) -> Result<()> {
        let schedule = match self.store.schedule(id.as_str()).await {
            Err(error) if error.code() == Code::ScheduleNotFound => return Ok(()),
            found => found?,
        };
        let now = Timestamp::now();
        let is_due = |due: &Timestamp| schedule.state == ScheduleState::Active && *due <= now;
        let Some(first) = schedule.next_at.filter(is_due) else { return Ok(()) };

        let (mut due, last, obstacle) = match pattern_of(&schedule) {
            Ok(pattern) => {
                let (due, last) = overdue(pattern.as_ref(), first, now);
                (due, last, self.obstacle(&schedule).await?)
            }
            Err(error) => (overdue(None, first, now).0, first, Some(error)),
        };
        if let Some(reason) = obstacle {
            // A token that has expired will never work again.
            due.next_at.take_if(|_| reason.code() == Code::TokenRejected);
            due.missed.push(Missed { from: last, through: last, count: Some(1), reason });
        } else {
            let late = last < self.started_at || now.duration_since(last) > LATE;
            due.run = Some(run(&schedule, &schedule.sponsor, last, late, &TurnOptions::default()));
        }
        if self.store.fire(&schedule, &due).await? && due.run.is_some() {
            self.nudge(&schedule.session).await;
        }
        self.schedules_changed.notify_one();
        Ok(())
    }

    /// Why a schedule cannot start a turn now, if it cannot.
    async fn obstacle(&self, schedule: &Schedule) -> Result<Option<Error>> {
        let session = self.store.session(&schedule.session).await?;
        if let Err(reason) = check_has_persona(&session) {
            return Ok(Some(reason));
        }
        match self.reauthenticate(&schedule.sponsor).await {
            Err(reason) if reason.code() == Code::TokenRejected => return Ok(Some(reason)),
            known => drop(known?),
        }
        let overlaps = schedule.cron.is_some() && self.store.is_firing(schedule).await?;
        Ok(overlaps.then(|| Code::MissedOverlap.into()))
    }
}

/// Fails unless a message to the session would get a turn.
pub(crate) fn check_has_persona(session: &Session) -> Result<()> {
    check_active(session)?;
    let nobody =
        || Code::ParticipantAbsent.with("participant", "Agent").with("session", &session.id);
    session.persona.as_ref().map(drop).ok_or_else(nobody)
}

pub(crate) fn pattern_of(schedule: &Schedule) -> Result<Option<Pattern>> {
    let read = |cron| Pattern::new(cron, when::zone(&schedule.time_zone)?);
    schedule.cron.as_deref().map(read).transpose()
}

/// The message of one firing.
pub(crate) fn run(
    schedule: &Schedule,
    sponsor: &Participant,
    due_at: Timestamp,
    late: bool,
    options: &TurnOptions,
) -> Run {
    let said = Said {
        text: schedule.message.clone(),
        author: schedule.author.clone(),
        to: schedule.to.clone(),
        fired: Some(Fired { schedule: schedule.id.clone(), due_at, late }),
        untrusted: schedule.untrusted,
        ..Said::default()
    };
    let work = Work::new(Task::Message(said.into()), options);
    Run { due_at, late, ticket: work.ticket(&schedule.session, sponsor) }
}

/// The instants that have passed without firing, if there are any, for a schedule that stops now.
pub(crate) fn withdrawn(schedule: &Schedule) -> Option<Missed> {
    let now = Timestamp::now();
    let from =
        schedule.next_at.filter(|due| schedule.state == ScheduleState::Active && *due <= now)?;
    let (due, through) = overdue(pattern_of(schedule).ok().flatten().as_ref(), from, now);
    let count =
        due.missed.first().map_or(Some(0), |earlier| earlier.count).map(|earlier| earlier + 1);
    Some(Missed { from, through, count, reason: Code::MissedWithdrawn.into() })
}

/// Of the instants from `first` to `now`, the last is returned to fire and the others are missed.
fn overdue(pattern: Option<&Pattern>, first: Timestamp, now: Timestamp) -> (Due, Timestamp) {
    let mut due = Due { missed: Vec::new(), run: None, next_at: None };
    let Some(pattern) = pattern else { return (due, first) };
    let (mut before_last, mut last, mut count) = (None, first, Some(0));
    due.next_at = pattern.after(first);
    while let Some(next) = due.next_at.filter(|next| *next <= now) {
        count = count.filter(|count| *count < MOST_COUNTED).map(|count| count + 1);
        if count.is_some() {
            (before_last, last, due.next_at) = (Some(last), next, pattern.after(next));
        } else {
            due.next_at = pattern.after(now);
            last = pattern.before(due.next_at.unwrap_or(now)).unwrap_or(next);
            before_last = pattern.before(last);
        }
    }
    let missed =
        |through| Missed { from: first, through, count, reason: Code::MissedDowntime.into() };
    due.missed.extend(before_last.map(missed));
    (due, last)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(cron: &str, first: &str, now: &str) -> (Option<u32>, [String; 3]) {
        let pattern = Pattern::new(cron, when::zone("Europe/Berlin").unwrap()).unwrap();
        let (due, last) = overdue(Some(&pattern), first.parse().unwrap(), now.parse().unwrap());
        let [missed] = &due.missed[..] else { panic!("one run of instants is missed") };
        assert_eq!(missed.from.to_string(), first);
        (missed.count, [missed.through, last, due.next_at.unwrap()].map(|time| time.to_string()))
    }

    #[test]
    fn downtime_over_a_repeated_hour_counts_each_day_once() {
        let (count, times) = check("30 2 * * *", "2027-10-30T00:30:00Z", "2027-11-01T12:00:00Z");
        assert_eq!(count, Some(2));
        assert_eq!(times, ["2027-10-31T00:30:00Z", "2027-11-01T01:30:00Z", "2027-11-02T01:30:00Z"]);
    }

    #[test]
    fn instants_too_many_to_count_are_still_all_accounted_for() {
        let (count, times) = check("* * * * * *", "2020-01-01T00:00:00Z", "2027-01-01T00:00:00.5Z");
        assert_eq!(count, None);
        assert_eq!(times, ["2026-12-31T23:59:59Z", "2027-01-01T00:00:00Z", "2027-01-01T00:00:01Z"]);
    }
}
