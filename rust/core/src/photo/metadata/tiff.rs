//! TIFF's directories of tags, which are also the form of EXIF (CIPA DC-008) and of most raw files.

use super::source::{FileContent, ReadError, ReadResult, big_endian, unless_damaged};
use super::{Metadata, iptc, jpeg};
use crate::photo::jpeg::segments::EXIF_PREFIX;

/// When the shutter was released.
pub const DATE_TIME_ORIGINAL: u16 = 36867;
/// When the image was stored as data, which for a scan is much later. ExifTool's `CreateDate`.
pub const DATE_TIME_DIGITIZED: u16 = 36868;

const PANASONIC_PREVIEW: u16 = 46;
const ORIENTATION: u16 = 274;
const XMP: u16 = 700;
const IPTC: u16 = 33723;
const PHOTOSHOP_RESOURCES: u16 = 34377;
const EXIF_DIRECTORY: u16 = 34665;
const GPS_DIRECTORY: u16 = 34853;

/// In the GPS directory: the tags of a hemisphere's letter and of the angle within it.
const LATITUDE: [u16; 2] = [1, 2];
const LONGITUDE: [u16; 2] = [3, 4];

const BIG_TIFF_VERSION: u64 = 43;
const PANASONIC_VERSION: u64 = 0x55;
const MOST_ENTRIES: u64 = 0xFFFF;

/// Whether a tag's value goes into [`Metadata::exif`].
fn is_kept(tag: u16) -> bool {
    matches!(
        tag,
        270 | 315 | 33432 | 37510 // Description, artist, copyright and user comment.
        | 18246 | 40091
            ..=40095 // Windows' rating, title, comment, author, keywords and subject.
        | DATE_TIME_ORIGINAL | DATE_TIME_DIGITIZED
        | 36881 | 36882 | 37521 | 37522 // Those dates' offsets from UTC, and fractions of a second.
    )
}

/// Reads a TIFF file, or a raw file of that form.
pub(super) fn read_file(file: &FileContent, found: &mut Metadata) -> ReadResult<()> {
    let tiff = Tiff::open(file)?;
    let entries = tiff.directory(tiff.first_directory)?;
    if tiff.version == PANASONIC_VERSION
        && let Some(preview) = find(&entries, PANASONIC_PREVIEW)
    {
        jpeg::read(file, tiff.address(preview), found)?;
    }
    tiff.read_first_directory(&entries, found)
}

/// Reads the EXIF inside another container. Damage to it must not hide the XMP that follows.
pub(super) fn read_block(block: &[u8], found: &mut Metadata) -> ReadResult<()> {
    with_block(block, |tiff, entries| tiff.read_first_directory(entries, found)).map(drop)
}

/// Reads a block whose first directory is that of the GPS tags, as a CR3 file has.
pub(super) fn read_gps_block(block: &[u8], found: &mut Metadata) -> ReadResult<()> {
    with_block(block, |tiff, entries| tiff.read_position(entries, found)).map(drop)
}

/// The value of the orientation tag in an EXIF block.
pub fn orientation(block: &[u8]) -> Option<u64> {
    let stated = with_block(block, |tiff, entries| {
        let entry = find(entries, ORIENTATION).ok_or(ReadError::Damaged)?;
        let width = if entry.value_width == 4 { 4 } else { 2 };
        Ok(tiff.number(&entry.field[..width]))
    });
    stated.ok().flatten()
}

/// Runs `read` on a block's first directory. None if either meets damage.
fn with_block<T>(
    block: &[u8],
    read: impl FnOnce(&Tiff, &[TiffEntry]) -> ReadResult<T>,
) -> ReadResult<Option<T>> {
    let block = FileContent::of_bytes(block.strip_prefix(EXIF_PREFIX).unwrap_or(block));
    unless_damaged(
        Tiff::open(&block).and_then(|tiff| read(&tiff, &tiff.directory(tiff.first_directory)?)),
    )
}

fn find(entries: &[TiffEntry], tag: u16) -> Option<&TiffEntry> {
    entries.iter().find(|entry| entry.tag == tag)
}

struct TiffEntry {
    tag: u16,
    /// The bytes of each of its values, and the number of those.
    value_width: u64,
    count: u64,
    /// The values if they fit, and otherwise their address.
    field: [u8; 8],
}

struct Tiff<'a> {
    file: &'a FileContent<'a>,
    is_big_endian: bool,
    version: u64,
    /// The bytes of an address: 4, or 8 in BigTIFF.
    address_width: usize,
    first_directory: u64,
}

impl<'a> Tiff<'a> {
    /// Any version is accepted, since Olympus and Panasonic put their own in place of 42.
    fn open(file: &'a FileContent<'a>) -> ReadResult<Self> {
        let header: [u8; 4] = file.array(0)?;
        let is_big_endian = !header.starts_with(b"II");
        let mut tiff =
            Self { file, is_big_endian, version: 0, address_width: 4, first_directory: 0 };
        tiff.version = tiff.number(&header[2..]);
        if tiff.version == BIG_TIFF_VERSION {
            tiff.address_width = 8;
        }
        let width = tiff.address_width as u64;
        tiff.first_directory = tiff.number(&file.exactly(width, width)?);
        Ok(tiff)
    }

