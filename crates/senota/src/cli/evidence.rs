//! `senota undo`, `artifact`, `verify` and `gc`.

use std::path::PathBuf;

use clap::Args;
use senota_events::ArtifactUri;

#[derive(Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub(crate) struct Undo {
    /// In this session [default: the latest in this folder that changed files]
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
    /// This turn, as --list numbers it
    #[arg(long, value_name = "N", requires = "session")]
    pub turn: Option<u64>,
    /// Take the last undo back
    #[arg(long)]
    pub redo: bool,
    /// Also replace the files that would be left alone
    #[arg(long, requires = "turn")]
    pub force: bool,
    /// List the turns that changed files
    #[arg(long, conflicts_with_all = ["turn", "redo", "force"])]
    pub list: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub(crate) struct Artifact {
    /// Its address, or the call's id
    pub uri: ArtifactUri,
    /// Print what it changed in the workspace instead
    #[arg(long, conflicts_with = "json")]
    pub diff: bool,
    /// Print its input, evidence, diff, approval, confinement and receipt instead
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub(crate) struct Verify {
    /// A file from `session export` [default: all that is stored]
    pub file: Option<PathBuf>,
    /// Fail unless this public key signed the file
    #[arg(long, value_name = "HEX", requires = "file", value_parser = public_key)]
    pub key: Option<String>,
    /// Only this stored session
    #[arg(long, value_name = "ID", conflicts_with = "file")]
    pub session: Option<String>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub(crate) struct Gc {
    /// Prune what is older than this, such as 2w [default: 30d, without --max-size]
    #[arg(long, value_name = "AGE")]
    pub older_than: Option<String>,
    /// Prune the oldest until the rest is at most this large, such as 500MB
    #[arg(long, value_name = "SIZE")]
    pub max_size: Option<String>,
    /// Only say what would go
    #[arg(long)]
    pub dry_run: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

fn public_key(text: &str) -> Result<String, &'static str> {
    let is_key = |text: &&str| text.len() == 64 && text.bytes().all(|it| it.is_ascii_hexdigit());
    let key = Some(text.trim()).filter(is_key).map(str::to_owned);
    key.ok_or("a key has 64 hexadecimal digits, as `senota verify` prints them")
}
