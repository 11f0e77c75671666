//! Runs a script in a Windows job object, so that it and its descendants terminate with this
//! process, which owns the job's last handle.

use std::io;
use std::process::{Command, ExitStatus};

use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
    SetInformationJobObject,
};
use windows_sys::Win32::System::Threading::GetCurrentProcess;

pub fn run(script: &mut Command) -> io::Result<ExitStatus> {
    // SAFETY: the limits are plain data that outlives each call, and a null job only makes the calls fail.
    // The job's handle stays open until this process ends.
    unsafe {
        let job = CreateJobObjectW(std::ptr::null(), std::ptr::null());
        let set_limit_flags = |flags| {
            let mut limits: JOBOBJECT_EXTENDED_LIMIT_INFORMATION = std::mem::zeroed();
            limits.BasicLimitInformation.LimitFlags = flags;
            let (address, size) = ((&raw const limits).cast(), size_of_val(&limits) as u32);
            check_status(SetInformationJobObject(
                job,
                JobObjectExtendedLimitInformation,
                address,
                size,
            ))
        };
        set_limit_flags(JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)?;
        check_status(AssignProcessToJobObject(job, GetCurrentProcess()))?;
        let status = script.status();
        // A script that exits normally may leave a server running, so the limit is cleared.
        set_limit_flags(0).and(status)
    }
}

/// Converts the `BOOL` result of a Windows API call to an `io::Result`.
fn check_status(status: i32) -> io::Result<()> {
    if status != 0 {
        Ok(())
    } else {
        Err(io::Error::last_os_error())
    }
}
