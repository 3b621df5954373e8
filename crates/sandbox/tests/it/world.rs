//! A scratch home, workspace and data folder, and a sandbox for them.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;

use senota_sandbox::{
    Access, Confinement, Denial, Exit, Job, Options, Sandbox, SandboxError, Tier,
};
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

pub(crate) const UNASKED: Access = Access { network: false, git: false, host: false };
pub(crate) const NETWORK: Access = Access { network: true, ..UNASKED };
pub(crate) const GIT: Access = Access { git: true, ..UNASKED };
pub(crate) const HOST: Access = Access { host: true, ..UNASKED };

pub(crate) struct World {
    /// May be changed until the first command.
    pub(crate) options: Options,
    sandbox: OnceLock<Sandbox>,
    pub(crate) root: PathBuf,
    _folder: TempDir,
}

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) output: String,
    pub(crate) exit: Exit,
    pub(crate) confinement: Confinement,
}

impl Ran {
    pub(crate) fn denial(&self) -> Option<Denial> {
        senota_sandbox::diagnose(&self.output, &self.confinement)
    }
}

impl World {
    pub(crate) fn new(tier: Option<Tier>) -> Self {
        Self::inside(Path::new("/tmp"), tier)
    }

    pub(crate) fn inside(parent: &Path, tier: Option<Tier>) -> Self {
        let folder = tempfile::tempdir_in(parent).unwrap();
        let root = folder.path().canonicalize().unwrap();
        let options = options(&root, tier);
        for folder in [&options.workspace, &options.data, &root.join("tmp")] {
            fs::create_dir_all(folder).unwrap();
        }
        Self { options, sandbox: OnceLock::new(), root, _folder: folder }
    }

    pub(crate) fn sandbox(&self) -> &Sandbox {
        self.sandbox.get_or_init(|| Sandbox::new(self.options.clone()))
    }

    /// Drops the sandbox. The next command gets a new one.
    pub(crate) fn restart(&mut self) {
        self.sandbox.take();
    }

    pub(crate) fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.options.environment.retain(|(existing, _)| existing != name);
        self.options.environment.push((name.into(), value.into()));
    }

    pub(crate) fn try_job(&self, job: &Job) -> Result<Ran, SandboxError> {
        let mut output = Vec::new();
        let mut collect = |bytes: &[u8]| output.extend(bytes);
        let finished = block_on(self.sandbox().run(job, &mut collect, &CancellationToken::new()))?;
        let output = String::from_utf8_lossy(&output).into_owned();
        Ok(Ran { output, exit: finished.exit, confinement: finished.confinement })
    }

    #[track_caller]
    pub(crate) fn run(&self, access: Access, command: &str) -> Ran {
        self.try_job(&job(access, command)).unwrap()
    }

    /// Every line of `command` must succeed. Returns its trimmed output.
    #[track_caller]
    pub(crate) fn succeeds(&self, access: Access, command: &str) -> String {
        let ran = self.run(access, &format!("set -e\n{command}"));
        assert_eq!(ran.exit, Exit::Code(0), "{command}\n{}", ran.output);
        ran.output.trim().to_owned()
    }

    #[track_caller]
    pub(crate) fn fails(&self, access: Access, command: &str) -> Ran {
        let ran = self.run(access, command);
        // 126 and 127 would mean that the test is broken: a program did not run.
        assert!(
            matches!(ran.exit, Exit::Code(code) if ![0, 126, 127].contains(&code)),
            "{command}\n{ran:?}"
        );
        ran
    }

    /// Runs `script` in the workspace as the user would, with no sandbox involved.
    #[track_caller]
    pub(crate) fn as_user(&self, script: &str) -> String {
        let output = Command::new("bash")
            .args(["-ec", script])
            .env_clear()
            .envs(self.options.environment.iter().cloned())
            .env("HOME", self.root.join("home"))
            .current_dir(&self.options.workspace)
            .output()
            .unwrap();
        assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    /// Everything about the files at `paths` that a command could hope to change.
    pub(crate) fn snapshot(&self, paths: &str) -> String {
        self.as_user(&format!("find {paths} -printf '%p %y %m %n %s %T@ %C@ %l\\n' | sort"))
    }
}

pub(crate) fn options(root: &Path, tier: Option<Tier>) -> Options {
    Options {
        workspace: root.join("home/project"),
        home: Some(root.join("home")),
        data: root.join("home/.senota"),
        cache: root.join("home/.senota/sandbox/project"),
        environment: vec![
            ("PATH".into(), "/usr/local/bin:/usr/bin:/bin".into()),
            ("TMPDIR".into(), root.join("tmp").into()),
        ],
        extra_readable: vec![std::env::current_exe().unwrap()],
        tier,
    }
}

pub(crate) fn job(access: Access, command: &str) -> Job {
    Job {
        command: command.into(),
        timeout: Duration::from_mins(3),
        access,
        read_only: false,
        only_git: false,
    }
}

pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}

/// Waits for something that must happen. The limit only keeps a failure from hanging.
#[track_caller]
pub(crate) fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    for _ in 0..6000 {
        if holds() {
            return;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    panic!("never happened: {what}");
}
