//! Publishes a lesson: a snapshot for each table, the same tables inside its page, and its plots.

use std::fs;
use std::panic::catch_unwind;
use std::path::{Path, PathBuf};

use crate::Result;
use crate::sheet::Sheet;

const OPENING: &str = "<!-- table: ";
const CLOSING: &str = "<!-- end -->";

/// Publishes `tables` in `docs/lessons/{page}.md`, and `plots` beside it.
///
/// With `INSTA_UPDATE=always` whatever is stale is rewritten. Otherwise it is an error.
pub(crate) fn publish(page: &str, tables: &[(&str, Sheet)], plots: &[(&str, String)]) -> Result {
    let rewrites = std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always");
    let prefix = format!("{}-", page.to_lowercase());
    let mut stale = Vec::new();
    for (name, sheet) in tables {
        if !matches_snapshot(&format!("{prefix}{name}"), &sheet.to_string()) {
            stale.push(format!("the snapshot {prefix}{name}"));
        }
    }
    for path in orphaned_snapshots(&prefix, tables)? {
        match rewrites {
            true => fs::remove_file(path)?,
            false => stale.push(path.display().to_string()),
        }
    }

    let page = format!("{page}.md");
    let text = fill(&fs::read_to_string(folder().join(&page))?, tables)
        .map_err(|fault| format!("docs/lessons/{page} {fault}"))?;
    for (name, content) in plots.iter().chain([&(page.as_str(), text)]) {
        let path = folder().join(name);
        if fs::read_to_string(&path).is_ok_and(|old| old.lines().eq(content.lines())) {
            continue;
        }
        match rewrites {
            true => fs::write(path, content)?,
            false => stale.push(format!("docs/lessons/{name}")),
        }
    }
    if stale.is_empty() {
        return Ok(());
    }
    Err(format!("stale: {}; run `cargo xtask lessons`", stale.join(", ")).into())
}

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/lessons")
}

/// The snapshots that start with `prefix` and are of none of `tables`.
fn orphaned_snapshots(prefix: &str, tables: &[(&str, Sheet)]) -> Result<Vec<PathBuf>> {
    let mut orphans = Vec::new();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("lessons/snapshots"))? {
        let path = entry?.path();
        let file = path.file_name().unwrap_or_default().to_string_lossy();
        let name = file
            .strip_prefix(prefix)
            .and_then(|rest| rest.strip_suffix(".snap"));
        if name.is_some_and(|name| tables.iter().all(|table| table.0 != name)) {
            orphans.push(path);
        }
    }
    Ok(orphans)
}

/// Survives a mismatch, so that one run leaves every change for `cargo insta review`.
fn matches_snapshot(name: &str, table: &str) -> bool {
    let assertion = || {
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(name, table);
        });
    };
    catch_unwind(assertion).is_ok()
}

/// `page` with each table between its marks. Marks and tables must pair up.
fn fill(page: &str, tables: &[(&str, Sheet)]) -> Result<String> {
    let mut unused: Vec<_> = tables.iter().collect();
    let mut parts = page.split(OPENING);
    let mut filled = parts.next().unwrap_or_default().to_string();
    for part in parts {
        let name = part.split_whitespace().next().unwrap_or_default();
        let (_, prose) = (part.split_once(CLOSING))
            .ok_or_else(|| format!("lacks `{CLOSING}` after the table {name}"))?;
        let position = (unused.iter().position(|table| table.0 == name))
            .ok_or_else(|| format!("shows the table {name} twice, or no lesson makes it"))?;
        let sheet = &unused.remove(position).1;
        filled += &format!("{OPENING}{name} -->\n{sheet}{CLOSING}{prose}");
    }
    match unused.first() {
        Some((name, _)) => {
            Err(format!("needs the lines `{OPENING}{name} -->` and `{CLOSING}`").into())
        }
        None => Ok(filled),
    }
}

#[test]
fn a_page_keeps_its_prose_and_must_show_every_table_once() -> Result {
    let tables = [("t", Sheet::new(["a"]))];
    let page = "before\n<!-- table: t -->\nold\n<!-- end -->\nafter\n";
    assert_eq!(fill(page, &tables)?, page.replace("old", "| a |\n|---|"));
    for wrong in [
        "prose",
        "<!-- table: t -->",
        &page.repeat(2),
        &page.replace(" t ", " u "),
    ] {
        assert!(fill(wrong, &tables).is_err(), "{wrong}");
    }
    Ok(())
}
