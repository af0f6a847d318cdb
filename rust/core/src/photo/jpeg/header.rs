//! What a decoder needs of a JPEG's header (ITU-T T.81, annex B).

use super::segments::{
    APP1, END, EXIF_PREFIX, HUFFMAN_TABLES, RESTART_INTERVAL, SCAN, Segments, XMP_PREFIX,
    big_endian,
};
use super::tables::{self, HuffmanSlots};

const BASELINE: u8 = 0xC0;
const EXTENDED: u8 = 0xC1;
const PROGRESSIVE: u8 = 0xC2;
const ARITHMETIC: u8 = 0xC9;
const ARITHMETIC_PROGRESSIVE: u8 = 0xCA;
const QUANTISATION_TABLES: u8 = 0xDB;
const APP0: u8 = 0xE0;
const APP2: u8 = 0xE2;
const APP14: u8 = 0xEE;
const APP15: u8 = 0xEF;
const COMMENT: u8 = 0xFE;

/// libjpeg refuses a longer side.
const MAX_SIDE: usize = 65_500;

/// What a JPEG file says ahead of its pixels.
#[derive(Debug, Default)]
pub struct Jpeg<'a> {
    /// Pixels across.
    pub width: usize,
    /// Pixels down.
    pub height: usize,
    /// The TIFF structure that holds the EXIF tags; empty if there is none.
    pub exif: &'a [u8],
    /// The main XMP packet; empty if there is none.
    pub xmp: &'a [u8],
    /// The marker of the frame header, which says how the file is coded.
    frame: u8,
    profile_parts: Vec<&'a [u8]>,
    pub(super) components: Vec<Component>,
    pub(super) stored_as_rgb: bool,
    pub(super) huffman_tables: HuffmanSlots<'a>,
    pub(super) quantisation_tables: Vec<&'a [u8]>,
    pub(super) restart_interval: usize,
    pub(super) scan_header: &'a [u8],
    /// All that follows the header of the first scan.
    pub(super) after_header: &'a [u8],
    /// Where that starts in the file.
    pub(super) header_length: usize,
    /// Whether the header has something that libjpeg may refuse, though kintag can read past it.
    pub(super) is_irregular: bool,
}

#[derive(Debug)]
pub(super) struct Component {
    pub id: u8,
    /// Its blocks across and down in each MCU.
    pub sampling: [usize; 2],
    pub quantisation_table: u8,
}

impl<'a> Jpeg<'a> {
    /// Reads up to the first scan. None if the file is damaged there, or is of a kind that viewers
    /// do not show either: lossless, hierarchical or 12-bit.
    pub fn read(file: &'a [u8]) -> Option<Self> {
        let mut segments = Segments(file.strip_prefix(b"\xFF\xD8")?);
        let mut jpeg = Self::default();
        loop {
            let (marker, body) = segments.next()?;
            match marker {
                HUFFMAN_TABLES => jpeg.huffman_tables.define(body),
                QUANTISATION_TABLES => {
                    jpeg.quantisation_tables.push(body);
                    jpeg.is_irregular |= body.is_empty();
                    tables::for_each_quantisation(body, |slot, _| jpeg.is_irregular |= slot > 3);
                }
                RESTART_INTERVAL => {
                    jpeg.restart_interval = big_endian(*body.first_chunk()?);
                    jpeg.is_irregular |= body.len() != 2;
                }
                BASELINE | EXTENDED | PROGRESSIVE | ARITHMETIC | ARITHMETIC_PROGRESSIVE => {
                    jpeg.read_frame(marker, body)?;
                }
                0xC3 | 0xC5..=0xC7 | 0xCB | 0xCD..=0xCF => return None,
                SCAN => {
                    jpeg.scan_header = body;
                    jpeg.after_header = without_trailing_zeros(segments.0);
                    jpeg.header_length = file.len() - segments.0.len();
                    return (jpeg.frame != 0).then_some(jpeg);
                }
                APP0..=APP15 | COMMENT => jpeg.read_metadata(marker, body),
                _ => jpeg.is_irregular = true,
            }
        }
    }

    /// 1 for grey, 3 for colour and 4 for CMYK.
    pub fn channels(&self) -> usize {
        self.components.len()
    }

    /// The embedded colour profile; empty if there is none.
    pub fn profile(&self) -> Vec<u8> {
        // Each part starts with its number and the count of parts.
        let mut parts = self.profile_parts.clone();
        parts.sort_by_key(|part| part.first());
        parts.iter().filter_map(|part| part.get(2..)).collect::<Vec<_>>().concat()
    }

    /// Whether the first scan holds the whole image, which is not so in a progressive file.
    pub fn is_one_scan(&self) -> bool {
        let channels = self.scan_header.first().map(|&count| usize::from(count));
        channels == Some(self.channels()) && !self.is_progressive()
    }

    /// Counts the scans, each of which is a pass over the image. This reads the whole file.
    pub fn scans(&self) -> usize {
        1 + Segments(self.after_header).filter(|&(marker, _)| marker == SCAN).count()
    }

    pub(super) fn is_progressive(&self) -> bool {
        matches!(self.frame, PROGRESSIVE | ARITHMETIC_PROGRESSIVE)
    }

    pub(super) fn is_huffman(&self) -> bool {
        matches!(self.frame, BASELINE | EXTENDED | PROGRESSIVE)
    }

    fn read_frame(&mut self, marker: u8, body: &[u8]) -> Option<()> {
        let (&[bits, h0, h1, w0, w1, channels], components) = body.split_first_chunk()?;
        let is_first = std::mem::replace(&mut self.frame, marker) == 0;
        (self.width, self.height) = (big_endian([w0, w1]), big_endian([h0, h1]));
        self.stored_as_rgb |= components.first() == Some(&b'R');
        self.components = (components.as_chunks().0.iter())
            .map(|&[id, sampling, quantisation_table]| Component {
                id,
                sampling: [sampling >> 4, sampling & 15].map(usize::from),
                quantisation_table,
            })
            .collect();
        self.is_irregular |= components.len() % 3 != 0 || self.width.max(self.height) > MAX_SIDE;
        let is_valid = self.width > 0
            && self.height > 0
            && self.channels() == usize::from(channels)
            && self.components.iter().all(|each| matches!(each.sampling, [1..=4, 1..=4]));
        (is_first && is_valid && bits == 8 && matches!(channels, 1 | 3 | 4)).then_some(())
    }

    fn read_metadata(&mut self, marker: u8, body: &'a [u8]) {
        let after = |kind, name: &[u8]| body.strip_prefix(name).filter(|_| marker == kind);
        if let Some(exif) = after(APP1, EXIF_PREFIX).filter(|_| self.exif.is_empty()) {
            self.exif = exif;
        } else if let Some(xmp) = after(APP1, XMP_PREFIX) {
            self.xmp = xmp;
        } else if let Some(part) = after(APP2, b"ICC_PROFILE\0") {
            self.profile_parts.push(part);
        } else if let Some(adobe) = after(APP14, b"Adobe") {
            self.stored_as_rgb |= adobe.get(6) == Some(&0);
        }
    }
}

/// An interrupted copy can leave a file at its full length, with zeros for the rest. Those would
/// decode without an error.
fn without_trailing_zeros(scan: &[u8]) -> &[u8] {
    if !scan.ends_with(&[0; 64]) || scan.windows(2).any(|pair| pair == [0xFF, END]) {
        return scan;
    }
    // One zero stays, since it may belong to a 0xFF before it.
    &scan[..scan.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 2)]
}
