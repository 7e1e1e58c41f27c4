//! The names that rotation gives to logs: `app.csv.1`, `app.2.csv.gz`, `app.csv-20260301`.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

const COMPRESSED: [&str; 4] = [".gz", ".gzip", ".zst", ".zstd"];

/// The dot-separated pieces of a file's name, without the ending of its compression.
fn pieces(path: &Path) -> Vec<String> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let bare = COMPRESSED.iter().find_map(|end| name.strip_suffix(end));
    bare.unwrap_or(&name).split('.').map(String::from).collect()
}

fn is_numeral(character: char) -> bool {
    character.is_ascii_digit() || matches!(character, '-' | '_')
}

fn is_number(piece: &str) -> bool {
    piece.chars().all(is_numeral)
}

/// The name without the numbers and dates that rotation adds.
fn family(path: &Path) -> String {
    let pieces = pieces(path);
    let named = (pieces.iter().enumerate()).filter(|(at, piece)| *at == 0 || !is_number(piece));
    let bare = named.map(|(_, piece)| {
        let letters = piece.trim_end_matches(is_numeral).len();
        let suffix = piece[letters..].find(['-', '_']);
        &piece[..suffix.map_or(piece.len(), |at| letters + at)]
    });
    bare.collect::<Vec<_>>().join(".")
}

/// Whether a move from `old` to `new` is a step of rotation, which pushes the oldest log out.
pub(super) fn is_step(old: &Path, new: &Path) -> bool {
    family(old) == family(new) && pieces(new)[1..].iter().any(|piece| is_number(piece))
}

/// Lists each folder once.
#[derive(Default)]
pub(super) struct Neighbours(HashMap<PathBuf, HashMap<String, Vec<PathBuf>>>);

impl Neighbours {
    /// The files beside `path` that are named as rotated copies of it.
    pub(super) fn of(&mut self, path: &Path) -> Vec<PathBuf> {
        let folder = path.parent().unwrap_or(path);
        let families = self.0.entry(folder.into()).or_insert_with(|| {
            let mut families: HashMap<_, Vec<_>> = HashMap::new();
            let entries = fs::read_dir(Path::new(".").join(folder))
                .into_iter()
                .flatten();
            for path in entries
                .flatten()
                .map(|entry| folder.join(entry.file_name()))
            {
                families.entry(family(&path)).or_default().push(path);
            }
            families
        });
        let own = pieces(path);
        let is_rotated = |other: &&PathBuf| {
            let theirs = pieces(other);
            theirs != own && theirs[0].starts_with(&own[0]) && other.is_file()
        };
        let alike = families.get(&family(path)).into_iter().flatten();
        alike.filter(is_rotated).cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rotated_names_are_one_family_and_backups_are_not() {
        let rotated = [
            "app.csv.1",
            "app.2.csv.gz",
            "app.csv-20260301",
            "app_2026-03-01.csv",
        ];
        for name in rotated {
            assert_eq!(family(Path::new(name)), "app.csv", "{name}");
        }
        for name in ["app.csv.bak", "app.csv~", "app.old.csv", "app2.csv"] {
            assert_ne!(family(Path::new(name)), "app.csv", "{name}");
        }
        let is_step = |old, new| is_step(Path::new(old), Path::new(new));
        assert!(is_step("app.csv", "app.1.csv") && is_step("app.csv.1", "app.csv.2.gz"));
        assert!(!is_step("app.1.csv", "app.csv") && !is_step("d-01.csv", "d-02.csv"));
    }
}
