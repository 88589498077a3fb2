//! Storing to guest memory what the GPU has changed in a copy of it.

use std::ptr::NonNull;

use puck_memory::HostMemory;

/// What the GPU may have written is compared this many bytes at a time.
const STRETCH: usize = 256;

/// Brings `shadow`, and `guest` which is as long, to the bytes of `written`. Unless the CPU `is_shut_out`, only
/// those that differ from the shadow are stored.
pub(super) fn merge(written: &[u8], shadow: &mut [u8], guest: &HostMemory, is_shut_out: bool) {
    assert_eq!(shadow.len() as u64, guest.size());
    for (at, (shadow, written)) in shadow.chunks_mut(STRETCH).zip(written.chunks(STRETCH)).enumerate() {
        let written = &written[..shadow.len()];
        if written == shadow {
            continue;
        }
        // SAFETY: the stretch lies within the memory, which is as long as its shadow.
        unsafe {
            let target = guest.pointer().add(at * STRETCH);
            match is_shut_out {
                true => target.as_ptr().copy_from_nonoverlapping(written.as_ptr(), written.len()),
                false => store_changes(written, shadow, target),
            }
        }
        shadow.copy_from_slice(written);
    }
}

/// Stores each byte of `written` that differs from its shadow, and no other.
///
/// # Safety
/// As many bytes as the shadow has can be written at `guest`.
unsafe fn store_changes(written: &[u8], shadow: &[u8], guest: NonNull<u8>) {
    const BLOCK: usize = 8;
    for (block, (written, shadow)) in written.chunks(BLOCK).zip(shadow.chunks(BLOCK)).enumerate() {
        let changed =
            written.iter().zip(shadow).rfold(0u8, |mask, (new, old)| mask << 1 | u8::from(new != old));
        // SAFETY: the caller vouches for it.
        unsafe {
            let target = guest.add(block * BLOCK).as_ptr();
            if changed == u8::MAX {
                target.copy_from_nonoverlapping(written.as_ptr(), BLOCK);
                continue;
            }
            let mut left = changed;
            while left != 0 {
                let at = left.trailing_zeros() as usize;
                target.add(at).write_volatile(written[at]);
                left &= left - 1;
            }
        }
    }
}
