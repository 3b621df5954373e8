//! The folder that lives as long as the helper.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::Context;
use super::lending::environment;
use crate::Options;

pub(super) struct Temp {
    root: PathBuf,
}

impl Temp {
    pub(super) fn create(options: &Options) -> io::Result<Self> {
        let preferred = environment::path(options, "TMPDIR");
        let root = preferred
            .into_iter()
            .chain(["/tmp", "/var/tmp"].map(PathBuf::from))
            .filter_map(|base| base.canonicalize().ok())
            .filter(|base| !base.starts_with(&options.workspace))
            .find_map(|base| {
                let private = Permissions::from_mode(0o700);
                tempfile::Builder::new()
                    .prefix("senota-")
                    .permissions(private)
                    .tempdir_in(base)
                    .ok()
            })
            .ok_or("neither TMPDIR, /tmp nor /var/tmp is writable")
            .context("creating a temp folder")?;
        let temp = Self { root: root.keep() };
        for folder in [temp.files(), temp.shared_memory(), temp.config(), temp.mount_point()] {
            fs::create_dir(folder).context("creating a temp folder")?;
        }
        Ok(temp)
    }

    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    /// The commands' `TMPDIR`.
    pub(super) fn files(&self) -> PathBuf {
        self.root.join("tmp")
    }

    /// Stands in for `/dev/shm`.
    pub(super) fn shared_memory(&self) -> PathBuf {
        self.root.join("shm")
    }

    /// Copies of the user's settings. Commands can only read it.
    pub(super) fn config(&self) -> PathBuf {
        self.root.join("config")
    }

    /// Where the keeper assembles its root.
    pub(super) fn mount_point(&self) -> PathBuf {
        self.root.join("root")
    }
}

impl Drop for Temp {
    fn drop(&mut self) {
        if fs::remove_dir_all(&self.root).is_err() {
            unlock(&self.root);
            let _ = fs::remove_dir_all(&self.root);
        }
    }
}

/// Commands leave read-only folders behind (Go does), which only root could empty as they are.
fn unlock(folder: &Path) {
    let _ = fs::set_permissions(folder, Permissions::from_mode(0o700));
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            unlock(&entry.path());
        }
    }
}
