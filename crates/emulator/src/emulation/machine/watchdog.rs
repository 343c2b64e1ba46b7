//! A watchdog, which ends a kernel that loops for ever without calling any hook, as a spin on a plain variable does.

use std::sync::Once;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{ffi::c_void, mem::zeroed, ptr::null_mut};

use super::machine;
use crate::emulation::finding::Kind;
use crate::emulation::settings::{SETTINGS, TIMEOUT};

const TICKS_A_SECOND: u64 = 20;

/// Since a thread last finished.
static TICKS: AtomicU64 = AtomicU64::new(0);

pub fn feed() {
    TICKS.store(0, Relaxed);
}

/// A timer of the calling thread's CPU time, so that a busy machine does not set it off.
pub struct Watchdog(Option<libc::timer_t>);

impl Watchdog {
    /// # Safety
    /// It must be dropped before the launch that is running on this thread ends.
    pub unsafe fn start() -> Self {
        static HANDLER: Once = Once::new();
        let signal = libc::SIGRTMAX() - 3;
        let tick = libc::timespec { tv_sec: 0, tv_nsec: 1_000_000_000 / TICKS_A_SECOND as i64 };
        feed();
        // SAFETY: Zeroes are valid for both structs, and each call is given live ones.
        unsafe {
            HANDLER.call_once(|| {
                let mut action: libc::sigaction = zeroed();
                action.sa_sigaction = on_tick as *const () as usize;
                action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
                libc::sigaction(signal, &action, null_mut());
            });
            let (mut event, mut timer): (libc::sigevent, _) = (zeroed(), null_mut());
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, signal);
            event.sigev_notify_thread_id = libc::gettid();
            if libc::timer_create(libc::CLOCK_THREAD_CPUTIME_ID, &mut event, &mut timer) != 0 {
                return Self(None);
            }
            libc::timer_settime(timer, 0, &libc::itimerspec { it_interval: tick, it_value: tick }, null_mut());
            Self(Some(timer))
        }
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        // SAFETY: The timer is live, and this is its last use.
        self.0.map(|timer| unsafe { libc::timer_delete(timer) });
    }
}

unsafe extern "C" fn on_tick(_: i32, _: *mut libc::siginfo_t, context: *mut c_void) {
    let seconds = TICKS.fetch_add(1, Relaxed) / TICKS_A_SECOND;
    if seconds < SETTINGS.timeout_seconds.max(1) {
        return;
    }
    // SAFETY: The system passes a context, and the timer signals only a thread that is running a launch. The module is
    // never changed, and the rest is used only if kernel code was interrupted, which holds no borrow and no lock.
    let (at, machine) = unsafe {
        ((*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs[libc::REG_RIP as usize] as usize, machine())
    };
    if machine.launch.kernel.module.holds(at) {
        let summary = format!("no thread has finished in {seconds} s; if the kernel is only slow, raise {TIMEOUT}");
        machine.report_here(Kind::EndlessSpin, summary, at + 1);
    }
}
