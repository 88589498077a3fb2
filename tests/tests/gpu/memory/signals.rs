//! Faults of the real CPU, forwarded from a signal handler.

use std::ptr::{NonNull, null_mut};
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering::SeqCst};

use puck_gpu::{Access, Gpu, HostMemory, PageGuard};
use puck_hardware::GuestAddress;
use puck_tests::Machine;

use super::cooperation::{paint, target};
use super::{BASE, part};

const BYTES: usize = 0x4000;

static GPU: AtomicPtr<Gpu> = AtomicPtr::new(null_mut());
/// The CPU's view of the memory.
static VIEW: AtomicPtr<u8> = AtomicPtr::new(null_mut());
static FAULTS: AtomicU32 = AtomicU32::new(0);

struct Mprotect;

impl PageGuard for Mprotect {
    fn allow(&self, address: GuestAddress, size: u64, allowed: Access) {
        let bits = [libc::PROT_NONE, libc::PROT_READ, libc::PROT_READ | libc::PROT_WRITE][allowed as usize];
        let start = VIEW.load(SeqCst).wrapping_add((address.get() - BASE) as usize);
        // SAFETY: the pages lie in the view, to which there is no reference.
        assert_eq!(unsafe { libc::mprotect(start.cast(), size as usize, bits) }, 0);
    }
}

/// Takes every fault for a write, which is right for a read too.
extern "C" fn on_fault(signal: libc::c_int, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
    // SAFETY: the kernel passes the fault's details, and the GPU outlives the handler's installation.
    unsafe {
        let offset = (*info).si_addr().addr().wrapping_sub(VIEW.load(SeqCst).addr());
        let forward = || (*GPU.load(SeqCst)).forward_fault(part(offset, 0).address, 1, Access::ReadWrite);
        if offset < BYTES && matches!(forward(), Ok(true)) {
            FAULTS.fetch_add(1, SeqCst);
        } else {
            libc::signal(signal, libc::SIG_DFL);
        }
    }
}

#[test]
fn a_signal_handler_keeps_the_cpu_and_a_target_coherent() {
    let (mut machine, file) = (Machine::new(), tempfile::tempfile().unwrap());
    file.set_len(BYTES as u64).unwrap();
    let [own, cpus] = [0, 1].map(|_| memmap2::MmapRaw::map_raw(&file).unwrap());
    let texels = cpus.as_mut_ptr().cast::<f32>();
    VIEW.store(cpus.as_mut_ptr(), SeqCst);
    GPU.store(&raw mut machine.gpu, SeqCst);
    let (image, seen) = (target(&mut machine), machine.buffer(&[0f32; 4]));
    // SAFETY: each view lives as long as it is used, and the handler is taken out before the GPU goes.
    let read = unsafe {
        let [mut action, mut before]: [libc::sigaction; 2] = std::mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (on_fault as *const () as usize, libc::SA_SIGINFO);
        libc::sigaction(libc::SIGSEGV, &action, &mut before);
        let memory = HostMemory::new(NonNull::new(own.as_mut_ptr()).unwrap(), BYTES as u64, Arc::new(own));
        machine.gpu.map_host(image.memory.address, memory.with_guard(Arc::new(Mprotect))).unwrap();

        paint(&mut machine, 2.0).run();
        let read = texels.read_volatile();
        texels.add(1024).write_volatile(3.0);
        machine.copy(seen.address, image.memory.address + 4092, 16);
        machine.run();
        machine.gpu.unmap(image.memory.address, BYTES as u64).unwrap();
        libc::sigaction(libc::SIGSEGV, &before, null_mut());
        read
    };
    assert_eq!((read, FAULTS.load(SeqCst)), (2.0, 2));
    assert_eq!(machine.read::<f32>(seen), [2.0, 3.0, 2.0, 2.0]);
}
