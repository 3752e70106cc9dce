//! Writes `.tflite` files that no converter would: very long ones, and small ones that ask for too much.

use flatbuffers::{FlatBufferBuilder, Push, UnionWIPOffset, WIPOffset, field_index_to_field_offset as slot};

/// Anything that has been written.
type Place = WIPOffset<UnionWIPOffset>;

/// An element type, by its number in the schema.
#[derive(Clone, Copy, PartialEq)]
#[expect(missing_docs)]
pub enum Type {
    F32 = 0,
    I32 = 2,
    I64 = 4,
    Bool = 6,
    I8 = 9,
}

/// A built-in operator, by its number in the schema.
#[derive(Clone, Copy)]
#[expect(missing_docs)]
pub enum Code {
    Add = 0,
    AveragePool = 1,
    Concatenation = 2,
    Conv = 3,
    Depthwise = 4,
    FullyConnected = 9,
    Reshape = 22,
    Tanh = 28,
    Mean = 40,
    Split = 49,
    LogSoftmax = 50,
    Less = 58,
    Neg = 59,
    Fill = 94,
    While = 119,
    CallOnce = 129,
    VarHandle = 142,
    ReadVariable = 143,
    AssignVariable = 144,
    /// One that is not supported.
    Bucketize = 147,
}

/// The value of a table's field.
#[derive(Clone, Copy)]
enum Field {
    /// Little-endian, so it serves for a narrower integer too.
    Word(i32),
    At(Place),
}

/// An operator's options: their tag in the union, and their table.
#[derive(Clone, Copy)]
pub struct Options(Option<(i32, Place)>);

impl Options {
    /// Every field has its default.
    pub const NONE: Self = Self(None);
}

/// A file in the making. Tensors and operators go into the subgraph that was begun last.
pub struct File {
    builder: FlatBufferBuilder<'static>,
    buffers: Vec<Place>,
    subgraphs: Vec<Subgraph>,
    /// Those that are not yet ended.
    open: Vec<usize>,
    codes: Place,
}

#[derive(Default)]
struct Subgraph {
    tensors: Vec<Place>,
    operators: Vec<Place>,
    ports: [Vec<i32>; 2],
}

impl Default for File {
    fn default() -> Self {
        let (builder, subgraphs) = (FlatBufferBuilder::new(), vec![Subgraph::default()]);
        let mut file = Self { builder, buffers: Vec::new(), subgraphs, open: vec![0], codes: Place::new(0) };
        let codes: Vec<_> =
            (0..=Code::Bucketize as i32).map(|code| file.table(&[(3, Field::Word(code))])).collect();
        file.codes = file.list(&codes);
        file.buffers = vec![file.table(&[])];
        file
    }
}

impl File {
    /// A tensor with no data. Int8 ones have a scale.
    pub fn tensor(&mut self, dtype: Type, shape: &[i32]) -> i32 {
        self.described(dtype, shape, 0, 1)
    }

    /// A float32 tensor whose axes are open where `signature` has -1.
    pub fn open_tensor(&mut self, shape: &[i32], signature: &[i32]) -> i32 {
        let fields = [(0, Field::At(self.list(shape))), (7, Field::At(self.list(signature)))];
        self.add_tensor(&fields)
    }

    /// A constant.
    pub fn constant(&mut self, dtype: Type, shape: &[i32], bytes: &[u8]) -> i32 {
        self.constant_with_scales(dtype, shape, bytes, 1)
    }

    /// A constant that has this many scales, if that is several or it is int8.
    pub fn constant_with_scales(&mut self, dtype: Type, shape: &[i32], bytes: &[u8], scales: usize) -> i32 {
        let data = self.list(bytes);
        let buffer = self.table(&[(0, Field::At(data))]);
        self.buffers.push(buffer);
        self.described(dtype, shape, self.buffers.len() - 1, scales)
    }

    /// An int8 tensor of one element, with these further fields in its table and in its quantisation's.
    pub fn tensor_with(&mut self, own: &[(u16, i32)], quantization: &[(u16, i32)]) -> i32 {
        let word = |&(id, word): &(u16, i32)| (id, Field::Word(word));
        let scale = [(2, Field::At(self.list(&[1.0_f32]))), (3, Field::At(self.list(&[0_i64])))];
        let quantization = self.table(&quantization.iter().map(word).chain(scale).collect::<Vec<_>>());
        let fields = [(1, Field::Word(Type::I8 as i32)), (4, Field::At(quantization))];
        self.add_tensor(&own.iter().map(word).chain(fields).collect::<Vec<_>>())
    }

    /// A constant vector of int32.
    pub fn integers(&mut self, values: &[i32]) -> i32 {
        let bytes: Vec<_> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        self.constant(Type::I32, &[values.len() as i32], &bytes)
    }

    /// Options whose fields, from the first on, are these integers.
    pub fn options(&mut self, tag: i32, fields: &[i32]) -> Options {
        let fields: Vec<_> = (0..).zip(fields.iter().copied().map(Field::Word)).collect();
        Options(Some((tag, self.table(&fields))))
    }

    /// Options whose one field holds these bytes.
    pub fn text_option(&mut self, tag: i32, id: u16, text: &str) -> Options {
        let text = self.builder.create_string(text).as_union_value();
        Options(Some((tag, self.table(&[(id, Field::At(text))]))))
    }

