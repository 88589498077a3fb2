//! Handing a target to libFuzzer.

use std::ffi::{CString, c_char, c_int};
use std::sync::OnceLock;

use anyhow::Result;

use crate::targets::Target;

type Callback = extern "C" fn(*const u8, usize) -> c_int;

#[link(name = "clang_rt.fuzzer_no_main-x86_64", kind = "static")]
#[link(name = "stdc++")]
unsafe extern "C" {
    fn LLVMFuzzerRunDriver(count: *mut c_int, arguments: *mut *mut *mut c_char, test: Callback) -> c_int;
}

static TARGET: OnceLock<Target> = OnceLock::new();

/// A panic cannot leave this function, so it aborts, which libFuzzer reports.
extern "C" fn test(bytes: *const u8, size: usize) -> c_int {
    if let Some(target) = TARGET.get().filter(|_| size > 0) {
        // SAFETY: libFuzzer passes `size` bytes that live until the call returns.
        target.run(unsafe { std::slice::from_raw_parts(bytes, size) });
    }
    0
}

/// Ends the process when libFuzzer is done.
pub fn run(target: Target, arguments: Vec<String>) -> Result<()> {
    TARGET.get_or_init(|| target);
    let arguments = ["puck-fuzz".to_owned()].into_iter().chain(arguments).map(CString::new);
    let mut arguments = arguments.map(|one| Ok(one?.into_raw())).collect::<Result<Vec<_>>>()?;
    // SAFETY: the list has that many strings, which are never freed.
    let status =
        unsafe { LLVMFuzzerRunDriver(&mut (arguments.len() as c_int), &mut arguments.as_mut_ptr(), test) };
    std::process::exit(status)
}
