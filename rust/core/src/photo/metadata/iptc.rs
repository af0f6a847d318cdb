//! IPTC's records (IIM 4), and the Photoshop resources that usually carry them.

use std::iter;

use super::Metadata;
use super::source::big_endian;

const IPTC_RESOURCE: u16 = 0x0404;
const DIGEST_RESOURCE: u16 = 0x0425;
const DATASET_MARKER: u8 = 0x1C;
/// A length with this bit gives the width of the real length, which follows it.
const IS_EXTENDED: u16 = 0x8000;

/// One value in IPTC's records.
#[derive(Debug)]
pub struct Dataset<'a> {
    /// Its record and its number there: keywords are `(2, 25)`.
    pub name: (u8, u8),
    /// Its bytes, without padding.
    pub value: &'a [u8],
}

/// The datasets in order, up to any damage.
pub fn datasets(mut records: &[u8]) -> impl Iterator<Item = Dataset<'_>> {
    iter::from_fn(move || {
        let (&[DATASET_MARKER, record, number, high, low], mut rest) =
            records.split_first_chunk()?
        else {
            return None;
        };
        let stated = u16::from_be_bytes([high, low]);
        let mut length = u64::from(stated);
        if stated & IS_EXTENDED != 0 {
            let digits;
            (digits, rest) = split_at_most(rest, u64::from(stated & !IS_EXTENDED));
            length = big_endian(digits);
        }
        let mut value;
        (value, records) = split_at_most(rest, length);
        while let [unpadded @ .., 0] = value {
            value = unpadded;
        }
        Some(Dataset { name: (record, number), value })
    })
}

/// Takes the IPTC and its digest from a list of resources, up to any damage.
pub(super) fn read_photoshop_resources(mut resources: &[u8], found: &mut Metadata) {
    while let Some((kind, value, rest)) = first_resource(resources) {
        match kind {
            IPTC_RESOURCE => found.add_iptc(value),
            DIGEST_RESOURCE => found.iptc_digest = value.to_vec(),
            _ => {}
        }
        resources = rest;
    }
}

/// The first resource's kind and value, and what follows it. Name and value have even lengths.
fn first_resource(resources: &[u8]) -> Option<(u16, &[u8], &[u8])> {
    let (&kind, named) = resources.strip_prefix(b"8BIM")?.split_first_chunk()?;
    let name_length = (1 + usize::from(*named.first()?)).next_multiple_of(2);
    let (length, rest) = named.get(name_length..)?.split_first_chunk::<4>()?;
    let length = big_endian(length);
    let (value, rest) = split_at_most(rest, length);
    Some((u16::from_be_bytes(kind), value, split_at_most(rest, length % 2).1))
}

fn split_at_most(bytes: &[u8], length: u64) -> (&[u8], &[u8]) {
    bytes.split_at(length.min(bytes.len() as u64) as usize)
}
