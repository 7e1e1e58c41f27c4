//! Python environments under `target/`, and the workspace's Python files.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::Result;
use crate::process::{command, root, run};

/// The interpreter of the environment `name`, created if need be, with `requirements` installed.
pub(crate) fn environment(name: &str, requirements: &str) -> Result<PathBuf> {
    let folder = root().join("target/python").join(name);
    // `pip` is the last thing that `venv` adds, so an interrupted creation is done again.
    if !folder.join("bin/pip").exists() {
        run(command("python3").args(["-m", "venv"]).arg(&folder))?;
    }
    let python = folder.join("bin/python");
    let install = [
        "-m",
        "pip",
        "install",
        "--quiet",
        "--disable-pip-version-check",
        "-r",
    ];
    run(command(&python).args(install).arg(requirements))?;
    Ok(python)
}

/// The Python files outside `tests` folders, by folder.
pub(crate) fn sources() -> Result<BTreeMap<PathBuf, Vec<PathBuf>>> {
    let mut sources = BTreeMap::<_, Vec<_>>::new();
    let mut folders = vec![root().to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(&folder)? {
            let path = entry?.path();
            if path.is_dir() && may_hold_source(&path) {
                folders.push(path);
            } else if path
                .extension()
                .is_some_and(|ending| ending == "py" || ending == "pyi")
            {
                sources.entry(folder.clone()).or_default().push(path);
            }
        }
    }
    Ok(sources)
}

fn may_hold_source(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let is_environment = folder.join("pyvenv.cfg").exists();
    !(name.starts_with('.') || name == "target" || name == "tests" || is_environment)
}
