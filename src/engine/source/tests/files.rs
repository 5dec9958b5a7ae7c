use std::fs;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::os::unix::process::ExitStatusExt;
use std::time::SystemTime;

use super::*;

const SMALL_AND_LARGE: [usize; 2] = [100, 300_000];

fn writable(path: &Path) -> File {
    File::options().write(true).open(path).unwrap()
}

/// A file with an old time, so that a write shows however coarse the file system's clock is.
fn old_file_of(bytes: &[u8]) -> NamedTempFile {
    let file = file_of(bytes);
    file.as_file().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    file
}

#[test]
fn every_route_gives_the_same_bytes() {
    let bytes = rows(9 << 20);
    let path = file_of(&bytes);
    for forced in [false, true] {
        let (file, mut buffer) = (plain(path.path()), Vec::new());
        assert!(!forced || file.force_mapping());
        for start in (0..bytes.len()).step_by(50_001).chain([bytes.len() - 1, bytes.len(), 3]) {
            let text = file.read(start as u64..start as u64 + 60_000, &mut buffer).unwrap();
            assert!(*text == bytes[start..bytes.len().min(start + 60_000)]);
        }
        assert_eq!(file.verify(), Ok(false));
    }
}

#[test]
fn sizes_around_the_held_head() {
    for size in [0, 1, 65_535, 65_536, 65_537] {
        let bytes = &rows(70_000)[..size];
        let path = file_of(bytes);
        assert_eq!(plain(path.path()).range(), 0..size as u64);
        assert_eq!(text_of(bytes, None).unwrap(), bytes);
    }
}

#[test]
fn released_pages_leave_memory_and_come_back() {
    let path = file_of(&vec![b'x'; 40 << 20]);
    let (file, mut buffer) = (plain(path.path()), Vec::new());
    assert!(file.force_mapping());
    let resident_kb = || -> u64 {
        let maps = fs::read_to_string("/proc/self/smaps").unwrap();
        let (_, after_name) = maps.split_once(path.path().to_str().unwrap()).unwrap();
        after_name.split_once("Rss:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
    };
    let mut touch = || file.read(0..33 << 20, &mut buffer).unwrap().iter().step_by(4096).all(|&byte| byte == b'x');
    assert!(touch() && resident_kb() >= 32 << 10);
    file.release(32 << 20..33 << 20);
    assert!(resident_kb() <= 8 << 10);
    assert!(touch());
}

#[test]
fn what_cannot_be_opened() {
    let folder = tempfile::tempdir().unwrap();
    let missing = folder.path().join("missing.csv");
    let error = assert_fails(open(&missing, None, None, no_tick), "58P01", "missing.csv");
    assert!(error.message.ends_with("for reading: No such file or directory"));
    assert_fails(Stamp::of(&missing), "58P01", "missing.csv");
    assert_fails(open(folder.path(), None, None, no_tick), "42809", "is a directory");
    let denied = failure::cannot_open(&missing, &std::io::Error::from_raw_os_error(libc::EACCES));
    assert_fails::<()>(Err(denied), "42501", "Permission denied");
}

#[test]
fn other_formats_are_named() {
    let formats: [(&[u8], &str); 7] = [
        (b"PK\x03\x04\x14\0", "zip"),
        (b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1\0", "Excel"),
        (b"PAR1\x15\x04", "Parquet"),
        (b"BZh91AY&SY\x01", "bzip2"),
        (b"\xFD7zXZ\0\0", "xz"),
        (b"%PDF-1.7\n", "PDF"),
        (b"SQLite format 3\0\x10", "SQLite"),
    ];
    for (bytes, name) in formats {
        assert_fails(text_of(bytes, None), "42809", name);
        assert_fails(text_of(&gzip(bytes), None), "42809", name);
    }
    for text in ["PK,name\n", "PK\n", "BZh9,x\n", "PAR1,PAR2\n", "PAR1\tPAR2\n", "%PDF,x\n", "SQLite format 3\n"] {
        assert_eq!(text_of(text.as_bytes(), None).unwrap(), text.as_bytes());
    }
}

#[test]
fn renaming_deleting_and_appending_do_not_disturb() {
    for size in SMALL_AND_LARGE {
        let bytes = rows(size);
        let path = old_file_of(&bytes);
        let (file, writer) = (plain(path.path()), writable(path.path()));
        assert_eq!(Stamp::of(path.path()), Ok(file.stamp()));
        fs::set_permissions(&path, fs::Permissions::from_mode(0o444)).unwrap();
        file_of(b"other\n").persist(&path).unwrap();
        drop(path);
        assert_eq!(file.verify(), Ok(false));
        writer.write_all_at(b"more\n", bytes.len() as u64).unwrap();
        assert_eq!((file.verify(), file.verify()), (Ok(true), Ok(true)));
        assert_eq!(read_all(Ok(Source::File(file)), 0).unwrap(), bytes);
    }
}

#[test]
fn a_busy_appender_is_never_taken_for_a_rewrite() {
    let path = file_of(b"a\n");
    std::thread::scope(|scope| {
        let appender = scope.spawn(|| (0..20_000).for_each(|_| append(path.path(), b"1\n")));
        while !appender.is_finished() {
            plain(path.path()).verify().unwrap();
        }
    });
    assert_eq!(plain(path.path()).range(), 0..40_002);
}

#[test]
fn truncating_and_rewriting_are_errors() {
    type Change = fn(&File, u64) -> std::io::Result<()>;
    let changes: [(Change, &str); 4] = [
        (|file, size| file.set_len(size - 1), "truncated"),
        (|file, size| file.write_all_at(b"!", size / 2), "rewritten"),
        (|file, size| file.write_all_at(b"!", 0).and(file.set_len(size + 9)), "rewritten"),
        (|file, size| file.write_all_at(b"!longer", size - 1), "rewritten"),
    ];
    for size in SMALL_AND_LARGE {
        for (change, word) in changes {
            let path = old_file_of(&rows(size));
            let file = plain(path.path());
            change(&writable(path.path()), file.stamp().size).unwrap();
            assert_fails(file.verify(), "55000", word);
            assert_fails(open(path.path(), None, Some(&file.pin()), no_tick), "55000", "while it was being read");
        }
    }
}

#[test]
fn a_pin_gives_the_same_bytes_of_a_grown_file() {
    for bytes in [Vec::new(), rows(100), rows(300_000), gzip(&rows(300_000))] {
        let path = file_of(&bytes);
        let first = open(path.path(), None, None, no_tick).unwrap();
        let pin: Pin = postcard::from_bytes(&postcard::to_stdvec(&first.snapshot().unwrap().pin()).unwrap()).unwrap();
        append(path.path(), b"more\n");
        let second = open(path.path(), None, Some(&pin), no_tick).unwrap();
        assert_eq!(second.stamp(), first.stamp());
        file_of(&bytes).persist(&path).unwrap();
        assert_fails(open(path.path(), None, Some(&pin), no_tick), "55000", "replaced");
        assert_eq!(read_all(Ok(second), 999).unwrap(), read_all(Ok(first), 999).unwrap());
    }
}

#[test]
fn truncation_under_a_copy_is_an_error() {
    let path = file_of(&rows(300_000));
    let file = plain(path.path());
    writable(path.path()).set_len(10).unwrap();
    assert_fails(file.read(file.range(), &mut Vec::new()), "55000", "truncated");
}

#[test]
fn truncation_under_a_mapping_is_survived_by_every_thread() {
    let bytes = rows(1 << 20);
    let path = old_file_of(&bytes);
    let file = plain(path.path());
    assert!(file.force_mapping());
    writable(path.path()).set_len(0).unwrap();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope
                .spawn(|| assert!(file.read(100_000..900_000, &mut Vec::new()).unwrap().iter().all(|&byte| byte == 0)));
        }
    });
    assert_fails(file.verify(), "55000", "truncated");
    // With the file put back as it was, only the guard knows that zeros were read.
    fs::write(&path, &bytes).unwrap();
    path.as_file().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert_fails(file.verify(), "58030", "I/O error");
}

