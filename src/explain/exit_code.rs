//! Exit codes and signals: finding them in a text, and decoding them.

use sask_index_build::message_patterns::{MessagePattern, MessageWord, PatternKind};

use super::get_pattern_table;

/// Signals 1 to 31 of Linux on x86, ARM and POWER.
const SIGNAL_NAMES: &str = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT \
                       STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS";
/// What `sacct` prints beside an exit code. Beside a live state, `0:53` is a time.
const FINAL_STATES: &str =
    "failed completed cancelled timeout out_of_memory out_of_me node_fail preempted deadline";
/// Slurm's pseudo-signals for an out-of-memory step, and for its error 4021 (no output file).
pub const OUT_OF_MEMORY_SIGNAL: u8 = 125;
pub const OUTPUT_FAILURE_SIGNAL: u8 = 53;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExitCode {
    /// Slurm's `status:signal`.
    Pair(u8, u8),
    Status(u8),
    Signal(u8),
}

impl ExitCode {
    /// The code that starts at `words[index]`. With `accepts_pair`, any `a:b` is an exit code.
    pub(super) fn parse_at(
        words: &[MessageWord],
        index: usize,
        accepts_pair: bool,
    ) -> Option<Self> {
        let (word, number) = (words[index], parse_small_number(&words[index])?);
        let get_previous_word = |count| index.checked_sub(count).map(|index| &words[index]);
        if let Some(next) = words
            .get(index + 1)
            .filter(|next| next.separator_before == ":" && next.is_number())
        {
            let signal = parse_small_number(next).filter(|signal| number == 0 || *signal == 0)?;
            let is_time = [word.separator_before, next.separator_after].contains(&":")
                && !get_previous_word(1).is_some_and(is_exit_word);
            let has_final_state = (1..=12)
                .filter_map(get_previous_word)
                .any(|other| other.line == word.line && other.matches_any(FINAL_STATES));
            let has_active_state = get_previous_word(1)
                .is_some_and(|state| state.matches_any("r pd cg running pending completing"));
            return (!is_time && !has_active_state && (accepts_pair || has_final_state))
                .then_some(Self::Pair(number, signal));
        }
        let skipped = usize::from(get_previous_word(1)?.matches_any("of is was number"));
        let (label, earlier) = (
            get_previous_word(1 + skipped)?,
            get_previous_word(2 + skipped),
        );
        let follows = |list| earlier.is_some_and(|earlier| earlier.matches_any(list));
        let is_decimal =
            word.separator_after == "." && words.get(index + 1).is_some_and(MessageWord::is_number);
        if label.line != word.line || label.separator_before.ends_with("--") || is_decimal {
            None
        } else if label.matches("signal") {
            Some(Self::Signal(number))
        } else if is_exit_word(label)
            || label.matches_any("code status") && follows("exit return exited")
            || label.matches_any("code status")
                && follows("with error")
                && (1..=5)
                    .filter_map(get_previous_word)
                    .any(is_termination_word)
            || label.matches("with") && follows("exited exits exit")
        {
            // Python and torchrun report a signal as a negative status.
            Some(if word.separator_before.ends_with(" -") {
                Self::Signal(number)
            } else {
                Self::Status(number)
            })
        } else {
            None
        }
    }

    pub fn status(self) -> u8 {
        match self {
            Self::Pair(status, _) | Self::Status(status) => status,
            Self::Signal(_) => 0,
        }
    }

    /// The signal that ended the process, whether Slurm saw it or a shell reported it as 128+n.
    pub fn signal(self) -> Option<u8> {
        match self {
            Self::Pair(_, signal @ 1..) | Self::Signal(signal @ 1..) => Some(signal),
            _ => self
                .status()
                .checked_sub(128)
                .filter(|signal| get_signal_name(*signal).is_some()),
        }
    }

    pub fn is_success(self) -> bool {
        self.status() == 0 && self.signal().is_none()
    }

    pub(super) fn find_pattern(self) -> Option<MessagePattern<'static>> {
        let (kind, number) = self
            .signal()
            .map_or((PatternKind::Exit, self.status()), |signal| {
                (PatternKind::Signal, signal)
            });
        get_pattern_table()
            .find_exact(kind, &number.to_string())
            .or_else(|| get_pattern_table().find_exact(kind, "other"))
    }
}

fn is_exit_word(word: &MessageWord) -> bool {
    word.matches_any(
        "exit exited exitcode exit_code exitstatus exit_status returncode derivedexitcode",
    )
}

fn is_termination_word(word: &MessageWord) -> bool {
    word.matches_any("job exit exited exits ended ends died dies terminated finished")
}

/// A number up to 255 with no leading zero, which would make it part of a time.
fn parse_small_number(word: &MessageWord) -> Option<u8> {
    word.text
        .parse()
        .ok()
        .filter(|_| word.text == "0" || !word.text.starts_with('0'))
}

pub fn get_signal_name(signal: u8) -> Option<&'static str> {
    SIGNAL_NAMES
        .split(' ')
        .nth(usize::from(signal).checked_sub(1)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_code_has_an_entry() {
        for number in 0..=u8::MAX {
            for code in [
                ExitCode::Status(number),
                ExitCode::Signal(number),
                ExitCode::Pair(number, number),
            ] {
                assert!(code.find_pattern().is_some(), "{code:?}");
            }
        }
    }
}
