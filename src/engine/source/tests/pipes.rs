use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use super::*;

fn start(command: &str) -> Result<Source, Error> {
    run(command.as_ref(), None, || ())
}

fn output_of(command: &str) -> Result<Vec<u8>, Error> {
    read_all(start(command), 100_000)
}

fn eventually(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline);
        std::thread::sleep(Duration::from_millis(2));
    }
}

#[test]
fn output_is_sniffed_like_a_file() {
    let text = rows(2 << 20);
    for bytes in [text.clone(), gzip(&text)] {
        let file = file_of(&bytes);
        let mut stream = stream(start(&format!("cat {}", file.path().display())));
        assert_eq!(drain(&mut stream, 100_000).unwrap(), text);
        assert_eq!((stream.waits(), stream.bytes_read()), (true, bytes.len() as u64));
    }
    assert_eq!(output_of(r"printf '\377'; sleep 0.05; printf '\376a\0'").unwrap(), b"a");
    assert_eq!(output_of("cat").unwrap(), b"");
}

#[test]
fn a_failure_is_an_error_with_the_end_of_stderr() {
    let cases = [
        ("echo a; echo why >&2; exit 3", "exit code 3\nwhy"),
        ("exec >&-; sleep 0.05; echo late >&2; exit 1", "late"),
        ("seq 300000 >&2; echo a; exit 1", "299999\n300000"),
        ("echo a; kill -TERM $$", "signal 15"),
        ("/no/such/program", "command not found"),
        (r"printf '\037\213\010'; exit 4", "exit code 4"),
        (r"printf '\037\213 is no archive\n'; sleep 0.05; exit 5", "exit code 5"),
    ];
    for (command, words) in cases {
        let detail = assert_fails(output_of(command), "38000", command).detail.clone().unwrap();
        assert!(detail.contains(words) && detail.len() < 2100, "{detail}");
    }
    assert_fails(output_of(r"printf '\037\213\010'"), "XX001", "output of program");
}

#[test]
fn a_program_starts_with_no_signal_blocked_or_ignored() {
    // SAFETY: the set is initialised, and only this test's thread is affected.
    unsafe {
        let mut signals = std::mem::zeroed();
        libc::sigfillset(&mut signals);
        libc::pthread_sigmask(libc::SIG_BLOCK, &signals, std::ptr::null_mut());
    }
    let detail = assert_fails(output_of("kill -PIPE $$"), "38000", "failed").detail.clone().unwrap();
    assert!(detail.contains("signal 13"), "{detail}");
}

#[test]
fn early_rows_arrive_and_dropping_ends_the_whole_group() {
    let (mut stream, mut line) = (stream(start("sleep 600 & echo $$ $!; wait")), Vec::new());
    while line.is_empty() {
        assert_eq!(stream.fill(&mut line, 100_000), Ok(false));
    }
    drop(stream);
    let line = String::from_utf8(line).unwrap();
    let (shell, sleeper) = line.trim().split_once(' ').unwrap();
    assert!(!Path::new("/proc").join(shell).exists());
    eventually(|| fs::read_to_string(format!("/proc/{sleeper}/stat")).map_or(true, |stat| stat.contains(") Z")));
}

#[test]
fn a_tick_may_unwind_out_of_any_wait() {
    static TICKS: AtomicUsize = AtomicUsize::new(0);
    let tick = || assert!(TICKS.fetch_add(1, Ordering::Relaxed) % 10 < 9, "cancelled");
    for command in ["sleep 600", "exec >&- 2>&-; sleep 600"] {
        assert!(std::panic::catch_unwind(|| read_all(run(command.as_ref(), None, tick), 100)).is_err());
    }
}

#[test]
fn a_fifo_waits_for_its_writer() {
    static TICKS: AtomicUsize = AtomicUsize::new(0);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("fifo");
    output_of(&format!("mkfifo {}", path.display())).unwrap();
    let mut stream = stream(open(&path, None, None, || _ = TICKS.fetch_add(1, Ordering::Relaxed)));
    assert!(stream.waits());
    assert_eq!(TICKS.load(Ordering::Relaxed), 0);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            eventually(|| TICKS.load(Ordering::Relaxed) >= 3);
            fs::write(&path, gzip(b"a\n1\n")).unwrap();
        });
        assert_eq!(drain(&mut stream, 100).unwrap(), b"a\n1\n");
    });
}
