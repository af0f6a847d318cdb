//! The chunks of a PNG file: those of its metadata, and those that its decoder needs.

use super::source::{FileContent, ReadError, ReadResult, unless_damaged};
use super::{Metadata, iptc, tiff};
use crate::photo::jpeg::segments::XMP_PREFIX;

/// ImageMagick copies EXIF's dates into texts with these keywords.
pub const DATE_TIME_ORIGINAL: &str = "exif:DateTimeOriginal";
/// See [`DATE_TIME_ORIGINAL`].
pub const DATE_TIME_DIGITIZED: &str = "exif:DateTimeDigitized";
/// The standard's own keyword for a date.
pub const CREATION_TIME: &str = "Creation Time";
/// ExifTool's `PNG:CreateDate`.
pub const CREATE_DATE: &str = "create-date";
const DATES: [&str; 4] = [DATE_TIME_ORIGINAL, DATE_TIME_DIGITIZED, CREATION_TIME, CREATE_DATE];

const XMP: &[u8] = b"XML:com.adobe.xmp";
const EXIF: &[u8] = b"exif";
/// How ImageMagick's keywords for blocks in hexadecimal start.
const RAW_PROFILE: &[u8] = b"Raw profile type ";

const SIGNATURE_LENGTH: u64 = 8;
const LONGEST_KEYWORD: u64 = 79;
const END_CHUNK: &[u8] = b"\0\0\0\0IEND\xAE\x42\x60\x82";

pub(super) fn read(file: &FileContent, found: &mut Metadata) -> ReadResult<()> {
    for_each_chunk(file, |chunk| unless_damaged(read_chunk(file, chunk, found)).map(drop))
}

fn read_chunk(file: &FileContent, chunk: PngChunk, found: &mut Metadata) -> ReadResult<()> {
    if &chunk.kind == b"eXIf" {
        return tiff::read_block(&chunk.value(file, found)?, found);
    }
    let keyword = chunk.keyword(file)?;
    if let Some(date) = DATES.into_iter().find(|date| date.as_bytes() == keyword) {
        let text = chunk.value(file, found)?;
        found.png_dates.entry(date).or_insert(text);
    } else if keyword == XMP {
        let packet = chunk.value(file, found)?;
        found.packets.push(packet);
    } else if keyword == EXIF {
        tiff::read_block(&chunk.value(file, found)?, found)?;
    } else if let Some(kind @ (b"xmp" | b"iptc" | b"8bim" | b"exif" | b"APP1")) =
        keyword.strip_prefix(RAW_PROFILE)
    {
        let block = raw_profile(&chunk.value(file, found)?);
        if kind == b"xmp" || block.starts_with(XMP_PREFIX) {
            found.packets.push(block.strip_prefix(XMP_PREFIX).unwrap_or(&block).to_vec());
        } else if block.starts_with(b"8BIM") {
            iptc::read_photoshop_resources(&block, found);
        } else if kind == b"iptc" {
            found.add_iptc(&block);
        } else {
            tiff::read_block(&block, found)?;
        }
    }
    Ok(())
}

/// The first frame of a PNG, and the metadata that says how it is shown.
#[derive(Debug, Default)]
pub struct PngPicture {
    /// A PNG file with only the chunks of the pixels.
    pub file: Vec<u8>,
    /// Where the compressed rows start and end in that file, a part for each chunk.
    pub row_data: Vec<(usize, usize)>,
    /// Whether a chunk of the pixels fails its checksum.
    pub is_damaged: bool,
    /// Whether a `tRNS` chunk makes some colours transparent.
    pub has_transparency_chunk: bool,
    /// The EXIF block; empty if there is none.
    pub exif: Vec<u8>,
    /// The XMP packet; empty if there is none.
    pub xmp: Vec<u8>,
    /// The colour profile; empty if there is none.
    pub profile: Vec<u8>,
}

impl PngPicture {
    /// Reads up to any cut. A block that is damaged, or longer than `limit`, is left empty.
    pub fn read(bytes: &[u8], limit: usize) -> Self {
        let file = FileContent::of_bytes(bytes);
        let signature = &bytes[..bytes.len().min(SIGNATURE_LENGTH as usize)];
        let mut picture = Self { file: signature.to_vec(), ..Self::default() };
        // Of several chunks of one kind the last counts, and only that is decompressed.
        let (mut exif, mut exif_in_hexadecimal, mut xmp, mut profile) = (None, None, None, None);
        let mut is_past_first_frame = false;
        let _cut_short = for_each_chunk(&file, |chunk| {
            file.check_in_bounds(chunk.start, chunk.length + 4)?;
            is_past_first_frame |= &chunk.kind == b"fcTL" && !picture.row_data.is_empty();
            match (&chunk.kind, chunk.keyword(&file)?.as_slice()) {
                _ if is_past_first_frame => {}
                (b"IHDR" | b"PLTE" | b"tRNS" | b"IDAT", _) => picture.add_pixels(chunk, bytes),
                (b"iCCP", _) => profile = Some(chunk),
                (b"eXIf", _) | (_, EXIF) => exif = Some(chunk),
                (_, b"Raw profile type exif") => exif_in_hexadecimal = Some(chunk),
                (_, XMP) => xmp = Some(chunk),
                _ => {}
            }
            Ok(())
        });
        picture.file.extend_from_slice(END_CHUNK);

        let value = |chunk: Option<PngChunk>| {
            let mut limited = Metadata { bytes_left: limit, ..Metadata::default() };
            let valid = chunk.filter(|chunk| chunk.has_valid_checksum(bytes));
            valid.and_then(|chunk| chunk.value(&file, &mut limited).ok()).unwrap_or_default()
        };
        (picture.exif, picture.xmp, picture.profile) = (value(exif), value(xmp), value(profile));
        if picture.exif.is_empty() {
            picture.exif = raw_profile(&value(exif_in_hexadecimal));
        }
        picture
    }

