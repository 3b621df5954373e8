//! `senota persona`.

use console::{Style, style};
use senota_api::{
    CreatePersona, GetPersona, ListPersonaFiles, ListPersonas, ListRevisions, PairPersona, Persona,
    RemovePersona, RevertRevision, Revision, UnpairPersona, UpdatePersona,
};
use senota_events::Result;

use super::chat::{absolute_model, read_file};
use crate::app::App;
use crate::cli::{PersonaCommand, Traits};
use crate::terminal::{
    Screen, describe, inert, joined, local_time, print_json, print_line, print_list,
};

pub(super) async fn run(app: &App, command: Option<PersonaCommand>, json: bool) -> Result<()> {
    let screen = app.screen;
    let personas = match command.unwrap_or(PersonaCommand::List) {
        PersonaCommand::List => app.call(ListPersonas {}).await?.items,
        PersonaCommand::Create(traits) => {
            let UpdatePersona { name, system, model, tools } = change(traits)?;
            let persona = app.call(CreatePersona { name, system, model, tools }).await?;
            let folder = app.home.persona(&persona.name);
            let facts = [("persona", persona.name.as_str()), ("path", &folder.to_string_lossy())];
            screen.note(&screen.text("personas.created", &facts));
            vec![persona]
        }
        PersonaCommand::Set(traits) => vec![app.call(change(traits)?).await?],
        PersonaCommand::Pair { name, partner } => {
            vec![app.call(PairPersona { name, partner }).await?]
        }
        PersonaCommand::Unpair { name, partner } => {
            vec![app.call(UnpairPersona { name, partner }).await?]
        }
        PersonaCommand::Remove { name } => return app.call(RemovePersona { name }).await,
        PersonaCommand::Show { name } => return show(app, name, json).await,
        PersonaCommand::History { name, file, limit } => {
            let page = |cursor| ListRevisions {
                name: name.clone(),
                file: file.clone(),
                limit: None,
                cursor,
            };
            return print_revisions(screen, &app.list(limit, page).await?.0, json);
        }
        PersonaCommand::Revert { name, revision } => {
            return print_revisions(
                screen,
                &[app.call(RevertRevision { name, revision }).await?],
                json,
            );
        }
    };
    print_list(screen, "personas", json, &personas, |persona| row(screen, persona))
}

fn change(Traits { name, system, system_file, model, tools }: Traits) -> Result<UpdatePersona> {
    let from_file = system_file.map(|path| read_file(&path)).transpose()?;
    let system = system.or(from_file.map(|file| file.text));
    Ok(UpdatePersona { name, system, model: model.map(absolute_model), tools })
}

fn row(screen: Screen, persona: &Persona) -> Vec<String> {
    vec![
        persona.name.to_string(),
        persona.model.clone().unwrap_or_else(|| screen.text("word.default", &[])),
        persona.tools.as_ref().map_or_else(|| screen.text("word.all", &[]), joined),
        joined(&persona.partners),
        persona.main_session.as_ref().map(ToString::to_string).unwrap_or_default(),
    ]
}

async fn show(app: &App, name: String, json: bool) -> Result<()> {
    let persona = app.call(GetPersona { name: name.clone() }).await?;
    let files = app.call(ListPersonaFiles { name }).await?.items;
    if json {
        let mut whole = serde_json::json!(persona);
        whole["files"] = serde_json::json!(files);
        return print_json(&whole);
    }
    let screen = app.screen;
    print_list(screen, "personas", false, &[&persona], |persona| row(screen, persona))?;
    let folder = app.home.persona(&persona.name);
    let system = persona.system.map(|text| (screen.text("personas.system", &[]), text));
    let files =
        files.into_iter().map(|file| (folder.join(file.path).display().to_string(), file.text));
    system.into_iter().chain(files).try_for_each(|(heading, text)| {
        print_line(&format!("\n{}\n{}", style(inert(&heading)).bold(), inert(text.trim_end())))
    })
}

fn print_revisions(screen: Screen, revisions: &[Revision], json: bool) -> Result<()> {
    if json {
        return revisions.iter().try_for_each(print_json);
    }
    if revisions.is_empty() {
        screen.note(&screen.text("personas.no-revisions", &[]));
    }
    revisions.iter().try_for_each(|Revision { id, file, author, session, at, diff }| {
        let author = author
            .as_ref()
            .map_or_else(|| screen.text("personas.on-disk", &[]), describe::participant);
        let facts = [id.to_string(), local_time(*at), file.clone(), author];
        let facts = facts.into_iter().chain(session.as_ref().map(ToString::to_string));
        let heading = style(inert(&facts.collect::<Vec<_>>().join(" · "))).bold();
        let diff = inert(diff);
        let lines = diff.lines().skip(2).map(|line| describe::diff_line(&Style::new(), line));
        print_line(&format!("{heading}\n{}\n", lines.collect::<Vec<_>>().join("\n")))
    })
}
