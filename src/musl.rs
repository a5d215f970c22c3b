//! The functions of the C library that the static binary replaces, since they cost it the most.

use std::alloc::{Layout, alloc_zeroed};
use std::ffi::{c_int, c_long, c_uint};
use std::ptr::{NonNull, null_mut};

/// musl's allocator is 8 KiB larger, and maps and unmaps pages all through a short run.
#[global_allocator]
static ALLOCATOR: rlsf::SmallGlobalTlsf = rlsf::SmallGlobalTlsf::new();

/// musl's resolver calls this and `free`, and would otherwise bring the other allocator back.
#[unsafe(no_mangle)]
extern "C" fn calloc(count: usize, size: usize) -> *mut u8 {
    let layout =
        count.checked_mul(size).and_then(|size| Layout::from_size_align(size.max(1), 16).ok());
    // SAFETY: the size is not zero.
    layout.map_or(null_mut(), |layout| unsafe { alloc_zeroed(layout) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn free(memory: *mut u8) {
    if let Some(memory) = NonNull::new(memory) {
        // SAFETY: musl frees only what `calloc` gave it.
        unsafe { rlsf::CAlloc::deallocate(&ALLOCATOR, memory) }
    }
}

/// Its one caller seeds the hash table in which a regular expression keeps the names of its groups,
/// where any seed will do. If this could fail, std would bring 6 KiB for reading `/dev/urandom`.
#[unsafe(no_mangle)]
unsafe extern "C" fn getrandom(buffer: *mut u8, length: usize, _flags: c_uint) -> isize {
    // SAFETY: the caller gives this many bytes to write to.
    unsafe { buffer.write_bytes(0, length) };
    length.min(isize::MAX as usize) as isize
}

/// Its one caller is the allocator, which asks for the size of a page and can use any multiple of it.
#[unsafe(no_mangle)]
extern "C" fn sysconf(_name: c_int) -> c_long {
    64 << 10
}
