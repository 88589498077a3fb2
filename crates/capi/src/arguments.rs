//! Checking what C passes in, and handing text back.

use std::ffi::{CStr, CString, c_char, c_void};

use crate::result::Failure;

/// The frontend's own pointer, which its callbacks get back on any thread.
#[derive(Clone, Copy)]
pub(crate) struct User(pub *mut c_void);

// SAFETY: Puck only passes it on, and the header says which callbacks come on other threads.
unsafe impl Send for User {}
// SAFETY: as for `Send`.
unsafe impl Sync for User {}

impl User {
    /// A closure that calls this captures the whole value, which can be sent, rather than the bare pointer.
    pub fn get(self) -> *mut c_void {
        self.0
    }
}

#[inline]
pub(crate) fn given<T>(argument: Option<T>, name: &str) -> Result<T, Failure> {
    argument.ok_or_else(|| Failure::argument(format_args!("{name} is null")))
}

/// The row of `table` that a constant of the header stands for.
pub(crate) fn coded<T: Copy>(table: &[T], code: u32, name: &str) -> Result<T, Failure> {
    table
        .get(code as usize)
        .copied()
        .ok_or_else(|| Failure::argument(format_args!("{name} {code} does not exist")))
}

#[inline]
fn check_array<T>(first: *const T, count: usize, name: &str) -> Result<(), Failure> {
    given((!first.is_null()).then_some(()), name)?;
    if count > isize::MAX as usize / size_of::<T>() {
        return Err(Failure::argument(format_args!("{name} cannot have {count} elements")));
    }
    Ok(())
}

/// An empty array may be null.
#[inline]
pub(crate) unsafe fn array<'a, T>(first: *const T, count: usize, name: &str) -> Result<&'a [T], Failure> {
    if count == 0 {
        return Ok(&[]);
    }
    // SAFETY: the caller has `count` elements there.
    check_array(first, count, name).map(|()| unsafe { std::slice::from_raw_parts(first, count) })
}

#[inline]
pub(crate) unsafe fn bytes_mut<'a>(
    first: *mut c_void,
    size: usize,
    name: &str,
) -> Result<&'a mut [u8], Failure> {
    if size == 0 {
        return Ok(&mut []);
    }
    // SAFETY: the caller has room for `size` bytes there.
    check_array(first.cast::<u8>(), size, name)
        .map(|()| unsafe { std::slice::from_raw_parts_mut(first.cast(), size) })
}

/// `None` for null.
pub(crate) unsafe fn text<'a>(string: *const c_char, name: &str) -> Result<Option<&'a str>, Failure> {
    // SAFETY: the caller has a terminated string there.
    let string = (!string.is_null()).then(|| unsafe { CStr::from_ptr(string) }.to_str());
    string.transpose().map_err(|cause| Failure::argument(format_args!("{name} is not UTF-8: {cause}")))
}

pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}
