//! What a persona is told before a message: its prompt, its own files, the project's, and the time.

use std::collections::BTreeMap;

use jiff::Timestamp;
use senota_events::{Body, Code, ContextFile, Result, Said};

use crate::turn::Turn;
use crate::{PersonaFolder, own_files, project, prompt};

impl Turn<'_> {
    /// Tells the persona of whatever has changed since it was last told.
    pub(crate) async fn brief(&mut self, folder: &PersonaFolder) -> Result<()> {
        self.set_prompt();
        self.refresh_own_files(folder).await?;
        project::refresh_context(self);
        Ok(())
    }

    /// A new prompt costs the provider's cache, so it is set only when it differs.
    pub(crate) fn set_prompt(&mut self) {
        let has_workspace = self.context.workspace.is_some();
        let prompt::Opening { system, examples, tools } =
            prompt::opening(self.options, self.toolbox, has_workspace, self.has_stranger);
        let system = self.redactor.text(&system);
        if !self.scribe.transcript.conversation().starts_with(&system, &examples, &tools) {
            let persona = self.options.persona.name.clone();
            self.scribe.stage(Body::PromptSet { persona, system, examples, tools });
        }
    }

    pub(crate) fn hear(&mut self, mut said: Said) {
        said.text = self.redactor.text(&said.text);
        for file in &mut said.attachments {
            (file.path, file.text) =
                (self.redactor.text(&file.path), self.redactor.text(&file.text));
        }
        // A small model cannot reckon with the time, and is distracted by it.
        if !senota_calling::wording::is_small(&self.options.model) {
            let now = Timestamp::now().to_zoned_datetime(self.options.settings.time_zone());
            let time = Some(now.strftime("%a %Y-%m-%dT%H:%M%:z").to_string());
            said.time = time.filter(|time| self.scribe.transcript.time.as_ref() != Some(time));
        }
        self.scribe.stage(Body::UserMessage(said));
    }

    async fn refresh_own_files(&mut self, folder: &PersonaFolder) -> Result<()> {
        let persona = &self.options.persona.name;
        let mut texts = Vec::new();
        let is_shown = |(name, _): &(String, _)| !self.has_stranger || own_files::is_public(name);
        for (name, text) in folder.read_all()?.into_iter().filter(is_shown) {
            match text {
                Ok(text) => {
                    let text = text.trim().replace("\r\n", "\n").replace('\r', "\n");
                    texts.push((name, self.redactor.text(&text)));
                }
                Err(error) => self.client.warn(&error),
            }
        }
        // The short files are whole, and the long ones share the rest alike.
        texts.sort_by_key(|(_, text)| text.len());
        let limit = 2 * self.context.page_bytes;
        let (mut room, mut now, mut cut) = (limit, BTreeMap::new(), Vec::new());
        for (left, (name, mut text)) in (1..=texts.len()).rev().zip(texts) {
            let (path, share) = (own_files::address(&name), room / left);
            room -= text.len().min(share);
            if project::cut(&mut text, share, &path) {
                cut.push(path.clone());
            }
            now.insert(path, text);
        }

        let told = &self.scribe.transcript.own_files;
        for gone in told.keys() {
            now.entry(gone.clone()).or_default();
        }
        now.retain(|path, text| told.get(path).map_or("", String::as_str) != text);
        if now.is_empty() {
            return Ok(());
        }
        for file in cut.iter().filter(|path| now.contains_key(*path)) {
            let warning = Code::PersonaFileCut.with("persona", persona).with("file", file);
            self.client.warn(&warning.with("limit", limit));
        }
        folder.record_found_changes().await?;
        let files = now.into_iter().map(|(path, text)| ContextFile { path, text }).collect();
        self.scribe.stage(Body::PersonaFilesChanged { persona: persona.clone(), files });
        Ok(())
    }
}
