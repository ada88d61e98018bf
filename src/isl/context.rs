//! The context that owns isl's objects, its quota, and its errors.

use std::ffi::{CStr, c_char, c_int, c_ulong};
use std::fmt;
use std::marker::PhantomData;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::binding::Raw;

unsafe extern "C" {
    fn isl_version() -> *const c_char;
    fn isl_options_set_on_error(context: Raw, action: c_int) -> c_int;
    fn isl_ctx_set_max_operations(context: Raw, limit: c_ulong);
    fn isl_ctx_reset_operations(context: Raw);
    fn isl_ctx_last_error(context: Raw) -> c_int;
    fn isl_ctx_last_error_msg(context: Raw) -> *const c_char;
    fn isl_ctx_reset_error(context: Raw);
    fn isl_ctx_abort(context: Raw);
    fn isl_ctx_aborted(context: Raw) -> c_int;
    fn isl_val_zero(context: Raw) -> Raw;
    fn isl_val_free(value: Raw) -> Raw;
}

/// The operations that one step may take unless the user says otherwise: about a second's work.
pub(crate) const DEFAULT_QUOTA: u64 = 2_000_000;

/// What a deadline allows for each operation of the quota, which is many times what one usually takes.
const TIME_PER_OPERATION: Duration = Duration::from_micros(5);
const EARLIEST_DEADLINE: Duration = Duration::from_secs(5);

const ON_ERROR_CONTINUE: c_int = 1;

/// The version string of the bundled isl. It ends in `IMath-32` if isl was built with its fast small integers.
pub fn version() -> &'static str {
    // SAFETY: isl returns a string literal.
    let built = unsafe { CStr::from_ptr(isl_version()) }.to_str().unwrap_or_default().trim_end();
    // isl takes its number from git, which the crate isl-rs comes without. This is the one in its `configure.ac`.
    match built {
        "UNKNOWN-IMath-32" => "isl-0.27-IMath-32",
        "UNKNOWN-IMath" => "isl-0.27-IMath",
        other => other,
    }
}

/// Why an isl operation failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Error {
    /// The context's operations are spent. Every operation fails until the quota is renewed.
    Quota,
    /// The operands were wrong, as the message says.
    Invalid(String),
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// Adds the text that isl could not read.
    pub(super) fn about(self, text: &str) -> Self {
        match self {
            Self::Quota => Self::Quota,
            Self::Invalid(message) => Self::Invalid(format!("{message} in `{text}`")),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Quota => f.write_str("isl's operation quota is spent"),
            Self::Invalid(message) => write!(f, "isl: {message}"),
        }
    }
}

impl std::error::Error for Error {}

/// Owns isl objects and counts their operations. The count depends on a context's history, so take a fresh one for
/// each SCoP: it costs less than a microsecond.
pub(crate) struct Context {
    /// Declared first, so that its thread has ended before the context is freed.
    watchdog: Option<Watchdog>,
    owner: isl_rs::Context,
    quota: c_ulong,
    one_thread: PhantomData<Raw>,
}

/// A thread that aborts a context's work unless it is dismissed in time.
struct Watchdog {
    dismissal: Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let _ = self.dismissal.send(());
        self.thread.take().map(JoinHandle::join);
    }
}

impl Context {
    /// A context that allows `quota` operations (allocations and tableau pivots), or any number if it is 0.
    pub(crate) fn new(quota: u64) -> Self {
        let quota = c_ulong::try_from(quota).unwrap_or(c_ulong::MAX);
        let context = Self { watchdog: None, owner: isl_rs::Context::alloc(), quota, one_thread: PhantomData };
        // SAFETY: the context is live.
        unsafe {
            isl_options_set_on_error(context.raw(), ON_ERROR_CONTINUE);
            isl_ctx_set_max_operations(context.raw(), quota);
        }
        context
    }

    /// As [`Self::new`]. One operation can take any time, so the quota also counts as spent, for good, once far more
    /// time has passed than it should take.
    pub(crate) fn with_deadline(quota: u64) -> Self {
        Self::with_deadline_for(1, quota)
    }

