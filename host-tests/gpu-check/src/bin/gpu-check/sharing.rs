//! Checks what depends most on the driver: mapped and managed memory, a caller's stream, borrowed pointers and DLPack.

use anyhow::{Result, ensure};
use tensorlet::op::Unary;
use tensorlet::{Array, Backend};
use tensorlet_cuda::{Cuda, DlPack};

use crate::driver::{self, call};

/// `theirs` plays the other library.
pub(crate) fn check(theirs: &Cuda, device: usize) -> Result<()> {
    copies_keep_their_place_in_mapped_memory(theirs.clone())?;
    managed_memory_is_borrowed(theirs)?;
    let exported = theirs.export_unversioned(theirs.to_device(&Array::new([1, 2, 3, 4]))?)?;
    // SAFETY: the stream and the exported tensor outlive their uses, and each use ends before the next.
    unsafe {
        let mut ours = Cuda::with_stream(device, theirs.stream())?;
        // A `DLManagedTensor` starts with the address of its data.
        let data = exported.cast::<*mut std::ffi::c_void>().read();
        ours.clone().unary_in_place(Unary::Neg, &mut ours.borrow_mut::<i32, 1>(data, [2], [2])?)?;
        ensure!(
            ours.borrow::<i32, 1>([0].as_ptr().cast(), [1], [1]).is_err(),
            "host memory was taken for the GPU's"
        );

        let mut imported = ours.import_mut::<i32, 1>(DlPack::Unversioned(exported))?;
        ours.unary_in_place(Unary::Relu, &mut imported)?;
        let values = ours.to_vec(&imported)?;
        ensure!(values == [0, 2, 0, 4], "the imported tensor holds {values:?}");
    }
    Ok(())
}

/// Both ends of these copies are the host's memory, and they must still come in order with the kernels.
fn copies_keep_their_place_in_mapped_memory(mut gpu: Cuda) -> Result<()> {
    let mut mapped = gpu.mapped::<i32, 1>([2])?;
    gpu.fill(7, &mut mapped)?;
    gpu.write(&mut mapped, &[1, 2])?;
    gpu.unary_in_place(Unary::Neg, &mut mapped)?;
    let values = gpu.to_vec(&mapped)?;
    ensure!(
        values == [-1, -2] && gpu.host_slice(&mut mapped)? == values,
        "the mapped tensor holds {values:?}"
    );
    Ok(())
}

fn managed_memory_is_borrowed(gpu: &Cuda) -> Result<()> {
    const ATTACH_GLOBAL: u32 = 1;
    let mut start = 0;
    // SAFETY: the fill sets all three elements before they are read, and the tensor's drop waits before they are freed.
    driver::in_context(gpu, || unsafe {
        call!(cuMemAllocManaged(&raw mut start, size_of::<[i32; 3]>(), ATTACH_GLOBAL));
        let mut tensor = gpu.borrow_mut::<i32, 1>(start as *mut _, [3], [1])?;
        gpu.clone().fill(7, &mut tensor)?;
        let values = gpu.to_vec(&tensor)?;
        drop(tensor);
        call!(cuMemFree_v2(start));
        ensure!(values == [7; 3], "the managed tensor holds {values:?}");
        Ok(())
    })
}
