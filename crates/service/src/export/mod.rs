//! A session as one file.

mod html;
mod markdown;
mod story;

use std::io::{self, BufWriter, Read, Seek, Write};

use senota_api::{Caller, EXPORT, Export, ExportFormat};
use senota_events::{Language, Result};

use self::story::{Block, Story};
use crate::{Service, authorise};

impl Service {
    /// A session in one of the formats for files.
    pub async fn export(&self, caller: &Caller, request: Export) -> Result<Box<dyn Read + Send>> {
        authorise(caller, &EXPORT)?;
        let (store, session) = (&self.store, self.store.find_session(&request.id).await?);
        if request.format == ExportFormat::Senota {
            return Ok(Box::new(store.export(&session.id).await?));
        }
        let (events, mut file) =
            (store.events(&session.id).await?, BufWriter::new(store.scratch_file()?));
        let mut put =
            |text: &str| file.write_all(text.as_bytes()).map_err(|cause| store.failure(cause));
        if request.format == ExportFormat::Jsonl {
            events.iter().try_for_each(|event| put(&format!("{}\n", serde_json::json!(event))))?;
        } else {
            let is_html = request.format == ExportFormat::Html;
            let spell: fn(&Block) -> String = if is_html { html::block } else { markdown::block };
            let title = session.title.unwrap_or_else(|| session.id.to_string());
            put(&if is_html { html::start(&title) } else { markdown::start(&title) })?;
            let mut teller =
                Story::new(store, Language::of_locale(&request.language.unwrap_or_default()));
            for event in &events {
                teller.block(event).await?.iter().try_for_each(|block| put(&spell(block)))?;
            }
        }
        let file = file.into_inner().map_err(io::IntoInnerError::into_error);
        let file = file.and_then(|mut file| file.rewind().map(|()| file));
        Ok(Box::new(file.map_err(|cause| store.failure(cause))?))
    }
}

/// The file may well be printed on a terminal.
fn visible(text: &str) -> String {
    let is_active = |it: char| it.is_control() && !matches!(it, '\n' | '\t');
    text.replace("\r\n", "\n").replace(is_active, "\u{fffd}")
}
