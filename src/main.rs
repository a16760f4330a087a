//! The `sask` binary.
//!
//! It starts without Rust's runtime, which reads `/proc/self/maps` and installs a signal stack only
//! to report a stack overflow. That takes an eighth as long as `/bin/true`, which is more than
//! large sites have to spare under the targets in `docs/figures.md`.

#![no_main]

use std::ffi::{CStr, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;

#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: sask::util::prefault::PrefaultAllocator = sask::util::prefault::PrefaultAllocator;

/// # Safety
///
/// `argv` must hold `argc` C strings, as it does when the C library calls this.
#[unsafe(no_mangle)]
unsafe extern "C" fn main(argc: c_int, argv: *const *const c_char) -> c_int {
    // SAFETY: by the contract above.
    let arguments = (1..argc).map(|index| unsafe { CStr::from_ptr(*argv.add(index as usize)) });
    let arguments = arguments.map(|argument| OsStr::from_bytes(argument.to_bytes()).to_owned());
    initialize_process();
    sask::cli::run(arguments.collect()) as c_int
}

/// Does the part of the runtime's setup that sask relies on.
fn initialize_process() {
    // SAFETY: these calls take only integers and a C string, and there is no other thread.
    unsafe {
        // A write to a closed pipe returns an error instead of killing the process.
        libc::signal(libc::SIGPIPE, libc::SIG_IGN);
        // No file that sask opens may get the descriptor of a closed standard stream.
        for descriptor in 0..=2 {
            if libc::fcntl(descriptor, libc::F_GETFD) == -1 {
                libc::open(c"/dev/null".as_ptr(), libc::O_RDWR);
            }
        }
    }
}
