//! Keeps the process alive when a mapped file is truncated or its storage fails.
//!
//! Touching such a page raises SIGBUS. The handler finds the mapping in a table, puts zeros in its
//! place and marks it, so the reader runs on and its results are thrown away. Threads that read a
//! mapping must leave SIGBUS unblocked.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::{mem, ptr};

use memmap2::Mmap;

struct Slot {
    taken: AtomicBool,
    /// Odd while `start` and `len` describe a mapping. It only grows, which shows the handler a torn read.
    version: AtomicUsize,
    start: AtomicUsize,
    len: AtomicUsize,
    fired: AtomicBool,
}

static SLOTS: [Slot; 256] = [const {
    Slot {
        taken: AtomicBool::new(false),
        version: AtomicUsize::new(0),
        start: AtomicUsize::new(0),
        len: AtomicUsize::new(0),
        fired: AtomicBool::new(false),
    }
}; _];

/// The action that the handler displaced, or `None` if it could not be installed.
static PREVIOUS: OnceLock<Option<libc::sigaction>> = OnceLock::new();

/// A mapping that is safe to touch whatever becomes of its file.
pub struct Guarded {
    map: Mmap,
    slot: &'static Slot,
}

impl Guarded {
    /// `None` if the table is full.
    pub fn new(map: Mmap) -> Option<Self> {
        PREVIOUS.get_or_init(install).as_ref()?;
        let slot = SLOTS.iter().find(|slot| !slot.taken.swap(true, SeqCst))?;
        slot.start.store(map.as_ptr() as usize, SeqCst);
        slot.len.store(map.len(), SeqCst);
        slot.fired.store(false, SeqCst);
        slot.version.fetch_add(1, SeqCst);
        Some(Self { map, slot })
    }

    pub fn map(&self) -> &Mmap {
        &self.map
    }

    /// Whether zeros have taken the file's place.
    pub fn has_fired(&self) -> bool {
        self.slot.fired.load(SeqCst)
    }
}

impl Drop for Guarded {
    /// Runs before `map` is unmapped, so the table never holds an address that could be reused.
    fn drop(&mut self) {
        self.slot.version.fetch_add(1, SeqCst);
        self.slot.taken.store(false, SeqCst);
    }
}

fn install() -> Option<libc::sigaction> {
    // SAFETY: zeros are a valid `sigaction`, and the handler has the signature that SA_SIGINFO asks for.
    unsafe {
        let (mut action, mut previous): (libc::sigaction, libc::sigaction) = mem::zeroed();
        action.sa_sigaction = on_sigbus as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        // PostgreSQL's own handlers must not run in the middle of this one.
        libc::sigfillset(&mut action.sa_mask);
        (libc::sigaction(libc::SIGBUS, &action, &mut previous) == 0).then_some(previous)
    }
}

type InfoHandler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

extern "C" fn on_sigbus(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a valid `info`, which holds an address if the code is positive.
    let address = unsafe { ((*info).si_code > 0).then(|| (*info).si_addr() as usize) };
    if address.is_some_and(|address| SLOTS.iter().any(|slot| slot.absorb_fault_at(address))) {
        return;
    }
    let previous = PREVIOUS.get().and_then(Option::as_ref);
    // SAFETY: a displaced handler has the signature that its flags say; `signal` and `raise` are async-signal-safe.
    unsafe {
        match previous.map_or((libc::SIG_DFL, 0), |action| (action.sa_sigaction, action.sa_flags & libc::SA_SIGINFO)) {
            (libc::SIG_IGN, _) if address.is_none() => {}
            (libc::SIG_DFL | libc::SIG_IGN, _) => {
                libc::signal(signal, libc::SIG_DFL);
                libc::raise(signal);
            }
            (handler, 0) => mem::transmute::<usize, extern "C" fn(c_int)>(handler)(signal),
            (handler, _) => mem::transmute::<usize, InfoHandler>(handler)(signal, info, context),
        }
    }
}

impl Slot {
    fn absorb_fault_at(&self, address: usize) -> bool {
        let version = self.version.load(SeqCst);
        let (start, len) = (self.start.load(SeqCst), self.len.load(SeqCst));
        if version.is_multiple_of(2) || self.version.load(SeqCst) != version || address.wrapping_sub(start) >= len {
            return false;
        }
        // The mark comes first, so that no thread sees zeros and then finds it unset.
        self.fired.store(true, SeqCst);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED | libc::MAP_NORESERVE;
        // SAFETY: the range is our own mapping, which the faulting thread has borrowed and so keeps alive.
        // `mmap` is a bare system call, which leaves errno alone when it succeeds.
        unsafe {
            libc::mmap(ptr::without_provenance_mut(start), len, libc::PROT_READ, flags, -1, 0) != libc::MAP_FAILED
        }
    }
}
