#![cfg_attr(all(target_os = "linux", target_env = "gnu"), no_main)]

use std::process::ExitCode;

fn run_gate() -> ExitCode {
    guard_kit::run(std::env::args_os().skip(1).collect())
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn main() -> ExitCode {
    run_gate()
}

/// Replaces the standard runtime, to omit its stack overflow message. For that, glibc parses
/// `/proc/self/maps`, which would be a tenth of a hook's own time.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[unsafe(no_mangle)]
extern "C" fn main() -> std::ffi::c_int {
    const PANIC_EXIT_CODE: u8 = 101;
    // SAFETY: no other thread exists, and no Rust value owns a closed descriptor.
    unsafe {
        // Otherwise the next file to be opened would become a standard stream.
        for descriptor in 0..=libc::STDERR_FILENO {
            if libc::fcntl(descriptor, libc::F_GETFD) == -1
                && libc::open(c"/dev/null".as_ptr(), libc::O_RDWR) == -1
            {
                libc::abort();
            }
        }
        libc::signal(libc::SIGPIPE, libc::SIG_IGN);
    }
    let exit_code = std::panic::catch_unwind(run_gate).ok();
    // `ExitCode` does not expose its value.
    let value = (0..=u8::MAX).find(|&value| Some(value.into()) == exit_code);
    // Unlike a return, this flushes stdout.
    std::process::exit(value.unwrap_or(PANIC_EXIT_CODE).into())
}
