use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

/// Where lines go. It swallows failures, since there is nowhere left to report them.
pub(crate) struct Output {
    writer: Box<dyn Write + Send>,
    /// The last line was cut short, for example by a full disk.
    is_torn: bool,
}

impl Output {
    pub(crate) fn new(writer: Box<dyn Write + Send>) -> Self {
        Self {
            writer,
            is_torn: false,
        }
    }

    pub(crate) fn write_line(&mut self, line: &[u8]) {
        if self.is_torn {
            self.write(b"\n");
        }
        if !self.is_torn {
            self.write(line);
        }
        let _ = self.writer.flush();
    }

    fn write(&mut self, mut rest: &[u8]) {
        while !rest.is_empty() {
            match self.writer.write(rest) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Ok(0) | Err(_) => return,
                Ok(written) => {
                    rest = rest.get(written..).unwrap_or_default();
                    self.is_torn = !rest.is_empty();
                }
            }
        }
    }
}

/// Opens a log file to append to. A new one is private to the user.
pub(crate) fn open(path: &Path) -> io::Result<File> {
    if ["-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"]
        .iter()
        .any(|stdout| path == *stdout)
    {
        return Err(io::Error::other(
            "stdout belongs to the program's own output",
        ));
    }
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).append(true).open(path)
}
