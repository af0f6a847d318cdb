//! The camera raw formats that are neither a TIFF nor made of ISO boxes.

use super::source::{FileContent, ReadResult};
use super::{Metadata, jpeg, tiff};

/// Where a RAF file keeps the address of its preview.
const FUJIFILM_PREVIEW_ADDRESS: u64 = 84;

/// A RAF file's metadata is that of the JPEG inside it.
pub(super) fn read_fujifilm(file: &FileContent, found: &mut Metadata) -> ReadResult<()> {
    jpeg::read(file, file.number(FUJIFILM_PREVIEW_ADDRESS, 4)?, found)
}

/// An MRW file starts with blocks, each with a name and a length. One of them is EXIF.
pub(super) fn read_minolta(file: &FileContent, found: &mut Metadata) -> ReadResult<()> {
    let (mut at, end) = (8, 8 + file.number(4, 4)?);
    while at < end {
        let length = file.number(at + 4, 4)?;
        if &file.array(at)? == b"\0TTW" {
            return tiff::read_block(&found.take(file, at + 8, length)?, found);
        }
        if length == 0 {
            break;
        }
        at += 8 + length;
    }
    Ok(())
}
