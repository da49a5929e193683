//! Reading what one Claude Code prints, and passing on what the user has asked to see.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use super::printer::Printer;
use crate::claude::headless::run_flags::{Format, Printing};
use crate::claude::headless::stream::{LineKind, Stream};

pub struct Output {
    shared: Arc<Shared>,
    reader: JoinHandle<()>,
    answers_seen: u32,
}

struct Shared {
    stream: Mutex<Stream>,
    has_news: Condvar,
    is_closed: AtomicBool,
    printer: Printer,
}

impl Output {
    pub fn read(
        pipe: impl Read + Send + 'static,
        printing: Printing,
        printer: Printer,
    ) -> io::Result<Self> {
        let (stream, has_news, is_closed) = Default::default();
        let shared = Arc::new(Shared { stream, has_news, is_closed, printer });
        let its_own = Arc::clone(&shared);
        let reader = std::thread::Builder::new().spawn(move || its_own.pass_on(pipe, printing))?;
        Ok(Self { shared, reader, answers_seen: 0 })
    }

    /// Returns early when an answer begins, or the output ends.
    pub fn wait_for_news(&mut self, longest: Duration) -> Stream {
        let is_closed = self.shared.is_closed.load(Ordering::SeqCst);
        let longest = if is_closed { longest / 20 } else { longest };
        let is_old = |stream: &mut Stream| {
            stream.answers() == self.answers_seen
                && self.shared.is_closed.load(Ordering::SeqCst) == is_closed
        };
        let waited = self.shared.has_news.wait_timeout_while(self.shared.stream(), longest, is_old);
        let stream = waited.unwrap_or_else(PoisonError::into_inner).0.clone();
        self.answers_seen = stream.answers();
        stream
    }

    pub fn has_no_reader(&self) -> bool {
        self.shared.printer.has_no_reader()
    }

    /// Once nothing is left that could write to the pipe.
    pub fn finish(self) -> Stream {
        let _ = self.reader.join();
        self.shared.stream().clone()
    }
}

impl Shared {
    fn stream(&self) -> MutexGuard<'_, Stream> {
        self.stream.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn pass_on(&self, pipe: impl Read, printing: Printing) {
        let mut kept: Vec<Vec<u8>> = Vec::new();
        for line in BufReader::new(pipe).split(b'\n').map_while(Result::ok) {
            let kind = self.stream().read(&line);
            self.has_news.notify_one();
            match printing.format {
                _ if kind == LineKind::NotJson => {
                    let _ = io::stderr().write_all(&[&line, &b"\n"[..]].concat());
                }
                _ if !printing.includes(kind) => {}
                Format::StreamJson => self.printer.print(&line),
                _ => kept.push(line),
            }
        }
        match &kept[..] {
            [] => {}
            all if printing.is_verbose => {
                self.printer.print(&[b"[", &*all.join(&b','), b"]"].concat());
            }
            [.., result] => self.printer.print(result),
        }
        self.is_closed.store(true, Ordering::SeqCst);
        self.has_news.notify_one();
    }
}
