//! The native half of the Python package, whose typed surface is in `python/partwise`.

mod answer;
mod cluster;
mod error;
mod lazy_frame;
mod options;
mod running;
mod session;
mod stream;

use pyo3::prelude::*;

#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<answer::Answer>()?;
    module.add_class::<cluster::Job>()?;
    module.add_class::<cluster::Left>()?;
    module.add_class::<cluster::Tasks>()?;
    module.add_function(wrap_pyfunction!(cluster::query_on, module)?)?;
    module.add_class::<session::Session>()
}
