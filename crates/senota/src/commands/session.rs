//! `senota session`.

use jiff::tz::TimeZone;
use senota_events::Result;

use crate::app::App;
use crate::cli::SessionCommand;
use crate::exit::Exit;
use crate::terminal::{print_json, print_table, replay};

pub(crate) async fn run(app: &App, command: SessionCommand) -> Result<Exit> {
    match command {
        SessionCommand::List { limit, json: true } => {
            app.store.sessions(limit).await?.iter().try_for_each(print_json)?;
        }
        SessionCommand::List { limit, json: false } => list(app, limit).await?,
        SessionCommand::Show { id, json } => {
            let events = app.store.events(&app.store.find_session(&id).await?).await?;
            if json {
                events.iter().try_for_each(print_json)?;
            } else {
                replay(app.screen, &events)?;
            }
        }
    }
    Ok(Exit::Done)
}

async fn list(app: &App, limit: u32) -> Result<()> {
    let sessions = app.store.sessions(limit).await?;
    let (zone, may_be_more) = (TimeZone::system(), sessions.len() == limit as usize);
    let rows = sessions.into_iter().map(|session| {
        vec![
            session.id.to_string(),
            session
                .updated_at
                .to_zoned_datetime(zone.clone())
                .strftime("%Y-%m-%d %H:%M")
                .to_string(),
            app.screen.text(&format!("status.{}", session.status), &[]),
            session.workspace.unwrap_or_default(),
            session.title.unwrap_or_default(),
        ]
    });
    print_table(app.screen, "sessions", rows.collect())?;
    if may_be_more {
        app.screen.note(&app.screen.text("sessions.more", &[]));
    }
    Ok(())
}
