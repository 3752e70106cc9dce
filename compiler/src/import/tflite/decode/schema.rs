//! The part of TFLite's schema that is read. Each field has its id, and its default unless it is optional.

use planus::errors::ErrorKind;
use planus::table_reader::Table;
use planus::{SliceWithStartOffset, TableRead, VectorReadInner};

use crate::build::Refusal;

pub(crate) type List<'a, T> = planus::Vector<'a, T>;
pub(crate) type Tables<'a, T> = List<'a, planus::Result<T>>;

/// A table that an operator's `options` can hold.
pub(crate) trait Options<'a> {
    /// Its tag in the `BuiltinOptions` union.
    const TAG: u8;

    fn from_table(table: Option<Table<'a>>) -> Self;
}

macro_rules! tables {
    ($($table:ident $(= $tag:literal)? { $($id:literal $field:ident: $type:ty $(= $default:expr)?,)* })*) => {$(
        /// With no table, every field has its default.
        #[derive(Clone, Copy)]
        pub(crate) struct $table<'a>(Option<Table<'a>>);

        impl<'a> $table<'a> {
            $(tables!(@field $table $id $field: $type $(= $default)?);)*
        }

        impl<'a> TableRead<'a> for $table<'a> {
            fn from_buffer(buffer: SliceWithStartOffset<'a>, offset: usize) -> Result<Self, ErrorKind> {
                Table::from_buffer(buffer, offset).map(Some).map(Self)
            }
        }

        impl<'a> VectorReadInner<'a> for $table<'a> {
            type Error = planus::Error;
            const STRIDE: usize = 4;

            unsafe fn from_buffer(buffer: SliceWithStartOffset<'a>, offset: usize) -> planus::Result<Self> {
                TableRead::from_buffer(buffer, offset)
                    .map_err(|kind| kind.with_error_location(stringify!($table), "table", buffer.offset_from_start))
            }
        }

        $(impl<'a> Options<'a> for $table<'a> {
            const TAG: u8 = $tag;

            fn from_table(table: Option<Table<'a>>) -> Self {
                Self(table)
            }
        })?
    )*};
    (@field $table:ident $id:literal $field:ident: $type:ty) => {
        pub(crate) fn $field(self) -> planus::Result<Option<$type>> {
            self.0.map_or(Ok(None), |table| table.access($id, stringify!($table), stringify!($field)))
        }
    };
    (@field $table:ident $id:literal $field:ident: $type:ty = $default:expr) => {
        pub(crate) fn $field(self) -> planus::Result<$type> {
            let value = self.0.map_or(Ok(None), |table| table.access($id, stringify!($table), stringify!($field)));
            Ok(value?.unwrap_or($default))
        }
    };
}

