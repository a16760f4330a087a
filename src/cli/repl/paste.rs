//! Detects the lines of a multi-line paste on a terminal without bracketed paste mode.
//!
//! Such lines arrive together, so more input is waiting when one of them ends. It waits in the
//! terminal's queue or in rustyline's private buffer. The buffer's content shows as a difference
//! between the bytes that the thread has read and those that rustyline has handled as keys.

use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fs, io, thread};

use rustix::termios::{QueueSelector, tcflush};
use rustyline::{
    Cmd, ConditionalEventHandler, Event, EventContext, KeyCode, KeyEvent, Modifiers, RepeatCount,
};

/// The longest expected pause between two chunks of one paste.
const CHUNK_INTERVAL: Duration = Duration::from_millis(100);

/// Counts the bytes of the keys that rustyline handles: `None` after an escape sequence, whose
/// length is unknown, or Tab, whose completion reads files.
#[derive(Clone, Default)]
pub(super) struct KeyCounter(Arc<Mutex<Option<u64>>>);

impl KeyCounter {
    fn update(&self, transform: impl FnOnce(Option<u64>) -> Option<u64>) -> Option<u64> {
        let mut byte_count = self.0.lock().ok()?;
        let previous = *byte_count;
        *byte_count = transform(previous);
        previous
    }
}

impl ConditionalEventHandler for KeyCounter {
    fn handle(&self, event: &Event, _: RepeatCount, _: bool, _: &EventContext) -> Option<Cmd> {
        let key_length = match event.get(0) {
            Some(KeyEvent(KeyCode::Char(c), Modifiers::NONE | Modifiers::CTRL)) => {
                Some(c.len_utf8() as u64)
            }
            Some(KeyEvent(KeyCode::Enter | KeyCode::Backspace, Modifiers::NONE)) => Some(1),
            _ => None,
        };
        self.update(|byte_count| Some(byte_count? + key_length?));
        None
    }
}

#[derive(Default)]
pub(super) struct PasteDetector {
    /// To be bound to every key.
    pub key_counter: KeyCounter,
    initial_read_count: Option<u64>,
    /// More input was waiting when the previous line ended.
    is_inside_paste: bool,
}

impl PasteDetector {
    /// For a caller that reads the rest of the paste itself.
    pub(super) fn reset(&mut self) {
        self.is_inside_paste = false;
    }

    pub(super) fn start_line(&mut self) {
        self.key_counter.update(|_| Some(0));
        self.initial_read_count = count_bytes_read().map(|(count, own_size)| count + own_size);
    }

    /// Whether the line that was read since `start_line` arrived together with another.
    pub(super) fn finish_line(&mut self) -> bool {
        let read_count = count_bytes_read()
            .zip(self.initial_read_count)
            .and_then(|((count, _), initial)| count.checked_sub(initial));
        let key_count = self.key_counter.update(|_| None).filter(|count| *count > 0);
        // One surplus byte is the LF of a CR LF.
        let is_buffered = read_count
            .zip(key_count)
            .is_some_and(|(read_count, key_count)| read_count > key_count + 1);
        let has_more_input = is_buffered || is_input_queued();
        let was_inside_paste = std::mem::replace(&mut self.is_inside_paste, has_more_input);
        was_inside_paste || has_more_input || read_count == Some(0)
    }
}

/// Discards the rest of a paste, which would otherwise be read as questions.
pub(super) fn discard_queued_input() {
    loop {
        thread::sleep(CHUNK_INTERVAL);
        let has_more_input = is_input_queued();
        if tcflush(io::stdin(), QueueSelector::IFlush).is_err() || !has_more_input {
            return;
        }
    }
}

fn is_input_queued() -> bool {
    rustix::io::ioctl_fionread(io::stdin()).is_ok_and(|byte_count| byte_count > 1)
}

/// The bytes that this thread has read so far, and those that this call adds to them.
fn count_bytes_read() -> Option<(u64, u64)> {
    let statistics = fs::read_to_string("/proc/thread-self/io").ok()?;
    let count = statistics.lines().next()?.strip_prefix("rchar: ")?;
    Some((count.parse().ok()?, statistics.len() as u64))
}
