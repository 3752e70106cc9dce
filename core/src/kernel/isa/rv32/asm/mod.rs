//! The assembly. Cycle counts are for a core where an instruction takes one, and a taken branch two.

/// Joins lines of assembly, each given in pieces.
macro_rules! lines {
    ($([$($piece:expr),+])+) => { concat!($($($piece,)+ "\n",)+) };
}

/// Takes `$bytes` of stack, and saves registers in the first [`SAVED`] of them.
macro_rules! enter {
    ($bytes:literal) => {
        lines! {
            [".option push"]
            [".option arch, +m"] // A naked function does not always see the target's features.
            [".if {COMPRESSED}; .option arch, +c; .endif"]
            ["addi sp, sp, -", $bytes]
            [".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11"]
            [r"sw s\n, 4 * \n(sp)"]
            [".endr"]
            ["sw ra, 48(sp)"]
        }
    };
}

/// Undoes `enter`, and ends the routine's text.
macro_rules! leave {
    ($bytes:literal) => {
        lines! {
            [".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11"]
            [r"lw s\n, 4 * \n(sp)"]
            [".endr"]
            ["lw ra, 48(sp)"]
            ["addi sp, sp, ", $bytes]
            ["ret"]
            [".option pop"]
        }
    };
}

/// Requantises and stores `$acc`, as `scaling` derives it. t0 and t1 hold the lowest and the highest output,
/// and t3 to t5 the mantissa, the addend and the whole shift. `$relu` says that the zero point is the lowest output.
/// It uses the labels 4 to 6.
macro_rules! requantize {
    ($relu:literal, $acc:literal, $output:literal, $lane:literal) => {
        lines! {
            [".if ", $relu]
            ["sb t0, ", $lane, "(", $output, ")"]
            ["blez ", $acc, ", 6f"]
            [".endif"]
            [".if {ACC_SHIFT}; slli ", $acc, ", ", $acc, ", {ACC_SHIFT}; .endif"]
            ["mulh ", $acc, ", ", $acc, ", t3"]
            [".if ", $relu, " == 0"]
            ["bgez ", $acc, ", 4f; addi ", $acc, ", ", $acc, ", -2; 4:"]
            [".endif"]
            ["add ", $acc, ", ", $acc, ", t4"]
            ["sra ", $acc, ", ", $acc, ", t5"]
            [".if ", $relu, " == 0"]
            ["bge ", $acc, ", t0, 4f; mv ", $acc, ", t0; 4:"]
            [".endif"]
            ["ble ", $acc, ", t1, 5f; mv ", $acc, ", t1; 5:"]
            ["sb ", $acc, ", ", $lane, "(", $output, "); 6:"]
        }
    };
}

/// Expands `$step` with the number and the four accumulators of each lane of a tile of four by four.
macro_rules! each_lane {
    ($step:ident) => {
        lines! {
            [$step!(0, "s0", "s1", "s2", "s3")]
            [$step!(1, "s4", "s5", "s6", "s7")]
            [$step!(2, "s8", "s9", "s10", "s11")]
            [$step!(3, "a6", "a7", "t6", "ra")]
        }
    };
}

/// Adds the products of t0 to t3 by the weight in a5 to four accumulators, and runs `$load` for the next weight. No
/// product is added straight after its multiply, nor a weight used straight after its load.
macro_rules! multiply_four {
    ($a:literal, $b:literal, $c:literal, $d:literal, $($load:expr),+) => {
        lines! {
            ["mul t4, t0, a5; mul t5, t1, a5"]
            ["add ", $a, ", ", $a, ", t4; add ", $b, ", ", $b, ", t5"]
            ["mul t4, t2, a5; mul t5, t3, a5"]
            [$($load),+]
            ["add ", $c, ", ", $c, ", t4; add ", $d, ", ", $d, ", t5"]
        }
    };
}

pub(super) mod pairs;
pub(super) mod slide;
pub(super) mod tile;
pub(super) mod winograd;

/// The bytes of saved registers at the stack pointer.
const SAVED: usize = 13 * 4;

/// Whether the target has the two-byte instructions.
const COMPRESSED: u8 = cfg!(target_feature = "c") as u8;
