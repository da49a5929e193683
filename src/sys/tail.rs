//! A file's lines from last to first, at a cost that does not depend on its size.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

const FIRST_READ: u64 = 8 << 10;

pub struct Tail {
    file: File,
    /// Where in the file `buffer` begins.
    position: u64,
    /// Nothing before this offset is read.
    floor: u64,
    /// Read, and not yet given out.
    buffer: Vec<u8>,
}

impl Tail {
    /// Gives the lines that lie wholly within the last `reach` bytes.
    pub fn open(path: &Path, reach: u64) -> io::Result<Self> {
        Self::before(path, u64::MAX, reach)
    }

    /// The same for the file as it was when it had `size` bytes.
    pub fn before(path: &Path, size: u64, reach: u64) -> io::Result<Self> {
        let (file, size_now) = super::file::open_regular(path)?;
        let position = size.min(size_now);
        Ok(Self { file, position, floor: position.saturating_sub(reach), buffer: Vec::new() })
    }

    /// Doubles the buffer towards the file's start, so a long line takes linear time.
    fn read_more(&mut self) -> Option<()> {
        let wanted = FIRST_READ.max(self.buffer.len() as u64);
        let length = wanted.min(self.position - self.floor) as usize;
        self.position -= length as u64;
        let mut longer = vec![0; length + self.buffer.len()];
        let (new, old) = longer.split_at_mut(length);
        self.file.read_exact_at(new, self.position).ok()?;
        old.copy_from_slice(&self.buffer);
        self.buffer = longer;
        Some(())
    }
}

impl Iterator for Tail {
    type Item = Vec<u8>;

    fn next(&mut self) -> Option<Vec<u8>> {
        loop {
            if let Some(newline) = memchr::memrchr(b'\n', &self.buffer) {
                let line = self.buffer.split_off(newline + 1);
                self.buffer.pop();
                return Some(line);
            }
            if self.position == self.floor {
                let first = std::mem::take(&mut self.buffer);
                return (self.floor == 0 && !first.is_empty()).then_some(first);
            }
            self.read_more()?;
        }
    }
}
