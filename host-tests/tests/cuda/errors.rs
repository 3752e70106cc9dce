//! Whatever goes wrong is an error that says what to do, and leaks nothing.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use host_tests::cuda_sim::{self, Resources, code};
use tensorlet::op::Binary;
use tensorlet::{Array, Backend, ErrorKind};
use tensorlet_compiler::{Plan, Runner};
use tensorlet_cuda::{Cuda, Error, TensorCores};

use crate::{digits, kernels_of, orin};

#[track_caller]
fn assert_says(error: &Error, advice: &str) {
    assert!(error.to_string().contains(advice), "{error}");
}

#[test]
fn each_reason_not_to_start_has_its_own_error() {
    cuda_sim::install();
    let refusal = |ordinal, advice| {
        let error = Cuda::new(ordinal).unwrap_err();
        assert_says(&error, advice);
        error
    };
    assert!(matches!(refusal(2, "use the CPU backend"), Error::OldDevice { compute_capability: (6, 2), .. }));
    assert_eq!(refusal(4, "CUDA_VISIBLE_DEVICES"), Error::NoDevice { ordinal: 4, count: 4 });
    for call in ["cuDriverGetVersion", "cuInit"] {
        cuda_sim::fail_next(call, code::STUB_LIBRARY);
        assert_eq!(refusal(0, "LD_LIBRARY_PATH"), Error::StubDriver);
    }
    cuda_sim::set_driver_version(10020);
    assert_eq!(refusal(0, "JetPack 5"), Error::OldDriver { version: (10, 2) });
    cuda_sim::set_driver_version(13000);
    assert_eq!(Cuda::new(0).unwrap().driver_version(), (13, 0));
    cuda_sim::set_device_count(0);
    assert_eq!(refusal(0, "`video` group"), Error::NoDevice { ordinal: 0, count: 0 });
    assert_eq!(cuda_sim::resources(), Resources::default());
}

#[test]
fn a_code_that_no_header_lists_is_reported_by_its_number() {
    let gpu = orin();
    for unlisted in [916, 12_345, u32::MAX] {
        cuda_sim::fail_next("cuMemAlloc_v2", unlisted);
        let error = gpu.zeros::<u8, 1>([1]).err().unwrap();
        assert!(matches!(error, Error::Driver { code, .. } if code == unlisted), "{error:?}");
        assert_says(&error, &format!("cuMemAlloc_v2 failed with an unknown error ({unlisted})"));
    }
}

#[test]
fn running_out_of_memory_is_survived() {
    let gpu = orin();
    cuda_sim::set_memory_limit(1000);
    let first = gpu.zeros::<f32, 1>([200]).unwrap();
    let wanting = Error::OutOfMemory { bytes: Some(800) };
    assert_eq!(gpu.zeros::<f32, 1>([200]).err().as_ref(), Some(&wanting));
    assert_eq!(gpu.mapped::<f32, 1>([200]).err().as_ref(), Some(&wanting));
    assert_says(&wanting, "800 bytes: drop other tensors");
    assert_eq!(gpu.zeros::<i64, 1>([1 << 61]).err(), Some(Error::OutOfMemory { bytes: None }));
    drop(first);
    assert_eq!(gpu.to_vec(&gpu.zeros::<f32, 1>([200]).unwrap()).unwrap(), [0.0; 200]);
}

#[test]
fn tensors_of_another_backend_are_refused() -> Result<()> {
    let mut gpu = orin();
    for other in [Cuda::new(0)?, Cuda::new(1)?] {
        let (mut ours, mut theirs) = (gpu.zeros::<i32, 1>([2])?, other.to_device(&Array::new([1, 2]))?);
        let outcomes = [
            gpu.copy(&theirs, &mut ours),
            gpu.copy(&ours, &mut theirs),
            gpu.write(&mut theirs, &[3, 4]),
            gpu.read(&theirs, &mut [0; 2]),
        ];
        assert_eq!(outcomes, [const { Err(Error::OtherContext) }; 4]);
        assert_eq!([gpu.to_vec(&ours)?, other.to_vec(&theirs)?], [[0, 0], [1, 2]]);

        let model = digits();
        let plan = Plan::new(&model, &gpu)?;
        let mut memory = other.zeros([plan.memory_bytes()])?;
        let refusal = Runner::new(gpu.clone(), &plan, memory.view_mut()).err().unwrap();
        assert!(refusal.to_string().contains("clones of one `Cuda`"), "{refusal}");
    }
    Ok(())
}

#[test]
fn too_many_elements_are_refused() -> Result<()> {
    let mut gpu = orin();
    let (one, mut sum) = (gpu.zeros::<f32, 2>([1, 1])?, gpu.zeros::<f32, 2>([8, 8])?);
    let long = one.broadcast([8, 1 << 31])?;
    let error = gpu.matmul(&long, &long.transpose(), &mut sum).unwrap_err();
    assert!(matches!(error, Error::TooLarge { .. }), "{error}");
    Ok(())
}

