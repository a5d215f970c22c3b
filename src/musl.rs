//! Replacements for the musl functions that cost the static binary the most size or time.

use std::alloc::{GlobalAlloc, Layout};
use std::ffi::{CStr, c_char, c_int, c_long, c_uint};
use std::ptr::{NonNull, null, null_mut};

use libc::{MAP_ANONYMOUS, MAP_FAILED, MAP_PRIVATE, PROT_READ, PROT_WRITE};

/// musl's allocator is 8 KiB larger than this one, and keeps calling mmap and munmap during a short run.
static HEAP: rlsf::SmallGlobalTlsf = rlsf::SmallGlobalTlsf::new();

/// `HEAP` never returns memory to the kernel, so each buffer that a growing `Vec` leaves behind would
/// stay resident. Blocks of this size or more therefore get a mapping of their own.
const LARGE: usize = 32 << 10;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

struct Allocator;

// SAFETY: a block's size decides where it comes from and where it goes back to. A mapping is aligned
// to a page, which is more than any type here asks for.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let (rights, kind) = (PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);
        // SAFETY: the caller's promises are passed on, and a new mapping replaces no other.
        unsafe {
            if layout.size() < LARGE {
                return HEAP.alloc(layout);
            }
            let block = libc::mmap(null_mut(), layout.size(), rights, kind, -1, 0);
            if block == MAP_FAILED { null_mut() } else { block.cast() }
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: `alloc` gave this block for this layout.
        unsafe {
            if layout.size() < LARGE {
                HEAP.dealloc(block, layout);
            } else {
                libc::munmap(block.cast(), layout.size());
            }
        }
    }
}

/// musl's DNS resolver calls `calloc` and `free`.
/// Without our versions, musl's allocator would be linked in.
#[unsafe(no_mangle)]
extern "C" fn calloc(count: usize, size: usize) -> *mut u8 {
    let layout =
        count.checked_mul(size).and_then(|size| Layout::from_size_align(size.max(1), 16).ok());
    // SAFETY: the size is not zero.
    layout.map_or(null_mut(), |layout| unsafe { HEAP.alloc_zeroed(layout) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn free(memory: *mut u8) {
    if let Some(memory) = NonNull::new(memory) {
        // SAFETY: musl frees only what `calloc` gave it.
        unsafe { rlsf::CAlloc::deallocate(&HEAP, memory) }
    }
}

/// musl's version is 1 KiB larger, to be fast on long texts. Its only caller is the DNS resolver, which
/// searches short lines of `/etc/hosts` and `/etc/resolv.conf`.
#[unsafe(no_mangle)]
unsafe extern "C" fn strstr(text: *const c_char, part: *const c_char) -> *const c_char {
    // SAFETY: the caller gives two C strings.
    let (bytes, part) =
        unsafe { (CStr::from_ptr(text).to_bytes(), CStr::from_ptr(part).to_bytes()) };
    let start = (0..=bytes.len()).find(|&at| bytes[at..].starts_with(part));
    start.map_or(null(), |at| text.wrapping_add(at))
}

/// The only caller is the DNS resolver, which counts a host name's characters to see that they are valid.
/// We never leave the C locale, in which each byte is a character, so musl's UTF-8 decoder is not needed.
#[unsafe(no_mangle)]
unsafe extern "C" fn mbstowcs(_wide: *mut u32, text: *const c_char, _room: usize) -> usize {
    // SAFETY: the caller gives a C string.
    unsafe { CStr::from_ptr(text) }.count_bytes()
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
