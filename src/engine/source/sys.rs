//! Safe forms of the system calls that the standard library lacks.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::time::Duration;

/// The magic numbers of file systems whose files are on this machine.
const LOCAL_FILE_SYSTEMS: [u32; 12] = [
    0x0000_EF53, // ext2, ext3, ext4
    0x5846_5342, // xfs
    0x9123_683E, // btrfs
    0x2FC1_2FC1, // zfs
    0x0102_1994, // tmpfs
    0x8584_58F6, // ramfs
    0x794C_7630, // overlay
    0xF2F5_2010, // f2fs
    0xCA45_1A4E, // bcachefs
    0x3153_464A, // jfs
    0x7371_7368, // squashfs
    0xE0F5_E1E2, // erofs
];

pub fn is_on_local_file_system(file: impl AsFd) -> bool {
    let mut facts = MaybeUninit::<libc::statfs>::uninit();
    // SAFETY: the descriptor is open, and `facts` is read only if the call filled it.
    unsafe {
        libc::fstatfs(file.as_fd().as_raw_fd(), facts.as_mut_ptr()) == 0
            && LOCAL_FILE_SYSTEMS.contains(&(facts.assume_init().f_type as u32))
    }
}

/// Appends the bytes of one read, at `offset` if there is one, without zeroing their place first.
pub fn read_into(file: impl AsFd, offset: Option<u64>, buffer: &mut Vec<u8>, limit: usize) -> io::Result<usize> {
    buffer.try_reserve(limit)?;
    let (fd, room) = (file.as_fd().as_raw_fd(), buffer.spare_capacity_mut().as_mut_ptr().cast());
    loop {
        // SAFETY: `room` has space for `limit` bytes.
        let result = unsafe {
            match offset {
                Some(offset) => libc::pread(fd, room, limit, offset as libc::off_t),
                None => libc::read(fd, room, limit),
            }
        };
        if let Ok(count) = usize::try_from(result) {
            // SAFETY: the kernel wrote that many bytes at the end.
            unsafe { buffer.set_len(buffer.len() + count) };
            return Ok(count);
        }
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
}

/// Which descriptors have bytes or have ended. None does after `timeout` or a signal.
pub fn readable<const N: usize>(fds: [Option<BorrowedFd<'_>>; N], timeout: Duration) -> io::Result<[bool; N]> {
    let mut polls =
        fds.map(|fd| libc::pollfd { fd: fd.map_or(-1, |fd| fd.as_raw_fd()), events: libc::POLLIN, revents: 0 });
    let timeout = libc::timespec { tv_sec: timeout.as_secs() as _, tv_nsec: timeout.subsec_nanos() as _ };
    // SAFETY: `polls` has N entries, and a null mask leaves the signals alone.
    if unsafe { libc::ppoll(polls.as_mut_ptr(), N as libc::nfds_t, &timeout, std::ptr::null()) } < 0 {
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    Ok(polls.map(|poll| poll.revents != 0))
}

/// Asks for a larger pipe, so that its writer can run ahead. A refusal only costs speed.
pub fn widen_pipe(pipe: impl AsFd, size: libc::c_int) {
    // SAFETY: this command takes an integer, and touches no memory.
    unsafe { libc::fcntl(pipe.as_fd().as_raw_fd(), libc::F_SETPIPE_SZ, size) };
}

/// How many page faults the calling thread has taken.
pub fn page_faults() -> usize {
    // SAFETY: zeros are a valid `rusage`, and the call writes only to it.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_THREAD, &mut usage);
        usage
    };
    (usage.ru_minflt + usage.ru_majflt) as usize
}
