//! The `name=value` folders of a path, as Hive and Spark write them.

use std::path::Path;

use percent_encoding::percent_decode;

const NULL_VALUE: &[u8] = b"__HIVE_DEFAULT_PARTITION__";

/// The value in the innermost folder with this name, in any letter case. `None` if it is absent or NULL.
pub fn partition_value(path: &Path, name: &str) -> Option<Vec<u8>> {
    let (_, value) = partitions(path).rfind(|(found, _)| is_same_name(found, name))?;
    (value != NULL_VALUE).then(|| percent_decode(value).collect())
}

fn partitions(path: &Path) -> impl DoubleEndedIterator<Item = (String, &[u8])> {
    path.parent().into_iter().flatten().filter_map(|folder| {
        let folder = folder.as_encoded_bytes();
        let equals = memchr::memchr(b'=', folder).filter(|&at| at > 0)?;
        Some((percent_decode(&folder[..equals]).decode_utf8_lossy().into_owned(), &folder[equals + 1..]))
    })
}

fn is_same_name(a: &str, b: &str) -> bool {
    a.chars().flat_map(char::to_lowercase).eq(b.chars().flat_map(char::to_lowercase))
}
