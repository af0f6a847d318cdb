//! A file's bytes, in memory or on disk, read a piece at a time.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

/// One read of this size gets all the metadata of most edited and exported photos.
const HEAD_BYTES: u64 = 16 << 10;

/// Why a container was not read to its end.
#[derive(Debug)]
pub(super) enum ReadError {
    /// The file is cut short, or breaks the rules of its format.
    Damaged,
    /// It has more metadata than the limit allows.
    TooLarge,
    /// The system failed to read it.
    Io(io::Error),
}

pub(super) type ReadResult<T> = Result<T, ReadError>;

/// Lets reading go on after a part that is damaged, as EXIF often is.
pub(super) fn unless_damaged<T>(outcome: ReadResult<T>) -> ReadResult<Option<T>> {
    match outcome {
        Err(ReadError::Damaged) => Ok(None),
        other => other.map(Some),
    }
}

/// The content of a file.
#[derive(Debug)]
pub struct FileContent<'a> {
    /// Its first bytes, or all of them if there is no `file`.
    head: Cow<'a, [u8]>,
    file: Option<File>,
    length: u64,
}

impl<'a> FileContent<'a> {
    /// A file that is already in memory.
    pub fn of_bytes(bytes: &'a [u8]) -> Self {
        Self { head: bytes.into(), file: None, length: bytes.len() as u64 }
    }

    /// A file on disk. A pipe or a device is refused without waiting for it.
    pub fn open(path: &Path) -> io::Result<Self> {
        let status = fs::metadata(path)?;
        if !status.is_file() {
            return Err(io::Error::other("it is no file; give the path of a photo"));
        }
        let file = File::open(path)?;
        let head = read_at_most(&file, status.len().min(HEAD_BYTES))?;
        Ok(Self { head: head.into(), file: Some(file), length: status.len() })
    }

    pub(super) fn length(&self) -> u64 {
        self.length
    }

    pub(super) fn check_in_bounds(&self, start: u64, length: u64) -> ReadResult<()> {
        match start.checked_add(length) {
            Some(end) if end <= self.length => Ok(()),
            _ => Err(ReadError::Damaged),
        }
    }

    /// `length` bytes, or fewer where the file ends.
    pub(super) fn up_to(&self, start: u64, length: u64) -> ReadResult<Cow<'_, [u8]>> {
        let start = start.min(self.length);
        let end = start.saturating_add(length).min(self.length);
        match self.file.as_ref() {
            Some(mut file) if end > self.head.len() as u64 => {
                file.seek(SeekFrom::Start(start)).map_err(ReadError::Io)?;
                Ok(read_at_most(file, end - start).map_err(ReadError::Io)?.into())
            }
            _ => Ok(self.head[start as usize..end as usize].into()),
        }
    }

    pub(super) fn exactly(&self, start: u64, length: u64) -> ReadResult<Cow<'_, [u8]>> {
        let bytes = self.up_to(start, length)?;
        if bytes.len() as u64 == length { Ok(bytes) } else { Err(ReadError::Damaged) }
    }

    pub(super) fn array<const N: usize>(&self, start: u64) -> ReadResult<[u8; N]> {
        self.up_to(start, N as u64)?.first_chunk().copied().ok_or(ReadError::Damaged)
    }

    /// An unsigned number of `width` bytes, the most significant first.
    pub(super) fn number(&self, start: u64, width: u64) -> ReadResult<u64> {
        Ok(big_endian(&self.exactly(start, width)?))
    }
}

/// An unsigned number of any width. Only its last eight bytes count.
pub(super) fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

fn read_at_most(file: &File, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length as usize);
    file.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}