/// Runs one ignored test in a process of its own.
fn run_alone(name: &str) -> std::process::Output {
    let mut command = std::process::Command::new("sh");
    command.args(["-c", "ulimit -c 0 && exec \"$@\"", "sh"]).arg(std::env::current_exe().unwrap());
    command.args(["--ignored", name]).output().unwrap()
}

#[test]
fn a_fault_in_another_mapping_is_not_hidden() {
    assert_eq!(run_alone("fault_outside_the_guard").status.signal(), Some(libc::SIGBUS));
}

#[test]
#[ignore = "ends its process; run by a_fault_in_another_mapping_is_not_hidden"]
fn fault_outside_the_guard() {
    let path = file_of(&rows(300_000));
    let (guarded, other) = (plain(path.path()), path.into_file());
    assert!(guarded.force_mapping());
    // SAFETY: not sound, on purpose: the fault is what is tested.
    let unguarded = unsafe { memmap2::Mmap::map(&other) }.unwrap();
    other.set_len(0).unwrap();
    std::hint::black_box(unguarded[100_000]);
}

#[test]
fn a_full_table_falls_back_to_copying() {
    let output = run_alone("fill_the_guard_table");
    assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{output:?}");
}

#[test]
#[ignore = "takes every slot; run by a_full_table_falls_back_to_copying"]
fn fill_the_guard_table() {
    let bytes = rows(100_000);
    let path = file_of(&bytes);
    let mapped: Vec<_> = (0..900).map(|_| plain(path.path())).take_while(PlainFile::force_mapping).collect();
    let unmapped = plain(path.path());
    assert!(!unmapped.force_mapping());
    assert!(*unmapped.read(0..90_000, &mut Vec::new()).unwrap() == bytes[..90_000]);
    drop(mapped);
    assert!(plain(path.path()).force_mapping());
}

#[test]
fn sizes_in_proc_and_dev_are_not_believed() {
    for path in ["/proc/version", "/sys/devices/system/cpu/possible", "/dev/null"] {
        let source = open(Path::new(path), None, None, || ());
        assert_eq!(source.as_ref().unwrap().stamp(), None);
        assert_eq!(drain(&mut stream(source), 50).unwrap(), fs::read(path).unwrap());
    }
}

#[test]
fn local_file_systems_are_listed() {
    assert!(sys::is_on_local_file_system(File::open("/dev/shm").unwrap()));
    assert!(!sys::is_on_local_file_system(File::open("/proc/version").unwrap()));
}