    fn read_first_directory(&self, entries: &[TiffEntry], found: &mut Metadata) -> ReadResult<()> {
        self.read_values(entries, found)?;
        self.read_values(&self.subdirectory(entries, EXIF_DIRECTORY)?, found)?;
        self.read_position(&self.subdirectory(entries, GPS_DIRECTORY)?, found)
    }

    fn read_values(&self, entries: &[TiffEntry], found: &mut Metadata) -> ReadResult<()> {
        let is_wanted = |tag| matches!(tag, XMP | IPTC | PHOTOSHOP_RESOURCES) || is_kept(tag);
        for entry in entries.iter().filter(|entry| is_wanted(entry.tag)) {
            let Some(value) = unless_damaged(self.value(entry, found))? else { continue };
            match entry.tag {
                XMP => found.packets.push(value),
                IPTC => found.add_iptc(&value),
                PHOTOSHOP_RESOURCES => iptc::read_photoshop_resources(&value, found),
                tag => {
                    found.exif.entry(tag).or_insert(value);
                    found.is_big_endian = self.is_big_endian;
                }
            }
        }
        Ok(())
    }

    fn read_position(&self, gps: &[TiffEntry], found: &mut Metadata) -> ReadResult<()> {
        if found.position.is_none() {
            let north = unless_damaged(self.angle(gps, LATITUDE))?;
            let east = unless_damaged(self.angle(gps, LONGITUDE))?;
            found.position = north.zip(east).map(Into::into);
        }
        Ok(())
    }

    /// In degrees, negative in the south and the west.
    fn angle(&self, gps: &[TiffEntry], tags: [u16; 2]) -> ReadResult<f64> {
        let [Some(hemisphere), Some(angle)] = tags.map(|tag| find(gps, tag)) else {
            return Err(ReadError::Damaged);
        };
        let fractions = self.file.exactly(self.address(angle), 24)?;
        let mut degrees = 0.0;
        for (fraction, per_degree) in fractions.chunks(8).zip([1.0, 60.0, 3600.0]) {
            let (above, below) = (self.number(&fraction[..4]), self.number(&fraction[4..]));
            degrees += above as f64 / below.max(1) as f64 / per_degree;
        }
        match hemisphere.field[0] {
            b'N' | b'E' => Ok(degrees),
            b'S' | b'W' => Ok(-degrees),
            _ => Err(ReadError::Damaged),
        }
    }

    /// The entries of the directory that `tag` points to. None if it is absent or out of reach.
    fn subdirectory(&self, entries: &[TiffEntry], tag: u16) -> ReadResult<Vec<TiffEntry>> {
        let Some(pointer) = find(entries, tag) else { return Ok(Vec::new()) };
        // BigTIFF allows a pointer of four bytes too.
        let width = if pointer.value_width == 4 { 4 } else { self.address_width };
        let start = self.number(&pointer.field[..width]);
        Ok(unless_damaged(self.directory(start))?.unwrap_or_default())
    }

    /// A directory's entries, as far as the file goes.
    fn directory(&self, start: u64) -> ReadResult<Vec<TiffEntry>> {
        let count_width = if self.version == BIG_TIFF_VERSION { 8 } else { 2 };
        let count = self.number(&self.file.exactly(start, count_width)?).min(MOST_ENTRIES);
        let entry_width = 4 + 2 * self.address_width;
        let table = self.file.up_to(start + count_width, count * entry_width as u64)?;
        Ok(table.chunks_exact(entry_width).map(|bytes| self.entry(bytes)).collect())
    }

    fn entry(&self, bytes: &[u8]) -> TiffEntry {
        let (count, stored) = bytes[4..].split_at(self.address_width);
        let mut field = [0; 8];
        field[..stored.len()].copy_from_slice(stored);
        let value_width = match self.number(&bytes[2..4]) {
            3 => 2,      // SHORT
            4 | 13 => 4, // LONG and IFD
            _ => 1,      // The other types of the tags that are read are bytes or text.
        };
        TiffEntry {
            tag: self.number(&bytes[..2]) as u16,
            value_width,
            count: self.number(count),
            field,
        }
    }

    fn value(&self, entry: &TiffEntry, found: &mut Metadata) -> ReadResult<Vec<u8>> {
        let length = entry.count.saturating_mul(entry.value_width);
        if length <= self.address_width as u64 {
            return Ok(entry.field[..length as usize].to_vec());
        }
        found.take(self.file, self.address(entry), length)
    }

    fn address(&self, entry: &TiffEntry) -> u64 {
        self.number(&entry.field[..self.address_width])
    }

    /// An unsigned number of one to eight bytes, in the file's byte order.
    fn number(&self, bytes: &[u8]) -> u64 {
        let number = big_endian(bytes);
        if self.is_big_endian { number } else { number.swap_bytes() >> (64 - 8 * bytes.len()) }
    }
}
