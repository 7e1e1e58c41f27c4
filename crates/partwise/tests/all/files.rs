//! Output files appear whole or not at all.

use std::fs;
use std::io::Write;
use std::path::Path;

use partwise::{Format, OutputFile};

fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect()
}

#[test]
fn the_old_file_stays_until_the_new_one_is_committed() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out");
    OutputFile::create(&path)
        .unwrap()
        .commit_with(b"old")
        .unwrap();

    let abandoned = OutputFile::create(&path).unwrap();
    abandoned.as_file().write_all(b"half").unwrap();
    drop(abandoned);
    assert_eq!(fs::read(&path).unwrap(), b"old");

    OutputFile::create(&path)
        .unwrap()
        .commit_with(b"new")
        .unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"new");
    assert_eq!(names(folder.path()), ["out"]);
}

#[test]
fn an_impossible_path_fails_at_once_and_by_name() {
    let folder = tempfile::tempdir().unwrap();
    for path in [
        folder.path().join("missing/out"),
        folder.path().join("missing/"),
        folder.path().into(),
    ] {
        let error = OutputFile::create(&path).unwrap_err().to_string();
        assert!(error.contains(path.to_str().unwrap()), "{error}");
    }
}

#[cfg(unix)]
#[test]
fn permissions_and_links_are_those_of_an_ordinary_write() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let [plain, ours, link] = ["plain", "ours", "link"].map(|name| folder.path().join(name));
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    fs::write(&plain, "").unwrap();
    OutputFile::create(&ours).unwrap().commit().unwrap();
    assert_eq!(mode(&ours), mode(&plain));

    fs::set_permissions(&ours, fs::Permissions::from_mode(0o600)).unwrap();
    symlink("ours", &link).unwrap();
    OutputFile::create(&link)
        .unwrap()
        .commit_with(b"new")
        .unwrap();
    assert!(link.is_symlink());
    assert_eq!(
        (fs::read(&ours).unwrap(), mode(&ours)),
        (b"new".into(), 0o600)
    );
}

#[test]
fn the_extension_chooses_the_format() {
    let format = |name: &str| Format::for_path(Path::new(name)).ok();
    assert_eq!(format("a.PARQUET"), Some(Format::Parquet));
    assert_eq!(format("a.ndjson"), Some(Format::Jsonl));
    assert_eq!(format("a"), Some(Format::Csv));
    assert_eq!(format("a.csv.gz"), None);
}
