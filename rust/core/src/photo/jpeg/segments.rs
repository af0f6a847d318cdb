//! The segments of a JPEG file (ITU-T T.81, annex B).

use super::entropy;

pub(super) const HUFFMAN_TABLES: u8 = 0xC4;
pub(super) const END: u8 = 0xD9;
pub(crate) const SCAN: u8 = 0xDA;
pub(super) const RESTART_INTERVAL: u8 = 0xDD;
pub(crate) const APP1: u8 = 0xE1;
pub(crate) const APP13: u8 = 0xED;

/// What the body of an APP1 segment starts with.
pub(crate) const EXIF_PREFIX: &[u8] = b"Exif\0\0";
pub(crate) const XMP_PREFIX: &[u8] = b"http://ns.adobe.com/xap/1.0/\0";

/// Where a segment lies in its file.
#[derive(Debug)]
pub struct SegmentSpan {
    /// The byte that names the kind of segment.
    pub marker: u8,
    /// The offset of the 0xFF before that byte.
    pub start: usize,
    /// The offset just past its body.
    pub end: usize,
}

/// The segments ahead of the pixels, of which the last is the first scan's header. None if the file
/// is no JPEG, or ends before that.
pub fn header_spans(file: &[u8]) -> Option<Vec<SegmentSpan>> {
    let mut segments = Segments(file.strip_prefix(b"\xFF\xD8")?);
    let mut spans = Vec::new();
    loop {
        let (marker, body) = segments.next()?;
        let end = file.len() - segments.0.len();
        spans.push(SegmentSpan { marker, start: end - body.len() - 4, end });
        if marker == SCAN {
            return Some(spans);
        }
    }
}

pub(super) fn big_endian(bytes: [u8; 2]) -> usize {
    usize::from(u16::from_be_bytes(bytes))
}

/// Each marker with its body, up to the end of the image. Like every decoder, it passes over the
/// bytes between segments.
pub(crate) struct Segments<'a>(pub &'a [u8]);

impl<'a> Iterator for Segments<'a> {
    type Item = (u8, &'a [u8]);

    fn next(&mut self) -> Option<Self::Item> {
        let start = entropy::scan_data(self.0).len();
        let (&[_, marker, high, low], rest) = self.0[start..].split_first_chunk()?;
        // The length counts its own two bytes.
        let (body, rest) = rest.split_at_checked(big_endian([high, low]).saturating_sub(2))?;
        self.0 = rest;
        (marker != END).then_some((marker, body))
    }
}
