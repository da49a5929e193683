//! Our stdout. Claude Code works on while nobody reads its output, so a slow reader of ours must
//! not keep us from reading.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Sender};
use std::thread::JoinHandle;

#[derive(Clone)]
pub struct Printer {
    lines: Sender<Vec<u8>>,
    has_no_reader: Arc<AtomicBool>,
}

impl Printer {
    /// The thread ends once every clone is dropped and all is printed, or the reader has gone.
    pub fn start() -> (Self, JoinHandle<()>) {
        let (lines, queue) = mpsc::channel::<Vec<u8>>();
        let printer = Self { lines, has_no_reader: Arc::default() };
        let has_no_reader = Arc::clone(&printer.has_no_reader);
        let thread = std::thread::spawn(move || {
            let mut errors = queue.iter().filter_map(|line| io::stdout().write_all(&line).err());
            let is_broken = errors.any(|error| error.kind() == io::ErrorKind::BrokenPipe);
            has_no_reader.store(is_broken, Ordering::SeqCst);
        });
        (printer, thread)
    }

    pub fn print(&self, line: &[u8]) {
        let _ = self.lines.send([line, b"\n"].concat());
    }

    pub fn has_no_reader(&self) -> bool {
        self.has_no_reader.load(Ordering::SeqCst)
    }
}
