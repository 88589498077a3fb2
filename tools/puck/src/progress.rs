//! Progress bars, which show only on a terminal.

use std::io::{self, Write};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use parking_lot::Mutex;

/// Work that ends sooner shows nothing.
const PATIENCE: Duration = Duration::from_millis(500);

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// A bar for `length` units of work, which goes when it is dropped.
pub fn bar(what: &str, length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix} {wide_bar} {percent:>3}% {eta:>4} {msg}");
    let bar = ProgressBar::new(length).with_style(style.expect("the template is valid"));
    BARS.add(bar.with_prefix(what.escape_debug().to_string()).with_finish(ProgressFinish::AndClear))
}

/// Follows passes over a list, given how much of it is done and its length.
pub fn passes(what: String) -> impl Fn(u64, u64) + Send + Sync {
    let state = Mutex::new((Instant::now(), None));
    move |done, length| {
        let (start, shown) = &mut *state.lock();
        if done == 0 || done == length {
            (*start, *shown) = (Instant::now(), None);
        } else if start.elapsed() > PATIENCE {
            shown.get_or_insert_with(|| bar(&what, length)).set_position(done);
        }
    }
}

/// Counts `things` whose number is not known, one at each call.
pub fn counter(things: &'static str) -> impl Fn() + Send + Sync {
    let (start, state) = (Instant::now(), Mutex::new((0, None)));
    move || {
        let (count, shown) = &mut *state.lock();
        *count += 1;
        if start.elapsed() > PATIENCE {
            let style =
                || ProgressStyle::with_template("{pos} {prefix} {elapsed}").expect("the template is valid");
            shown.get_or_insert_with(|| bar(things, 0).with_style(style())).set_position(*count);
        }
    }
}

/// Standard output, written above the bars.
pub struct Stdout;

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        BARS.suspend(|| io::stdout().write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}

/// Standard error, written above the bars.
pub struct Stderr;

impl Write for Stderr {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        BARS.suspend(|| io::stderr().write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().flush()
    }
}
