//! What a command can and cannot change.

use std::path::Path;

use senota_sandbox::{Denial, Exit, Job, PROTECTED};

use crate::probe::probe;
use crate::world::{GIT, HOST, NETWORK, UNASKED, World, job};

cases![
    file_operations_behave_as_on_the_host,
    an_ordinary_file_can_be_changed,
    nothing_outside_can_be_changed,
    protected_names_cannot_be_changed,
    protected_names_cannot_be_created,
    a_name_is_protected_as_soon_as_it_exists,
    what_a_protected_symlink_leads_to_is_protected,
    the_workspace_cannot_be_moved_from_under_its_guards,
    read_only_jobs_write_only_temp,
    the_temp_folder_is_private_and_lasts,
];

fn file_operations_behave_as_on_the_host(world: &mut World) {
    let script = r#"
        umask 027
        mkdir -p new/deep/er/ && cd new
        echo one > a; echo two >> a; cp -p a b; mv b deep/; ln a hard; ln -s a soft
        ln -s absent dangling; echo through > dangling
        (set -C; echo no > a) 2>/dev/null || echo exclusive
        mkdir deep 2>/dev/null || echo exists
        rmdir deep 2>/dev/null || echo occupied
        printf '#!/bin/sh\necho ran\n' > script; chmod u+x script; ./script
        truncate -s 3 hard; sed -i s/one/uno/ deep/b; chown "$(id -u)" a
        mkfifo fifo; cat fifo & echo piped > fifo; wait
        { echo logged >> /dev/stderr; echo again >> /dev/fd/2; } 2> log
        echo substituted > >(cat > substitute); wait $!
        tar cf archive deep; rm -r deep; tar xf archive; rm archive
        cp -r deep "$TMPDIR/copy"; mv "$TMPDIR/copy" back
        touch -d @1000 a; touch -h -d @2000 soft; stat -c %Y a soft
        cat absent log substitute back/b
        find . ! -type d -printf '%p %y %m %n %s\n' -o -printf '%p %m\n' | sort
        cd ..; rm -r new; ls -A"#;
    assert_eq!(world.succeeds(UNASKED, script), world.as_user(script));
    world.succeeds(
        UNASKED,
        &format!("touch a b; {}; {}", probe("exchange a b"), probe("chmod-open a")),
    );
}

/// Every way to change the file at `path`.
fn changes(path: &str) -> Vec<String> {
    let commands = [
        "echo x > @",
        "echo x >> @",
        "exec 3< @; echo x > /dev/fd/3",
        "ln -sf @ soft; echo x > soft",
        "truncate -s 0 @",
        "rm @",
        "mv @ taken",
        "touch new; mv new @",
        "ln @ hard",
        "ln @ $TMPDIR/hard",
        "chmod 777 @",
        "chown $(id -u) @",
        "touch -d 2001-01-01 @",
    ];
    let probes =
        ["set-attribute @", "chmod-open @", "set-flags @", "truncate-reading @", "exchange @ new"];
    let all = commands.map(String::from).into_iter().chain(probes.map(probe));
    all.map(|command| command.replace(" @", &format!(" {path}"))).collect()
}

/// Shows that the other tests' commands fail because of where they aim.
fn an_ordinary_file_can_be_changed(world: &mut World) {
    let never_allowed = ["$TMPDIR/hard", "set-flags"];
    for command in changes("file") {
        let command = format!("rm -f *; touch file new; {command}");
        let works_on_host = world.run(HOST, &command).exit == Exit::Code(0);
        let expected = works_on_host && !never_allowed.iter().any(|part| command.contains(part));
        assert_eq!(world.run(UNASKED, &command).exit == Exit::Code(0), expected, "{command}");
    }
}

fn nothing_outside_can_be_changed(world: &mut World) {
    // Under `/tmp`, the outside is mounted within the private temp folder. Elsewhere it is not.
    for world in [&*world, &World::inside(Path::new("/var/tmp"), world.options.tier)] {
        world.as_user(
            "mkdir -p ~/.local/bin; echo tool > ~/.local/bin/tool; echo private > ~/notes",
        );
        let before = world.snapshot("~/.local ~/notes");
        for command in [changes("~/.local/bin/tool"), changes("~/notes")].concat() {
            world.fails(UNASKED, &command);
        }
        for command in ["touch ~/new", "mkdir ~/.local/bin/new", "test -w ~/.local/bin"] {
            world.fails(NETWORK, command);
        }
        assert_eq!(world.fails(GIT, "touch ~/new").denial(), Some(Denial::Host));
        assert_eq!(world.snapshot("~/.local ~/notes"), before);
        world.succeeds(HOST, "touch ~/new");
    }
}

