//! Memory and streams of other libraries. A second `Cuda` plays the other library.

use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::thread;

use anyhow::Result;
use dlpark::DlpackFlags;
use dlpark::ffi::{DLDataTypeCode, DLDeviceType, DLManagedTensor, DLManagedTensorVersioned};
use host_tests::cuda_sim::{self, Resources};
use tensorlet::op::Unary;
use tensorlet::{Array, Backend, Cpu};
use tensorlet_compiler::{Plan, Runner, Session};
use tensorlet_cuda::{Cuda, DlPack, Error};

use crate::{digits, orin};

/// `[[1, 2, 3], [4, 5, 6]]` as another library would hand it over.
fn exported() -> Result<NonNull<DLManagedTensorVersioned>> {
    let theirs = orin();
    Ok(theirs.export(theirs.to_device(&Array::new([[1_i16, 2, 3], [4, 5, 6]]))?)?.cast())
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T, Error>, words: &str) {
    let error = outcome.err().expect("it was accepted");
    assert!(error.to_string().contains(words), "{error}");
}

#[test]
fn a_borrowed_pointer_is_used_in_place_and_never_freed() -> Result<()> {
    let (mut gpu, owner) = (orin(), exported()?);
    // SAFETY: the tensor lives until it is imported, and each borrow ends before the next.
    unsafe {
        let data = owner.as_ref().dl_tensor.data;
        cuda_sim::clear_logs();
        let mut column = gpu.borrow_mut::<i16, 1>(data.wrapping_byte_add(8), [2], [-3])?;
        gpu.unary_in_place(Unary::Neg, &mut column)?;
        drop(column);
        assert!(!cuda_sim::calls().contains_key("cuMemFree_v2"));
        assert_eq!(cuda_sim::kernels().len(), 1, "dropping waits");
        assert_eq!(gpu.to_vec(&gpu.borrow::<i16, 2>(data, [2, 2], [0, 1])?)?, [1, -2, 1, -2]);
        assert_eq!(gpu.to_vec(&gpu.borrow::<bool, 1>(data, [4], [1])?)?, [true, false, true, true]);

        assert_refused(gpu.borrow_mut::<i16, 2>(data, [2, 2], [0, 1]), "can only be read");
        assert_refused(gpu.borrow::<i16, 1>(data.wrapping_byte_add(1), [1], [1]), "not aligned");
        assert_refused(gpu.borrow::<i16, 1>(data, [7], [1]), "not all in this GPU's memory");
        assert_refused(gpu.borrow::<i16, 1>(data, [2], [isize::MIN]), "address space");
        assert_refused(gpu.borrow::<i16, 1>([0_i16].as_ptr().cast(), [1], [1]), "move it there");
        assert_refused(Cuda::new(1)?.borrow::<i16, 1>(data, [1], [1]), "move it there");
        assert_eq!(
            gpu.to_vec(&gpu.import::<i16, 2>(DlPack::Versioned(owner.cast()))?)?,
            [1, -2, 3, 4, -5, 6]
        );
    }
    drop(gpu);
    assert_eq!(cuda_sim::resources(), Resources::default());
    Ok(())
}

/// As with a camera's buffer that was given to `cuMemHostRegister`.
#[test]
fn pinned_memory_is_refused_at_an_address_that_only_the_host_can_use() -> Result<()> {
    let gpu = orin();
    let mut pinned = gpu.mapped::<u8, 1>([4])?;
    let on_host = gpu.host_slice(&mut pinned)?.as_ptr().cast();
    // SAFETY: the memory outlives the result, and nothing writes it.
    assert_refused(unsafe { gpu.borrow::<u8, 1>(on_host, [4], [1]) }, "cuMemHostGetDevicePointer");
    Ok(())
}

#[test]
fn an_empty_tensor_is_exchanged_with_a_null_address() -> Result<()> {
    let gpu = orin();
    // SAFETY: there is no element, and each export is imported once.
    unsafe {
        let backwards = gpu.borrow_mut::<f32, 2>(ptr::null_mut(), [0, 3], [3, -1])?;
        for tensor in [gpu.zeros([0, 3])?, backwards] {
            let raw = gpu.export(tensor)?;
            assert!(raw.cast::<DLManagedTensorVersioned>().as_ref().dl_tensor.data.is_null());
            let mut imported = gpu.import_mut::<f32, 2>(DlPack::Versioned(raw))?;
            assert_eq!((imported.dims(), gpu.to_vec(&imported)?), ([0, 3], vec![]));
            gpu.clone().write(&mut imported, &[])?;
        }
    }
    Ok(())
}

