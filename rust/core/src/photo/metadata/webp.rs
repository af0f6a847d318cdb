//! The metadata in a WebP file, which is a list of RIFF chunks.

use super::source::{FileContent, ReadResult};
use super::{Metadata, tiff};

pub(super) fn read(file: &FileContent, found: &mut Metadata) -> ReadResult<()> {
    let mut at = 12;
    while at < file.length() {
        let kind: [u8; 4] = file.array(at)?;
        let length = u64::from(u32::from_le_bytes(file.array(at + 4)?));
        match &kind {
            // The fourth letter should be a space, but some programs write a zero.
            [b'X', b'M', b'P', _] => {
                let packet = found.take(file, at + 8, length)?;
                found.packets.push(packet);
            }
            b"EXIF" => tiff::read_block(&found.take(file, at + 8, length)?, found)?,
            [first, ..] if !first.is_ascii_alphanumeric() => break,
            _ => {}
        }
        at += 8 + length.next_multiple_of(2);
    }
    Ok(())
}
