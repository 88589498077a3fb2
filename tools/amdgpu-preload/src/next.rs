//! The definitions that this library's own hide.

/// Evaluates to the function `$name` of type `$signature`, as the libraries after this one define it,
/// or as `$library` does. The second form is for libraries that were loaded with local scope.
macro_rules! next {
    ($name:expr, $signature:ty) => {
        next!($name, $signature, libc::RTLD_NEXT)
    };
    ($name:expr, $signature:ty, in $library:expr) => {
        next!($name, $signature, libc::dlopen($library.as_ptr(), libc::RTLD_LAZY))
    };
    ($name:expr, $signature:ty, $handle:expr) => {{
        use std::sync::atomic::{AtomicPtr, Ordering};
        // No lock is taken, since `dlsym` may call back into this library.
        static ADDRESS: AtomicPtr<libc::c_void> = AtomicPtr::new(std::ptr::null_mut());
        let mut address = ADDRESS.load(Ordering::Relaxed);
        if address.is_null() {
            address = libc::dlsym($handle, concat!($name, "\0").as_ptr().cast());
            ADDRESS.store(address, Ordering::Relaxed);
        }
        std::mem::transmute::<*mut libc::c_void, Option<$signature>>(address)
            .unwrap_or_else(|| $crate::device::end_program(concat!("no library defines ", $name)))
    }};
}

pub(crate) use next;