#[test]
fn an_export_describes_finished_work() -> Result<()> {
    let mut gpu = orin();
    let mut tensor = gpu.zeros::<tensorlet::f16, 2>([2, 3])?;
    gpu.fill(tensorlet::f16::ONE, &mut tensor)?;
    cuda_sim::clear_logs();
    let raw = gpu.export_unversioned(tensor)?;
    assert_eq!(cuda_sim::kernels().len(), 1);
    // SAFETY: it was exported as that, and is imported once.
    unsafe {
        let it = &raw.cast::<DLManagedTensor>().as_ref().dl_tensor;
        assert_eq!((it.device.device_type, it.device.device_id), (DLDeviceType::CUDA, 0));
        assert_eq!(
            (it.dtype.code, it.dtype.bits, it.dtype.lanes, it.ndim),
            (DLDataTypeCode::FLOAT, 16, 1, 2)
        );
        assert_eq!([it.shape, it.strides].map(|list| *list.cast::<[i64; 2]>()), [[2, 3], [3, 1]]);
        let theirs = orin();
        assert_eq!(
            theirs.to_vec(&theirs.import_mut::<tensorlet::f16, 2>(DlPack::Unversioned(raw))?)?,
            [tensorlet::f16::ONE; 6]
        );
    }
    drop(gpu);
    assert_eq!(cuda_sim::resources(), Resources::default());
    Ok(())
}

#[test]
fn an_import_follows_the_description_or_leaves_the_tensor_alone() -> Result<()> {
    let (gpu, raw) = (orin(), exported()?);
    let (it, pack) = (raw.as_ptr(), DlPack::Versioned(raw.cast()));
    // SAFETY: only the last import succeeds, and every description stays within the allocation.
    unsafe {
        assert_refused(gpu.import::<i32, 2>(pack), "the elements are int16, not int32");
        assert_refused(gpu.import::<i16, 3>(pack), "the rank is 2 but must be 3");
        assert_refused(Cuda::new(1)?.import::<i16, 2>(pack), "another device");
        (*it).version.major = 2;
        assert_refused(gpu.import::<i16, 2>(pack), "max_version");
        (*it).version.major = 1;
        (*it).dl_tensor.dtype.lanes = 2;
        assert_refused(gpu.import::<i16, 2>(pack), "no such element type");
        (*it).dl_tensor.dtype.lanes = 1;
        *(*it).dl_tensor.strides = 0;
        assert_refused(gpu.import_mut::<i16, 2>(pack), "can only be read");
        (*it).flags = DlpackFlags::READ_ONLY;
        assert_refused(gpu.import_mut::<i16, 2>(pack), "marked read-only");

        (*it).dl_tensor.strides = ptr::null_mut();
        (*it).dl_tensor.byte_offset = 4;
        *(*it).dl_tensor.shape.add(1) = 2;
        assert_eq!(gpu.to_vec(&gpu.import::<i16, 2>(pack)?)?, [3, 4, 5, 6]);
    }
    drop(gpu);
    assert_eq!((cuda_sim::resources(), cuda_sim::last_fault()), (Resources::default(), None));
    Ok(())
}

