//! `senota schedule`.

use senota_api::{
    CancelSchedule, CreateSchedule, Firing, ListFirings, ListSchedules, PauseSchedule,
    ResumeSchedule, Schedule,
};
use senota_events::{Code, Result};

use crate::app::App;
use crate::cli::ScheduleCommand;
use crate::daemon;
use crate::terminal::{Screen, describe, local_time, print_json, print_line, print_list};

pub(super) async fn run(app: &App, command: Option<ScheduleCommand>, json: bool) -> Result<()> {
    let screen = app.screen;
    let schedules = match command.unwrap_or(ScheduleCommand::List { all: false }) {
        ScheduleCommand::List { all } => {
            app.all(|cursor| ListSchedules { all: Some(all), cursor, ..ListSchedules::default() })
                .await?
        }
        ScheduleCommand::Add { message, at, delay, cron, time_zone, session, persona: to } => {
            // The daemon's own zone may be another than this shell's.
            let own_zone = app.settings()?.time_zone().iana_name().map(str::to_owned);
            let time_zone = time_zone.or(own_zone);
            return add(
                app,
                CreateSchedule { session, to, message, at, delay, cron, time_zone },
                json,
            )
            .await;
        }
        ScheduleCommand::History { id, limit } => {
            let (firings, _) = app
                .list(limit, |cursor| ListFirings { id: id.clone(), limit: None, cursor })
                .await?;
            return print_list(screen, "firings", json, &firings, |firing| {
                firing_row(screen, firing)
            });
        }
        ScheduleCommand::Pause { id } => vec![app.call(PauseSchedule { id }).await?],
        ScheduleCommand::Resume { id } => vec![app.call(ResumeSchedule { id }).await?],
        ScheduleCommand::Cancel { id } => vec![app.call(CancelSchedule { id }).await?],
    };
    print_list(screen, "schedules", json, &schedules, |schedule| row(screen, schedule))?;
    let will_fire = |schedule: &Schedule| schedule.state == senota_api::ScheduleState::Active;
    if schedules.iter().any(will_fire) && !app.is_using_daemon().await? {
        screen.warning(&Code::DaemonNeeded.into());
    }
    Ok(())
}

async fn add(app: &App, asked: CreateSchedule, json: bool) -> Result<()> {
    let (screen, schedule) = (app.screen, app.call(asked).await?);
    let time = schedule.next_at.map(local_time).unwrap_or_default();
    screen.note(
        &screen.text("schedules.added", &[("time", &time), ("session", schedule.session.as_str())]),
    );
    if json { print_json(&schedule) } else { print_line(schedule.id.as_str()) }?;
    if !app.is_using_daemon().await? {
        screen.warning(&Code::DaemonNeeded.into());
        daemon::offer(app).await?;
    }
    Ok(())
}

fn row(screen: Screen, schedule: &Schedule) -> Vec<String> {
    vec![
        schedule.id.to_string(),
        screen.text(&format!("schedule-state.{}", <&str>::from(schedule.state)), &[]),
        schedule.next_at.map(local_time).unwrap_or_default(),
        schedule
            .cron
            .as_ref()
            .map(|cron| format!("{cron} ({})", schedule.time_zone))
            .unwrap_or_default(),
        schedule.session.to_string(),
        describe::shortened(&schedule.message),
    ]
}

fn firing_row(screen: Screen, firing: &Firing) -> Vec<String> {
    let mut outcome = screen.text(&format!("firing.{}", <&str>::from(firing.outcome)), &[]);
    if firing.late {
        outcome += &screen.text("firing.late", &[]);
    }
    let reason = firing.reason.as_ref().map(|reason| reason.message(screen.language));
    vec![describe::instants(screen, firing), outcome, reason.unwrap_or_default()]
}
