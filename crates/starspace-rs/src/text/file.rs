//! Saving and loading models.
//!
//! The full form is [`MAGIC`], a byte for the version, the model as MessagePack, and the XXH3 hash
//! of that MessagePack.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use propstar_core::{Context, Validate, write_whole};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::{Embeddings, Error, Result, tsv};

const MAGIC: &[u8] = b"starspace-rs\0";
const VERSION: u8 = 1;
/// The original's binary models start with this, a date and a NUL.
const ORIGINAL: &[u8] = b"STARSPACE-";

impl Embeddings {
    /// Reads a file of [`save`](Self::save), or a TSV model of either program, whatever its name.
    /// A TSV model gets the default settings; see [`with_settings`](Self::with_settings).
    pub fn load(path: impl AsRef<Path>, context: &Context) -> Result<Self> {
        let name = path.as_ref().display().to_string();
        let (mut file, mut head) = (File::open(path).map_err(Error::io(&name))?, Vec::new());
        (&mut file).take(32).read_to_end(&mut head).map_err(Error::io(&name))?;
        if head.starts_with(ORIGINAL) && head.contains(&0) {
            return Err(Error::OriginalBinary { file: name });
        }
        if !head.starts_with(MAGIC) {
            return context.install(|| tsv::read(head.chain(file), &name, context));
        }
        file.read_to_end(&mut head).map_err(Error::io(&name))?;
        let body = match &head[MAGIC.len()..] {
            [VERSION, rest @ ..] => rest.split_last_chunk(),
            [] => None,
            _ => return Err(Error::unusable(name, "it is from another version of starspace-rs")),
        };
        let Some((body, _)) = body.filter(|(body, hash)| xxh3_64(body).to_le_bytes() == **hash)
        else {
            return Err(Error::unusable(name, "it is damaged or cut short"));
        };
        let model: Self =
            rmp_serde::from_slice(body).map_err(|cause| Error::unusable(&name, cause))?;
        model.validate().map_err(|cause| Error::unusable(&name, cause))?;
        Ok(model)
    }

    /// Writes the whole model, with its settings, n-grams and both tables.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let write = |out: &mut (dyn Write + Send)| {
            out.write_all(&[MAGIC, &[VERSION]].concat())?;
            let mut body = BufWriter::with_capacity(1 << 17, Hashed { out, hash: Xxh3::new() });
            rmp_serde::encode::write_named(&mut body, self).map_err(io::Error::other)?;
            let Hashed { out, hash } = body.into_inner()?;
            out.write_all(&hash.digest().to_le_bytes())
        };
        write_whole(path.as_ref(), write).map_err(Error::io(path.as_ref().display()))
    }

    /// Writes the tokens' left embeddings as a TSV model, which the original program reads too.
    pub fn save_tsv(&self, path: impl AsRef<Path>, context: &Context) -> Result<()> {
        let path = path.as_ref();
        context
            .install(|| write_whole(path, |out| tsv::write(self, out)))
            .map_err(Error::io(path.display()))
    }
}

/// Hashes what passes through.
struct Hashed<W> {
    out: W,
    hash: Xxh3,
}

impl<W: Write> Write for Hashed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.out.write(bytes)?;
        self.hash.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
