//! Ending on Ctrl-C and its like, with no staged file left and never between two outputs.

use std::ffi::c_int;
use std::{io, mem, ptr, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;
use warpline_replace::discard_staged_and;

pub fn end_cleanly() -> io::Result<()> {
    let mut signals =
        Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().filter(|&signal| !is_ignored(signal)))?;
    let wait = move || signals.forever().try_for_each(|signal| discard_staged_and(|| emulate_default_handler(signal)));
    thread::Builder::new().spawn(wait).map(drop)
}

/// `nohup`, and a script's `&`, start a command with signals that it is to ignore.
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: Zero is a valid value of each field. With no new action, the call only writes the present one there.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &raw mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
