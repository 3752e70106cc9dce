//! Each bug is planted in a kernel that passes without it.

use crate::rig::*;

const THREADS: u32 = 64;

/// With the input 100, 101, .., `kernel` gives `expected` of each thread. With one edit, it is diagnosed.
#[track_caller]
fn plant(kernel: &str, expected: fn(u32) -> u32, (right, wrong): (&str, &str), diagnosis: &str) {
    let input: Vec<_> = (100..100 + THREADS).collect();
    assert_eq!(run(kernel, THREADS, &input), Ok((0..THREADS).map(expected).collect()));
    assert_eq!(kernel.matches(right).count(), 1);
    assert_fails(run(&kernel.replace(right, wrong), THREADS, &input), diagnosis);
}

const COPY: &str = "ld.global.u32 %r1, [%input];";

/// Each thread takes the word of the thread at the other end of the block.
const REVERSE: &str = "
    ld.global.u32 %r1, [%input];
    st.shared.u32 [%slot], %r1;
    bar.sync 0; // written
    mad.lo.s32 %r2, %r0, -8, %slot;
    ld.shared.u32 %r1, [%r2+252];
    bar.sync 0; // read
    st.shared.u32 [%slot], 0;";

const REVERSE_ASYNC: &str = "
    cp.async.ca.shared.global [%slot], [%input], 4;
    cp.async.commit_group;
    cp.async.commit_group; // empty
    cp.async.wait_group 1; bar.sync 0;
    mad.lo.s32 %r2, %r0, -8, %slot;
    ld.shared.u32 %r1, [%r2+252];";

fn same(thread: u32) -> u32 {
    100 + thread
}

fn reversed(thread: u32) -> u32 {
    100 + THREADS - 1 - thread
}

fn neighbour(thread: u32) -> u32 {
    100 + (thread ^ 1)
}

#[test]
fn an_overrun() {
    let whole = "test, block 0, line 16 `ld.global.u32 %r1, [%input+4]`: \
        thread 63: 4 bytes at offset 256 are out of bounds of an allocation of 256";
    plant(COPY, same, ("%input", "%input+4"), whole);
    plant(COPY, same, ("%input", "%input+-4"), "thread 0: 4 bytes at offset -4 are out of bounds");
    let store = "ld.global.u32 %r1, [%input]; st.u32 [%output], 0;";
    plant(store, same, ("%output", "%output+4"), "thread 63: 4 bytes at offset 256 are out of bounds");
    plant(REVERSE, reversed, ("+252", "+256"), "out of bounds of shared memory");
    let local = ".local .align 4 .b8 depot[8]; st.local.u32 [depot+4], %r0; ld.local.u32 %r1, [depot+4];";
    plant(local, |thread| thread, ("depot[8]", "depot[7]"), "out of bounds of Local memory");
}

#[test]
fn a_misaligned_load() {
    plant(COPY, same, ("%input", "%input+2"), "misaligned for 4 bytes");
    plant(COPY, same, ("u32 %r1", "v2.u32 {%r1, %r2}"), "misaligned for 8 bytes");
    plant(REVERSE, reversed, ("+252", "+251"), "misaligned for 4 bytes");
}

#[test]
fn a_missing_barrier() {
    // The first warp runs ahead, so it finds a byte that the second has yet to write.
    plant(REVERSE, reversed, ("bar.sync 0; // written", ""), "is uninitialised");
    let cleared = format!("st.shared.u32 [%slot], 0; bar.sync 0; {REVERSE}");
    plant(&cleared, reversed, ("bar.sync 0; // written", ""), "a race: thread 31 read");
    plant(REVERSE, reversed, ("bar.sync 0; // read", ""), "a race: thread 31 wrote");
    plant(REVERSE, reversed, ("bar.sync 0; // read", "bar.warp.sync -1;"), "a race");
}

