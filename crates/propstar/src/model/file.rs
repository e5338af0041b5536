//! The model file: 8 bytes of magic, the format version (32 bits), the XXH3 checksum of the body
//! (64 bits), then the body as MessagePack with named fields. Numbers are little-endian.

use std::io::{self, Read};
use std::path::Path;

use propstar_core::{Validate, write_whole};
use xxhash_rust::xxh3::xxh3_64;

use crate::{Error, Model, Result};

const MAGIC: &[u8; 8] = b"PROPSTAR";
const VERSION: u32 = 1;
/// The deepest nesting of the body. Real models stay below 30.
const MAX_DEPTH: usize = 100;

fn refuse<T>(cause: impl ToString) -> Result<T> {
    Err(Error::ModelFile(cause.to_string()))
}

impl Model {
    /// The bytes of the model file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let body = rmp_serde::to_vec_named(self).or_else(refuse)?;
        Ok([&MAGIC[..], &VERSION.to_le_bytes(), &xxh3_64(&body).to_le_bytes(), &body].concat())
    }

    /// Reads the bytes of a model file, such as those of `include_bytes!`, and checks them.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let Some(rest) = bytes.strip_prefix(MAGIC) else {
            return refuse("it does not start as one that `fit` writes");
        };
        let header = rest
            .split_first_chunk()
            .and_then(|(version, rest)| Some((version, rest.split_first_chunk()?)));
        let Some((&version, (&checksum, body))) = header else { return refuse("it is cut short") };
        let version = u32::from_le_bytes(version);
        if version != VERSION {
            return refuse(format!(
                "it has format version {version}, and this release reads version {VERSION}; upgrade propstar"
            ));
        }
        if u64::from_le_bytes(checksum) != xxh3_64(body) {
            return refuse("its checksum is wrong, so it was cut short or altered");
        }
        let mut reader = rmp_serde::Deserializer::from_read_ref(body);
        reader.set_max_depth(MAX_DEPTH);
        let model: Self = serde::Deserialize::deserialize(&mut reader).or_else(refuse)?;
        model.validate().or_else(refuse)?;
        Ok(model)
    }

    /// Writes the model file, whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let (path, bytes) = (path.as_ref(), self.to_bytes()?);
        write_whole(path, |out| out.write_all(&bytes)).map_err(Error::file(path))
    }

    /// Reads a model file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        // Another kind of file, such as a huge dump, is refused after its first bytes.
        let read = || {
            let (mut file, mut bytes) = (std::fs::File::open(path)?, Vec::new());
            (&file).take(MAGIC.len() as u64).read_to_end(&mut bytes)?;
            if bytes == MAGIC {
                file.read_to_end(&mut bytes)?;
            }
            Self::from_bytes(&bytes)
                .map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
        };
        read().map_err(Error::file(path))
    }
}