tables! {
    Model {
        1 operator_codes: Tables<'a, OperatorCode<'a>>,
        2 subgraphs: Tables<'a, SubGraph<'a>>,
        4 buffers: Tables<'a, Buffer<'a>>,
        7 signatures: Tables<'a, Signature<'a>>,
    }
    Signature {
        0 inputs: Tables<'a, NamedTensor<'a>>,
        1 outputs: Tables<'a, NamedTensor<'a>>,
        2 key: &'a [u8] = &[],
        4 subgraph: u32 = 0,
    }
    NamedTensor {
        0 name: &'a [u8] = &[],
        1 tensor: u32 = 0,
    }
    OperatorCode {
        0 deprecated_builtin_code: i8 = 0,
        1 custom_code: &'a [u8] = &[],
        3 builtin_code: i32 = 0,
    }
    SubGraph {
        0 tensors: Tables<'a, Tensor<'a>>,
        1 inputs: List<'a, i32>,
        2 outputs: List<'a, i32>,
        3 operators: Tables<'a, Operator<'a>>,
    }
    Buffer {
        0 data: &'a [u8] = &[],
        1 offset: u64 = 0,
        2 size: u64 = 0,
    }
    Tensor {
        0 shape: List<'a, i32>,
        1 element_type: u8 = 0,
        2 buffer: u32 = 0,
        3 name: &'a [u8] = &[],
        4 quantization: Quantization<'a> = Quantization(None),
        5 is_variable: bool = false,
        6 sparsity: Opaque<'a>,
        7 shape_signature: List<'a, i32>,
        10 external_buffer: u32 = 0,
    }
    Quantization {
        2 scale: List<'a, f32>,
        3 zero_point: List<'a, i64>,
        4 details_tag: u8 = 0,
        6 quantized_dimension: i32 = 0,
    }
    Operator {
        0 opcode_index: u32 = 0,
        1 inputs: List<'a, i32>,
        2 outputs: List<'a, i32>,
        3 options_tag: u8 = 0,
        4 options_table: Opaque<'a> = Opaque(None),
    }
    Opaque {}

    Conv2dOptions = 1 {
        0 padding: u8 = 0,
        1 stride_w: i32 = 0,
        2 stride_h: i32 = 0,
        3 activation: u8 = 0,
        4 dilation_w: i32 = 1,
        5 dilation_h: i32 = 1,
        6 quantized_bias_type: u8 = 0,
    }
    DepthwiseConv2dOptions = 2 {
        0 padding: u8 = 0,
        1 stride_w: i32 = 0,
        2 stride_h: i32 = 0,
        4 activation: u8 = 0,
        5 dilation_w: i32 = 1,
        6 dilation_h: i32 = 1,
    }
    Pool2dOptions = 5 {
        0 padding: u8 = 0,
        1 stride_w: i32 = 0,
        2 stride_h: i32 = 0,
        3 filter_width: i32 = 0,
        4 filter_height: i32 = 0,
        5 activation: u8 = 0,
    }
    FullyConnectedOptions = 8 {
        0 activation: u8 = 0,
        1 weights_format: u8 = 0,
        2 keep_num_dims: bool = false,
        4 quantized_bias_type: u8 = 0,
        5 quant_spec: &'a [u8] = &[],
    }
    TransposeConvOptions = 49 {
        0 padding: u8 = 0,
        1 stride_w: i32 = 0,
        2 stride_h: i32 = 0,
        3 activation: u8 = 0,
    }
    SvdfOptions = 6 {
        0 rank: i32 = 0,
        1 activation: u8 = 0,
    }
    LstmOptions = 71 {
        0 activation: u8 = 0,
        1 cell_clip: f32 = 0.0,
        3 time_major: bool = false,
        5 diagonal_recurrent_tensors: bool = false,
    }
    SoftmaxOptions = 9 {
        0 beta: f32 = 0.0,
    }
    AddOptions = 11 {
        0 activation: u8 = 0,
    }
    MulOptions = 21 {
        0 activation: u8 = 0,
    }
    SubOptions = 28 {
        0 activation: u8 = 0,
    }
    DivOptions = 29 {
        0 activation: u8 = 0,
    }
    LeakyReluOptions = 75 {
        0 alpha: f32 = 0.0,
    }
    GeluOptions = 116 {
        0 approximate: bool = false,
    }
    ReshapeOptions = 17 {
        0 new_shape: List<'a, i32>,
    }
    L2NormOptions = 12 {
        0 activation: u8 = 0,
    }
    ResizeBilinearOptions = 15 {
        2 align_corners: bool = false,
        3 half_pixel_centers: bool = false,
    }
    BatchMatMulOptions = 101 {
        0 adj_x: bool = false,
        1 adj_y: bool = false,
    }
    ReducerOptions = 27 {
        0 keep_dims: bool = false,
    }
    WhileOptions = 93 {
        0 condition: i32 = 0,
        1 body: i32 = 0,
    }
    CallOnceOptions = 103 {
        0 subgraph: i32 = 0,
    }
    VarHandleOptions = 111 {
        0 container: &'a [u8] = &[],
        1 shared_name: &'a [u8] = &[],
    }
    ConcatenationOptions = 10 {
        0 axis: i32 = 0,
        1 activation: u8 = 0,
    }
    SpaceToDepthOptions = 19 {
        0 block_size: i32 = 0,
    }
    GatherOptions = 23 {
        0 axis: i32 = 0,
        1 batch_dims: i32 = 0,
    }
    StridedSliceOptions = 32 {
        0 begin_mask: i32 = 0,
        1 end_mask: i32 = 0,
        2 ellipsis_mask: i32 = 0,
        3 new_axis_mask: i32 = 0,
        4 shrink_axis_mask: i32 = 0,
        5 offset: bool = false,
    }
    PackOptions = 59 {
        1 axis: i32 = 0,
    }
    UnpackOptions = 64 {
        1 axis: i32 = 0,
    }
    ResizeNearestNeighborOptions = 74 {
        0 align_corners: bool = false,
        1 half_pixel_centers: bool = false,
    }
    MirrorPadOptions = 77 {
        0 mode: u8 = 0,
    }
    DepthToSpaceOptions = 94 {
        0 block_size: i32 = 0,
    }
    SqueezeOptions = 30 {
        0 squeeze_dims: List<'a, i32>,
    }
}

impl From<planus::Error> for Refusal {
    fn from(error: planus::Error) -> Self {
        let planus::errors::ErrorLocation { type_, method, byte_offset } = error.source_location;
        Self::Damaged(format!("cannot read {type_}.{method} near byte {byte_offset}"))
    }
}

impl<'a> Model<'a> {
    pub(crate) fn root(file: &'a [u8]) -> planus::Result<Self> {
        TableRead::from_buffer(SliceWithStartOffset { buffer: file, offset_from_start: 0 }, 0)
            .map_err(|kind| kind.with_error_location("Model", "root", 0))
    }
}

impl<'a> Operator<'a> {
    /// The options, or their defaults if the operator has none of this kind.
    pub(crate) fn options<T: Options<'a>>(self) -> planus::Result<T> {
        Ok(T::from_table(if self.options_tag()? == T::TAG { self.options_table()?.0 } else { None }))
    }
}

/// The length of a list that may be absent.
pub(crate) fn len<T>(list: Option<List<'_, T>>) -> usize {
    list.map_or(0, |list| list.len())
}

/// The items of a list that may be absent.
pub(crate) fn items<'a, T: planus::VectorRead<'a>>(list: Option<List<'a, T>>) -> Vec<T> {
    list.into_iter().flatten().collect()
}