/// Words are written and then read 16 bytes at a time, and last written again.
#[test]
fn a_fault_in_part_of_a_wide_access() {
    let kernel = "st.shared.u32 [%slot], %r0; bar.sync 0; // written
        and.b32 %r2, %slot, -16; ld.shared.v4.u32 {%r4, %r5, %r6, %r1}, [%r2]; bar.sync 0; // read
        st.shared.u32 [%slot], 0;";
    let last_of_four = |thread| thread | 3;
    plant(kernel, last_of_four, ("bar.sync 0; // written", ""), "thread 0: a race: thread 1 wrote");
    plant(kernel, last_of_four, ("bar.sync 0; // read", ""), "thread 0: a race: several threads read");
    plant(kernel, last_of_four, ("u32 [%slot], %r0", "u16 [%slot], %r0"), "is uninitialised");
}

#[test]
fn a_missing_warp_barrier() {
    let kernel = "ld.global.u32 %r1, [%input]; st.shared.u32 [%slot], %r1; bar.warp.sync -1;
        xor.b32 %r2, %slot, 4; ld.shared.u32 %r1, [%r2];";
    plant(kernel, neighbour, ("bar.warp.sync -1;", ""), "thread 0: a race: thread 1 wrote");
}

#[test]
fn a_race_between_writes() {
    let kernel = "st.shared.u32 [tile], 7; bar.sync 0; ld.shared.u32 %r1, [tile];";
    plant(kernel, |_| 7, ("7", "%r0"), "thread 1: a race: thread 0 wrote");
}

#[test]
fn a_barrier_that_some_threads_miss() {
    let kernel = "mov.u32 %r1, 1; setp.lt.u32 %p1, %r0, 64; @%p1 bar.sync 0; bar.sync 0;";
    plant(kernel, |_| 1, ("64", "40"), "thread 40 misses the barrier");
}

#[test]
fn an_uninitialised_read() {
    plant(COPY, same, ("%input", "%output"), "byte 0 of an allocation of 256 is uninitialised");
    plant(
        REVERSE,
        reversed,
        ("st.shared.u32 [%slot], %r1", "st.shared.u16 [%slot], %r1"),
        "is uninitialised",
    );
}

#[test]
fn a_missing_wait_for_an_asynchronous_copy() {
    for edit in
        [("cp.async.wait_group 1;", ""), ("group 1", "group 2"), ("cp.async.commit_group; // empty", "")]
    {
        plant(REVERSE_ASYNC, reversed, edit, "awaits a cp.async");
    }
    let barrier_first = ("cp.async.wait_group 1; bar.sync 0;", "bar.sync 0; cp.async.wait_group 1;");
    plant(REVERSE_ASYNC, reversed, barrier_first, "awaits a cp.async");
    let in_warp =
        REVERSE_ASYNC.replace("mad.lo.s32 %r2, %r0, -8, %slot", "xor.b32 %r2, %slot, 4").replace("+252", "");
    plant(&in_warp, neighbour, ("bar.sync 0;", ""), "a race: thread 1 wrote");
}

#[test]
fn a_shuffle_with_absent_lanes() {
    let kernel = "ld.global.u32 %r1, [%input]; setp.eq.u32 %p1, %r0, 99; @%p1 bra END;
        shfl.sync.bfly.b32 %r1|%p2, %r1, 1, 31, -1; END:";
    plant(kernel, neighbour, ("99", "33"), "lanes of warp 1 are absent: only 0xfffffffd arrive");
}

#[test]
fn an_unknown_opcode_modifier_or_register() {
    let kernel = "add.s32 %r1, %r0, 100;";
    for edit in [("add", "sad"), ("add", "add.sat"), ("s32", "s24"), ("%r0", "%clock"), ("100", "100, 1")] {
        plant(
            kernel,
            same,
            edit,
            &format!("`{}` is unknown", kernel.replace(edit.0, edit.1).trim_end_matches(';')),
        );
    }
}
