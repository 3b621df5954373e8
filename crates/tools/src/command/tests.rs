//! What is reported of a command, with closures standing in for commands: a real sandbox starts
//! the current program as its helper, so it is tested through the binary.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use senota_events::{AttemptId, Outcome};
use senota_sandbox::{Access, Confinement, Exit, Finished, Job, Network, Options, Tier};
use serde_json::json;
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use super::access::is_only_git;
use super::line::Line;
use super::report::{Tail, describe};
use super::tracked::Changes;
use crate::{Report, Snapshots, Workspace};

fn project(files: &[(&str, &str)]) -> (TempDir, Arc<Workspace>) {
    let folder = TempDir::new().unwrap();
    let root = folder.path().canonicalize().unwrap().join("project");
    fs::create_dir(&root).unwrap();
    for (path, content) in files {
        write(&root, path, content);
    }
    let options = Options {
        workspace: root,
        home: None,
        data: "/nonexistent/data".into(),
        cache: "/nonexistent/cache".into(),
        environment: Vec::new(),
        extra_readable: Vec::new(),
        tier: None,
    };
    (folder, Arc::new(Workspace::new(options)))
}

fn write(root: &Path, path: &str, content: &str) {
    fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
    fs::write(root.join(path), content).unwrap();
}

struct Run {
    command: &'static str,
    access: Access,
    exit: Exit,
    output: &'static str,
}

impl Run {
    fn new(command: &'static str, code: i32, output: &'static str) -> Self {
        Self { command, access: Access::default(), exit: Exit::Code(code), output }
    }

    fn report(&self, workspace: &Arc<Workspace>, effect: impl FnOnce(&Path)) -> Report {
        let (tracker, snapshots) =
            (&workspace.tracker, Snapshots::in_data(&workspace.root().join("..")));
        tracker.before(workspace, &snapshots, &CancellationToken::new());
        effect(workspace.root());
        let (effects, unchecked) = tracker.after(workspace, &snapshots, &AttemptId::generate());
        let changes = Changes::new(effects, unchecked, self.access);
        let (access, timeout) = (self.access, Duration::from_secs(5));
        let only_git = is_only_git(&Line::parse(self.command));
        let job = Job { command: self.command.into(), timeout, access, read_only: false, only_git };
        let confinement = Confinement {
            tier: Tier::Namespaces,
            landlock_abi: Some(1),
            network: Network::Loopback,
            workspace_writable: true,
            git_writable: access.git,
        };
        let mut tail = Tail::default();
        tail.push(self.output.as_bytes());
        let finished = Finished { exit: self.exit, confinement };
        let report = describe(workspace, &job, finished, &tail, Some(changes));

        let tools = crate::built_in();
        let shell = tools.iter().map(|tool| tool.contract()).find(|tool| tool.name == "shell");
        jsonschema::validate(&shell.unwrap().output_schema, &report.result).unwrap();
        report
    }
}

#[track_caller]
fn check_changes(files: &[(&str, &str)], effect: impl FnOnce(&Path), note: &str) -> Report {
    let (_folder, workspace) = project(files);
    let report = Run::new("make", 0, "").report(&workspace, effect);
    assert_eq!(report.note, note);
    report
}

#[test]
fn rewriting_the_same_bytes_changes_nothing() {
    let rewrite = |root: &Path| {
        write(root, "sed123", "same");
        fs::rename(root.join("sed123"), root.join("a.txt")).unwrap();
    };
    let files = [("a.txt", "same"), (".git/HEAD", "")];
    let report = check_changes(&files, rewrite, "It changed no files in the workspace.");
    assert_eq!(report.lead, "Exit status 0. It printed nothing.");
    assert_eq!(report.result["checked_all"], true);
}

#[test]
fn changes_are_named_by_kind() {
    let files = [(".gitignore", ".env"), (".env", "1"), ("old/a", ""), ("run", ""), ("same", "ab")];
    let effect = |root: &Path| {
        write(root, "new/b", "");
        write(root, ".env", "2");
        fs::create_dir(root.join("empty")).unwrap();
        symlink("same", root.join("link")).unwrap();
        fs::remove_dir_all(root.join("old")).unwrap();
        fs::set_permissions(root.join("run"), fs::Permissions::from_mode(0o755)).unwrap();
        let modified = root.join("same").metadata().unwrap().modified().unwrap();
        write(root, "same", "ba");
        fs::File::open(root.join("same")).unwrap().set_modified(modified).unwrap();
    };
    let note =
        "It created empty/, link and new/b. It modified .env, run and same. It deleted old/a.";
    assert_eq!(check_changes(&files, effect, note).summary, "exit 0");
}

#[test]
fn folders_that_were_not_looked_into_are_owned_up_to() {
    let files = [(".gitignore", "out/"), ("out/a", "1"), ("node_modules/b", "1")];
    let note =
        "It changed no files in the workspace, leaving aside node_modules/ and out/ (not checked).";
    let report = check_changes(&files, |root| write(root, "out/a", "2"), note);
    assert_eq!(report.result["checked_all"], false);
    check_changes(&[], |root| write(root, "target/CACHEDIR.TAG", ""), "It created target/.");
}

