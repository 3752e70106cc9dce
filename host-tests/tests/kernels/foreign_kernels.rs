//! Any machine can plan for any kernel set, but a `Cpu` runs a convolution kernel only if its own set
//! includes the kernel's.

use tensorlet::hook::{Family, Kernels, Machine, Operand, Overlap, Place, Placement, Regions, Step};
use tensorlet::op::{Conv, Padding, Weights, Window};
use tensorlet::{Arena, Array, Cast, Cpu, DType, Error, ErrorKind, KernelSet, Number, Quantization, Tensor};

const REGION: usize = 1024;
const PLACES: Placement<1> =
    Placement { inputs: [Place::Arena(0)], output: Place::Arena(8), scratch: 16, packed: 0 };

/// Runs a layer of two weights on `[3, 4]`, on `cpu` with the kernel of `set`. Checks that it is refused
/// exactly if `cpu` lacks the set whose table has that kernel.
fn run<T: Number>(mut cpu: Cpu, set: KernelSet, weights: &Weights<'_, T>) -> Result<(), Error> {
    let [input, output] = [2, 1].map(|len| Operand::contiguous(T::DTYPE, &[1, 1, 1, len]));
    let conv = Conv::fully_connected(1).bind(&input?, &output?)?;
    let weights = weights.erased().check(&conv)?;
    let (kernel, conv) = set.choose_conv(&conv, &weights);

    let (mut arena, mut constants) = (Arena::<REGION>::new(), Arena::<REGION>::new());
    kernel.pack(&conv, &weights, constants.view_mut().split_at(0, conv.needs().packed_bytes())?.0)?;
    let mut elements = arena.view_mut().reinterpret::<T, 1>([REGION / size_of::<T>()])?;
    (elements[[0]], elements[[1]]) = (3.cast_to(), 4.cast_to());
    let step = Step::new(conv, PLACES, Regions { arena: REGION, constants: REGION, state: 0 })?;
    let outcome = Machine::new(&mut cpu, arena.view_mut(), constants.view()).conv(&step, &kernel);
    let elements = arena.view().reinterpret::<T, 1>([REGION / size_of::<T>()])?;
    let is_refused = outcome.is_err_and(|error| matches!(error.kind(), ErrorKind::WrongKernel));
    let expected = if cpu.kernels().includes(kernel.set()) { (false, 26) } else { (true, 0) };
    assert_eq!(
        (is_refused, elements[[8 / size_of::<T>()]].cast_to::<i32>()),
        expected,
        "{kernel} on {}",
        cpu.kernels()
    );
    Ok(())
}

#[test]
fn a_kernel_of_a_set_that_is_not_included_is_refused() -> Result<(), Error> {
    let (codes, floats, unit) =
        (Array::new([[2_i8, 5]]), Array::new([[[[2_f32, 5.0]]]]), Quantization::new(1.0, 0));
    let (int8, float) =
        (Weights::fully_connected(codes.view(), &[1.0], unit, unit), Weights::float(floats.view()));
    for cpu in KernelSet::ALL.iter().filter_map(|&set| Cpu::detect().with_kernels(set)) {
        for &set in KernelSet::ALL {
            run(cpu, set, &int8)?;
            run(cpu, set, &float)?;
        }
    }
    Ok(())
}

#[test]
fn an_empty_input_needs_the_same_whatever_its_strides() -> Result<(), Error> {
    const DIMS: [usize; 4] = [0, 3, 4, 8];
    let (filter, unit) = (Array::new([[[1_i8; 8]; 3]; 3]), Quantization::new(1.0, 0));
    let weights = Weights::<i8>::depthwise(filter.view(), &[0.25], unit, unit);
    let conv = Conv::depthwise(8, 1, Window::new([3, 3]).padding(Padding::Same));
    for set in KernelSet::ALL {
        let needs = |stride| {
            let input = Operand::strided(DType::I8, &DIMS, &[stride, stride, stride, 1])?;
            let conv = conv.bind(&input, &Operand::contiguous(DType::I8, &DIMS)?)?;
            Ok::<_, Error>(set.choose_conv(&conv, &weights.erased().check(&conv)?).1.needs())
        };
        assert_eq!(needs(isize::MAX)?, needs(8)?, "{set}");
    }
    Ok(())
}

#[test]
fn helium_takes_a_depthwise_layer_by_strips_only_in_little_ram() -> Result<(), Error> {
    let layers = [
        ([1, 1, 16000, 6], [1, 5], false),
        // The strips would be half of the input.
        ([1, 1, 16000, 8], [1, 5], false),
        ([1, 16000, 1, 8], [5, 1], false),
        ([1, 1, 16000, 64], [1, 5], true),
        ([1, 1, 1000, 8], [1, 5], true),
        // With six channels, the output cannot be in place.
        ([1, 96, 96, 6], [3, 3], false),
        ([64, 12, 12, 6], [3, 3], false),
        ([1, 12, 12, 6], [3, 3], true),
        ([1, 96, 96, 8], [3, 3], true),
    ];
    for (dims @ [.., channels], window @ [rows, columns], has_strips) in layers {
        let (filter, unit) = (vec![1_i8; rows * columns * channels], Quantization::new(1.0, 0));
        let filter = Tensor::from_slice(&filter, [rows, columns, channels])?;
        let weights = Weights::<i8>::depthwise(filter, &[0.25], unit, unit);
        let image = Operand::contiguous(DType::I8, &dims)?;
        let conv =
            Conv::depthwise(channels, 1, Window::new(window).padding(Padding::Same)).bind(&image, &image)?;
        let (kernel, conv) = KernelSet::Helium.choose_conv(&conv, &weights.erased().check(&conv)?);
        assert_eq!(kernel.spec().family == Family::StripsI8, has_strips, "{kernel} for {dims:?}");

        let bytes = image.layout().len();
        let beside_input = match conv.overlaps() {
            [Overlap::InPlace] => 0,
            [Overlap::Lead(lead)] => lead,
            _ => bytes,
        };
        let extra = beside_input + conv.needs().scratch_bytes();
        assert!(extra <= (bytes / 8).max(4096), "{kernel} takes {extra} more bytes for {dims:?}");
    }
    Ok(())
}
