//! What one Claude Code prints.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::process::{Child, Stdio};
use std::thread::JoinHandle;

use crate::claude::headless;
use crate::claude::headless::run_flags::{DOLLAR_LIMIT, RunFlags};
use crate::loops::request::syntax::marker;

pub enum Output {
    /// Its final answer, which is printed without our marker.
    Text(File),
    /// A format that the user chose goes straight to them.
    Direct,
    /// The same, but read on its way, to learn whether the dollar limit ended it.
    Watched(Option<JoinHandle<bool>>),
}

impl Output {
    pub fn for_run(flags: &RunFlags) -> io::Result<Self> {
        Ok(match flags.prints_text() {
            true => Self::Text(tempfile::tempfile()?),
            false if flags.has(DOLLAR_LIMIT) => Self::Watched(None),
            false => Self::Direct,
        })
    }

    pub fn as_stdout(&self) -> io::Result<Stdio> {
        Ok(match self {
            Self::Text(file) => file.try_clone()?.into(),
            Self::Direct => Stdio::inherit(),
            Self::Watched(_) => Stdio::piped(),
        })
    }

    pub fn pass_on(&mut self, child: &mut Child) {
        let Some(pipe) = child.stdout.take() else { return };
        let copy = || {
            let lines = BufReader::new(pipe).split(b'\n').map_while(Result::ok);
            lines.fold(false, |is_reported, line| {
                let _ = io::stdout().write_all(&[&line[..], b"\n"].concat());
                is_reported || headless::reports_dollar_limit(&String::from_utf8_lossy(&line))
            })
        };
        *self = Self::Watched(Some(std::thread::spawn(copy)));
    }

    /// Once Claude Code has gone: its answer, and whether it reported its dollar limit.
    pub fn finish(self) -> io::Result<(String, bool)> {
        match self {
            Self::Text(mut file) => {
                let mut bytes = Vec::new();
                file.rewind()?;
                file.read_to_end(&mut bytes)?;
                let text = String::from_utf8_lossy(&bytes);
                Ok((
                    marker::split(&text).0.trim_end().into(),
                    headless::reports_dollar_limit(&text),
                ))
            }
            Self::Watched(Some(copier)) => Ok((String::new(), copier.join().unwrap_or(false))),
            Self::Watched(None) | Self::Direct => Ok((String::new(), false)),
        }
    }
}
