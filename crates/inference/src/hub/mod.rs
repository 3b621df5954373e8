//! The Hugging Face hub and its standard cache, which is shared with other tools.
//!
//! The `hf-hub` crate would bring the whole Xet storage client along. The three plain requests in
//! [`client`] are all that public models need.

mod cache;
mod choose;
mod client;
mod download;

use std::env;
use std::path::PathBuf;

use self::cache::RepositoryCache;
use self::client::Client;
use crate::error::{InferenceError, Result};
use crate::progress::Reporter;
use crate::source::HubFile;

/// The files of a checkpoint in the Transformers format.
const CHECKPOINT_FILES: [&str; 4] =
    ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"];

/// Where models are downloaded from, and to. No access token is ever read or sent.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hub {
    /// The address of the hub or a mirror, such as `https://huggingface.co`.
    pub endpoint: String,
    /// The folder that holds the `models--owner--repo` folders.
    pub cache: PathBuf,
}

impl Hub {
    /// The hub at `HF_ENDPOINT`, with the cache where Hugging Face's own tools keep it: the first
    /// of `$HF_HUB_CACHE`, `$HF_HOME/hub`, `$XDG_CACHE_HOME/huggingface/hub` and
    /// `~/.cache/huggingface/hub`.
    pub fn from_env() -> Self {
        let endpoint = env::var("HF_ENDPOINT").ok().filter(|endpoint| !endpoint.is_empty());
        let cache = path_from_env("HF_HUB_CACHE")
            .or_else(|| Some(path_from_env("HF_HOME")?.join("hub")))
            .or_else(|| Some(path_from_env("XDG_CACHE_HOME")?.join("huggingface/hub")))
            .unwrap_or_else(|| env::home_dir().unwrap_or_default().join(".cache/huggingface/hub"));
        Self { endpoint: endpoint.unwrap_or_else(|| "https://huggingface.co".to_owned()), cache }
    }

    /// The folder with a repository's checkpoint, if all of it is cached.
    pub(crate) fn cached_checkpoint(&self, repository: &str) -> Option<PathBuf> {
        let snapshots = RepositoryCache::new(&self.cache, repository).snapshots();
        snapshots
            .into_iter()
            .find(|snapshot| CHECKPOINT_FILES.iter().all(|file| snapshot.join(file).is_file()))
    }

    /// The folder with a repository's checkpoint, downloading what is missing.
    pub(crate) fn checkpoint(&self, repository: &str, reporter: &mut Reporter) -> Result<PathBuf> {
        if let Some(snapshot) = self.cached_checkpoint(repository) {
            return Ok(snapshot);
        }
        let client = Client::new(&self.endpoint, repository)?;
        let cache = RepositoryCache::new(&self.cache, repository);
        download::snapshot(&client, &cache, &CHECKPOINT_FILES, reporter)
    }

    /// The GGUF file that `wanted` means, if it is cached.
    pub(crate) fn cached_gguf(&self, repository: &str, wanted: &HubFile) -> Option<PathBuf> {
        RepositoryCache::new(&self.cache, repository).snapshots().into_iter().find_map(|snapshot| {
            let files = cache::files_in(&snapshot);
            choose::gguf(&files, wanted).map(|file| snapshot.join(file))
        })
    }

    /// The GGUF file that `wanted` means, downloading it if need be.
    pub(crate) fn gguf(
        &self,
        repository: &str,
        wanted: &HubFile,
        reporter: &mut Reporter,
    ) -> Result<PathBuf> {
        if let Some(path) = self.cached_gguf(repository, wanted) {
            return Ok(path);
        }
        let client = Client::new(&self.endpoint, repository)?;
        let listing;
        let file = if let HubFile::Named(file) = wanted {
            file
        } else {
            listing = client.list(reporter)?;
            choose::gguf(&listing, wanted).ok_or_else(|| InferenceError::NotFound {
                name: format!("a matching GGUF file in {repository}"),
                reason: choose::on_offer(&listing),
            })?
        };
        let cache = RepositoryCache::new(&self.cache, repository);
        Ok(download::snapshot(&client, &cache, &[file], reporter)?.join(file))
    }
}

fn path_from_env(name: &str) -> Option<PathBuf> {
    let path = PathBuf::from(env::var_os(name).filter(|value| !value.is_empty())?);
    match path.strip_prefix("~") {
        Ok(in_home) => Some(env::home_dir()?.join(in_home)),
        Err(_) => Some(path),
    }
}
