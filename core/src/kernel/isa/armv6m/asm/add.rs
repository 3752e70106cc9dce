//! Int8 addition as `nest::add` defines it, with the high word of a product from four short ones: about 40 cycles an element.
//!
//! ```text
//! r0 index, up to zero    r3-r6 the sum's halves and their products    r8 table            r10 the cross terms' offset
//! r1, r2 the inputs' ends r7 the mantissa's top half                   r9 its bottom half  r11 addend  r12 shift  lr output's end
//! ```

/// Rounds the product, and moves the sum of its cross terms, from `-2^29` to `5 * 2^29`, into the range of an `i32`.
const CROSS_OFFSET: i32 = (1 << 15) - (1 << 30);

/// The routine loads these in order.
#[repr(C)]
pub(crate) struct Frame {
    table: *const [i32; 256],
    bottom: i32,
    cross_offset: i32,
    addend: i32,
    shift: u32,
    output_end: *mut i8,
    first: isize,
    input_ends: [*const i8; 2],
    top: i32,
}

impl Frame {
    /// `inputs` are the coarse line and the fine one. `addend` is what the high word gets before its shift.
    #[inline(always)]
    pub(crate) fn new(
        (inputs, output, len): ([*const i8; 2], *mut i8, usize),
        table: &[i32; 256],
        [mantissa, addend]: [i32; 2],
        shift: u32,
    ) -> Self {
        Self {
            table,
            bottom: mantissa & 0xffff,
            cross_offset: CROSS_OFFSET,
            // The routine adds one unless the sum is negative.
            addend: addend + (1 << 14) - 1,
            shift,
            output_end: output.wrapping_add(len),
            first: (len as isize).wrapping_neg(),
            input_ends: inputs.map(|input| input.wrapping_add(len)),
            top: mantissa >> 16,
        }
    }
}

/// # Safety
/// The frame's length is not zero, and all three lines have so many adjacent bytes.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn add<const COARSE: i32, const HEADROOM: u32>(frame: &Frame) {
    core::arch::naked_asm!(
        save!(),
        "ldm r0!, {{r1-r6}}
        mov r8, r1; mov r9, r2; mov r10, r3; mov r11, r4; mov r12, r5; mov lr, r6
        ldm r0, {{r0, r1, r2, r7}}
    2:  ldrb r3, [r2, r0]
        lsls r3, r3, #2
        add r3, r8
        ldr r3, [r3]
        ldrsb r4, [r1, r0]
        lsls r4, r4, #{HEADROOM}
        .if {COARSE} > 0; adds r3, r3, r4; .else; subs r3, r3, r4; .endif
        uxth r4, r3
        asrs r3, r3, #16
        mov r5, r9; muls r5, r4, r5
        mov r6, r9; muls r6, r3, r6
        muls r4, r7, r4
        muls r3, r7, r3
        lsrs r5, r5, #16
        adds r4, r4, r5
        adds r4, r4, r6
        add r4, r10
        asrs r4, r4, #16
        cmp r10, r3
        adcs r3, r4
        add r3, r11
        mov r4, r12
        asrs r3, r4
        mov r5, lr
        sxtb r4, r3
        cmp r4, r3
        bne 3f
        strb r3, [r5, r0]
        adds r0, #1
        bne 2b
        b 4f
    3:  asrs r3, r3, #31
        movs r4, #127
        eors r3, r4
        strb r3, [r5, r0]
        adds r0, #1
        bne 2b
    4:",
        restore!(),
        "pop {{pc}}",
        COARSE = const COARSE,
        HEADROOM = const HEADROOM,
    )
}
