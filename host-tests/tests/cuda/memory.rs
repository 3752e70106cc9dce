//! Tensors on the device, and that safe code cannot race with the work on them. The stand-in runs nothing
//! until it is waited for, so a missing wait shows as old values or as a fault.

use std::{mem, thread};

use anyhow::Result;
use host_tests::cuda_sim::{self, Resources};
use tensorlet::op::{Binary, Unary};
use tensorlet::{Array, Backend, Layout, Tensor};
use tensorlet_cuda::{Cuda, DeviceTensor, Error, MappedTensor, ReadOnlyTensor};

use crate::{kernels_of, orin};

#[test]
fn views_copy_nothing() -> Result<()> {
    let gpu = orin();
    let host = Array::new([[1_i16, 2, 3], [4, 5, 6]]);
    let device = gpu.to_device(&host.transpose())?;
    cuda_sim::clear_logs();
    let view = device.flip(0)?.transpose().slice(1, 1..)?.unsqueeze::<3>(0)?.broadcast([2, 2, 2])?;
    assert!(cuda_sim::calls().is_empty());
    assert_eq!(gpu.to_vec(&view)?, [2, 1, 5, 4, 2, 1, 5, 4]);
    Ok(())
}

#[test]
fn a_buffer_takes_any_layout_that_fits() -> Result<()> {
    let mut gpu = orin();
    let mut buffer = gpu.to_device(&Array::new([0_u8, 1, 2, 3, 4, 5, 6, 7, 8]))?;
    let pitched = Layout::padded_rows([2, 3], 4)?;
    assert_eq!(gpu.to_vec(&buffer.slice(0, 1..)?.with_layout(pitched)?)?, [1, 2, 3, 5, 6, 7]);
    gpu.fill(9, &mut buffer.view_mut().with_layout_mut(pitched)?)?;
    assert_eq!(gpu.to_vec(&buffer)?, [9, 9, 9, 3, 9, 9, 9, 7, 8]);
    assert_eq!(gpu.to_vec(&buffer.view().reinterpret::<i16, 1>([2])?)?, [0x0909, 0x0309]);

    assert!(buffer.slice(0, 3..)?.with_layout(pitched).is_err(), "too short");
    assert!(buffer.slice_by(0, .., 2)?.with_layout(Layout::new([2])?).is_err(), "gaps");
    assert!(buffer.view_mut().with_layout_mut(Layout::strided([2, 2], [1, 1], 0)?).is_err(), "aliased");
    Ok(())
}

#[test]
fn empty_tensors_need_no_kernel() -> Result<()> {
    let mut gpu = orin();
    let (x, mut y) =
        (gpu.to_device(&Tensor::from_slice(&[0.0_f32; 0], [0, 3])?)?, gpu.mapped::<f32, 2>([0, 3])?);
    assert!(kernels_of(&mut gpu, |gpu| gpu.unary(Unary::Neg, &x, &mut y).unwrap()).is_empty());
    assert!(gpu.to_vec(&x)?.is_empty() && gpu.host_slice(&mut y)?.is_empty());
    Ok(())
}

#[test]
fn kernels_work_in_mapped_memory_with_no_copy() -> Result<()> {
    let mut gpu = orin();
    let (mut frame, mut floats) = (gpu.mapped::<u8, 2>([2, 2])?, gpu.mapped::<f32, 2>([2, 2])?);
    cuda_sim::clear_logs();
    gpu.host_view(&mut frame)?[[0, 1]] = 200;
    gpu.cast(&frame.transpose(), &mut floats)?;
    // The cast is still queued, and must see the frame as it was.
    gpu.host_slice(&mut frame)?.fill(1);
    assert_eq!(gpu.host_slice(&mut floats)?, [0.0, 0.0, 200.0, 0.0]);
    assert!(!cuda_sim::calls().keys().any(|call| call.contains("Memcpy")));
    Ok(())
}

#[test]
fn a_mapped_tensor_waits_for_everything_if_its_event_failed() -> Result<()> {
    let mut gpu = orin();
    let mut mapped = gpu.mapped::<i32, 1>([2])?;
    cuda_sim::fail_next("cuEventRecord", cuda_sim::code::UNKNOWN);
    assert!(gpu.fill(3, &mut mapped).is_err());
    assert_eq!(gpu.host_slice(&mut mapped)?, [3, 3]);
    Ok(())
}

#[test]
fn anything_may_be_dropped_while_work_is_queued() -> Result<()> {
    let mut gpu = orin();
    let (x, mut mapped) = (gpu.to_device(&Array::new([1, 2]))?, gpu.mapped::<i32, 1>([2])?);
    let mut y = gpu.mapped::<i32, 1>([2])?;
    gpu.host_slice(&mut mapped)?.fill(10);
    gpu.binary(Binary::Add, &x, &mapped, &mut y)?;
    drop(mapped);
    gpu.binary_in_place(Binary::Add, &mut y, &x)?;
    drop(x);
    gpu.unary_in_place(Unary::Neg, &mut y)?;
    drop(gpu);
    assert_eq!(orin().host_slice(&mut y)?, [-12, -14]);
    drop(y);
    assert_eq!((cuda_sim::resources(), cuda_sim::last_fault()), (Resources::default(), None));
    Ok(())
}

#[test]
fn nothing_is_released_unless_its_work_is_known_to_be_over() -> Result<()> {
    let mut owner = orin();
    // SAFETY: `owner` keeps its stream to the end.
    let mut guest = unsafe { Cuda::with_stream(0, owner.stream()) }?;
    let (indices, mut picked) = (guest.zeros::<i32, 1>([2])?, guest.mapped::<i32, 1>([2])?);
    guest.gather(0, &indices, &indices, &mut picked)?;
    cuda_sim::clear_logs();
    cuda_sim::fail_every("cuStreamSynchronize", cuda_sim::code::STREAM_CAPTURE_UNSUPPORTED);
    drop((indices, picked, guest));
    assert_eq!(cuda_sim::stop_failing(), Some("cuStreamSynchronize"));
    owner.sync()?;
    assert_eq!(cuda_sim::kernels(), ["gather"]);
    Ok(())
}

#[test]
fn forgetting_only_leaks() -> Result<()> {
    let mut gpu = orin();
    let (x, mut y) = (gpu.to_device(&Array::new([1, 2]))?, gpu.mapped::<i32, 1>([2])?);
    let mut clone = gpu.clone();
    clone.copy(&x, &mut y)?;
    mem::forget((x, clone));
    assert_eq!(gpu.host_slice(&mut y)?, [1, 2]);
    gpu.sync()?;
    assert_eq!(cuda_sim::last_fault(), None);
    Ok(())
}

#[test]
fn threads_share_tensors_and_a_stream() -> Result<()> {
    fn crosses_threads<T: Send + Sync + 'static>() {}
    crosses_threads::<(Cuda, Error, DeviceTensor<u8, 1>, MappedTensor<u8, 1>, ReadOnlyTensor<u8, 1>)>();

    let gpu = orin();
    let (x, mut y) = (gpu.to_device(&Array::new([1, 2, 3, 4]))?, gpu.zeros::<i32, 1>([4])?);
    let (left, right) = y.view_mut().split_at(0, 2)?;
    thread::scope(|scope| {
        for (mut half, start) in [(left, 2), (right, 0)] {
            let (mut gpu, x) = (gpu.clone(), &x);
            scope.spawn(move || gpu.copy(&x.slice(0, start..start + 2).unwrap(), &mut half).unwrap());
        }
    });
    assert_eq!(gpu.to_vec(&y)?, [3, 4, 1, 2]);
    Ok(())
}
