//! Reads a log or a transcript of any size in batches of whole lines.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

const BATCH_BYTES: usize = 256 << 10;

/// A longer line is skipped, which bounds memory use.
pub const MAX_LINE_BYTES: usize = 16 << 20;

pub struct LineBatchReader {
    reader: BufReader<DecodeReaderBytes<File, Vec<u8>>>,
    /// The number of lines that exceeded [`MAX_LINE_BYTES`].
    pub dropped_line_count: u64,
}

impl LineBatchReader {
    pub fn open(path: &Path) -> io::Result<Self> {
        let decoder = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(File::open(path)?);
        Ok(Self {
            reader: BufReader::new(decoder),
            dropped_line_count: 0,
        })
    }

    /// Replaces `batch` with the next lines. Returns false at the end of the file.
    pub fn read_batch(&mut self, batch: &mut Vec<u8>) -> io::Result<bool> {
        batch.clear();
        while batch.is_empty() && self.append_bytes(batch)? > 0 {
            let start = memchr::memrchr(b'\n', batch).map_or(0, |offset| offset + 1);
            let remaining_bytes = MAX_LINE_BYTES - (batch.len() - start);
            let mut line_reader = self.reader.by_ref().take(remaining_bytes as u64);
            if line_reader.read_until(b'\n', batch)? == remaining_bytes
                && batch.last() != Some(&b'\n')
            {
                batch.truncate(start);
                self.reader.skip_until(b'\n')?;
                self.dropped_line_count += 1;
            }
        }
        Ok(!batch.is_empty())
    }

    fn append_bytes(&mut self, batch: &mut Vec<u8>) -> io::Result<usize> {
        self.reader
            .by_ref()
            .take(BATCH_BYTES as u64)
            .read_to_end(batch)
    }
}

/// Iterates over the non-blank lines of `batch`, without line endings. Yields `None` for invalid
/// UTF-8.
pub fn split_lines(batch: &[u8]) -> impl Iterator<Item = Option<&str>> {
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', batch).chain([batch.len()]);
    ends.map(move |end| &batch[std::mem::replace(&mut start, end + 1)..end])
        .filter(|line| !line.trim_ascii().is_empty())
        .map(|line| str::from_utf8(line.strip_suffix(b"\r").unwrap_or(line)).ok())
}
