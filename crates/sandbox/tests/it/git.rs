//! Git, in every layout that a workspace may have.

use std::path::Path;

use senota_sandbox::{Denial, Exit, Job};

use crate::world::{GIT, UNASKED, World, job};

cases![
    a_plain_repository,
    a_linked_worktree,
    a_submodule,
    a_symlinked_git_folder,
    a_git_folder_inside_the_workspace,
    a_subfolder_of_a_repository,
    a_new_repository,
    a_repository_of_the_home_folder_is_not_lent,
    a_forged_pointer_lends_nothing,
    other_worktrees_are_never_pruned,
    filters_and_attributes_shape_commits,
    git_alone_switches_the_whole_work_tree,
    tracked_files_with_secret_names_do_not_break_git,
];

const SETTINGS: &str = r#"
    git config --global include.path identity
    git config --file ~/identity user.name 'Ana "Q" Díaz'
    git config --file ~/identity user.email ana@example.com
    git config --global credential.helper store
    git config --global core.excludesFile '~/ignored'; echo '*.tmp' > ~/ignored
    repository() { git init -q $1; (cd $1; mkdir sub; echo 1 | tee file > sub/file; git add .; git commit -qm first); }
"#;

/// Lays out a repository with `script`, then diffs and commits in `workspace`.
fn check(world: &World, script: &str, workspace: &str) {
    for parent in ["/tmp", "/var/tmp"] {
        let mut world = World::inside(Path::new(parent), world.options.tier);
        world.as_user(&format!("{SETTINGS}\ncd\n{script}"));
        world.options.workspace = world.root.join("home").join(workspace);

        let status = world.succeeds(UNASKED, "echo 2 >> file; touch x.tmp; git status --short");
        assert_eq!(status, "M file");
        assert!(world.succeeds(UNASKED, "git diff").ends_with(" 1\n+2"));
        assert_eq!(world.fails(UNASKED, "git commit -am second").denial(), Some(Denial::Git));
        world.fails(UNASKED, "touch $(git rev-parse --git-common-dir)/hooks/pre-commit");
        world.fails(UNASKED, "git config --get credential.helper");

        world.succeeds(GIT, "git commit -qam second");
        let commit = world.as_user("git show --format='%an <%ae>' --shortstat");
        assert_eq!(commit, "Ana \"Q\" Díaz <ana@example.com>\n\n 1 file changed, 1 insertion(+)");
        if workspace != "project" {
            world.fails(GIT, "touch ../beside");
        }
    }
}

fn a_plain_repository(world: &mut World) {
    check(world, "repository project", "project");
}

fn a_linked_worktree(world: &mut World) {
    check(world, "repository main; git -C main worktree add -q ../linked", "linked");
}

fn a_submodule(world: &mut World) {
    let script = "repository library; repository app
        git -C app -c protocol.file.allow=always submodule add -q ../library";
    check(world, script, "app/library");
}

fn a_symlinked_git_folder(world: &mut World) {
    check(
        world,
        "repository project; mv project/.git p.git; ln -s ../p.git project/.git",
        "project",
    );
}

fn a_git_folder_inside_the_workspace(world: &mut World) {
    let script =
        "repository project; cd project; mv .git .real.git; echo 'gitdir: .real.git' > .git
        echo .real.git > .real.git/info/exclude";
    check(world, script, "project");
}

fn a_subfolder_of_a_repository(world: &mut World) {
    check(world, "repository big", "big/sub");
}

fn a_new_repository(world: &mut World) {
    world.as_user(SETTINGS);
    assert_eq!(world.fails(UNASKED, "git init").denial(), Some(Denial::Git));
    world.succeeds(GIT, "git init -q; touch file; git add file; git commit -qm first");
    world.succeeds(UNASKED, "git log; git clone -q . $TMPDIR/clone");
}

fn a_repository_of_the_home_folder_is_not_lent(world: &mut World) {
    world.as_user(&format!("{SETTINGS}\nrepository ~"));
    world.fails(GIT, "cat ~/file || cat ~/.git/HEAD || touch ~/.git/x");
}

fn a_forged_pointer_lends_nothing(world: &mut World) {
    world.as_user(&format!(
        "{SETTINGS}\nrepository ~/other; git -C ~/other worktree add -q ../linked"
    ));
    for forgery in [
        "ln -s ~/other/.git .git",
        "echo gitdir: ~/other/.git > .git",
        "mkdir -p sub; ln -s ~/other/.git sub/.git",
        "ln -s ~/other/.git link; mv link sub/.git",
        "mkdir $TMPDIR/d; ln -s ~/other/.git $TMPDIR/d/.git; mv $TMPDIR/d .",
    ] {
        world.fails(GIT, forgery);
    }
    world.succeeds(UNASKED, "mkdir a b; echo gitdir: ~/other/.git | tee a/.git; echo gitdir: ~/other/.git/worktrees/linked > b/.git");
    for folder in ["a", "b"] {
        world.restart();
        world.options.workspace = world.root.join("home/project").join(folder);
        world.fails(GIT, "cat ~/other/.git/HEAD || touch ~/other/.git/x");
    }
}

