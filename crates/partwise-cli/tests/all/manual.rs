//! The manual's examples work, and its links lead somewhere.
//!
//! Each page runs from top to bottom in an empty folder: its `sh` and `console` blocks that call
//! `partwise`, and its `sql` blocks. A `console` block must show what is printed. Only a block
//! under a line `<!-- not run: WHY -->` is left out.
#![cfg(unix)]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Folder, Run};

struct Page {
    path: PathBuf,
    text: String,
}

impl Page {
    fn all() -> Vec<Self> {
        let root = glob::Pattern::escape(env!("CARGO_MANIFEST_DIR")) + "/../..";
        let paths = ["*.md", "docs/**/*.md", "crates/*/README.md"]
            .into_iter()
            .flat_map(|pattern| glob::glob(&format!("{root}/{pattern}")).unwrap());
        paths.map(|path| Self::read(&path.unwrap())).collect()
    }

    fn read(path: &Path) -> Self {
        Self {
            path: path.canonicalize().unwrap(),
            text: fs::read_to_string(path).unwrap(),
        }
    }

    /// The language and the code of each block that is not left out.
    fn blocks(&self) -> impl Iterator<Item = (&str, &str)> {
        let is_run = |above: &str| {
            let line = above.trim_end().lines().last().unwrap_or_default();
            !line.trim().starts_with("<!-- not run: ")
        };
        let blocks = self.text.split("```").skip(1).step_by(2);
        (self.prose().zip(blocks))
            .filter(move |(above, _)| is_run(above))
            .map(|(_, block)| block.split_once('\n').unwrap())
    }

    /// The text around the blocks.
    fn prose(&self) -> impl Iterator<Item = &str> {
        self.text.split("```").step_by(2)
    }

    /// Gives the number of blocks that were run.
    fn run_examples(&self) -> usize {
        let (folder, mut count) = (Folder::with(&[]), 0);
        for (language, code) in self.blocks() {
            match language {
                "sql" => assert!(folder.output(&["query", code]).lines().count() > 1),
                "sh" if code.lines().any(calls_partwise) => {
                    self.shell(&folder, code);
                }
                "console" => self.replay(&folder, code),
                _ => continue,
            }
            count += 1;
        }
        count
    }

    /// Each command follows a `$`, and goes on while its lines end in a backslash.
    fn replay(&self, folder: &Folder, session: &str) {
        let mut printed = String::new();
        let mut lines = session.split_inclusive('\n');
        while let Some(first) = lines.find_map(|line| line.strip_prefix("$ ")) {
            let mut command = first.to_owned();
            while command.ends_with("\\\n") {
                command += lines.next().unwrap();
            }
            printed += &format!("$ {command}{}", self.shell(folder, &command));
        }
        let page = self.path.display();
        assert!(printed == session, "{page} should show:\n{printed}");
    }

    /// All that `script` prints. It must succeed.
    fn shell(&self, folder: &Folder, script: &str) -> String {
        let built = Path::new(env!("CARGO_BIN_EXE_partwise")).parent().unwrap();
        let path = format!("{}:{}", built.display(), std::env::var("PATH").unwrap());
        let mut shell = Command::new("sh");
        shell.args(["-ec", &format!("exec 2>&1\n{script}")]);
        shell.current_dir(folder.path("")).env("PATH", path);
        let run = Run::of(shell.env("HOME", folder.path("")));
        let page = self.path.display();
        assert_eq!(run.code, Some(0), "{page}:\n{script}{}", run.stdout);
        run.stdout
    }

    /// The targets of the links that stay within the repository.
    fn links(&self) -> impl Iterator<Item = &str> {
        let tails = self.prose().flat_map(|text| text.split("](").skip(1));
        let targets = tails.map(|tail| tail.split_once(')').unwrap().0);
        targets.filter(|target| !target.contains("://"))
    }

    fn has_anchor(&self, anchor: &str) -> bool {
        let lines = self.prose().flat_map(str::lines);
        let mut headings = lines.filter(|line| line.starts_with('#'));
        headings.any(|heading| {
            let words = heading.to_lowercase();
            let words = words.replace(|it: char| !it.is_alphanumeric() && !" -_".contains(it), "");
            words.trim().replace(' ', "-") == anchor
        })
    }
}

fn calls_partwise(line: &str) -> bool {
    line.split('|')
        .any(|command| command.trim_start().starts_with("partwise "))
}

#[test]
fn the_examples_run_and_print_what_they_show() {
    let pages = Page::all();
    let count: usize = std::thread::scope(|scope| {
        let runs = Vec::from_iter(pages.iter().map(|page| scope.spawn(|| page.run_examples())));
        runs.into_iter().map(|run| run.join().unwrap()).sum()
    });
    assert!(count >= 20, "only {count} examples were found");
}

#[test]
fn the_links_lead_somewhere() {
    for page in Page::all() {
        for link in page.links() {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = match file {
                "" => page.path.clone(),
                file => page.path.with_file_name(file),
            };
            let is_sound =
                target.exists() && (anchor.is_empty() || Page::read(&target).has_anchor(anchor));
            assert!(is_sound, "{} links to {link}", page.path.display());
        }
    }
}
