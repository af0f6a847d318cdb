//! The one reader of the XMP, IPTC and EXIF inside a photo's file.
//!
//! Each container has a module, which finds the blocks of metadata and hands them to [`Metadata`].
//! Three needs keep this from being a call to an image or EXIF crate:
//!
//! - Only the metadata is read from disk, so a raw file of 50 MB costs what a thumbnail does.
//! - A damaged file gives all that lies before the damage.
//! - Raw formats bend TIFF (ORF, RW2) or wrap it (CR3, RAF, MRW), and large scans are BigTIFF.

mod boxes;
mod gif;
pub mod iptc;
mod jpeg;
pub mod png;
mod raw;
mod source;
pub mod tiff;
mod webp;

use std::collections::BTreeMap;
use std::io;

use miniz_oxide::inflate::{TINFLStatus, decompress_to_vec_zlib_with_limit};

pub use source::FileContent;
use source::{ReadError, ReadResult};

/// What a photo's file says about it, with the values still in bytes.
#[derive(Debug, Default)]
pub struct Metadata {
    /// The XMP packets, in the file's order.
    pub packets: Vec<Vec<u8>>,
    /// The IPTC records. [`iptc::datasets`] takes them apart.
    pub iptc: Vec<u8>,
    /// The MD5 of the IPTC, as the last program to write both it and XMP left it.
    pub iptc_digest: Vec<u8>,
    /// The values of the EXIF tags that hold keywords or dates, or have a name in XMP.
    pub exif: BTreeMap<u16, Vec<u8>>,
    /// The byte order of those values.
    pub is_big_endian: bool,
    /// Degrees north and east, by EXIF's GPS tags.
    pub position: Option<[f64; 2]>,
    /// The dates among a PNG's texts, by their keywords.
    pub png_dates: BTreeMap<&'static str, Vec<u8>>,
    /// Whether reading stopped at the limit on size.
    pub is_too_large: bool,
    /// How many more bytes of metadata may be read.
    bytes_left: usize,
}

impl Metadata {
    /// Reads up to `limit` bytes of metadata. A file of an unknown format has none.
    pub fn read(file: &FileContent, limit: usize) -> io::Result<Self> {
        let mut found = Self { bytes_left: limit, ..Self::default() };
        match found.read_container(file) {
            Ok(()) | Err(ReadError::Damaged) => {}
            Err(ReadError::TooLarge) => found.is_too_large = true,
            Err(ReadError::Io(error)) => return Err(error),
        }
        Ok(found)
    }

    /// From an EXIF block and an XMP packet that have already been taken out of a file.
    pub fn of_blocks(exif: &[u8], xmp: &[u8], limit: usize) -> Self {
        let mut found = Self { bytes_left: limit, packets: vec![xmp.to_vec()], ..Self::default() };
        found.is_too_large = tiff::read_block(exif, &mut found).is_err();
        found
    }

    fn read_container(&mut self, file: &FileContent) -> ReadResult<()> {
        let start = file.up_to(0, 16)?;
        let has = |at: usize, signature: &[u8]| {
            start.get(at..).is_some_and(|rest| rest.starts_with(signature))
        };
        if has(0, b"\xFF\xD8") {
            jpeg::read(file, 0, self)
        } else if has(0, b"\x89PNG") {
            png::read(file, self)
        } else if has(6, b"HEAP") {
            Ok(()) // Canon's CRW starts as a TIFF does, but is none.
        } else if has(0, b"II") || has(0, b"MM") {
            tiff::read_file(file, self)
        } else if has(0, b"FUJIFILMCCD-RAW") {
            raw::read_fujifilm(file, self)
        } else if has(0, b"\0MRM") {
            raw::read_minolta(file, self)
        } else if has(0, b"RIFF") {
            webp::read(file, self)
        } else if has(0, b"GIF8") {
            gif::read(file, self)
        } else if has(4, b"ftyp") {
            boxes::read(file, self)
        } else {
            Ok(())
        }
    }

    /// Counts `length` bytes against the limit.
    fn count_against_limit(&mut self, length: u64) -> ReadResult<()> {
        let left = (self.bytes_left as u64).checked_sub(length).ok_or(ReadError::TooLarge)?;
        self.bytes_left = left as usize;
        Ok(())
    }

    /// Reads a block of the file, and counts it against the limit before it is allocated.
    fn take(&mut self, file: &FileContent, start: u64, length: u64) -> ReadResult<Vec<u8>> {
        file.check_in_bounds(start, length)?;
        self.count_against_limit(length)?;
        Ok(file.exactly(start, length)?.into_owned())
    }

    /// Decompresses a block, and counts it against the limit.
    fn inflate(&mut self, compressed: &[u8]) -> ReadResult<Vec<u8>> {
        let block = match decompress_to_vec_zlib_with_limit(compressed, self.bytes_left) {
            Ok(block) => block,
            Err(error) if error.status == TINFLStatus::HasMoreOutput => {
                return Err(ReadError::TooLarge);
            }
            Err(error) => {
                // It counts, or a file could have any number of blocks that fail at their end.
                self.count_against_limit(error.output.len() as u64)?;
                return Err(ReadError::Damaged);
            }
        };
        self.count_against_limit(block.len() as u64)?;
        Ok(block)
    }

    /// Keeps the first of a file's IPTC blocks.
    fn add_iptc(&mut self, records: &[u8]) {
        if self.iptc.is_empty() {
            self.iptc = records.to_vec();
        }
    }
}
