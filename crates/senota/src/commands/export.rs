//! `senota session export` and `import`.

use std::io::Write;
use std::path::{Path, PathBuf};

use futures_util::TryStreamExt;
use senota_api::{Export, ExportFormat, ImportSession};
use senota_events::{Code, Language, Result};
use tempfile::NamedTempFile;

use super::absolute;
use super::artifact::print_chunks;
use crate::app::App;
use crate::terminal::print_line;

pub(super) async fn export(
    app: &App,
    id: String,
    output: Option<PathBuf>,
    format: Option<ExportFormat>,
) -> Result<()> {
    let output = output.filter(|path| path != Path::new("-") && path != Path::new("/dev/stdout"));
    let format = format.or_else(|| by_ending(output.as_deref()?)).unwrap_or_default();
    let language = (app.screen.language == Language::Chinese).then(|| "zh".to_owned());
    let mut chunks = app.link().await?.export(Export { id, format, language }).await?;
    let Some(path) = output else { return print_chunks(app, chunks).await };

    let unwritable =
        |cause: String| Code::ExportUnwritable.with("path", path.display()).with("cause", cause);
    let failed =
        |cause: std::io::Error| unwritable(cause.to_string().split(" at path ").take(1).collect());
    let real = path.canonicalize().or_else(|_| std::path::absolute(&path)).map_err(failed)?;
    if real.exists() && !real.is_file() {
        return Err(unwritable("it is not a regular file".into()));
    }
    // It is private, and takes the place of an earlier file only once it is whole.
    let mut file = NamedTempFile::new_in(real.parent().unwrap_or(&real)).map_err(failed)?;
    while let Some(chunk) = chunks.try_next().await? {
        file.write_all(&chunk).map_err(failed)?;
    }
    file.as_file().sync_all().map_err(failed)?;
    file.persist(real).map(drop).map_err(|lost| failed(lost.error))
}

fn by_ending(path: &Path) -> Option<ExportFormat> {
    match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
        "md" | "markdown" => Some(ExportFormat::Markdown),
        "html" | "htm" => Some(ExportFormat::Html),
        "jsonl" | "ndjson" => Some(ExportFormat::Jsonl),
        _ => None,
    }
}

pub(super) async fn import(app: &App, file: &Path, workspace: Option<&Path>) -> Result<()> {
    let request =
        ImportSession { path: absolute(file)?, workspace: workspace.map(absolute).transpose()? };
    print_line(app.call(request).await?.id.as_str())
}
