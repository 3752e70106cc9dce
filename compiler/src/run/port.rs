//! Finds a model's inputs and outputs, and checks a caller's buffers against them.

use tensorlet::{DType, Element, Layout, Memory, ViewMut};

use crate::error::Cause;
use crate::graph::{self, TensorInfo};
use crate::host_memory::part;
use crate::plan::Plan;

/// What picks an input or an output: its position, a `usize`, or its [name](TensorInfo::name), a `&str`.
pub trait PortKey: key::Sealed {}

impl<K: key::Sealed> PortKey for K {}

mod key {
    pub enum Key<'a> {
        Position(usize),
        Name(&'a str),
    }

    pub trait Sealed {
        fn key(&self) -> Key<'_>;
    }

    impl Sealed for usize {
        fn key(&self) -> Key<'_> {
            Key::Position(*self)
        }
    }

    impl<S: AsRef<str> + ?Sized> Sealed for &S {
        fn key(&self) -> Key<'_> {
            Key::Name(self.as_ref())
        }
    }
}

pub(super) struct Port {
    pub(super) tensor: TensorInfo,
    offset: usize,
}

impl Port {
    /// Whether these are its dims, apart from axes of length 1.
    pub(super) fn has_dims(&self, dims: &[usize]) -> bool {
        let [own, given] = [self.tensor.shape(), dims].map(|dims| dims.iter().filter(|&&len| len != 1));
        own.eq(given)
    }

    pub(super) fn within<'a, M: Memory>(
        &self,
        arena: &'a mut ViewMut<'_, u8, 1, M>,
    ) -> Result<ViewMut<'a, u8, 1, M>, tensorlet::Error> {
        part(arena, self.offset, self.tensor.bytes())
    }
}

/// All the inputs, or all the outputs.
pub(super) struct Ports {
    side: &'static str,
    ports: Vec<Port>,
}

impl Ports {
    pub(super) fn new(side: &'static str, ports: &[graph::Port], plan: &Plan<'_>) -> Self {
        let port = |port: &graph::Port| Port { tensor: port.info.clone(), offset: plan.offset(port) };
        Self { side, ports: ports.iter().map(port).collect() }
    }

    pub(super) fn iter(&self) -> impl ExactSizeIterator<Item = &Port> {
        self.ports.iter()
    }

    pub(super) fn at(&self, index: usize) -> &Port {
        &self.ports[index]
    }

    pub(super) fn position(&self, key: impl PortKey) -> Result<usize, Cause> {
        let (side, count) = (self.side, self.ports.len());
        let names = || self.iter().map(|port| port.tensor.name());
        Err(Cause::Usage(match key.key() {
            key::Key::Position(index) if index < count => return Ok(index),
            key::Key::Position(index) => format!("there is no {side} {index}: the model has {count}"),
            key::Key::Name(name) => {
                let mut matches = names().enumerate().filter(|&(_, other)| other == name);
                match (matches.next(), matches.next()) {
                    (Some((index, _)), None) => return Ok(index),
                    (Some(_), Some(_)) => format!("several {side}s are named {name:?}; give a position"),
                    (None, _) => {
                        format!("there is no {side} {name:?}: the model has {:?}", Vec::from_iter(names()))
                    }
                }
            }
        }))
    }

    pub(super) fn check_type<T: Element>(&self, index: usize) -> Result<(), Cause> {
        let tensor = &self.ports[index].tensor;
        if tensor.dtype() == T::DTYPE {
            return Ok(());
        }
        Err(Cause::Usage(format!("{} {index} is {tensor}, but the slice holds {}", self.side, T::DTYPE)))
    }

    /// The port at `index`, if a tensor of `T` with these dims can stand for it.
    pub(super) fn like<T: Element>(&self, index: usize, dims: &[usize]) -> Result<&Port, Cause> {
        let port @ Port { tensor, .. } = &self.ports[index];
        let dtype = if tensor.dtype() == DType::Bool { DType::U8 } else { tensor.dtype() };
        if dtype == T::DTYPE && port.has_dims(dims) {
            return Ok(port);
        }
        Err(Cause::Usage(format!(
            "{} {index} is {tensor}, but the tensor is {}{dims:?}",
            self.side,
            T::DTYPE
        )))
    }

    /// The port at `index`, if it takes just `bytes`.
    pub(super) fn of_size(&self, index: usize, bytes: usize) -> Result<&Port, Cause> {
        let port @ Port { tensor, .. } = &self.ports[index];
        if bytes == tensor.bytes() {
            return Ok(port);
        }
        Err(Cause::Usage(format!(
            "{} {index} is {tensor}, {} bytes, but the buffer has {bytes}",
            self.side,
            tensor.bytes()
        )))
    }

    pub(super) fn check_buffers<'a>(
        &self,
        buffers: impl ExactSizeIterator<Item = &'a Layout<1>>,
    ) -> Result<(), Cause> {
        let (side, needed, given) = (self.side, self.ports.len(), buffers.len());
        if needed != given {
            return Err(Cause::Usage(format!("the model needs {needed} {side} buffers, but got {given}")));
        }
        for (index, buffer) in buffers.enumerate() {
            self.of_size(index, buffer.len())?;
            if !buffer.is_contiguous() {
                return Err(Cause::Usage(format!("the buffer for {side} {index} is not contiguous")));
            }
        }
        Ok(())
    }
}
