use senota_events::Crossing::{Command, Git, Host, Network};
use senota_events::{Coverage, Preview, WorkspaceUse};
use senota_tools::Claim;
use serde_json::json;

use crate::fixture::{Fixture, assert_fails};

#[test]
fn well_known_commands_ask_for_what_they_need() {
    let needs_nothing = [
        "cargo test",
        "npm test",
        "git diff",
        "git branch -a",
        "git tag --list 'v*'",
        "git stash list",
        "git config user.name",
        "git commit --help",
        "cargo add --offline serde",
        "curl http://localhost:8000",
        "sudo make install",
        "echo 'git push; npm install' # && git commit",
        "cat > README <<-'END'\nnpm install\n\tEND",
    ];
    let needs_git = [
        "git add . && git commit -m 'Fix; done'",
        "git -C sub -c user.name=me commit",
        "git branch feature",
        "git config user.name Me",
        "GIT_AUTHOR_NAME=me git commit 2>&1",
        "cat > a <<END\ntext\nEND\ngit add a",
    ];
    let needs_network = [
        "cargo add serde",
        "cargo +nightly update",
        "cd web && npm ci | tail",
        "python3 -m pip install requests",
        ".venv/bin/pip3 install -r requirements.txt",
        "git ls-remote",
    ];
    let cases = [
        (&needs_nothing[..], &[Command][..]),
        (&needs_git, &[Command, Git]),
        (&needs_network, &[Command, Network]),
        (&["git push", "git pull --rebase", "npm i && git add ."], &[Command, Network, Git]),
    ];
    let fixture = Fixture::new(&[]);
    for (commands, crossings) in cases {
        for command in commands {
            let plan = fixture.plan("shell", &json!({"command": command}));
            assert_eq!(plan.crossings, crossings, "{command}");
        }
    }
}

#[test]
fn access_that_is_given_is_taken_as_it_is() {
    let fixture = Fixture::new(&[]);
    let plan = |access| fixture.plan("shell", &json!({"command": "git push", "access": access}));
    assert_eq!(plan(json!(["git"])).crossings, [Command, Git]);
    assert_eq!(plan(json!([])).crossings, [Command, Network, Git]);

    let on_host = plan(json!(["host"]));
    assert_eq!(on_host.crossings, [Command, Host]);
    assert_eq!(on_host.claims, [Claim { path: "/".into(), access: WorkspaceUse::Write }]);
    assert_eq!(on_host.coverage, Coverage::Command("git push".into()));
}

#[test]
fn only_lines_of_well_known_readers_claim_the_workspace_for_reading() {
    let reads = [
        "sleep 1; echo \"$HOME > x\"",
        "cat *.rs | sort -u | uniq -c | head -n 3",
        "cd src && wc -l lib.rs || true",
        "git --no-pager diff --stat",
        "find . -name '*.rs'",
        "sed -n 10,20p file",
        "echo '$(rm a)' \\> b",
    ];
    let writes = [
        "echo a > b",
        "echo $(rm a)",
        "echo \"`rm a`\"",
        "cat <(rm a)",
        "ls & ls",
        "ls\nrm a",
        "ls | tee a",
        "sort -ro out in",
        "uniq in out",
        "find . -delete",
        "git diff --output=a",
        "sed -i s/a/b/ file",
        "sed -n 1p -i file",
        "PATH=. ls",
        "./cat a",
        "echo 'open",
    ];
    let fixture = Fixture::new(&[]);
    for (commands, access) in [(&reads[..], WorkspaceUse::Read), (&writes, WorkspaceUse::Write)] {
        for command in commands {
            let claims = fixture.plan("shell", &json!({"command": command})).claims;
            assert_eq!(claims, [Claim { path: fixture.root.clone(), access }], "{command}");
        }
    }
}

#[test]
fn only_one_plain_command_is_covered_by_its_prefix() {
    let cases = [
        ("cargo add serde --features derive", Some("cargo add")),
        ("git commit -m 'Fix $x; (really)'\n", Some("git commit")),
        ("git push --set-upstream origin main", Some("git push")),
        ("npm install -g left-pad", Some("npm install")),
        ("cargo add a && ./other", None),
        ("cargo add a\n./other", None),
        ("cargo add a # note\n./other", None),
        ("cargo add a#b; ./other", None),
        ("cargo add \"$(./other)\"", None),
        ("cargo add $'\\'' ; ./other #'", None),
        ("cargo add a > b", None),
        ("cargo add *", None),
        ("RUSTC=./other cargo add a", None),
        ("cargo add --config build.rustc=./other a", None),
        ("git -c core.editor=./other commit", None),
        ("git fetch --upl=./other", None),
        ("git rebase -x ./other", None),
        ("cargo run", None),
        ("npm exec other", None),
        ("python script.py", None),
    ];
    let fixture = Fixture::new(&[]);
    for (command, prefix) in cases {
        let call = fixture.prepare("shell", &json!({"command": command})).unwrap().prepared;
        let Preview::Command(shown) = call.preview() else { panic!("{command}") };
        assert!(shown.starts_with(command));
        let exact = Coverage::Command(shown);
        let expected = prefix.map_or(exact, |prefix| Coverage::CommandPrefix(prefix.into()));
        assert_eq!(call.plan().coverage, expected);
    }
    assert_fails(fixture.prepare("shell", &json!({"command": " "})), "not a command");
}

#[test]
fn cargo_goes_on_to_fetch_what_it_added() {
    let cases = [
        ("cargo add serde", " && cargo fetch"),
        ("cd app && cargo add a 2>&1 | tail", " && cargo fetch"),
        (
            "cargo +nightly update --manifest-path a/b",
            " && cargo +nightly fetch --manifest-path a/b",
        ),
        ("cargo add a && cargo fetch", ""),
        ("cargo add a --dry-run", ""),
        ("cargo add a --offline", ""),
        ("cargo add a # note", ""),
        ("cargo add a;", ""),
        ("cargo add a --manifest-path '$(./other)'", ""),
        ("(cd app; cargo add a)", ""),
        ("cd app; cargo add a; cd ..", ""),
        ("cargo search add", ""),
    ];
    let fixture = Fixture::new(&[]);
    let shown = |arguments| fixture.prepare("shell", &arguments).unwrap().prepared.preview();
    for (command, more) in cases {
        assert_eq!(
            shown(json!({"command": command})),
            Preview::Command(format!("{command}{more}"))
        );
    }
    let offline = json!({"command": "cargo add a", "access": ["git"]});
    assert_eq!(shown(offline), Preview::Command("cargo add a".into()));
}
