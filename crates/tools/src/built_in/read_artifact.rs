//! `read_artifact`: a page of an earlier call's full output, the lines in it that match, or the
//! answer to a question about it as JSON.

use std::io::{self, BufRead};

use async_trait::async_trait;
use schemars::JsonSchema;
use senota_events::{ArtifactUri, Evidence, Excerpt, Preview, Target, WorkspaceUse};
use serde::{Deserialize, Serialize};

use crate::define::{Definition, Preparation};
use crate::files::reading::Findings;
use crate::json::{Answered, Condition, Query};
use crate::slow::{Limit, off_thread};
use crate::text::page::{Next, Page, Paged, Window};
use crate::text::search::{Pattern, Search, Searched};
use crate::wording::count;
use crate::{Context, Failure, Output, Plan, Prepared, Report, Tool};

const NAME: &str = "That output";

pub(super) fn tool() -> Box<dyn Tool> {
    let definition = Definition {
        name: "read_artifact",
        description: "Read more of cut-off output.",
        target: Target::InProcess,
        workspace: WorkspaceUse::None,
        excerpt: Excerpt::Page,
    };
    definition.tool::<Arguments, Excerpted>(prepare)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("x-simple" = ["uri"], "x-shown" = ["uri", "start_line", "pattern"]))]
struct Arguments {
    uri: String,
    start_line: Option<usize>,
    max_lines: Option<usize>,
    skip_bytes: Option<usize>,
    max_bytes: Option<usize>,
    pattern: Option<String>,
    path: Option<String>,
    select: Option<Vec<String>>,
    r#where: Option<Vec<Condition>>,
    cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
#[expect(dead_code, reason = "these make their own reports; this gives them a place in the schema")]
enum Excerpted {
    Page(Paged),
    Json(Answered),
    Matches { matching_lines: usize, complete: bool },
}

struct Request {
    plan: Plan,
    uri: ArtifactUri,
    window: Window,
    pattern: Option<Pattern>,
    query: Option<Query>,
}

fn prepare(arguments: Arguments, context: &Context) -> Preparation {
    let Arguments { uri, start_line, max_lines, skip_bytes, max_bytes, pattern, .. } = arguments;
    let uri = uri.parse().map_err(|rule| {
        Failure(format!(
            "That uri is wrong: {rule}. Copy it from a result. For a file, call read_file."
        ))
    })?;
    let skip_bytes = skip_bytes.unwrap_or(0);
    let max_bytes = max_bytes.filter(|it| *it > 0).unwrap_or(usize::MAX).min(context.page_bytes);
    let window = Window { start_line, skip_bytes, max_lines, max_bytes };
    let pattern =
        pattern.filter(|text| !text.is_empty()).as_deref().map(Pattern::new).transpose()?;
    let (path, cursor) = (arguments.path.unwrap_or_default(), arguments.cursor.unwrap_or_default());
    let (select, conditions) =
        (arguments.select.unwrap_or_default(), arguments.r#where.unwrap_or_default());
    let is_query =
        !(path.is_empty() && cursor.is_empty() && select.is_empty() && conditions.is_empty());
    if is_query && pattern.is_some() {
        return Err(Failure(
            "pattern searches lines. To search JSON, use where with op contains.".into(),
        ));
    }
    let query = is_query.then(|| Query::new(&path, select, conditions, &cursor)).transpose()?;
    Ok(Box::new(Request { plan: Plan::touching_nothing(), uri, window, pattern, query }))
}

#[async_trait]
impl Prepared for Request {
    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn preview(&self) -> Preview {
        Preview::Path(self.uri.to_string())
    }

    async fn run(
        self: Box<Self>,
        context: &Context,
        output: &mut dyn Output,
    ) -> Result<Report, Failure> {
        let Self { uri, window, pattern, query, .. } = *self;
        let plain = pattern.as_ref().and_then(Pattern::as_plain_text);
        let excerpt = async |pattern: Option<Pattern>| {
            let (source, limit) =
                (context.artifacts.open(&uri).await?.content, Limit::start(&context.cancel));
            off_thread(move || match pattern {
                Some(pattern) => search(source, &pattern, window, &limit),
                None => read(source, window, &limit),
            })
            .await?
        };
        let (mut text, mut report) = if let Some(query) = query {
            let (stored, limit) =
                (context.artifacts.open(&uri).await?, Limit::start(&context.cancel));
            off_thread(move || query.run(stored, window.max_bytes, &limit)).await??
        } else {
            excerpt(pattern).await?
        };
        if text.is_empty() && plain.is_some() {
            let retried = excerpt(plain).await?;
            if !retried.0.is_empty() {
                (text, report) = retried;
            }
        }
        output.write(text.as_bytes());
        Ok(Report { evidence: vec![Evidence::Url { url: uri.to_string() }], ..report })
    }
}

fn read(source: impl BufRead, window: Window, limit: &Limit) -> Findings {
    let page = Page::read(source, window, limit).map_err(|error| unreadable(&error))?;
    let mut report = page.report(NAME, limit)?;
    if page.next.is_some() && window.start_line.is_none() && window.skip_bytes > 0 {
        report
            .add_note(&format!("To read on, give skip_bytes {}.", window.skip_bytes + page.length));
    } else if let Some(Next { line, skip_bytes }) = page.next {
        let skip =
            if skip_bytes > 0 { format!(" and skip_bytes {skip_bytes}") } else { String::new() };
        report.add_note(&format!(
            "To search all of it, call read_artifact with the same uri and a pattern. \
             To read on, give start_line {line}{skip}."
        ));
    }
    Ok((page.text, report))
}

fn search(source: impl BufRead, pattern: &Pattern, window: Window, limit: &Limit) -> Findings {
    let start_line = window.start_line.unwrap_or(1);
    let (mut rows, mut matching_lines, mut first_left_out) = (String::new(), 0, None);
    let searched = Search::new(pattern, limit).run(source, |hit| {
        if hit.line < start_line {
            return;
        }
        matching_lines += usize::from(hit.is_new_line);
        if first_left_out.is_some() {
            return;
        }
        let row = format!("{}: {hit}\n", hit.line);
        if rows.is_empty() || rows.len() + row.len() <= window.max_bytes {
            rows.push_str(&row[..row.floor_char_boundary(window.max_bytes)]);
        } else {
            // Starting again in the same line would only repeat this page.
            first_left_out = Some(hit.line + usize::from(!hit.is_new_line));
        }
    });
    let stopped = searched.map_err(|error| unreadable(&error))? == Searched::Stopped;

    let scope = match start_line {
        0 | 1 => NAME.to_lowercase(),
        line => format!("{} from line {line} on", NAME.to_lowercase()),
    };
    let result =
        Excerpted::Matches { matching_lines, complete: !stopped && first_left_out.is_none() };
    let lead = pattern.describe(matching_lines, &scope);
    let mut report = Report::new(result, count(matching_lines, "matching line"), lead);
    if let Some(line) = first_left_out {
        report.add_note(&format!(
            "Only the first matches are shown. For more, call again with start_line {line}."
        ));
    }
    if stopped {
        limit.mark_stopped(&mut report);
    }
    Ok((rows, report))
}

fn unreadable(error: &io::Error) -> Failure {
    Failure(format!("{NAME} cannot be read: {error}."))
}
