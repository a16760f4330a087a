//! Defers termination signals while subprocesses run, so that those are killed before sask exits.

use std::ffi::c_int;
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Mutex, PoisonError};
use std::{mem, ptr};

const TERMINATION_SIGNALS: [c_int; 4] = [libc::SIGINT, libc::SIGQUIT, libc::SIGHUP, libc::SIGTERM];

/// The number of the deferred signal, or 0.
static PENDING_SIGNAL: AtomicI32 = AtomicI32::new(0);
static STATE: Mutex<DeferralState> = Mutex::new(DeferralState {
    guard_count: 0,
    previous_actions: Vec::new(),
});

struct DeferralState {
    guard_count: usize,
    previous_actions: Vec<(c_int, libc::sigaction)>,
}

/// While any of these guards exists, a termination signal is only recorded. Dropping the last one
/// restores the previous signal actions and raises the recorded signal.
pub(super) struct SignalDeferral(());

impl SignalDeferral {
    pub(super) fn start() -> Self {
        let mut state = STATE.lock().unwrap_or_else(PoisonError::into_inner);
        if state.guard_count == 0 {
            state.previous_actions = (TERMINATION_SIGNALS.into_iter())
                .filter_map(|signal| Some((signal, install_handler(signal)?)))
                .collect();
        }
        state.guard_count += 1;
        Self(())
    }

    pub(super) fn is_pending(&self) -> bool {
        PENDING_SIGNAL.load(Ordering::SeqCst) != 0
    }
}

impl Drop for SignalDeferral {
    fn drop(&mut self) {
        let mut state = STATE.lock().unwrap_or_else(PoisonError::into_inner);
        state.guard_count -= 1;
        if state.guard_count > 0 {
            return;
        }
        for (signal, action) in state.previous_actions.drain(..) {
            // SAFETY: `action` is what `sigaction` returned for `signal`.
            unsafe { libc::sigaction(signal, &action, ptr::null_mut()) };
        }
        if let signal @ 1.. = PENDING_SIGNAL.swap(0, Ordering::SeqCst) {
            // SAFETY: `raise` has no preconditions.
            unsafe { libc::raise(signal) };
        }
    }
}

extern "C" fn record_signal(signal: c_int) {
    PENDING_SIGNAL.store(signal, Ordering::SeqCst);
}

/// Returns the previous action, or `None` if `signal` is ignored, as under `nohup`, and stays so.
fn install_handler(signal: c_int) -> Option<libc::sigaction> {
    // SAFETY: all zeroes are a valid `sigaction`, and `record_signal` is async-signal-safe.
    unsafe {
        let (mut action, mut previous): (libc::sigaction, libc::sigaction) = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut previous);
        if previous.sa_sigaction == libc::SIG_IGN {
            return None;
        }
        action.sa_sigaction = record_signal as *const () as libc::sighandler_t;
        action.sa_flags = libc::SA_RESTART;
        libc::sigaction(signal, &action, ptr::null_mut());
        Some(previous)
    }
}
