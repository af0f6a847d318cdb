//! The metadata in a JPEG's application segments.

use std::collections::BTreeMap;

use super::source::{FileContent, ReadError, ReadResult};
use super::{Metadata, iptc, tiff};
use crate::photo::jpeg::segments::{APP1, APP13, EXIF_PREFIX, SCAN, Segments, XMP_PREFIX};

const EXTENDED_XMP_PREFIX: &[u8] = b"http://ns.adobe.com/xmp/extension/\0";
const PHOTOSHOP_PREFIX: &[u8] = b"Photoshop 3.0\0";
const FIRST_READ: u64 = 16 << 10;

/// Reads the JPEG that starts at `start`, which is not 0 for the preview in a raw file.
pub(super) fn read(file: &FileContent, start: u64, found: &mut Metadata) -> ReadResult<()> {
    // The header does not state its length, so ever more is read until the first scan shows.
    let (limit, mut length) = (found.bytes_left as u64, FIRST_READ);
    loop {
        let header = file.up_to(start.saturating_add(2), length)?;
        let is_whole_file = (header.len() as u64) < length;
        let is_complete = is_whole_file || Segments(&header).any(|(marker, _)| marker == SCAN);
        if is_complete || length >= limit {
            read_segments(&header, found)?;
            return if is_complete { Ok(()) } else { Err(ReadError::TooLarge) };
        }
        length = limit.min(4 * length);
    }
}

fn read_segments(header: &[u8], found: &mut Metadata) -> ReadResult<()> {
    // XMP and Photoshop's resources that are too long for one segment come in parts.
    let mut extended_parts: BTreeMap<&[u8; 32], BTreeMap<&[u8], &[u8]>> = BTreeMap::new();
    let mut resources = Vec::new();
    for (marker, body) in Segments(header).take_while(|&(marker, _)| marker != SCAN) {
        if !matches!(marker, APP1 | APP13) {
            continue;
        }
        found.count_against_limit(body.len() as u64)?;
        if let Some(packet) = body.strip_prefix(XMP_PREFIX) {
            found.packets.push(packet.to_vec());
        } else if let Some(part) = body.strip_prefix(EXTENDED_XMP_PREFIX) {
            // The packet's id, its whole length and this part's offset come first.
            if let Some((id, rest)) = part.split_first_chunk()
                && let Some((length_and_offset, text)) = rest.split_at_checked(8)
            {
                extended_parts.entry(id).or_default().insert(&length_and_offset[4..], text);
            }
        } else if let Some(part) = body.strip_prefix(PHOTOSHOP_PREFIX) {
            resources.extend_from_slice(part);
        } else if body.starts_with(EXIF_PREFIX) {
            tiff::read_block(body, found)?;
        }
    }
    for parts in extended_parts.into_values() {
        found.packets.push(parts.into_values().collect::<Vec<_>>().concat());
    }
    iptc::read_photoshop_resources(&resources, found);
    Ok(())
}
