//! Downloads into the hub cache. A file appears there whole and verified, or not at all.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use reqwest::{Method, StatusCode};
use sha2::{Digest, Sha256};

use super::cache::RepositoryCache;
use super::client::{Client, RemoteFile, refused};
use crate::error::{InferenceError, Result};
use crate::lock::{self, create_parent};
use crate::progress::{Reporter, Stage};

/// Is told how many of a file's bytes have arrived. An error ends the download.
type Arrived<'a> = &'a mut dyn FnMut(u64) -> Result<()>;

/// Downloads the files `names`, all from the newest commit, and returns their folder.
pub(super) fn snapshot(
    client: &Client,
    cache: &RepositoryCache,
    names: &[&str],
    reporter: &mut Reporter,
) -> Result<PathBuf> {
    let mut revision = "main".to_owned();
    let mut files = Vec::new();
    for name in names {
        let file = client.describe(name, &revision, reporter)?;
        revision.clone_from(&file.commit);
        files.push(file);
    }

    let total = Some(files.iter().fold(0, |total, file| file.size.saturating_add(total)));
    let mut finished = 0;
    for file in &files {
        fetch(client, cache, file, &mut |arrived| {
            reporter.report(Stage::Downloading, finished + arrived, total)
        })?;
        finished += file.size;
    }
    cache.set_main(&revision)?;
    reporter.report(Stage::Downloading, finished, total)?;
    Ok(cache.snapshot(&revision))
}

fn fetch(
    client: &Client,
    cache: &RepositoryCache,
    file: &RemoteFile,
    arrived: Arrived,
) -> Result<()> {
    let blob = cache.blob(&file.hash);
    let partial = blob.with_added_extension("incomplete");
    let _lock = lock::acquire(&cache.lock(&file.hash), || {
        arrived(fs::metadata(&partial).map_or(0, |partial| partial.len().min(file.size)))
    })?;
    if cache.snapshot(&file.commit).join(&file.name).is_file() {
        return Ok(());
    }
    if !blob.is_file() {
        let url = client.url(&file.name, &file.commit);
        let mut transfer = Transfer::resume(&partial, arrived, file.size)?;
        transfer.complete(client, &url, file.size, arrived)?;
        if !transfer.matches(file) {
            fs::remove_file(&partial).map_err(InferenceError::io(&partial))?;
            return Err(refused(&url, "what arrived does not match the file's size and checksum"));
        }
        fs::rename(&partial, &blob).map_err(InferenceError::io(&blob))?;
    }
    cache.link(&file.hash, &file.commit, &file.name)
}

/// A file that is being downloaded, with the length and hash of what it holds.
struct Transfer<'a> {
    path: &'a Path,
    file: File,
    length: u64,
    hasher: Sha256,
}

impl<'a> Transfer<'a> {
    /// Takes up what an earlier download left at `path`.
    fn resume(path: &'a Path, arrived: Arrived, size: u64) -> Result<Self> {
        let io = InferenceError::io(path);
        create_parent(path)?;
        let file = File::options().create(true).read(true).append(true).open(path).map_err(io)?;
        let mut transfer = Self { path, file, length: 0, hasher: Sha256::new() };
        let mut buffer = vec![0; 1 << 20];
        loop {
            let count = transfer.file.read(&mut buffer).map_err(io)?;
            if count == 0 {
                break;
            }
            transfer.count(&buffer[..count]);
            arrived(transfer.length.min(size))?;
        }
        if transfer.length > size {
            transfer.restart()?;
        }
        Ok(transfer)
    }

    /// Receives the rest. A broken connection is made again as long as each gets further.
    fn complete(&mut self, client: &Client, url: &str, size: u64, arrived: Arrived) -> Result<()> {
        while self.length < size {
            let before = self.length;
            match self.receive(client, url, size, arrived) {
                Ok(()) | Err(InferenceError::Download { .. }) if self.length > before => {}
                Ok(()) => return Err(refused(url, "the file ended early")),
                Err(error) => return Err(error),
            }
        }
        self.file.sync_all().map_err(InferenceError::io(self.path))
    }

    fn receive(&mut self, client: &Client, url: &str, size: u64, arrived: Arrived) -> Result<()> {
        let offset = self.length;
        let mut response = client.send(&Method::GET, url, offset, &mut || arrived(offset))?;
        if response.status() != StatusCode::PARTIAL_CONTENT {
            self.restart()?;
        }
        while self.length <= size
            && let Some(chunk) = client.chunk(url, &mut response, &mut || arrived(self.length))?
        {
            self.file.write_all(chunk.as_ref()).map_err(InferenceError::io(self.path))?;
            self.count(chunk.as_ref());
        }
        Ok(())
    }

    fn count(&mut self, bytes: &[u8]) {
        self.length += bytes.len() as u64;
        self.hasher.update(bytes);
    }

    fn restart(&mut self) -> Result<()> {
        (self.length, self.hasher) = (0, Sha256::new());
        self.file.set_len(0).map_err(InferenceError::io(self.path))
    }

    fn matches(self, expected: &RemoteFile) -> bool {
        let actual = hex::encode(self.hasher.finalize());
        let is_sha256 = expected.hash.len() == actual.len();
        self.length == expected.size && (!is_sha256 || expected.hash.eq_ignore_ascii_case(&actual))
    }
}
