//! Fills and copies, which the compiler would turn into calls or unroll.

use core::arch::asm;

/// Sets every element, of one byte or four, to `value`.
#[inline(always)]
pub(crate) fn fill<T: bytemuck::Pod + Into<i32>>(elements: &mut [T], value: T) {
    const { assert!(matches!(size_of::<T>(), 1 | 4)) };
    // SAFETY: the loop is predicated to the slice's bytes, and any bytes make a `T`.
    unsafe {
        asm!(
            ".cpu cortex-m55",
            "vdup.{bits} q0, {value}",
            "wlstp.8 lr, {len}, 3f",
            "2:",
            "vstrb.8 q0, [{to}], #16",
            "letp lr, 2b",
            "3:",
            bits = const 8 * size_of::<T>(),
            value = in(reg) value.into(),
            len = in(reg) size_of_val(elements),
            to = inout(reg) elements.as_mut_ptr() => _,
            out("lr") _, out("d0") _, out("d1") _,
            options(nostack),
        );
    }
}

/// Copies `len` elements at any alignment, in far less time than a call of `memcpy`.
///
/// # Safety
/// As `copy_nonoverlapping`.
#[inline(always)]
pub(crate) unsafe fn copy<T>(from: *const T, to: *mut T, len: usize) {
    // SAFETY: the loop is predicated to the bytes that both sides have.
    unsafe {
        asm!(
            ".cpu cortex-m55",
            "wlstp.8 lr, {len}, 3f",
            "2:",
            "vldrb.u8 q0, [{from}], #16",
            "vstrb.8 q0, [{to}], #16",
            "letp lr, 2b",
            "3:",
            len = in(reg) len * size_of::<T>(),
            from = inout(reg) from => _,
            to = inout(reg) to => _,
            out("lr") _, out("d0") _, out("d1") _,
            options(nostack),
        );
    }
}

/// Sets the words to `first`, `first + step` and so on.
#[inline(always)]
pub(crate) fn ramp(words: &mut [i32], first: i32, step: i32) {
    // SAFETY: the loop stores once for each word of the slice.
    unsafe {
        asm!(
            ".cpu cortex-m55",
            "wls lr, {len}, 3f",
            "2:",
            "str {value}, [{to}], #4",
            "add {value}, {step}",
            "le lr, 2b",
            "3:",
            len = in(reg) words.len(),
            step = in(reg) step,
            value = inout(reg) first => _,
            to = inout(reg) words.as_mut_ptr() => _,
            out("lr") _,
            options(nostack),
        );
    }
}