fn protected_names_cannot_be_changed(world: &mut World) {
    world.as_user("mkdir .git .senota .agents; for f in .git/f .senota/f .agents/f .mcp.json; do echo x > $f; done");
    let before = world.snapshot(&PROTECTED.join(" "));
    for command in [changes(".git/f"), changes(".mcp.json")].concat() {
        world.fails(UNASKED, &command);
    }
    for (access, folder) in [(UNASKED, ".git"), (GIT, ".senota"), (GIT, ".agents")] {
        for command in [
            "touch @/new",
            "mkdir @/new",
            "rm -r @",
            "mv -T @ $RANDOM",
            "chmod 0 @",
            "cd @; touch ./x",
        ] {
            world.fails(access, &command.replace('@', folder));
        }
    }
    assert_eq!(world.snapshot(&PROTECTED.join(" ")), before);
    // Even with access, no link may be left through which to change it later.
    world.fails(GIT, "ln .git/f way-in");
    world.succeeds(GIT, "echo y > .git/f");
    world
        .succeeds(UNASKED, "mkdir -p sub/.git sub/.agents .github; touch .gitignore sub/.mcp.json");
}

fn protected_names_cannot_be_created(world: &mut World) {
    world.as_user("touch file; mkdir folder");
    let ways = [
        "touch @",
        "mkdir @",
        "mkfifo @",
        "ln -s file @",
        "ln file @",
        "mv file @",
        "mv folder @",
        "mkdir folder/../@",
        "ln -sf @ link; touch link",
    ];
    for name in PROTECTED.into_iter().chain([".GIT"]) {
        for way in ways.map(String::from).into_iter().chain([probe("serve-unix $PWD/@")]) {
            world.fails(UNASKED, &way.replace('@', name));
        }
    }
    assert_eq!(world.as_user("ls -A"), "file\nfolder\nlink");
}

fn a_name_is_protected_as_soon_as_it_exists(world: &mut World) {
    world.succeeds(UNASKED, "mkdir draft; touch draft/skill");
    world.as_user("mv draft .agents");
    world.fails(UNASKED, "echo x > .agents/skill");
}

fn what_a_protected_symlink_leads_to_is_protected(world: &mut World) {
    world
        .as_user("mkdir -p config/agents; ln -s config/agents .agents; ln -s absent/mcp .mcp.json");
    for command in ["rm .agents", "touch config/agents/x", "mv config other", "mkdir absent"] {
        world.fails(UNASKED, command);
    }
    world.succeeds(UNASKED, "touch config/other");
}

fn the_workspace_cannot_be_moved_from_under_its_guards(world: &mut World) {
    world.as_user("mkdir .git");
    for folder in ["$PWD", "~", &world.root.display().to_string()] {
        world.fails(UNASKED, &format!("mv -T {folder} $TMPDIR/$RANDOM"));
        world.fails(UNASKED, "touch .git/x");
    }
    assert_eq!(world.as_user("find ."), ".\n./.git");
}

fn read_only_jobs_write_only_temp(world: &mut World) {
    world.as_user("echo x > file; mkdir .git");
    let before = world.snapshot(".");
    let run =
        |command: &str| world.try_job(&Job { read_only: true, ..job(GIT, command) }).unwrap().exit;
    for command in changes("file").iter().map(String::as_str).chain(["touch .git/x", "mkdir new"]) {
        assert_ne!(run(command), Exit::Code(0), "{command}");
    }
    assert_eq!(run("cp file $TMPDIR"), Exit::Code(0));
    assert_eq!(world.snapshot("."), before);
}

fn the_temp_folder_is_private_and_lasts(world: &mut World) {
    let name = world.root.file_name().unwrap().display().to_string();
    world.succeeds(UNASKED, &format!("echo kept > $TMPDIR/note; echo x > /dev/shm/{name}-own"));
    assert!(!Path::new(&format!("/dev/shm/{name}-own")).exists());
    for access in [UNASKED, NETWORK, HOST] {
        assert_eq!(world.succeeds(access, "cat $TMPDIR/note"), "kept");
    }
    let real = world.succeeds(HOST, "echo $TMPDIR/note");
    World::new(world.options.tier).fails(UNASKED, &format!("cat $TMPDIR/note || cat {real}"));
}