#[test]
fn a_change_of_ignore_rules_creates_and_deletes_nothing() {
    let files = [(".gitignore", "a/"), ("a/1", ""), ("b/1", "")];
    check_changes(&files, |root| write(root, ".gitignore", "b/"), "It modified .gitignore.");
}

#[test]
fn an_edit_between_commands_is_not_laid_to_the_second() {
    let (_folder, workspace) = project(&[("a", "1")]);
    let run = Run::new("make", 0, "");
    assert_eq!(run.report(&workspace, |root| write(root, "a", "2")).effects.changes.len(), 1);
    write(workspace.root(), "a", "3");
    assert_eq!(run.report(&workspace, |root| write(root, "a", "3")).effects.changes, []);
}

#[test]
fn a_command_that_may_write_the_repository_is_not_said_to_have_changed_nothing() {
    let (_folder, workspace) = project(&[(".git/index", "1")]);
    let run =
        Run { access: Access { git: true, ..Access::default() }, ..Run::new("git add", 0, "") };
    let report = run.report(&workspace, |root| write(root, ".git/index", "2"));
    assert_eq!((&*report.note, &report.result["checked_all"]), ("", &json!(false)));
}

#[test]
fn long_lists_of_changes_are_capped() {
    let (_folder, workspace) = project(&[]);
    let effect = |root: &Path| (0..250).for_each(|n| write(root, &format!("{n:03}"), ""));
    let report = Run::new("make", 0, "").report(&workspace, effect);
    assert!(report.note.ends_with("008, 009 and 240 more."), "{}", report.note);
    assert_eq!(report.result["files_changed"], 250);
}

#[test]
fn failures_say_what_to_try() {
    const SKIP: &str = "error: unable to unlink old '.mcp.json': Permission denied";
    let with_git = Access { git: true, ..Access::default() };
    let cases = [
        (
            Run::new(
                "wc -l /path/to/notes.txt",
                1,
                "wc: /path/to/notes.txt: No such file or directory",
            ),
            "/path/to/notes.txt does not exist. You probably meant \"docs/notes.txt\".",
        ),
        (
            Run::new(
                "sed s/a/b/ notes.txt | wc",
                0,
                "sed: can't read notes.txt: No such file or directory",
            ),
            "notes.txt does not exist. You probably meant \"docs/notes.txt\".",
        ),
        (
            Run::new(
                "ls 'my plan.md'",
                2,
                "ls: cannot access 'my plan.md': No such file or directory",
            ),
            "You probably meant \"docs/my plan.md\".",
        ),
        (
            Run::new(
                "echo > /path/to/new.txt",
                1,
                "bash: line 1: /path/to/new.txt: No such file or directory",
            ),
            "For a new file, use \"new.txt\".",
        ),
        (
            Run::new(
                "cd /path/to/repo",
                1,
                "bash: line 1: cd: /path/to/repo: No such file or directory",
            ),
            "Commands already start there.",
        ),
        (Run::new("./get", 6, "Could not resolve host"), "with access [\"network\"]."),
        (Run::new("./ci", 1, "'.git/index.lock': Read-only file system"), "with access [\"git\"]."),
        (Run::new("./put", 1, "'/opt/x': Read-only file system"), "with access [\"host\"]."),
        (
            Run { access: with_git, ..Run::new("./sync", 1, "Could not resolve host") },
            "with access [\"network\", \"git\"].",
        ),
        (Run::new("curl x 2>&1 | tail", 0, "Could not resolve host"), "access [\"network\"]."),
        (
            Run { access: with_git, ..Run::new("git push", 128, "fatal: could not read Username") },
            "credentials. If the command needs them, call shell again with access [\"host\"].",
        ),
        (Run { access: with_git, ..Run::new("git switch a; ls", 0, SKIP) }, "only git commands"),
        (Run { access: with_git, ..Run::new("git switch a 2>&1", 0, SKIP) }, "only git commands"),
        (Run { access: with_git, ..Run::new("git switch $(./a)", 0, SKIP) }, "only git commands"),
        (Run { access: with_git, ..Run::new("git add . && git stash", 0, SKIP) }, "[\"host\"]"),
        (Run::new("grep a b > c", 1, ""), "which from grep means no matches"),
        (Run { exit: Exit::TimedOut, ..Run::new("./slow", 0, "") }, "killed after 5 seconds"),
        (Run { exit: Exit::Signal(9), ..Run::new("./big", 0, "") }, "killed by signal 9"),
    ];
    let (_folder, workspace) = project(&[("docs/notes.txt", ""), ("docs/my plan.md", "")]);
    for (run, expected) in cases {
        let Report { lead, note, outcome, .. } = run.report(&workspace, |_| {});
        assert!(format!("{lead} {note}").contains(expected), "{}: {lead} {note}", run.command);
        assert_eq!(outcome == Outcome::Failed, run.exit != Exit::Code(0));
    }
}

#[test]
fn a_success_that_only_mentions_a_denial_gets_no_advice() {
    let (_folder, workspace) = project(&[]);
    for command in ["./test", "cd logs && ./show", "grep refused log 2>&1 | tail"] {
        assert_eq!(Run::new(command, 0, "Connection refused").report(&workspace, |_| {}).note, "");
    }
}
