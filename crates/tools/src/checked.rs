//! Values that are stored with a checksum, so that damage is never taken for data.

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = postcard::to_stdvec(value).expect("stored values are plain data");
    bytes.extend(Sha256::digest(&bytes));
    bytes
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let (body, sum) = bytes.split_last_chunk::<32>()?;
    (Sha256::digest(body) == *sum).then(|| postcard::from_bytes(body).ok())?
}