#[test]
fn managed_and_pinned_memory_are_imported_in_place() -> Result<()> {
    let gpu = orin();
    let mut pinned = gpu.mapped::<i16, 1>([6])?;
    let (pinned_at, pageable) = (gpu.host_slice(&mut pinned)?.as_mut_ptr().cast(), &mut [0_i16; 6]);
    for device_type in [DLDeviceType::CUDAMANAGED, DLDeviceType::CUDAHOST, DLDeviceType::CPU] {
        let raw = exported()?;
        let (it, pack) = (raw.as_ptr(), DlPack::Versioned(raw.cast()));
        // SAFETY: each buffer has room for the six elements, and only the last import succeeds.
        let mut tensor = unsafe {
            (*it).dl_tensor.device.device_type = device_type;
            let managed_at = std::mem::replace(&mut (*it).dl_tensor.data, pageable.as_mut_ptr().cast());
            assert_refused(gpu.import::<i16, 2>(pack), "move it");
            (*it).dl_tensor.data =
                if device_type == DLDeviceType::CUDAMANAGED { managed_at } else { pinned_at };
            gpu.import_mut::<i16, 2>(pack)?
        };
        gpu.clone().fill(device_type.0 as i16, &mut tensor)?;
        assert_eq!(gpu.to_vec(&tensor)?, [device_type.0 as i16; 6]);
    }
    assert_eq!(gpu.host_slice(&mut pinned)?, [DLDeviceType::CPU.0 as i16; 6]);
    Ok(())
}

#[test]
fn no_stride_is_exported_negative() -> Result<()> {
    let (gpu, owner) = (orin(), exported()?);
    // SAFETY: the owner lives until the end, and each export is imported once.
    unsafe {
        let second_row = owner.as_ref().dl_tensor.data.wrapping_byte_add(6);
        for (rows, values) in [(2, &[4, 5, 6, 1, 2, 3][..]), (1, &[4, 5, 6])] {
            let raw = gpu.export(gpu.borrow_mut::<i16, 2>(second_row, [rows, 3], [-3, 1])?)?;
            let it = &raw.cast::<DLManagedTensorVersioned>().as_ref().dl_tensor;
            assert_eq!((*it.strides.cast::<[i64; 2]>(), it.data == second_row), ([3, 1], rows == 1));
            assert_eq!(gpu.to_vec(&gpu.import::<i16, 2>(DlPack::Versioned(raw))?)?, values);
        }
        drop(gpu.import::<i16, 2>(DlPack::Versioned(owner.cast()))?);
    }
    Ok(())
}

/// PyTorch hands over views: permuted, at an offset in a larger block, and with any stride for an axis of length 1.
#[test]
fn a_model_runs_between_another_librarys_tensors_with_no_copy_through_the_host() -> Result<()> {
    let image: [i8; 64] = std::array::from_fn(|pixel| (pixel * 37) as i8);
    let (mut on_cpu, mut expected) = (Session::from_model(&digits(), Cpu::new())?, [0_i8; 10]);
    on_cpu.write_input(0, &image)?;
    on_cpu.run().and_then(|()| on_cpu.read_output(0, &mut expected))?;

    let (gpu, theirs) = (orin(), orin());
    let mut block = [0_i8; 160];
    (0..64).for_each(|pixel| {
        (block[1 + pixel % 8 * 8 + pixel / 8], block[65 + pixel]) = (image[pixel], image[pixel])
    });
    let block = theirs.export_unversioned(theirs.to_device(&Array::new(block))?)?;
    let mut session = Session::from_model(&digits(), gpu.clone())?;
    // SAFETY: the block outlives its three parts, which do not overlap.
    let (transposed, dense, mut scores) = unsafe {
        let at = |offset| block.cast::<DLManagedTensor>().as_ref().dl_tensor.data.wrapping_byte_add(offset);
        let image = |offset, strides| gpu.borrow::<i8, 4>(at(offset), [1, 8, 8, 1], strides);
        (
            image(1, [1, 1, 8, 1])?,
            image(65, [1, 8, 1, 1])?,
            gpu.borrow_mut::<i8, 2>(at(129), [10, 3], [3, 1])?,
        )
    };
    cuda_sim::clear_logs();
    session.copy_input("image", &transposed)?;
    session.run()?;
    session.copy_output(0, &mut scores.view_mut().index_axis_mut::<1>(1, 2)?)?;
    session.wait()?;
    assert!(!cuda_sim::calls().keys().any(|call| call.starts_with("cuMemcpy")));
    assert_eq!(gpu.to_vec(&scores.index_axis::<1>(1, 2)?)?, expected);

    session.submit(&[dense.bytes()?], &mut [scores.bytes_mut()?.slice_mut(0, ..10)?])?;
    assert_eq!(gpu.to_vec(&scores)?[..10], expected);

    let refusals = [session.copy_input(0, &scores), session.copy_input(0, &gpu.zeros::<u8, 2>([8, 8])?)];
    for (refusal, words) in refusals.into_iter().zip(["is int8[10, 3]", "is uint8[8, 8]"]) {
        assert!(refusal.unwrap_err().to_string().contains(words));
    }
    drop((transposed, dense, scores));
    // SAFETY: nothing borrows the block any more.
    drop(unsafe { gpu.import::<i8, 1>(DlPack::Unversioned(block)) }?);
    Ok(())
}

