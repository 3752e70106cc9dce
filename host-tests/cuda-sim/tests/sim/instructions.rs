//! What instructions compute, and that the shipped kernels use no others.

use std::fs;

use crate::rig::*;

#[test]
fn every_shipped_kernel_compiles() {
    let (rig, mut compiled, mut refused) = (Rig::new(0), 0, Vec::new());
    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../offload-cuda/ptx")).unwrap() {
        let text = fs::read_to_string(file.unwrap().path()).unwrap();
        let module = rig.load(&text).unwrap();
        for entry in text.split(".entry ").skip(1) {
            match rig.function(module, entry.split_once('(').unwrap().0) {
                Ok(_) => compiled += 1,
                Err(why) => refused.push(why),
            }
        }
    }
    assert!(compiled > 0 && refused.is_empty(), "{compiled} compiled, but not {refused:#?}");
}

#[test]
fn corner_cases_are_as_the_manual_defines_them() {
    for (body, expected) in [
        ("shr.s32 %r1, -8, 40;", u32::MAX),
        ("shl.b32 %r1, 1, 32;", 0),
        ("mul.hi.s32 %r1, -2, 0x40000000;", u32::MAX),
        ("mul.hi.u32 %r1, -2, 0x40000000;", 0x3fff_ffff),
        ("bfe.s32 %r1, 0x1280, 4, 4;", -8i32 as u32),
        ("bfe.u32 %r1, 0x81000000, 28, 8;", 8),
        ("bfi.b32 %r1, 0x1ab, -1, 8, 8;", 0xffff_abff),
        ("prmt.b32 %r1, 0x03028100, 0x07060504, 0x9172;", 0xff81_0702),
        ("shf.l.wrap.b32 %r1, 0xab000000, 0xcd, 40;", 0xcdab),
        ("dp4a.s32.s32 %r1, 0x80ff0201, 0x80030405, 10;", 16384 - 3 + 8 + 5 + 10),
        ("dp2a.lo.s32.s32 %r1, 0xffff0100, 0x0504fe03, 10;", 768 + 2 + 10),
        ("dp2a.hi.s32.s32 %r1, 0xffff0100, 0x0504fe03, 10;", 1024 - 5 + 10),
        ("cvt.s32.s8 %r1, 0x180;", -128i32 as u32),
        ("cvt.sat.s8.s32 %r1, 300;", 127),
        ("cvt.rni.s32.f32 %r1, 0f40200000;", 2),
        ("cvt.rzi.s32.f32 %r1, 0f7F800000;", 0x7fff_ffff),
        ("cvt.rzi.s32.f32 %r1, 0f7FC00000;", 0),
        ("min.f32 %r1, 0f00000000, 0f80000000;", 0x8000_0000),
        ("max.f32 %r1, 0f3F800000, 0f7FC00000;", 0x3f80_0000),
        ("max.NaN.f32 %r1, 0f3F800000, 0f7FC00000;", 0x7fff_ffff),
        ("min.NaN.f32 %r1, 0f00000000, 0f80000000;", 0x8000_0000),
        ("cvt.pack.sat.s8.s32.b32 %r1, 300, -2, 0x12345678;", 0x5678_7ffe),
        ("cvt.rn.f16x2.f32 %r1, 0f3F800000, 0fC0000000;", 0x3c00_c000),
        ("sub.rn.f32 %r1, 0f7F800000, 0f7F800000;", 0x7fff_ffff),
        // The result is a hair's breadth from 1 or -1.
        ("fma.rm.f32 %r1, 0f80000001, 0f3F800000, 0f3F800000;", 0x3f7f_ffff),
        ("add.rz.f32 %r1, 0fBF800000, 0f00000001;", 0xbf7f_ffff),
        ("add.rz.f32 %r1, 0fBF800000, 0f80000001;", 0xbf80_0000),
        ("{ .reg .b16 low, high; mov.b32 {low, high}, 0x12345678; mov.b32 %r1, {high, low}; }", 0x5678_1234),
        (
            "atom.global.cas.b32 %r2, [%input], 5, 6; atom.add.u32 %r1, [%input], %r2; ld.u32 %r1, [%input];",
            11,
        ),
        (
            "cp.async.ca.shared.global [tile], [%input], 4, 0; cp.async.commit_group; cp.async.wait_group 0;
            mov.u64 %rd1, tile; cvta.shared.u64 %rd1, %rd1; ld.u32 %r1, [%rd1];",
            0,
        ),
    ] {
        assert_eq!(run(body, 1, &[5]), Ok(vec![expected]), "{body}");
    }
}

#[test]
fn halves_round_to_nearest_and_ties_to_even() {
    let tiny = 2f32.powi(-24);
    for (value, half, back) in [
        (-1.5, 0xbe00, -1.5),
        (2049.0, 0x6800, 2048.0),
        (2051.0, 0x6802, 2052.0),
        (4095.0, 0x6c00, 4096.0),
        (65519.0, 0x7bff, 65504.0),
        (65520.0, 0x7c00, f32::INFINITY),
        (f32::NEG_INFINITY, 0xfc00, f32::NEG_INFINITY),
        (0.5 * tiny, 0, 0.0),
        (1.5 * tiny, 2, 2.0 * tiny),
        (1023.5 * tiny, 0x400, 1024.0 * tiny),
    ] {
        let narrow = |then| {
            run(&format!("ld.f32 %r2, [%input]; cvt.rn.f16.f32 %h1, %r2; {then}"), 1, &[value.to_bits()])
        };
        assert_eq!(narrow("cvt.u32.u16 %r1, %h1;"), Ok(vec![half]), "{value}");
        assert_eq!(narrow("cvt.f32.f16 %r1, %h1;"), Ok(vec![f32::to_bits(back)]), "{value}");
    }
}

