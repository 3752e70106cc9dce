//! What the backends that work in host memory have in common.

use crate::{Element, View, ViewMut};

pub(super) fn copy<T: Element>(from: View<'_, T, 1>, to: ViewMut<'_, T, 1>) {
    to.grid_mut().fill_from(from.grid().values());
}

/// The items of [`Execute`](super::Execute) for a backend that has no queue and no memory of its own.
macro_rules! host_memory {
    () => {
        type Memory = $crate::Host;
        type Error = $crate::Error;

        fn finish(&mut self) -> Result<(), Self::Error> {
            Ok(())
        }

        fn upload<T: $crate::Element>(
            &mut self,
            to: $crate::ViewMut<'_, T, 1>,
            values: &[T],
        ) -> Result<(), Self::Error> {
            $crate::backend::host::copy(values.into(), to);
            Ok(())
        }

        fn download<T: $crate::Element>(
            &mut self,
            from: $crate::View<'_, T, 1>,
            values: &mut [T],
        ) -> Result<(), Self::Error> {
            $crate::backend::host::copy(from, values.into());
            Ok(())
        }
    };
}

pub(super) use host_memory;
