//! Cargo, against a registry that the test serves.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};

use senota_sandbox::Denial;
use sha2::{Digest, Sha256};

use crate::world::{NETWORK, UNASKED, World};

cases![
    a_build_is_shared_with_the_user,
    what_is_fetched_lasts_and_the_users_cache_is_untouched,
    sources_that_cargo_cleared_out_are_unpacked_again,
    a_member_of_a_workspace_above_builds,
    settings_for_the_target_folder_and_token_provider_do_no_harm,
    a_command_sees_the_lock_file_that_the_last_one_left,
];

/// Makes a project with a registry dependency and a git one, both fetched by the user.
fn set_up(world: &mut World) {
    let toolchain = Path::new(env!("CARGO")).parent().unwrap();
    world.set("PATH", format!("{}:/usr/local/bin:/usr/bin:/bin", toolchain.display()));
    let address = serve(world.root.join("registry"));
    publish(world, "early", "1.0.0");
    world.as_user(&format!(
        r#"echo '{{"dl": "http://{address}/crates/{{crate}}-{{version}}"}}' > ~/../registry/config.json
        mkdir ~/.cargo
        printf '[registries.test]\nindex = "sparse+http://{address}/"\n' > ~/.cargo/config.toml
        cargo new -q --lib ~/from-git
        (cd ~/from-git; git add .; git -c user.name=a -c user.email=a@example.com commit -qm first)
        cargo init -q --lib --name project
        cargo add -q --registry test early; cargo add -q --git file://$HOME/from-git; cargo fetch -q"#
    ));
}

fn a_build_is_shared_with_the_user(world: &mut World) {
    set_up(world);
    world.as_user("cargo test --lib; echo '# secret' > ~/.cargo/credentials.toml");
    let output = world.succeeds(UNASKED, "cargo test --lib");
    assert!(
        output.contains("1 passed") && !output.contains("Compiling") && !output.contains("warning"),
        "{output}"
    );
}

fn sources_that_cargo_cleared_out_are_unpacked_again(world: &mut World) {
    set_up(world);
    world.as_user("rm -r ~/.cargo/registry/src/*/* ~/.cargo/git/checkouts/*");
    assert!(world.succeeds(UNASKED, "cargo test --lib").contains("1 passed"));
}

fn what_is_fetched_lasts_and_the_users_cache_is_untouched(world: &mut World) {
    set_up(world);
    world.succeeds(NETWORK, "cargo check");

    // What the user fetches in the meantime is picked up.
    publish(world, "later", "1.0.0");
    world.as_user("cargo add -q --registry test later; cargo fetch -q");
    let users_cache = world.snapshot("~/.cargo");
    world.succeeds(UNASKED, "cargo check");

    // So is what an approved command fetches, even over an index entry that was borrowed.
    publish(world, "early", "2.0.0");
    let upgrade = "cargo add --registry test early@2 && cargo fetch";
    let offline = world.fails(UNASKED, upgrade);
    assert_eq!(offline.denial(), Some(Denial::Network));
    assert!(!offline.output.contains("tries remaining"), "{}", offline.output);
    world.succeeds(NETWORK, upgrade);
    assert!(world.succeeds(UNASKED, "cargo check").contains("early v2.0.0"));
    world.restart();
    world.succeeds(UNASKED, "cargo check");
    assert_eq!(world.snapshot("~/.cargo"), users_cache);
}

fn a_member_of_a_workspace_above_builds(world: &mut World) {
    set_up(world);
    world.as_user("echo '[workspace]' >> Cargo.toml; cargo new -q --lib member; cargo fetch -q");
    world.options.workspace.push("member");
    assert!(world.succeeds(UNASKED, "cargo test --lib").contains("1 passed"));
    world.restart();
    world.as_user("rm -rf ../.git");
    assert!(world.succeeds(UNASKED, "cargo test --lib -p project").contains("1 passed"));
}

fn settings_for_the_target_folder_and_token_provider_do_no_harm(world: &mut World) {
    set_up(world);
    world.as_user(
        r#"printf 'credential-provider = "cargo:token"\n[build]\ntarget-dir = "built"\n' >> ~/.cargo/config.toml"#,
    );
    assert!(world.succeeds(UNASKED, "cargo test --lib").contains("1 passed"));
}

fn a_command_sees_the_lock_file_that_the_last_one_left(world: &mut World) {
    set_up(world);
    let users = world.succeeds(UNASKED, "sleep 0.2; mv Cargo.lock kept; echo $CARGO_HOME");
    assert_ne!(world.succeeds(UNASKED, "echo $CARGO_HOME"), users);
}

fn publish(world: &World, name: &str, version: &str) {
    let (package, registry) = (format!("{name}-{version}"), world.root.join("registry"));
    let index = registry.join(&name[..2]).join(&name[2..4]);
    fs::create_dir_all(&index).unwrap();
    world.as_user(&format!(
        r#"cd ~/../registry; mkdir -p crates {package}/src; touch {package}/src/lib.rs
        printf '[package]\nname = "{name}"\nversion = "{version}"\n' > {package}/Cargo.toml
        tar czf crates/{package} {package}"#
    ));
    let checksum =
        hex::encode(Sha256::digest(fs::read(registry.join("crates").join(package)).unwrap()));
    let mut entry = fs::File::options().create(true).append(true).open(index.join(name)).unwrap();
    writeln!(
        entry,
        r#"{{"name":"{name}","vers":"{version}","deps":[],"cksum":"{checksum}","features":{{}}}}"#
    )
    .unwrap();
}

/// Serves the files in `folder` over HTTP.
fn serve(folder: PathBuf) -> std::net::SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let path = head[0].split(' ').nth(1).unwrap().trim_start_matches('/');
            let body = fs::read(folder.join(path)).unwrap();
            let (length, tag) = (body.len(), hex::encode(Sha256::digest(&body)));
            let head = format!(
                "HTTP/1.1 200 OK\r\nContent-Length: {length}\r\nETag: {tag}\r\nConnection: close\r\n\r\n"
            );
            stream.write_all(&[head.as_bytes(), &body].concat()).unwrap();
        }
    });
    address
}
