//! A shell command in a process group of its own, which ends when it is dropped.
//!
//! `std::process::Command` can clear the signal mask only by forking, which is a poor fit for a large
//! process with threads and signal handlers. Hence `posix_spawn`.

use std::ffi::{CString, OsStr, c_char, c_int};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::{Mutex, Once};
use std::{io, mem, ptr};

use crate::pool::lock;

unsafe extern "C" {
    static mut environ: *const *mut c_char;
}

/// The groups that have not been ended. A backend that is terminated exits without dropping anything on its stack.
static RUNNING: Mutex<Vec<libc::pid_t>> = Mutex::new(Vec::new());

extern "C" fn end_running() {
    for &group in lock(&RUNNING).iter() {
        // SAFETY: the group's leader is our own child, and has not been reaped.
        unsafe { libc::kill(-group, libc::SIGKILL) };
    }
}

/// The shell is reaped only on drop. Until then its id, which is also the group's, cannot be reused.
pub struct Program {
    pid: libc::pid_t,
}

impl Program {
    pub fn start(command: &OsStr, stdout: BorrowedFd<'_>, stderr: BorrowedFd<'_>) -> io::Result<Self> {
        static AT_EXIT: Once = Once::new();
        // SAFETY: PostgreSQL never unloads a library, so the function outlasts the process.
        AT_EXIT.call_once(|| _ = unsafe { libc::atexit(end_running) });
        let command = CString::new(command.as_bytes())?;
        let arguments = [c"sh".as_ptr(), c"-c".as_ptr(), command.as_ptr(), ptr::null()];
        let flags = libc::POSIX_SPAWN_SETPGROUP | libc::POSIX_SPAWN_SETSIGMASK | libc::POSIX_SPAWN_SETSIGDEF;
        let check = |code: c_int| if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code)) };
        // SAFETY: each structure is initialised before use and destroyed after it, and every pointer
        // outlives the call that takes it. Initialising them cannot fail on Linux.
        unsafe {
            let (mut actions, mut attributes, mut no_signals, mut all_signals) = mem::zeroed();
            libc::posix_spawn_file_actions_init(&mut actions);
            libc::posix_spawnattr_init(&mut attributes);
            libc::sigemptyset(&mut no_signals);
            libc::sigfillset(&mut all_signals);
            let mut spawn = || {
                check(libc::posix_spawn_file_actions_adddup2(&mut actions, stdout.as_raw_fd(), 1))?;
                check(libc::posix_spawn_file_actions_adddup2(&mut actions, stderr.as_raw_fd(), 2))?;
                check(libc::posix_spawn_file_actions_addopen(
                    &mut actions,
                    0,
                    c"/dev/null".as_ptr(),
                    libc::O_RDONLY,
                    0,
                ))?;
                check(libc::posix_spawnattr_setsigmask(&mut attributes, &no_signals))?;
                check(libc::posix_spawnattr_setsigdefault(&mut attributes, &all_signals))?;
                check(libc::posix_spawnattr_setflags(&mut attributes, flags as _))?;
                let (mut pid, shell) = (0, c"/bin/sh".as_ptr());
                check(libc::posix_spawn(&mut pid, shell, &actions, &attributes, arguments.as_ptr().cast(), environ))?;
                lock(&RUNNING).push(pid);
                Ok(Self { pid })
            };
            let program = spawn();
            libc::posix_spawnattr_destroy(&mut attributes);
            libc::posix_spawn_file_actions_destroy(&mut actions);
            program
        }
    }

    /// `None` while the shell runs.
    pub fn status(&self) -> io::Result<Option<ExitStatus>> {
        let flags = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
        // SAFETY: zeros are a valid `siginfo_t`, and `waitid` sets the fields read here or leaves them zero.
        unsafe {
            let mut info: libc::siginfo_t = mem::zeroed();
            if libc::waitid(libc::P_PID, self.pid as libc::id_t, &mut info, flags) != 0 {
                return Err(io::Error::last_os_error());
            }
            let raw = if info.si_code == libc::CLD_EXITED { info.si_status() << 8 } else { info.si_status() };
            Ok((info.si_pid() != 0).then(|| ExitStatus::from_raw(raw)))
        }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        lock(&RUNNING).retain(|&group| group != self.pid);
        // SAFETY: the id is still that of our own child, and `waitpid` accepts a null status.
        unsafe {
            libc::kill(-self.pid, libc::SIGKILL);
            // The shell may have left its group. If it has become another user's, waiting could take for ever.
            let flags = if libc::kill(self.pid, libc::SIGKILL) == 0 { 0 } else { libc::WNOHANG };
            while libc::waitpid(self.pid, ptr::null_mut(), flags) < 0
                && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
            {}
        }
    }
}