    fn add_pixels(&mut self, chunk: PngChunk, bytes: &[u8]) {
        self.is_damaged |= !chunk.has_valid_checksum(bytes);
        self.has_transparency_chunk |= &chunk.kind == b"tRNS";
        if &chunk.kind == b"IDAT" {
            let start = self.file.len() + 8;
            self.row_data.push((start, start + chunk.length as usize));
        }
        self.file.extend_from_slice(chunk.whole(bytes));
    }
}

/// The bytes in ImageMagick's form: an empty line, a name, a length, and lines of hexadecimal.
pub fn raw_profile(text: &[u8]) -> Vec<u8> {
    let lines = text.splitn(4, |&byte| byte == b'\n').nth(3).unwrap_or_default();
    let mut digits = (lines.iter().filter(|byte| !byte.is_ascii_whitespace()))
        .map_while(|&byte| char::from(byte).to_digit(16));
    std::iter::from_fn(|| Some((digits.next()? << 4 | digits.next()?) as u8)).collect()
}

#[derive(Clone, Copy)]
struct PngChunk {
    kind: [u8; 4],
    /// Where its content starts. Its length and kind come before that, and its checksum after.
    start: u64,
    length: u64,
}

/// Visits each chunk, up to the end of the image or to zeros. The last may be cut short.
fn for_each_chunk(
    file: &FileContent,
    mut visit: impl FnMut(PngChunk) -> ReadResult<()>,
) -> ReadResult<()> {
    let mut at = SIGNATURE_LENGTH;
    loop {
        let [length @ .., a, b, c, d]: [u8; 8] = file.array(at)?;
        let length = u32::from_be_bytes(length).into();
        let chunk = PngChunk { kind: [a, b, c, d], start: at + 8, length };
        if &chunk.kind == b"IEND" || chunk.kind == [0; 4] {
            return Ok(());
        }
        visit(chunk)?;
        at = chunk.start + length + 4;
    }
}

impl PngChunk {
    fn whole(self, file: &[u8]) -> &[u8] {
        &file[self.start as usize - 8..][..self.length as usize + 12]
    }

    fn has_valid_checksum(self, file: &[u8]) -> bool {
        let (covered, checksum) = self.whole(file)[4..].split_at(self.length as usize + 4);
        crc32fast::hash(covered).to_be_bytes() == checksum
    }

    /// The name of a text. Empty for other chunks.
    fn keyword(self, file: &FileContent) -> ReadResult<Vec<u8>> {
        if !matches!(&self.kind, b"tEXt" | b"zTXt" | b"iTXt") {
            return Ok(Vec::new());
        }
        let start = file.exactly(self.start, self.length.min(LONGEST_KEYWORD))?;
        Ok(start.iter().copied().take_while(|&byte| byte != 0).collect())
    }

    /// What a chunk of metadata holds, without its name and decompressed.
    fn value(self, file: &FileContent, found: &mut Metadata) -> ReadResult<Vec<u8>> {
        let content = found.take(file, self.start, self.length)?;
        if &self.kind == b"eXIf" {
            return Ok(content);
        }
        match (&self.kind, after_text(&content)?) {
            (b"tEXt", text) => Ok(text.to_vec()),
            (b"zTXt" | b"iCCP", [_method, compressed @ ..]) => found.inflate(compressed),
            (b"iTXt", [is_compressed, _method, rest @ ..]) => {
                let text = after_text(after_text(rest)?)?; // A language, and the name in it.
                if *is_compressed == 0 { Ok(text.to_vec()) } else { found.inflate(text) }
            }
            _ => Err(ReadError::Damaged),
        }
    }
}

/// What follows a text that ends in a zero.
fn after_text(bytes: &[u8]) -> ReadResult<&[u8]> {
    memchr::memchr(0, bytes).map(|end| &bytes[end + 1..]).ok_or(ReadError::Damaged)
}
