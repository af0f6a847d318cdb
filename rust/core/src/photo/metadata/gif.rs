//! The XMP in a GIF. It is stored as plain text, so it is found without walking the frames.

use memchr::memmem::find;

use super::Metadata;
use super::source::{FileContent, ReadResult};

const BEFORE_PACKET: &[u8] = b"\x0BXMP DataXMP";
/// The start of the run of bytes that leads a GIF decoder past the text.
const AFTER_PACKET: &[u8] = b"\x01\xFF\xFE";

pub(super) fn read(file: &FileContent, found: &mut Metadata) -> ReadResult<()> {
    let bytes = file.up_to(0, found.bytes_left as u64)?;
    if let Some(start) = find(&bytes, BEFORE_PACKET) {
        let rest = &bytes[start + BEFORE_PACKET.len()..];
        let packet = &rest[..find(rest, AFTER_PACKET).unwrap_or(rest.len())];
        if !packet.is_empty() {
            found.packets.push(packet.to_vec());
        }
    }
    Ok(())
}
