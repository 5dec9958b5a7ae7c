//! The folder of summaries, with one for each file. Any of them may vanish at any time, and no failure is an error.

use std::fs::{self, DirBuilder, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tempfile::NamedTempFile;

use super::format::Summary;
use super::key;
use crate::options::TableOptions;
use crate::source::Stamp;

const SMALLEST_FILE: u64 = 4 << 20;
const FILE_BYTES_PER_SUMMARY_BYTE: u64 = 1000;
const LARGEST_SUMMARY: u64 = 16 << 20;
const CAPACITY: u64 = 256 << 20;
const DISK_BLOCK: u64 = 4 << 10;
/// A summary's time tells when it was last used, to within this.
const RECENTLY: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
pub struct Store {
    folder: Arc<Path>,
    capacity: u64,
}

impl Store {
    /// The folder is made when it is first needed.
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.into(), capacity: CAPACITY }
    }

    /// How many rows a scan with these options found in this version of a file.
    pub fn row_count(&self, stamp: Stamp, options: &TableOptions) -> Option<u64> {
        let stored = Self::is_for(stamp).then(|| self.load(stamp))?;
        let (ways, options) = (Summary::decode(&stored, stamp).ways, key::of_options(options));
        ways.iter().find(|way| way.key.options == options).map(|way| way.rows)
    }

    pub(super) fn is_for(stamp: Stamp) -> bool {
        stamp.size >= SMALLEST_FILE
    }

    pub(super) fn size_limit(stamp: Stamp) -> usize {
        (stamp.size / FILE_BYTES_PER_SUMMARY_BYTE).min(LARGEST_SUMMARY) as usize
    }

    /// A new version of a file takes the place of the old.
    fn path(&self, stamp: Stamp) -> PathBuf {
        self.folder.join(format!("{:x}-{:x}", stamp.device, stamp.inode))
    }

    /// Empty if there is none.
    pub(super) fn load(&self, stamp: Stamp) -> Vec<u8> {
        let read = || -> io::Result<_> {
            let file = File::open(self.path(stamp))?;
            let facts = file.metadata()?;
            if !facts.modified()?.elapsed().is_ok_and(|age| age < RECENTLY) {
                let _ = file.set_modified(SystemTime::now());
            }
            let size = facts.len().min(LARGEST_SUMMARY);
            let mut stored = Vec::with_capacity(size as usize);
            file.take(size).read_to_end(&mut stored)?;
            Ok(stored)
        };
        read().unwrap_or_default()
    }

    pub(super) fn save(&self, stamp: Stamp, summary: &[u8]) {
        // Listing the folder is slow, so it is done about once for each 64th of the capacity that is written.
        // Drawing lots needs no counter that processes share.
        let lot = RandomState::new().hash_one(stamp) % (self.capacity / 64);
        if lot < space_for(summary.len() as u64) {
            let _ = self.make_room();
        }
        let _ = self.write(stamp, summary);
    }

    pub(super) fn forget(&self, stamp: Stamp) {
        let _ = fs::remove_file(self.path(stamp));
    }

    fn write(&self, stamp: Stamp, summary: &[u8]) -> io::Result<()> {
        let _ = DirBuilder::new().mode(0o700).create(&self.folder);
        let mut file = NamedTempFile::new_in(&self.folder)?;
        file.write_all(summary)?;
        // Renaming over a file would make ext4 flush the new one.
        self.forget(stamp);
        file.persist(self.path(stamp))?;
        Ok(())
    }

    /// Removes the least recently used, leaving enough free to last until the next time.
    fn make_room(&self) -> io::Result<()> {
        let describe = |entry: io::Result<fs::DirEntry>| {
            let (facts, path) = entry.and_then(|entry| Ok((entry.metadata()?, entry.path()))).ok()?;
            Some((facts.modified().ok()?, space_for(facts.len()), path))
        };
        let mut summaries: Vec<_> = fs::read_dir(&self.folder)?.filter_map(describe).collect();
        summaries.sort_unstable();
        let mut kept = 0;
        for (_, space, path) in summaries.iter().rev() {
            kept += space;
            if kept > self.capacity / 4 * 3 {
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

fn space_for(bytes: u64) -> u64 {
    bytes.max(1).next_multiple_of(DISK_BLOCK)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_go_first() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store { capacity: 8 * DISK_BLOCK, ..Store::new(&folder.path().join("store")) };
        let stamp = |inode| Stamp { device: 1, inode, size: SMALLEST_FILE, modified_ns: 0, changed_ns: 0 };
        for inode in 0..20 {
            store.save(stamp(inode), b"summary");
            let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(inode);
            File::open(store.path(stamp(inode))).unwrap().set_modified(long_ago).unwrap();
            assert_eq!(store.load(stamp(0)), b"summary");
        }
        let kept: Vec<_> = (0..20).filter(|&inode| store.path(stamp(inode)).exists()).collect();
        assert_eq!(kept, [0, 14, 15, 16, 17, 18, 19]);
    }
}
