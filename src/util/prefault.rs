//! An allocator that has the kernel map all pages of a large block in one system call.
//!
//! A run lasts about a millisecond and a page fault takes two or three microseconds. Without it, a
//! search of 7,000 pages and a site of 1,000 partitions miss the targets in `docs/figures.md`.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ops::Range;

/// A smaller block gains nothing, and a larger one is often spare capacity that is never written.
const PREFAULTED_SIZES: Range<usize> = 96 << 10..1 << 20;
const PAGE_BYTES: usize = 4096;

pub struct PrefaultAllocator;

fn prefault_block(block: *mut u8, size: usize) -> *mut u8 {
    if PREFAULTED_SIZES.contains(&size) && !block.is_null() {
        let offset = block.align_offset(PAGE_BYTES);
        let length = (size - offset) / PAGE_BYTES * PAGE_BYTES;
        // SAFETY: the range is inside the block, and the advice changes no content. It fails
        // harmlessly before Linux 5.14 and with a larger page size.
        unsafe { libc::madvise(block.add(offset).cast(), length, libc::MADV_POPULATE_WRITE) };
    }
    block
}

// SAFETY: each method passes its arguments to the system allocator and returns that result.
unsafe impl GlobalAlloc for PrefaultAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        prefault_block(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        prefault_block(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        unsafe { System.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}
