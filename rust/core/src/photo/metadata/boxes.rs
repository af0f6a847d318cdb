//! The metadata in files made of ISO boxes (ISO/IEC 14496-12): HEIF, AVIF and Canon's CR3.

use std::collections::HashMap;

use memchr::memmem::find;

use super::source::{FileContent, ReadError, ReadResult, big_endian};
use super::{Metadata, tiff};

const XMP_UUID: u128 = 0xBE7A_CFCB_97A9_42E8_9C71_9994_91E3_AFAC;
const CANON_UUID: u128 = 0x85C0_B687_820F_11E0_8111_F4CE_462B_6A48;
/// The construction method of an item whose offsets count from the box `idat`.
const IN_ITEM_DATA: u64 = 1;

pub(super) fn read(file: &FileContent, found: &mut Metadata) -> ReadResult<()> {
    for_each_box(file, 0, file.length(), |outer| {
        if &outer.kind == b"meta" {
            read_items(file, outer, found)?;
        } else if &outer.kind == b"moov" {
            read_canon(file, outer, found)?;
        } else if outer.uuid == Some(XMP_UUID) {
            let packet = outer.content(file, found)?;
            found.packets.push(packet);
        }
        Ok(())
    })
}

#[derive(Clone, Copy)]
struct IsoBox {
    kind: [u8; 4],
    uuid: Option<u128>,
    /// Where its content starts and ends in the file.
    start: u64,
    end: u64,
}

impl IsoBox {
    fn content(self, file: &FileContent, found: &mut Metadata) -> ReadResult<Vec<u8>> {
        found.take(file, self.start, self.end - self.start)
    }
}

fn for_each_box(
    file: &FileContent,
    mut at: u64,
    end: u64,
    mut visit: impl FnMut(IsoBox) -> ReadResult<()>,
) -> ReadResult<()> {
    while at.saturating_add(8) <= end {
        let (mut size, kind) = (file.number(at, 4)?, file.array(at + 4)?);
        let (mut start, mut uuid) = (at + 8, None);
        if size == 1 {
            size = file.number(start, 8)?;
            start += 8;
        }
        if &kind == b"uuid" {
            uuid = Some(u128::from_be_bytes(file.array(start)?));
            start += 16;
        }
        // A size of zero stands for all that is left.
        at = if size == 0 { end } else { at.saturating_add(size) };
        if at < start {
            break;
        }
        visit(IsoBox { kind, uuid, start, end: at })?;
    }
    Ok(())
}

/// A CR3 file keeps each of EXIF's directories in a box of its own.
fn read_canon(file: &FileContent, movie: IsoBox, found: &mut Metadata) -> ReadResult<()> {
    for_each_box(file, movie.start, movie.end, |canon| {
        if canon.uuid != Some(CANON_UUID) {
            return Ok(());
        }
        for_each_box(file, canon.start, canon.end, |inner| match &inner.kind {
            b"CMT1" | b"CMT2" => tiff::read_block(&inner.content(file, found)?, found),
            b"CMT4" => tiff::read_gps_block(&inner.content(file, found)?, found),
            _ => Ok(()),
        })
    })
}

#[derive(Clone, Copy)]
enum ItemKind {
    Exif,
    Xmp,
    CompressedXmp,
}

