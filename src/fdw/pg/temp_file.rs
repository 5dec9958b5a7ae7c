//! A temporary file for groups that outgrow their memory.

use csvfdw_engine::sink::aggregate::Spill;
use pgrx::{PgMemoryContexts, pg_sys};

/// Made on the first write. After an error PostgreSQL removes it; otherwise [`TempFile::close`] must.
pub struct TempFile {
    file: *mut pg_sys::BufFile,
    size: u64,
    memory: pg_sys::MemoryContext,
}

impl TempFile {
    /// `memory` must outlive the result.
    pub fn new(memory: pg_sys::MemoryContext) -> Self {
        Self { file: std::ptr::null_mut(), size: 0, memory }
    }

    pub fn close(self) {
        if !self.file.is_null() {
            // SAFETY: it is open, and `self` is gone after this.
            unsafe { pg_sys::BufFileClose(self.file) };
        }
    }

    fn at<T>(&mut self, position: u64, transfer: impl FnOnce(*mut pg_sys::BufFile) -> T) -> T {
        // SAFETY: the context is alive, and the file is made in it before it is used.
        unsafe {
            PgMemoryContexts::For(self.memory).switch_to(|_| {
                if self.file.is_null() {
                    self.file = pg_sys::BufFileCreateTemp(false);
                }
                assert_eq!(
                    pg_sys::BufFileSeek(self.file, 0, position as i64, libc::SEEK_SET),
                    0,
                    "seek in a temporary file"
                );
                transfer(self.file)
            })
        }
    }
}

impl Spill for TempFile {
    fn write(&mut self, bytes: &[u8]) -> u64 {
        let position = self.size;
        // SAFETY: it only reads these bytes.
        self.at(position, |file| unsafe { pg_sys::BufFileWrite(file, bytes.as_ptr() as _, bytes.len()) });
        self.size += bytes.len() as u64;
        position
    }

    fn read(&mut self, position: u64, into: &mut [u8]) {
        // SAFETY: it writes at most this many bytes.
        let read = self.at(position, |file| unsafe { pg_sys::BufFileRead(file, into.as_mut_ptr().cast(), into.len()) });
        assert_eq!(read, into.len(), "read of a temporary file");
    }
}
