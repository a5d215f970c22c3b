//! Replacements for the musl functions that cost the static binary the most size or time.

use std::alloc::{Layout, alloc_zeroed};
use std::ffi::{c_int, c_long, c_uint};
use std::ptr::{NonNull, null_mut};

/// musl's allocator is 8 KiB larger than this one, and keeps calling mmap and munmap during a short run.
#[global_allocator]
static ALLOCATOR: rlsf::SmallGlobalTlsf = rlsf::SmallGlobalTlsf::new();

/// musl's DNS resolver calls `calloc` and `free`.
/// Without our versions, musl's allocator would be linked in.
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

/// Returns zeros. The only caller seeds the hash table of a regular expression's group names, where
/// any seed will do. If this call could fail, std would add 6 KiB of code to read `/dev/urandom`.
#[unsafe(no_mangle)]
unsafe extern "C" fn getrandom(buffer: *mut u8, length: usize, _flags: c_uint) -> isize {
    // SAFETY: the caller gives this many bytes to write to.
    unsafe { buffer.write_bytes(0, length) };
    length.min(isize::MAX as usize) as isize
}

/// The only caller is the allocator, which asks for the page size and can use any multiple of it.
#[unsafe(no_mangle)]
extern "C" fn sysconf(_name: c_int) -> c_long {
    64 << 10
}