/// In HEIF, metadata is stored as items: one box gives their kinds, and another their places.
fn read_items(file: &FileContent, meta: IsoBox, found: &mut Metadata) -> ReadResult<()> {
    let (mut kinds, mut locations, mut item_data) = (HashMap::new(), None, None);
    for_each_box(file, meta.start + 4, meta.end, |inner| {
        match &inner.kind {
            b"iinf" => kinds = item_kinds(&inner.content(file, found)?)?,
            b"iloc" => locations = Some(inner.content(file, found)?),
            b"idat" => item_data = Some(inner.start),
            _ => {}
        }
        Ok(())
    })?;
    for_each_location(&locations.ok_or(ReadError::Damaged)?, |location| {
        let Some(&kind) = kinds.get(&location.item) else { return Ok(()) };
        let base = if location.is_in_item_data { item_data.ok_or(ReadError::Damaged)? } else { 0 };
        let mut content = Vec::new();
        for extent in location.extents {
            content.extend(found.take(file, base.saturating_add(extent.offset), extent.length)?);
        }
        match kind {
            ItemKind::Exif => {
                // It starts with the length of what precedes the TIFF header.
                let (gap, rest) = content.split_first_chunk::<4>().ok_or(ReadError::Damaged)?;
                tiff::read_block(rest.get(big_endian(gap) as usize..).unwrap_or_default(), found)?;
            }
            ItemKind::Xmp => found.packets.push(content),
            ItemKind::CompressedXmp => {
                let packet = found.inflate(&content)?;
                found.packets.push(packet);
            }
        }
        Ok(())
    })
}

/// The items that are metadata, by their ids, from the content of the box `iinf`.
fn item_kinds(information: &[u8]) -> ReadResult<HashMap<u64, ItemKind>> {
    let (source, mut kinds) = (FileContent::of_bytes(information), HashMap::new());
    let first_entry = if source.number(0, 1)? == 0 { 6 } else { 8 };
    for_each_box(&source, first_entry, source.length(), |entry| {
        let entry = source.up_to(entry.start, entry.end - entry.start)?;
        let mut fields = Fields(&entry);
        let version = fields.version()?;
        let item = fields.number(if version > 2 { 4 } else { 2 })?;
        let _protection = fields.number(2)?;
        let Fields(type_and_names) = fields;
        if type_and_names.starts_with(b"Exif") {
            kinds.insert(item, ItemKind::Exif);
        } else if find(type_and_names, b"application/rdf+xml").is_some() {
            let is_compressed = find(type_and_names, b"\0deflate").is_some();
            kinds.insert(item, if is_compressed { ItemKind::CompressedXmp } else { ItemKind::Xmp });
        }
        Ok(())
    })?;
    Ok(kinds)
}

struct ItemLocation {
    item: u64,
    is_in_item_data: bool,
    extents: Vec<Extent>,
}

struct Extent {
    offset: u64,
    length: u64,
}

/// Goes through the content of the box `iloc`, whose header gives the width of each field.
fn for_each_location(
    locations: &[u8],
    mut visit: impl FnMut(ItemLocation) -> ReadResult<()>,
) -> ReadResult<()> {
    let mut fields = Fields(locations);
    let version = fields.version()?;
    let widths = fields.number(2)? as usize;
    let [offset_width, length_width, base_width, index_width] =
        [12, 8, 4, 0].map(|shift| widths >> shift & 15);
    if length_width == 0 {
        return Ok(()); // No item has a length, and any number of extents would fit the box.
    }
    let id_width = if version > 1 { 4 } else { 2 };
    for _ in 0..fields.number(id_width)? {
        let item = fields.number(id_width)?;
        let method = if version > 0 { fields.number(2)? & 15 } else { 0 };
        let _file = fields.number(2)?; // In photos it is always this one.
        let base = fields.number(base_width)?;
        let mut extents = Vec::new();
        for _ in 0..fields.number(2)? {
            let _index = fields.number(if version > 0 { index_width } else { 0 })?;
            let offset = base.saturating_add(fields.number(offset_width)?);
            extents.push(Extent { offset, length: fields.number(length_width)? });
        }
        visit(ItemLocation { item, is_in_item_data: method == IN_ITEM_DATA, extents })?;
    }
    Ok(())
}

/// What is left of a box's content.
struct Fields<'a>(&'a [u8]);

impl Fields<'_> {
    fn number(&mut self, width: usize) -> ReadResult<u64> {
        self.0.split_off(..width).map(big_endian).ok_or(ReadError::Damaged)
    }

    /// Reads the byte of the version, and passes over the three bytes of flags after it.
    fn version(&mut self) -> ReadResult<u64> {
        Ok(self.number(4)? >> 24)
    }
}
