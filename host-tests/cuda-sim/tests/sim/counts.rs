//! The counters, on kernels that are short enough to count by hand.

use cuda_sim::control::{Counts, Launched, cuda_sim_controls};

use crate::rig::run;

/// What the rig puts around a body: six instructions, a store and the return.
const FRAME: u64 = 8;

fn launched(body: &str, threads: u32) -> Launched {
    run(body, threads, &[0; 256]).unwrap();
    let mut last = None;
    cuda_sim_controls(&mut |controls| last = controls.launches.last().copied());
    last.unwrap()
}

#[test]
fn an_instruction_counts_once_for_each_path_through_it() {
    let instructions = |body, threads| launched(body, threads).counts.warp_instructions;
    assert_eq!([1, 32, 33].map(|threads| instructions("", threads)), [FRAME, FRAME, 2 * FRAME]);
    assert_eq!(instructions("setp.gt.u32 %p0, %r0, 99; @%p0 add.u32 %r1, %r1, 1;", 32), FRAME + 2);
    assert_eq!(instructions("bar.sync 0; bar.warp.sync -1;", 64), 2 * (FRAME + 2));

    // The first warp takes both arms, and the second only the one that has no branch.
    let arms = "setp.ge.u32 %p0, %r0, 5; @%p0 bra ELSE;
        mov.u32 %r1, 1; bra END;
        ELSE: mov.u32 %r1, 2;
        END: shfl.sync.bfly.b32 %r1, %r1, 1, 31, -1;";
    assert_eq!(instructions(arms, 64), (FRAME + 6) + (FRAME + 4));

    // A warp loops for as long as its last lane does.
    let counted = "mov.u32 %r1, 0; AGAIN: add.u32 %r1, %r1, 1; setp.le.u32 %p0, %r1, %r0; @%p0 bra AGAIN;";
    assert_eq!(instructions(counted, 40), 2 * (FRAME + 1) + 3 * (32 + 40));
}

#[test]
fn only_the_bytes_that_threads_move_in_global_memory_count() {
    let bytes = |body| launched(body, 40).counts.global_bytes - 40 * 4;
    assert_eq!(bytes("st.shared.u32 [%slot], %r0; ld.shared.u32 %r1, [%slot];"), 0);
    assert_eq!(bytes("setp.lt.u32 %p0, %r0, 7; @%p0 ld.global.v2.u16 {%h0, %h1}, [%input];"), 7 * 4);
    assert_eq!(bytes("atom.global.add.u32 %r1, [%input], 1;"), 40 * 8);
    assert_eq!(bytes("cp.async.ca.shared.global [%slot], [%input], 4, 3;"), 40 * 3);
}

#[test]
fn a_launch_has_its_shape_and_its_products() {
    let mma = |types| {
        format!("mma.sync.aligned.{types} {{%r4, %r5, %r6, %r7}}, {{0, 0, 0, 0}}, {{0, 0}}, {{0, 0, 0, 0}};")
    };
    let body = mma("m16n8k32.row.col.s32.s8.s8.s32") + &mma("m16n8k16.row.col.f32.f16.f16.f32");
    let Launched { kernel, blocks, threads, shared_bytes, counts, .. } = launched(&body, 64);
    assert_eq!((kernel, blocks, threads, shared_bytes), ("test", 1, 64, 256));
    let mma_macs = 2 * (16 * 8 * 32 + 16 * 8 * 16);
    assert_eq!(counts, Counts { warp_instructions: 2 * (FRAME + 2), global_bytes: 256, mma: 4, mma_macs });
}
