use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use tempfile::TempDir;

use super::*;

fn tree(files: &str, links: &[(&str, &str)]) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    for file in files.split(' ').map(|file| root.path().join(file)) {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, "").unwrap();
    }
    for (link, target) in links {
        symlink(target, root.path().join(link)).unwrap();
    }
    root
}

#[track_caller]
fn check(root: &TempDir, pattern: &str, expected: &str) {
    let prefix = format!("{}/", root.path().display());
    let found = expand(&format!("{prefix}{pattern}"), || ()).unwrap();
    let found: Vec<_> = found.iter().map(|path| path.to_str().unwrap().strip_prefix(&prefix).unwrap()).collect();
    assert_eq!(found.join(" "), expected, "{pattern}");
}

#[test]
fn wildcards() {
    let root = tree("b.csv B.csv é.csv a[1].csv a1.csv .x.csv d.csv/e.csv d/f.csv d/d/g.txt .git/h.csv", &[]);
    check(&root, "*.csv", "B.csv a1.csv a[1].csv b.csv é.csv");
    check(&root, "?.csv", "B.csv b.csv é.csv");
    check(&root, "a[1]*", "a[1].csv");
    check(&root, "a**.csv", "a1.csv a[1].csv");
    check(&root, ".*", ".x.csv");
    check(&root, "*/*.csv", "d.csv/e.csv d/f.csv");
    check(&root, "*/f.csv", "d/f.csv");
    check(&root, "**/?.csv", "B.csv b.csv d.csv/e.csv d/f.csv é.csv");
    check(&root, "d/**", "d/d/g.txt d/f.csv");
    check(&root, "**/d/**/**/*.txt", "d/d/g.txt");
    check(&root, ".git/*", ".git/h.csv");
    for nothing in ["*.tsv", "missing/*", "b.csv/*", "*/"] {
        check(&root, nothing, "");
    }
    assert!(is_glob("a?") && is_glob("*/b") && !is_glob("a[1].csv"));
}

#[test]
fn links() {
    let links = [
        ("in/alias.csv", "real/a.csv"),
        ("in/latest", "real"),
        ("in/shown", ".hidden"),
        ("in/real/loop", ".."),
        ("in/self.csv", "self.csv"),
        ("in/dangling.csv", "gone"),
        ("in/escape.csv", "../out/a.csv"),
        ("in/escape", "../out"),
        ("in/real/b.csv", "../../out/a.csv"),
        ("door", "in"),
    ];
    let root = tree("in/real/a.csv in/.hidden/h.csv out/a.csv", &links);
    check(&root, "in/*.csv", "in/alias.csv");
    check(&root, "door/*.csv", "door/alias.csv");
    check(&root, "in/*/a.csv", "in/latest/a.csv in/real/a.csv");
    check(&root, "in/*/b.csv", "");
    check(&root, "in/**/*.csv", "in/alias.csv in/real/a.csv in/shown/h.csv");
}

#[test]
fn an_unreadable_folder_is_an_error() {
    let root = tree("open/a.csv shut/b.csv", &[]);
    let set_mode =
        |folder, mode| fs::set_permissions(root.path().join(folder), fs::Permissions::from_mode(mode)).unwrap();
    set_mode("", 0o755);
    set_mode("shut", 0);
    // SAFETY: this takes away root's right to read anything, for this thread alone. Other users get no effect.
    let user = unsafe { libc::setfsuid(65_534) };
    let results =
        ["**/*.csv", "*/*.csv", "*/b.csv"].map(|glob| expand(&format!("{}/{glob}", root.path().display()), || ()));
    // SAFETY: this gives it back.
    unsafe { libc::setfsuid(user as libc::uid_t) };
    set_mode("shut", 0o755);
    for result in results {
        assert_fails(result, "42501", "shut");
    }
}

#[test]
fn partitions() {
    let path =
        Path::new("/d/Year=2023/=x/city=S%C3%A3o%20Paulo%2F%zz+/year=2024/k=__HIVE_DEFAULT_PARTITION__/e=/f=1.csv");
    let value = |name| partition_value(path, name).map(|value| String::from_utf8(value).unwrap());
    assert_eq!(value("YEAR").as_deref(), Some("2024"));
    assert_eq!(value("city").as_deref(), Some("São Paulo/%zz+"));
    assert_eq!([value("e"), value("k"), value("f"), value("d")], [Some(String::new()), None, None, None]);
}
