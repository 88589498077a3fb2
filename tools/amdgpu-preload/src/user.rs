//! Pointers inside ioctl arguments.

use std::marker::PhantomData;

/// A pointer to `T`s, as the kernel's structures hold one.
///
/// Values of this type only come from the argument of an ioctl, whose caller vouches that they point
/// to as many elements as the ioctl's other fields say. They need not be aligned.
#[repr(transparent)]
pub struct UserPointer<T>(u64, PhantomData<T>);

impl<T> Clone for UserPointer<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for UserPointer<T> {}

impl<T> UserPointer<T> {
    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    /// The same address, for a pointer whose element type another field decides.
    pub fn cast<U>(self) -> UserPointer<U> {
        UserPointer(self.0, PhantomData)
    }

    /// The first `count` elements; none if the pointer is null.
    pub fn read(self, count: u32) -> impl Iterator<Item = T> {
        let count = if self.is_null() { 0 } else { count as usize };
        // SAFETY: the caller of the ioctl vouches for `count` elements, and `T` is plain data.
        (0..count).map(move |index| unsafe { (self.0 as *const T).add(index).read_unaligned() })
    }

    /// Stores `values`, or as many as `capacity` allows; none if the pointer is null.
    pub fn write(self, capacity: usize, values: impl IntoIterator<Item = T>) {
        let capacity = if self.is_null() { 0 } else { capacity };
        for (index, value) in values.into_iter().take(capacity).enumerate() {
            // SAFETY: the caller of the ioctl vouches for room for `capacity` elements.
            unsafe { (self.0 as *mut T).add(index).write_unaligned(value) };
        }
    }
}