    /// The handle of the variable with this name.
    pub fn variable(&mut self, name: &str) -> i32 {
        let options = self.text_option(111, 1, name);
        self.apply(Code::VarHandle, options, &[], Type::I32)
    }

    /// An operator with one new output, whose shape the importer infers.
    pub fn apply(&mut self, code: Code, options: Options, inputs: &[i32], dtype: Type) -> i32 {
        let output = self.tensor(dtype, &[]);
        self.operator(code, options, inputs, &[output]);
        output
    }

    /// An operator on tensors that exist.
    pub fn operator(&mut self, code: Code, Options(options): Options, inputs: &[i32], outputs: &[i32]) {
        let (inputs, outputs) = (self.list(inputs), self.list(outputs));
        let mut fields = vec![(0, Field::Word(code as i32)), (1, Field::At(inputs)), (2, Field::At(outputs))];
        fields.extend(
            options.into_iter().flat_map(|(tag, table)| [(3, Field::Word(tag)), (4, Field::At(table))]),
        );
        let operator = self.table(&fields);
        self.current().operators.push(operator);
    }

    /// Adds a subgraph, and gives its number. `fill` gives its inputs and its outputs.
    pub fn subgraph(&mut self, fill: impl FnOnce(&mut Self) -> [Vec<i32>; 2]) -> i32 {
        let number = self.subgraphs.len();
        self.subgraphs.push(Subgraph::default());
        self.open.push(number);
        self.subgraphs[number].ports = fill(self);
        self.open.pop();
        number as i32
    }

    /// A `WHILE` of so many turns, in each of which `turn` makes the next value from the last.
    pub fn repeat(
        &mut self,
        turns: i32,
        dtype: Type,
        first: i32,
        turn: impl FnOnce(&mut Self, i32) -> i32,
    ) -> i32 {
        let parameters = |file: &mut Self| vec![file.tensor(Type::I32, &[]), file.tensor(dtype, &[])];
        let condition = self.subgraph(|file| {
            let (inputs, end) = (parameters(file), file.integers(&[turns]));
            let goes_on = file.apply(Code::Less, Options::NONE, &[inputs[0], end], Type::Bool);
            [inputs, vec![goes_on]]
        });
        let body = self.subgraph(|file| {
            let (inputs, one) = (parameters(file), file.integers(&[1]));
            let count = file.apply(Code::Add, Options::NONE, &[inputs[0], one], Type::I32);
            let outputs = vec![count, turn(file, inputs[1])];
            [inputs, outputs]
        });
        let (options, zero, outputs) =
            (self.options(93, &[condition, body]), self.integers(&[0]), parameters(self));
        self.operator(Code::While, options, &[zero, first], &outputs);
        outputs[1]
    }

    /// The bytes of the model with these inputs and outputs.
    pub fn finish(mut self, inputs: &[i32], outputs: &[i32]) -> Vec<u8> {
        self.subgraphs[0].ports = [inputs.to_vec(), outputs.to_vec()];
        let mut subgraphs = Vec::new();
        for Subgraph { tensors, operators, ports } in std::mem::take(&mut self.subgraphs) {
            let lists =
                [self.list(&tensors), self.list(&ports[0]), self.list(&ports[1]), self.list(&operators)];
            subgraphs.push(self.table(&(0..).zip(lists.map(Field::At)).collect::<Vec<_>>()));
        }
        let (subgraphs, buffers) = (self.list(&subgraphs), self.list(&self.buffers.clone()));
        let model =
            self.table(&[(1, Field::At(self.codes)), (2, Field::At(subgraphs)), (4, Field::At(buffers))]);
        self.builder.finish(model, Some("TFL3"));
        self.builder.finished_data().to_vec()
    }

    fn described(&mut self, dtype: Type, shape: &[i32], buffer: usize, scales: usize) -> i32 {
        let shape = self.list(shape);
        let mut fields =
            vec![(0, Field::At(shape)), (1, Field::Word(dtype as i32)), (2, Field::Word(buffer as i32))];
        if dtype == Type::I8 || scales > 1 {
            let (scales, zero_points) = (self.list(&vec![0.05_f32; scales]), self.list(&vec![0_i64; scales]));
            fields.push((4, Field::At(self.table(&[(2, Field::At(scales)), (3, Field::At(zero_points))]))));
        }
        self.add_tensor(&fields)
    }

    fn add_tensor(&mut self, fields: &[(u16, Field)]) -> i32 {
        let tensor = self.table(fields);
        self.current().tensors.push(tensor);
        self.current().tensors.len() as i32 - 1
    }

    fn current(&mut self) -> &mut Subgraph {
        &mut self.subgraphs[self.open[self.open.len() - 1]]
    }

    fn list<T: Push<Output: 'static>>(&mut self, items: &[T]) -> Place {
        self.builder.create_vector(items).as_union_value()
    }

    fn table(&mut self, fields: &[(u16, Field)]) -> Place {
        let start = self.builder.start_table();
        for &(id, field) in fields {
            match field {
                Field::Word(word) => self.builder.push_slot_always(slot(id), word),
                Field::At(place) => self.builder.push_slot_always(slot(id), place),
            }
        }
        self.builder.end_table(start).as_union_value()
    }
}
