//! Resource variables. Within a run an assignment only renames a value, and the last one is stored at the end.

use std::collections::BTreeMap;
use std::rc::Rc;

use tensorlet::{DType, Quantization};

use super::limits::Spent;
use super::refusal::{Result, unsupported};
use crate::graph::{Bytes, Content, Graph, Origin, Value, element_count};

/// A variable's container and name.
pub(super) type Handle = Rc<[Vec<u8>; 2]>;

#[derive(Default)]
pub(super) struct Variables {
    all: BTreeMap<Handle, Variable>,
    /// Whether assignments give initial values, as under `CALL_ONCE`.
    pub(super) are_starting: bool,
}

struct Variable {
    state: Value,
    /// The last assignment, if there has been one.
    assigned: Option<(Origin, Value)>,
}

impl Variables {
    /// What state starts as when the model does not say: zeros, or for int8 the code for zero.
    pub(super) fn blank(
        dtype: DType,
        shape: &[usize],
        quantization: Option<Quantization>,
        spent: &Spent,
    ) -> Result<Bytes> {
        let bytes = element_count(shape).saturating_mul(dtype.size());
        spent.made_bytes.add(bytes)?;
        let byte = quantization.filter(|_| dtype == DType::I8).map_or(0, |codes| codes.zero_point() as u8);
        Ok(vec![byte; bytes].into())
    }

    pub(super) fn read(&self, handle: &Handle) -> Option<Value> {
        self.all.get(handle).map(|it| it.assigned.as_ref().map_or(&it.state, |(_, value)| value).clone())
    }

    /// Makes a blank variable that is like `like`.
    pub(super) fn create(
        &mut self,
        graph: &mut Graph,
        handle: &Handle,
        like: &Value,
        spent: &Spent,
    ) -> Result<Value> {
        let blank = Self::blank(like.dtype(), like.shape(), like.quantization(), spent)?;
        Ok(self.start(graph, handle, like, blank))
    }

    fn start(&mut self, graph: &mut Graph, handle: &Handle, like: &Value, initial: Bytes) -> Value {
        let state = graph.add(like.dtype(), like.shape(), like.quantization(), Content::State(initial));
        self.all.insert(handle.clone(), Variable { state: state.clone(), assigned: None });
        state
    }

    pub(super) fn assign(
        &mut self,
        graph: &mut Graph,
        origin: Origin,
        handle: &Handle,
        value: Value,
        spent: &Spent,
    ) -> Result<()> {
        if self.are_starting {
            let initial = graph
                .constant(&value)
                .ok_or_else(|| unsupported!("a variable's first value must be a constant"))?;
            self.start(graph, handle, &value, initial);
            return Ok(());
        }
        let state = match self.all.get(handle) {
            Some(variable) => variable.state.clone(),
            None => self.create(graph, handle, &value, spent)?,
        };
        if (state.dtype(), state.shape()) != (value.dtype(), value.shape()) {
            return Err(unsupported!("the variable is {state}, and cannot become {value}"));
        }
        // Another variable's state may have changed by the time that this is stored.
        let kept = if graph.is_state(&value) { graph.add_like(&value) } else { value.clone() };
        if kept != value {
            graph.copy(origin, &value, &kept)?;
        }
        self.all.insert(handle.clone(), Variable { state, assigned: Some((origin, kept)) });
        Ok(())
    }

    pub(super) fn write_back(&self, graph: &mut Graph) -> Result<()> {
        for Variable { state, assigned } in self.all.values() {
            if let Some((origin, value)) = assigned {
                graph.copy(*origin, value, state)?;
            }
        }
        Ok(())
    }
}
