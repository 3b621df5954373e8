//! A home folder that holds a workspace and Senota's data, and calls made as the agent makes them.

use std::fs;
use std::io::BufReader;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use senota_events::{ArtifactUri, Contract, Excerpt};
use senota_sandbox::Options;
use senota_tools::{
    Artifacts, Context, Failure, Output, Plan, Prepared, Report, Snapshots, Workspace, built_in,
};
use serde_json::Value;
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

pub(crate) const PAGE_BYTES: usize = 1000;

pub(crate) struct Fixture {
    _folder: TempDir,
    pub(crate) home: PathBuf,
    pub(crate) root: PathBuf,
    pub(crate) context: Context,
}

/// A call that has been prepared and not yet run.
pub(crate) struct Pending {
    pub(crate) prepared: Box<dyn Prepared>,
    contract: Contract,
}

pub(crate) struct Done {
    pub(crate) report: Report,
    pub(crate) output: String,
}

impl Fixture {
    pub(crate) fn new(files: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        let home = folder.path().canonicalize().unwrap();
        let root = home.join("project");
        fs::create_dir(&root).unwrap();
        let workspace = Workspace::new(Options {
            workspace: root.clone(),
            home: Some(home.clone()),
            data: home.join("data"),
            cache: home.join("cache"),
            environment: Vec::new(),
            extra_readable: Vec::new(),
            tier: None,
        });
        let context = Context {
            call: senota_events::AttemptId::generate(),
            workspace: Some(Arc::new(workspace)),
            artifacts: Arc::new(ArtifactFiles(root.clone())),
            snapshots: Snapshots::in_data(&home.join("data")),
            redactor: senota_config::Redactor::default(),
            request: "".into(),
            page_bytes: PAGE_BYTES,
            cancel: CancellationToken::new(),
        };
        let fixture = Self { _folder: folder, home, root, context };
        for (path, content) in files {
            fixture.write(path, content);
        }
        fixture
    }

    pub(crate) fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub(crate) fn read(&self, path: &str) -> Vec<u8> {
        fs::read(self.root.join(path)).unwrap()
    }

    pub(crate) fn link(&self, path: &str, target: &str) {
        symlink(target, self.root.join(path)).unwrap();
    }

    pub(crate) fn prepare(&self, name: &str, arguments: &Value) -> Result<Pending, Failure> {
        let tool = built_in().into_iter().find(|tool| tool.contract().name == name).unwrap();
        let contract = tool.contract().clone();
        jsonschema::validate(&contract.input_schema, arguments).unwrap();
        Ok(Pending { prepared: tool.prepare(arguments, &self.context)?, contract })
    }

    pub(crate) fn plan(&self, name: &str, arguments: &Value) -> Plan {
        self.prepare(name, arguments).unwrap().prepared.plan().clone()
    }

    /// Holds the call to its contract.
    pub(crate) fn run(&self, Pending { prepared, contract }: Pending) -> Result<Done, Failure> {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let mut output = Collected(Vec::new());
        let report = runtime.block_on(prepared.run(&self.context, &mut output))?;
        jsonschema::validate(&contract.output_schema, &report.result).unwrap();
        assert!(contract.excerpt != Excerpt::Page || output.0.len() <= self.context.page_bytes);
        Ok(Done { report, output: String::from_utf8(output.0).unwrap() })
    }

    #[track_caller]
    pub(crate) fn call(&self, name: &str, arguments: &Value) -> Done {
        self.prepare(name, arguments).and_then(|call| self.run(call)).unwrap()
    }

    /// What the model reads of a call that works.
    #[track_caller]
    pub(crate) fn seen(&self, name: &str, arguments: &Value) -> String {
        let Done { report, output } = self.call(name, arguments);
        format!("{}\n{output}{}", report.lead, report.note)
    }

    #[track_caller]
    pub(crate) fn fails(&self, name: &str, arguments: &Value, expected: &str) {
        assert_fails(self.prepare(name, arguments).and_then(|call| self.run(call)), expected);
    }
}

#[track_caller]
pub(crate) fn assert_fails<T>(result: Result<T, Failure>, expected: &str) {
    let Err(Failure(why)) = result else { panic!("it did not fail with: {expected}") };
    assert_has(&why, expected);
}

#[track_caller]
pub(crate) fn assert_has(text: &str, expected: &str) {
    assert!(text.contains(expected), "expected: {expected}\n   found: {text}");
}

/// `line 1` to `line N`.
pub(crate) fn numbered_lines(count: usize) -> String {
    (1..=count).map(|number| format!("line {number}\n")).collect::<Vec<_>>().concat()
}

/// With a byte order mark.
pub(crate) fn utf16(text: &str, unit_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(unit_bytes).collect()
}

struct Collected(Vec<u8>);

impl Output for Collected {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }
}

/// An artifact is the file named by its id.
struct ArtifactFiles(PathBuf);

#[async_trait]
impl Artifacts for ArtifactFiles {
    async fn open(&self, uri: &ArtifactUri) -> Result<senota_tools::Stored, senota_events::Error> {
        match fs::File::open(self.0.join(uri.0.as_str())) {
            Ok(file) => {
                Ok(senota_tools::Stored { content: Box::new(BufReader::new(file)), index: None })
            }
            Err(_) => Err(senota_events::Code::ArtifactNotFound.with("uri", uri)),
        }
    }
}
