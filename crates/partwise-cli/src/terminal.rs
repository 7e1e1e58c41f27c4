//! What only a person at a terminal sees.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use partwise::message::visible_lines;
use partwise::{Progress, Screen};

/// Work that ends sooner shows no bar.
const PATIENCE: Duration = Duration::from_millis(500);
const FRAME: Duration = Duration::from_millis(100);
/// A few screens, so that a hundred groups show whole.
const SHOWN_ROWS: usize = 100;

/// The room on stdout, if it is a terminal.
pub(crate) fn screen() -> Option<Screen> {
    let width = || terminal_size::terminal_size().map_or(80, |(width, _)| width.0.into());
    io::stdout().is_terminal().then(|| Screen {
        rows: SHOWN_ROWS,
        width: width(),
    })
}

/// Prints `line` on stderr, if that is a terminal.
pub(crate) fn note(line: impl FnOnce() -> String) {
    if io::stderr().is_terminal() {
        // The answer is out, so a lost note is no failure.
        let _ = writeln!(io::stderr(), "{}", visible_lines(&line()));
    }
}

/// Prints text that is meant for people on stdout.
pub(crate) fn print(text: impl std::fmt::Display) -> partwise::Result<()> {
    let printed = VisibleStdout.write_all(text.to_string().as_bytes());
    printed.map_err(|cause| partwise::Error::output("standard output", cause))
}

/// Stdout for whole pieces of text, with their control characters spelt out.
pub(crate) struct VisibleStdout;

impl Write for VisibleStdout {
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        io::stdout().write_all(visible_lines(&String::from_utf8_lossy(text)).as_bytes())?;
        Ok(text.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}

/// Runs `work`, with a bar on stderr if that is a terminal and the work is long.
pub(crate) fn with_progress<T>(work: impl FnOnce(&Progress) -> T) -> T {
    let progress = &Progress::default();
    if !io::stderr().is_terminal() {
        return work(progress);
    }
    std::thread::scope(|scope| {
        let (_working, finished) = mpsc::channel();
        scope.spawn(move || draw(progress, &finished));
        work(progress)
    })
}

fn draw(progress: &Progress, finished: &Receiver<()>) {
    let still_working = |wait| finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
    if !still_working(PATIENCE) {
        return;
    }
    let style = |template| ProgressStyle::with_template(template).expect("the template is valid");
    let measured = style("{bar:30} {percent:>3}%  {elapsed}, {eta} left");
    let unmeasured = style("{spinner} {decimal_bytes} read  {elapsed}");
    let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr());
    while still_working(FRAME) {
        let (done, total) = (progress.done(), progress.total());
        // Before the first byte, someone may be typing the input.
        if done > 0 {
            bar.set_style(if done < total { &measured } else { &unmeasured }.clone());
            bar.update(|state| {
                state.set_len(total);
                state.set_pos(done);
            });
            bar.tick();
        }
    }
    bar.finish_and_clear();
}
