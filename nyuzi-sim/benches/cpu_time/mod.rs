//! Measuring by processor time.

/// The processor time of this process and its finished children, which a busy host disturbs little.
#[allow(unsafe_code)]
pub(crate) fn cpu_seconds() -> f64 {
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    let used = |who| {
        // SAFETY: zeroes are a valid `rusage`, and `getrusage` writes only to that.
        let usage = unsafe {
            let mut usage = std::mem::zeroed();
            libc::getrusage(who, &mut usage);
            usage
        };
        seconds(usage.ru_utime) + seconds(usage.ru_stime)
    };
    used(libc::RUSAGE_SELF) + used(libc::RUSAGE_CHILDREN)
}

/// The seconds that `work` takes, and what it gives.
pub(crate) fn timed<T, E>(work: impl FnOnce() -> Result<T, E>) -> Result<(f64, T), E> {
    let start = cpu_seconds();
    let value = work()?;
    Ok((cpu_seconds() - start, value))
}