    /// As [`Self::with_deadline`], for so many steps that may each spend the quota.
    pub(crate) fn with_deadline_for(steps: u32, quota: u64) -> Self {
        let time = TIME_PER_OPERATION.saturating_mul(quota.try_into().unwrap_or(u32::MAX)).max(EARLIEST_DEADLINE);
        if quota == 0 { Self::new(0) } else { Self::new(quota).ending_after(time.saturating_mul(steps)) }
    }

    pub(super) fn ending_after(mut self, time: Duration) -> Self {
        let ((dismissal, dismissed), address) = (mpsc::channel(), self.owner.ptr);
        let thread = thread::Builder::new().stack_size(64 << 10).spawn(move || {
            if dismissed.recv_timeout(time) == Err(RecvTimeoutError::Timeout) {
                // SAFETY: the context outlives this thread, and the call only sets the flag that isl polls for it.
                unsafe { isl_ctx_abort(address as Raw) };
            }
        });
        self.watchdog = thread.ok().map(|thread| Watchdog { dismissal, thread: Some(thread) });
        self
    }

    pub(crate) fn has_missed_deadline(&self) -> bool {
        // SAFETY: the context is live.
        unsafe { isl_ctx_aborted(self.raw()) > 0 }
    }

    /// Runs `work` with so many operations, or any number for 0. It also returns how many were taken, rounded up to a
    /// power of two, as isl tells only whether a limit is reached.
    pub(crate) fn metered<T>(&self, limit: u64, work: impl FnOnce() -> T) -> (T, u64) {
        self.renew_quota();
        let outcome = self.with_quota(limit, work);
        let is_reached = |&count: &u64| self.with_quota(count, || self.check(false) == Err(Error::Quota));
        let mut counts = (6..u64::BITS).map(|log| 1 << log).take_while(|&count| count < limit);
        (outcome, counts.find(|count| !is_reached(count)).unwrap_or(limit))
    }

    #[allow(clippy::useless_conversion, reason = "`c_ulong` has 32 bits on some targets")]
    pub(crate) fn quota(&self) -> u64 {
        self.quota.into()
    }

    /// Makes the whole quota available again.
    pub(crate) fn renew_quota(&self) {
        // SAFETY: the context is live.
        unsafe { isl_ctx_reset_operations(self.raw()) };
    }

    pub(super) fn raw(&self) -> Raw {
        self.owner.ptr as Raw
    }

    /// Runs `work` with the quota lifted. isl's printers need that, as they crash if it runs out under them.
    pub(crate) fn without_quota<T>(&self, work: impl FnOnce() -> T) -> T {
        self.with_quota(0, work)
    }

    fn with_quota<T>(&self, quota: u64, work: impl FnOnce() -> T) -> T {
        // SAFETY: the context is live.
        unsafe { isl_ctx_set_max_operations(self.raw(), c_ulong::try_from(quota).unwrap_or(c_ulong::MAX)) };
        let outcome = work();
        // SAFETY: as above.
        unsafe { isl_ctx_set_max_operations(self.raw(), self.quota) };
        outcome
    }

    /// Turns the outcome of the last call into a `Result`, and clears isl's error so that it cannot hit a later call.
    pub(super) fn check(&self, succeeded: bool) -> Result<()> {
        // SAFETY: the context is live, and its message is null or a string literal.
        unsafe {
            if succeeded && isl_ctx_last_error(self.raw()) == 0 {
                return Ok(());
            }
            let message = isl_ctx_last_error_msg(self.raw());
            let message = if message.is_null() {
                "the operation failed".into()
            } else {
                CStr::from_ptr(message).to_string_lossy()
            };
            // The parser reports a spent quota as a syntax error, so ask whether isl can still allocate.
            let probe = isl_val_zero(self.raw());
            isl_val_free(probe);
            isl_ctx_reset_error(self.raw());
            Err(if probe.is_null() { Error::Quota } else { Error::Invalid(message.into_owned()) })
        }
    }
}