#[test]
fn a_bad_index_is_reported_once_at_the_next_wait() -> Result<()> {
    let mut gpu = orin();
    let (values, mut picked) = (gpu.to_device(&Array::new([5, 6, 7]))?, gpu.zeros::<i32, 1>([2])?);
    gpu.gather(0, &values, &gpu.to_device(&Array::new([1, 3]))?, &mut picked)?;
    let Err(Error::Invalid(error)) = gpu.sync() else { panic!("the index was accepted") };
    assert_eq!(
        (error.op(), error.kind()),
        ("gather", ErrorKind::OutOfRange { what: "index", index: 3, len: 3 })
    );
    assert_eq!(gpu.to_vec(&picked)?, [0, 0]);
    gpu.gather(0, &values, &gpu.to_device(&Array::new([1, -1]))?, &mut picked)?;
    assert_eq!(gpu.to_vec(&picked)?, [6, 7]);

    let mut mapped = gpu.mapped::<i32, 1>([1])?;
    let far = gpu.to_device(&Array::new([1_i64 << 32]))?;
    gpu.scatter(0, &values.slice(0, ..1)?, &far, &mut mapped)?;
    assert!(matches!(gpu.host_slice(&mut mapped), Err(Error::Invalid(_))));
    assert_eq!(gpu.host_slice(&mut mapped)?, [0]);
    Ok(())
}

#[test]
fn wrong_tensor_cores_are_reported_and_left_unused() -> Result<()> {
    assert_eq!(orin().tensor_cores(), &TensorCores::Used);
    assert_eq!(Cuda::new(1)?.tensor_cores(), &TensorCores::Absent);

    let sabotage: [(fn(), _); 2] = [
        (|| cuda_sim::fail_next("cuModuleLoadData", code::UNKNOWN), "cuModuleLoadData failed"),
        (|| cuda_sim::set_wrong_mma(true), "int8 product (mma_128x256) gave a wrong answer"),
    ];
    for (sabotage, report) in sabotage {
        sabotage();
        let mut gpu = orin();
        assert!(matches!(gpu.tensor_cores(), TensorCores::Failed(how) if how.contains(report)), "{gpu:?}");
        let (x, mut y) = (gpu.to_device(&Array::new([[2_i8; 16]; 16]))?, gpu.zeros::<i32, 2>([16, 16])?);
        assert_eq!(kernels_of(&mut gpu, |gpu| gpu.matmul(&x, &x, &mut y).unwrap()), ["gemm_i8"]);
        assert_eq!(gpu.to_vec(&y)?, [64; 256]);
    }
    Ok(())
}

/// As when another thread's `sync` forgets the fault between the check and the op.
#[test]
fn a_bad_index_stays_in_bounds_while_other_threads_wait() -> Result<()> {
    let mut gpu = orin();
    let (indices, mut values) = (gpu.to_device(&Array::new([1_000_000]))?, gpu.zeros::<i32, 1>([1])?);
    let (mut other, done) = (gpu.clone(), AtomicBool::new(false));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                _ = other.sync();
            }
        });
        for _ in 0..500 {
            _ = gpu.gather(0, &indices, &indices, &mut values);
            _ = gpu.scatter(0, &indices, &indices, &mut values);
        }
        done.store(true, Ordering::Relaxed);
    });
    _ = gpu.sync();
    assert_eq!(gpu.to_vec(&values)?, [0]);
    Ok(())
}

/// Uses every kind of resource, and gives what it computed.
fn everything() -> Result<Vec<i8>> {
    let (mut gpu, model) = (Cuda::new(1)?, digits());
    let plan = Plan::new(&model, &gpu)?;
    let mut memory = gpu.zeros([plan.memory_bytes()])?;
    let mut runner = Runner::new(gpu.clone(), &plan, memory.view_mut())?;
    let (mut frame, mut scores) = (gpu.mapped::<i8, 1>([64])?, gpu.zeros::<i8, 1>([10])?);
    gpu.host_slice(&mut frame)?.fill(7);
    runner.submit(&[frame.bytes()?], &mut [scores.bytes_mut()?])?;
    gpu.host_slice(&mut frame)?.fill(0);
    let (indices, mut picked) = (gpu.to_device(&Array::new([1, 4, 8]))?, gpu.zeros::<i8, 1>([3])?);
    gpu.gather(0, &scores, &indices, &mut picked)?;
    gpu.binary_in_place(Binary::Max, &mut picked, &scores.slice(0, ..3)?)?;
    Ok(gpu.to_vec(&picked)?)
}

#[test]
fn any_driver_call_may_fail() -> Result<()> {
    cuda_sim::install();
    let expected = everything()?;
    let (calls, mut refused) = (cuda_sim::calls(), 0);
    let total: usize = calls.values().sum();
    // Each runs on a thread of its own, since a failed release leaves its resource on that thread's count.
    for nth in 0..total {
        let attempt = move || {
            cuda_sim::fail_nth_call(nth, code::UNKNOWN);
            (everything(), cuda_sim::stop_failing().unwrap(), cuda_sim::resources(), cuda_sim::last_fault())
        };
        let (outcome, call, left, fault) = std::thread::spawn(attempt).join().unwrap();
        match outcome {
            // Only what is released has nobody to tell.
            Ok(got) => assert_eq!(got, expected, "call {nth}, {call}"),
            Err(error) => {
                assert!(error.to_string().contains(call), "call {nth}, {call}: {error}");
                assert_eq!((left, fault), (Resources::default(), None), "call {nth}, {call}");
                refused += 1;
            }
        }
    }
    assert!(refused > total / 2 && calls.len() >= 30, "{refused} of {total} were refused: {calls:?}");
    Ok(())
}