#[test]
fn work_goes_on_the_callers_stream() -> Result<()> {
    let mut theirs = orin();
    // SAFETY: `theirs` keeps its stream to the end, and the default stream is always there.
    let on = |ordinal, stream: *mut c_void| unsafe { Cuda::with_stream(ordinal, stream) };
    let mut gpu = on(0, theirs.stream())?;
    let mut tensor = gpu.zeros::<i32, 1>([2])?;
    cuda_sim::clear_logs();
    gpu.fill(1, &mut tensor)?;
    theirs.sync()?;
    assert_eq!(cuda_sim::kernels().len(), 1);
    drop((gpu, tensor));
    assert!(!cuda_sim::calls().contains_key("cuStreamDestroy_v2"));

    let gpu = on(0, ptr::null_mut())?;
    assert_eq!(gpu.stream().addr(), 1, "`__dlpack__` refuses 0 for the default stream");
    assert_eq!(gpu.to_vec(&gpu.to_device(&Array::new([1, 2]))?.flip(0)?)?, [2, 1]);
    assert_eq!(on(1, theirs.stream()).err(), Some(Error::OtherContext));
    assert_refused(on(0, ptr::without_provenance_mut(2)), "per-thread");
    Ok(())
}

/// `torch.cuda.graph` captures in the global mode, which by default stops every thread from waiting,
/// allocating and freeing. A thread that tries also spoils the capture.
#[test]
fn another_librarys_capture_is_left_alone() -> Result<()> {
    const GLOBAL: u32 = 0;
    type Handle = *mut c_void;
    let infer = || {
        let (gpu, model) = (Cuda::new(1)?, digits());
        let plan = Plan::new(&model, &gpu)?;
        let mut memory = gpu.zeros([plan.memory_bytes()])?;
        let (frame, mut scores) = (gpu.zeros([64])?, gpu.mapped([10])?);
        Runner::new(gpu.clone(), &plan, memory.view_mut())?
            .submit(&[frame.view()], &mut [scores.view_mut()])?;
        anyhow::Ok(gpu.host_slice(&mut scores)?.to_vec())
    };
    let theirs = orin();
    let expected = infer()?;
    // SAFETY: these are the functions' signatures, and `theirs` keeps the stream and its context alive.
    let (outcomes, ended) = unsafe {
        let retain = cuda_sim::function::<extern "C" fn(&mut Handle, i32) -> u32>("cuDevicePrimaryCtxRetain");
        let push = cuda_sim::function::<extern "C" fn(Handle) -> u32>("cuCtxPushCurrent_v2");
        let begin = cuda_sim::function::<extern "C" fn(Handle, u32) -> u32>("cuStreamBeginCapture_v2");
        let end = cuda_sim::function::<extern "C" fn(Handle, &mut Handle) -> u32>("cuStreamEndCapture");
        let mut context = ptr::null_mut();
        assert_eq!([retain(&mut context, 0), push(context), begin(theirs.stream(), GLOBAL)], [0; 3]);
        let outcomes = [thread::spawn(infer).join().unwrap(), infer()];
        (outcomes, end(theirs.stream(), &mut ptr::null_mut()))
    };
    for outcome in outcomes {
        assert_eq!(outcome?, expected);
    }
    assert_eq!(ended, 0);

    // SAFETY: this is its signature.
    let exchange =
        unsafe { cuda_sim::function::<extern "C" fn(&mut u32) -> u32>("cuThreadExchangeStreamCaptureMode") };
    let mut mode = GLOBAL;
    assert_eq!((exchange(&mut mode), mode), (0, GLOBAL), "the thread has its own mode back");
    Ok(())
}
