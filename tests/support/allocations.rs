//! Counts allocations in every thread while the whole command runs in this process.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

struct Counting;

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[allow(unsafe_code)]
// SAFETY: it only forwards to the system's allocator. The default `realloc` goes through `alloc`.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Relaxed);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// The long timeout keeps a busy machine from being taken for a stuck device, which starts a thread.
pub fn in_cycles(arguments: &str, cycles: usize) -> usize {
    let line = format!("{arguments} --timeout 60m --interval 0.0001 --count {cycles}");
    let words: Vec<&[u8]> = line.split(' ').map(str::as_bytes).collect();
    let before = ALLOCATIONS.load(Relaxed);
    assert_eq!(hpc_textfile::run(&words), 0);
    ALLOCATIONS.load(Relaxed) - before
}
