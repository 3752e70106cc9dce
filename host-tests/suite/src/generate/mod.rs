//! Makes cases from seeds.

mod codes;
mod elementwise;
mod lstm;
mod operand;
mod precisions;
mod resize;
mod rows;
mod sum;
mod vast;
mod weights;
#[cfg(not(target_os = "none"))]
mod wide;
mod windowed;

use tensorlet::Error;

use crate::Random;
use crate::case::{Case, Values};

/// The cases of one op.
pub(crate) struct Family {
    pub(crate) name: &'static str,
    generate: for<'a> fn(&mut Random, &'a mut Values) -> Result<Case<'a>, Error>,
}

/// Those that come first, and that boards run too.
pub(crate) const BOARD_FAMILIES: usize = 20;

pub(crate) const FAMILIES: [Family; BOARD_FAMILIES + if crate::sizes::ON_HOST { 5 } else { 0 }] = [
    Family { name: "conv", generate: windowed::conv },
    Family { name: "depthwise", generate: windowed::depthwise },
    Family { name: "1-D depthwise", generate: windowed::depthwise_on_lines },
    Family { name: "fully connected", generate: windowed::fully_connected },
    Family { name: "widening conv", generate: windowed::widening },
    Family { name: "average pool", generate: windowed::average_pool },
    Family { name: "max pool", generate: windowed::max_pool },
    Family { name: "add", generate: elementwise::add },
    Family { name: "softmax", generate: elementwise::softmax },
    Family { name: "other softmax", generate: rows::other_softmax },
    Family { name: "L2 normalize", generate: rows::l2_normalize },
    Family { name: "matmul", generate: rows::matmul },
    Family { name: "LSTM", generate: lstm::lstm },
    Family { name: "resize", generate: resize::resize },
    Family { name: "sum", generate: sum::sum },
    Family { name: "convert", generate: elementwise::convert },
    Family { name: "wide convert", generate: codes::wide_convert },
    Family { name: "arithmetic", generate: codes::arithmetic },
    Family { name: "lookup", generate: codes::lookup },
    Family { name: "copy", generate: codes::copy },
    #[cfg(not(target_os = "none"))]
    Family { name: "wide conv", generate: wide::conv },
    #[cfg(not(target_os = "none"))]
    Family { name: "wide float conv", generate: wide::float_conv },
    #[cfg(not(target_os = "none"))]
    Family { name: "wide pool", generate: wide::pool },
    #[cfg(not(target_os = "none"))]
    Family { name: "wide matmul", generate: wide::matmul },
    #[cfg(not(target_os = "none"))]
    Family { name: "wide mixed conv", generate: wide::mixed_conv },
];

/// Only [`Cpu`](tensorlet::Cpu) has to take these: a device may limit its strides.
pub(crate) const VAST: [Family; 2] =
    [Family { name: "vast conv", generate: vast::conv }, Family { name: "vast pool", generate: vast::pool }];

impl Family {
    pub(crate) fn case<'a>(&self, seed: u32, values: &'a mut Values) -> Result<Case<'a>, Error> {
        let salt = self.name.bytes().fold(0, |salt, byte| Random::new(salt ^ u32::from(byte)).bits());
        (self.generate)(&mut Random::new(seed ^ salt), values)
    }
}