#[test]
fn lanes_that_part_meet_again_at_a_shuffle() {
    // The loop lies after the shuffle, and each lane goes round it a different number of times.
    let body = "mov.u32 %r1, 0; mov.u32 %r2, %r0;
        TEST: setp.ne.u32 %p1, %r2, 0; @%p1 bra LOOP;
        shfl.sync.down.b32 %r1, %r1, 1, 0x181f, -1; bra.uni END;
        LOOP: add.u32 %r1, %r1, %r2; sub.u32 %r2, %r2, 1; bra.uni TEST;
        END:";
    let expected = (0..64).map(|thread| (0..=(thread + 1).min(thread | 7)).sum());
    assert_eq!(run(body, 64, &[0]), Ok(expected.collect()));
}

/// Multiplies as kernels do, `ldmatrix` and then `mma`, and gives D by rows. A is 16 rows of 32 bytes, and
/// each lane of the first 16 gives the address of 16 bytes of B.
fn multiply(a: &[u8], b: &[u8], load_b: &str, mma: &str) -> Vec<u32> {
    let input: Vec<_> = [a, b].concat().as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let stage = (0..6).map(|i| format!("ld.u32 %r3, [%input+{0}]; st.shared.u32 [%r2+{0}], %r3;", 128 * i));
    let stage: String = stage.collect();
    let registers = [12, 13, 14, 15].map(|result| {
        let body = format!(
            ".shared .align 16 .b8 both[768]; mad.lo.u32 %r2, %r0, 4, both; {stage} bar.sync 0;
            rem.u32 %r2, %r0, 16; div.u32 %r3, %r0, 16; mad.lo.u32 %r3, %r2, 2, %r3; mad.lo.u32 %r3, %r3, 16, both;
            ldmatrix.sync.aligned.m8n8.x4.shared.b16 {{%r4, %r5, %r6, %r7}}, [%r3];
            mad.lo.u32 %r3, %r2, 16, both;
            ldmatrix.sync.aligned.m8n8.{load_b}.shared.b16 {{%r8, %r9}}, [%r3+512];
            mma.sync.aligned.{mma} {{%r12, %r13, %r14, %r15}}, {{%r4, %r5, %r6, %r7}}, {{%r8, %r9}}, {{0, 0, 0, 0}};
            mov.b32 %r1, %r{result};"
        );
        run(&body, 32, &input).unwrap()
    });
    // CUTLASS's `SM80_16x8_Row` gives the column-major index of each lane's each register.
    let mut product = vec![0; 128];
    for (register, lane) in (0..4).flat_map(|register| (0..32).map(move |lane| (register, lane))) {
        let index = lane % 4 * 32 + lane / 4 + register % 2 * 16 + register / 2 * 8;
        product[index % 16 * 8 + index / 16] = registers[register][lane];
    }
    product
}

#[test]
fn tensor_cores_multiply_matrices_unless_told_not_to() {
    let values = |len: usize, step: usize| (0..len).map(|i| (i * i / 3 + i * step) as u8).collect::<Vec<_>>();
    // B is the first 16 bytes of each of its 8 columns, and then the rest.
    let (a, b) = (values(512, 37), values(256, 91));
    let term = |i: usize, k: usize| {
        i32::from(a[i / 8 * 32 + k] as i8) * i32::from(b[k / 16 * 128 + i % 8 * 16 + k % 16] as i8)
    };
    let expected: Vec<_> = (0..128).map(|i| (0..32).map(|k| term(i, k)).sum::<i32>() as u32).collect();
    let integers = || multiply(&a, &b, "x2", "m16n8k32.row.col.s32.s8.s8.s32");
    assert_eq!(integers(), expected);

    // Here B is by rows, and each code stands for a number from 1 to 2.
    let halves = |codes: &[u8]| codes.iter().flat_map(|&code| [code, 0x3c]).collect::<Vec<_>>();
    let number = |code: u8| 1.0 + f64::from(code) / 1024.0;
    let dot = |i: usize| (0..16).map(|k| number(a[i / 8 * 16 + k]) * number(b[k * 8 + i % 8])).sum::<f64>();
    let floats =
        multiply(&halves(&a[..256]), &halves(&b[..128]), "x2.trans", "m16n8k16.row.col.f32.f16.f16.f32");
    assert_eq!(floats, (0..128).map(|i| (dot(i) as f32).to_bits()).collect::<Vec<_>>());

    cuda_sim::control::cuda_sim_controls(&mut |controls| controls.wrong_mma = true);
    assert_ne!(integers(), expected);
}

/// Short-lived registers share rows, and these two only seem to be so.
#[test]
fn a_register_keeps_its_value_around_a_loop() {
    let body = "mov.u32 %r2, 0;
        AGAIN: add.u32 %r5, %r2, 50; setp.eq.u32 %p1, %r5, 50;
        @%p1 mov.u32 %r3, 7;
        selp.u32 %r6, 0, %r4, %p1; add.u32 %r4, %r6, %r3; mov.u32 %r1, %r4;
        add.u32 %r7, %r2, 1; add.u32 %r8, %r7, 0; add.u32 %r9, %r8, %r7; sub.u32 %r2, %r9, %r8;
        setp.lt.u32 %p2, %r2, 3; @%p2 bra AGAIN;";
    assert_eq!(run(body, 1, &[0]), Ok(vec![21]));
}
