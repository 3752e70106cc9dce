//! The macro that writes a set's tables of convolution kernels.

/// Declares tables of kernels. A row is `name: spec, [cycles for 16 MACs, cycles for an output]`, then
/// optionally `if` a condition on the layer's geometry, and `=>` the last argument of the family's `run`.
///
/// The family is a type with four inherent functions, since a trait's could not be `const`: `accepts`,
/// `pack`, `const fn attach` and `run`. Only `run` is left out of a build that cannot run the set.
///
/// Each row becomes a module, which generated code names by path. Its `kernel` and `attach` are the running
/// half, and lead to neither `accepts` nor `pack`. Only the table holds the planning half.
macro_rules! conv_kernels {
    (
        set $set:expr, runs if $runs:meta;
        $(
            $(#[$doc:meta])*
            $table:ident: $family:ty {
                $($name:ident: $spec:expr, $cycles:expr $(, if $suits:expr)? $(=> $micro_kernel:expr)?;)*
            }
        )*
    ) => {$(
        $(#[$doc])*
        pub(crate) const $table: &[ConvKernel] = &[$(
            $name::kernel($spec.scales).with_planning(&$crate::kernel::nest::row::Planning {
                cycles: $cycles,
                suits: conv_kernels!(@first $($suits,)? |_| true,),
                accepts: <$family>::accepts,
                attach: <$family>::attach,
                pack: <$family>::pack,
            })
        ),*];

        $(
            #[doc = concat!("The running half of `", stringify!($name), "`.")]
            pub mod $name {
                use super::*;
                use $crate::kernel::nest::spec::Scales;

                const SPEC: Spec = $spec;

                /// The kernel, for weights that were packed with these scales.
                pub const fn kernel(scales: Scales) -> ConvKernel {
                    let entry = core::cfg_select! { $runs => Some(entry as _), _ => None };
                    ConvKernel::new($set, stringify!($name), SPEC.with_scales(scales), entry)
                }

                /// Records on `conv` the kernel's packed size, workspace and overlap.
                pub const fn attach(conv: $crate::op::BoundConv, scales: Scales) -> $crate::op::BoundConv {
                    <$family>::attach(&SPEC.with_scales(scales), conv)
                }

                /// Not inlined, so that the nest is compiled once, and with this crate's optimisation.
                #[cfg($runs)]
                #[inline(never)]
                #[allow(unused_unsafe, reason = "only a set that is detected at run time needs it")]
                unsafe fn entry(scales: Scales, call: $crate::op::ConvCall<'_, $crate::Host>) -> Option<()> {
                    // SAFETY: an `Entry` is called only on a processor that has the set.
                    unsafe { <$family>::run(&SPEC, scales, call $(, $micro_kernel)?) }
                }
            }
        )*
    )*};
    (@first $first:expr, $($_rest:expr,)?) => { $first };
}
