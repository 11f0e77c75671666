//! A progress bar for long work, on a terminal only.
//!
//! `indicatif` would draw one, but it links the maths library, which every hook call would then have to load.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// No bar is drawn for work that finishes within this time.
const DISPLAY_DELAY: Duration = Duration::from_millis(500);
const REDRAW_INTERVAL: Duration = Duration::from_millis(100);
const BAR_WIDTH: usize = 30;
/// The width of the block that moves through a bar with no total.
const BLOCK_WIDTH: usize = 5;

/// A progress bar on stderr. Drop it, which erases it, before printing the report.
pub struct ProgressBar {
    position: Arc<AtomicU64>,
    /// The thread that draws until the sender is dropped, or `None` if stderr is not a terminal.
    renderer: Option<(Sender<()>, JoinHandle<()>)>,
}

impl ProgressBar {
    /// Creates a bar that shows a percentage of `total`, or the elapsed time if `total` is 0.
    pub fn new(label: &'static str, total: u64) -> Self {
        let position = Arc::default();
        let mut renderer = None;
        if io::stderr().is_terminal() {
            let (sender, receiver) = mpsc::channel();
            let position = Arc::clone(&position);
            let draw = move || draw_until_closed(&receiver, label, &position, total);
            // The work does not depend on the bar, so a failure to start the thread is ignored.
            if let Ok(thread) = thread::Builder::new().spawn(draw) {
                renderer = Some((sender, thread));
            }
        }
        Self { position, renderer }
    }

    /// Creates a bar for work of unknown size.
    pub fn new_indeterminate(label: &'static str) -> Self {
        Self::new(label, 0)
    }

    pub fn set_position(&self, position: u64) {
        self.position.store(position, Relaxed);
    }

    pub fn advance_position(&self, amount: u64) {
        self.position.fetch_add(amount, Relaxed);
    }
}

impl Drop for ProgressBar {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.renderer.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}

/// Redraws the bar until `receiver` is closed, and then erases it.
fn draw_until_closed(receiver: &Receiver<()>, label: &str, position: &AtomicU64, total: u64) {
    let start_time = Instant::now();
    let mut timeout = DISPLAY_DELAY;
    let mut drawn_width = 0;
    while receiver.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout) {
        let bar = match total {
            0 => format_indeterminate_bar(start_time.elapsed()),
            _ => format_bar(position.load(Relaxed), total),
        };
        let line = format!("{label} {bar}");
        drawn_width = line.chars().count();
        write_transient_line(&line);
        timeout = REDRAW_INTERVAL;
    }
    if drawn_width > 0 {
        write_transient_line(&" ".repeat(drawn_width));
    }
}

/// Leaves the cursor in the first column, so that a warning overwrites `line`.
fn write_transient_line(line: &str) {
    let _ = io::stderr().write_all(format!("\r{line}\r").as_bytes());
}

fn format_bar(position: u64, total: u64) -> String {
    let percent = (position.min(total) * 100 / total) as usize;
    let cells = format_cells(0, percent * BAR_WIDTH / 100);
    format!("{cells} {percent:>3}%")
}

fn format_indeterminate_bar(elapsed: Duration) -> String {
    let frame_number = (elapsed.as_millis() / REDRAW_INTERVAL.as_millis()) as usize;
    let cells = format_cells(frame_number % (BAR_WIDTH - BLOCK_WIDTH + 1), BLOCK_WIDTH);
    format!("{cells} {:>3} s", elapsed.as_secs())
}

fn format_cells(offset: usize, filled_width: usize) -> String {
    let prefix = "░".repeat(offset) + &"█".repeat(filled_width);
    format!("{prefix:░<BAR_WIDTH$}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bar_fill_is_proportional_and_clamped() {
        for (position, expected_width) in [(0, 0), (5, BAR_WIDTH / 2), (20, BAR_WIDTH)] {
            assert_eq!(
                format_bar(position, 10).matches('█').count(),
                expected_width
            );
        }
        assert!(format_bar(5, 10).ends_with(" 50%"));
    }

    #[test]
    fn indeterminate_bar_has_constant_width() {
        for frame_number in 0..100 {
            let bar = format_indeterminate_bar(REDRAW_INTERVAL * frame_number);
            assert_eq!(bar.matches(['█', '░']).count(), BAR_WIDTH);
        }
    }
}