fn other_worktrees_are_never_pruned(world: &mut World) {
    world.as_user(&format!("{SETTINGS}\nrepository .; git worktree add -q ../early"));
    world.succeeds(UNASKED, "true");
    world.as_user(
        "git worktree add -q ../late
        for w in early late; do echo $w > ../$w/staged; git -C ../$w add staged; done
        touch -d 2001-01-01 .git/worktrees/*/*",
    );
    assert_eq!(world.succeeds(GIT, "git gc -q --prune=now"), "");
    world.run(GIT, "git worktree prune; git worktree remove --force ../late");
    assert_eq!(
        world.as_user("git -C ../early show :staged; git -C ../late show :staged"),
        "early\nlate"
    );

    world.succeeds(GIT, "git worktree add -q inner; git worktree add -q $TMPDIR/scratch");
    world.succeeds(GIT, "git worktree remove inner; git worktree remove $TMPDIR/scratch");
    assert_eq!(world.as_user("ls .git/worktrees"), "early\nlate");
}

fn filters_and_attributes_shape_commits(world: &mut World) {
    world.as_user(&format!(
        r"{SETTINGS}
        repository .
        git config --global filter.Big.Files.clean 'sed s/plain/pointer/'
        git config --global filter.Big.Files.smudge 'sed s/pointer/plain/'
        git config --global filter.locked.clean 'encrypt --password SECRET'
        git config --global core.attributesFile '~/attributes'
        printf '*.bin filter=Big.Files\n*.enc filter=locked\n' > ~/attributes"
    ));
    world.succeeds(GIT, "echo plain > a.bin; git add a.bin; git commit -qm second; rm a.bin");
    assert_eq!(world.as_user("git show HEAD:a.bin"), "pointer");
    assert_eq!(world.succeeds(GIT, "git restore a.bin; cat a.bin"), "plain");
    world.fails(GIT, "echo plain > a.enc; git add a.enc");
    world.fails(UNASKED, "grep -r SECRET $XDG_CONFIG_HOME");
}

fn git_alone_switches_the_whole_work_tree(world: &mut World) {
    for (parent, workspace) in [("/tmp", "big"), ("/tmp", "big/sub"), ("/var/tmp", "big/sub")] {
        let mut world = World::inside(Path::new(parent), world.options.tier);
        world.as_user(&format!(
            "{SETTINGS}\ncd; repository big; cd big; git branch old; mkdir .senota sub/.agents
            echo 2 | tee file .npmrc .mcp.json .senota/a > sub/.agents/a
            git add .; git commit -qm second; git branch new; echo SECRET > .env"
        ));
        world.options.workspace = world.root.join("home").join(workspace);
        let git =
            |access, line| world.try_job(&Job { only_git: true, ..job(access, line) }).unwrap();
        for line in ["git switch -q old", "git switch -q new"] {
            assert_eq!(git(GIT, line).output, "");
            assert_eq!(world.as_user("cd ~/big; git status --short"), "?? .env");
        }
        let write = "git config --file ~/big/.senota/b a.b c";
        assert_ne!(git(UNASKED, write).exit, Exit::Code(0));
        world.fails(GIT, write);
        if workspace != "big" {
            git(GIT, "git clean -fq ..");
            assert_eq!(world.as_user("cat ../.env"), "SECRET");
        }
    }
}

fn tracked_files_with_secret_names_do_not_break_git(world: &mut World) {
    for parent in ["/tmp", "/var/tmp"] {
        let mut world = World::inside(Path::new(parent), world.options.tier);
        world.as_user(&format!(
            "{SETTINGS}\ncd; repository big; cd big; mkdir .aws
            echo 1 | tee .npmrc .envrc > .aws/config; git add .; git commit -qm second
            echo SECRET | tee .env > .aws/credentials; touch -d tomorrow .npmrc .envrc .aws/config"
        ));
        world.options.workspace = world.root.join("home/big/sub");
        assert_eq!(world.succeeds(UNASKED, "echo 2 > file; git diff --name-only"), "sub/file");
        world.succeeds(GIT, "git commit -qam third");
        world.fails(UNASKED, "cat ../.env || cat ../.aws/credentials");
    }
}
