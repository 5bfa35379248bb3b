//! Values as MessagePack.
//!
//! Not JSON, because this crate is linked into benchmarks that were written without `serde_json`.
//! That crate lets integers be compared with its `Value`, after which the compiler can no longer
//! infer the types in code such as `assert_eq!(bytes, [])`.

use std::io;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Appends to `bytes`. Fields are named, since some are left out when they are empty.
pub fn encode(value: &impl Serialize, bytes: &mut Vec<u8>) -> io::Result<()> {
    rmp_serde::encode::write_named(bytes, value).map_err(io::Error::other)
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> io::Result<T> {
    rmp_serde::from_slice(bytes).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
}
