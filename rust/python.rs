//! The Python module `itlrs._itlrs`. `itlrs.sums` and `itlrs.sonar.filters` document it.

use pyo3::prelude::*;

#[pymodule]
mod _itlrs {
    use std::sync::OnceLock;

    use numpy::prelude::*;
    use numpy::{PyArray1, PyArray2, PyArray3, PyReadonlyArray1, PyReadonlyArray2};
    use pyo3::exceptions::PyValueError;
    use pyo3::prelude::*;

    use crate::image::{self, Image, Zone};
    use crate::{Error, Isa, LogProblem, Method, Options, Problem, Runner, Samples, Sums};

    type Table<'py> = PyReadonlyArray2<'py, f64>;
    type Column<'py, T> = PyReadonlyArray1<'py, T>;
    type Picture<'py> = PyReadonlyArray2<'py, f32>;
    type Vector<'py> = Bound<'py, PyArray1<f64>>;

    const METHODS: [(&str, Method); 4] = [
        ("auto", Method::Auto),
        ("direct", Method::Direct),
        ("neighbors", Method::Neighbors),
        ("grid", Method::Grid),
    ];

    /// The names of this processor's SIMD levels, fastest first.
    #[pyfunction]
    fn simd_levels() -> Vec<&'static str> {
        Isa::available().into_iter().map(Isa::name).collect()
    }

    /// The cores that this process may use, within its affinity mask and its container's quota.
    #[pyfunction]
    fn available_threads() -> usize {
        std::thread::available_parallelism().map_or(1, usize::from)
    }

    /// The arguments that `gauss_sums` and `chosen_method` share, as one tuple.
    #[derive(FromPyObject)]
    struct Request<'py>(
        Table<'py>,
        Column<'py, f64>,
        Option<Table<'py>>,
        Option<Table<'py>>,
        Option<Column<'py, usize>>,
        Settings<'py>,
    );

    #[derive(FromPyObject)]
    struct Settings<'py>(bool, String, f64, bool, Vec<usize>, Option<Table<'py>>, usize);

    impl Request<'_> {
        fn problem(&self, simd: &str) -> PyResult<Problem<'_>> {
            let Self(
                points,
                width,
                at,
                weights,
                groups,
                Settings(field, method, tolerance, single, factors, offsets, divide),
            ) = self;
            let method = METHODS
                .iter()
                .find(|(name, _)| name == method)
                .ok_or_else(|| invalid("unknown method"))?
                .1;
            Ok(Problem {
                points: samples(points, weights.as_ref())?,
                at: at.as_ref().map(|at| samples(at, None)).transpose()?,
                width: width.as_slice()?,
                groups: groups.as_ref().map(|groups| groups.as_slice()).transpose()?,
                options: Options {
                    field: *field,
                    method,
                    tolerance: *tolerance,
                    single: *single,
                    factors,
                    offsets: offsets.as_ref().map_or(Ok(&[][..]), rows)?,
                    divide: *divide,
                    isa: isa(simd)?,
                },
            })
        }
    }

    /// The potential, the field (with no components unless asked for) and their error.
    #[pyfunction]
    #[expect(clippy::type_complexity, reason = "a tuple is what Python receives")]
    fn gauss_sums<'py>(
        py: Python<'py>,
        request: Request<'py>,
        threads: usize,
        simd: &str,
    ) -> PyResult<(Bound<'py, PyArray2<f64>>, Bound<'py, PyArray3<f64>>, f64)> {
        let problem = request.problem(simd)?;
        let (rows, n_weights) =
            (request.2.as_ref().unwrap_or(&request.0).shape()[0], problem.points.n_weights);
        let dims = if problem.options.field { problem.points.dims } else { 0 };
        // NumPy's allocator asks for huge pages, which makes large results much cheaper to fill.
        let potential = PyArray2::zeros(py, [rows, n_weights], false);
        let field = PyArray3::zeros(py, [rows, n_weights, dims], false);
        let (mut potential_view, mut field_view) = (potential.readwrite(), field.readwrite());
        let sums =
            Sums { potential: potential_view.as_slice_mut()?, field: field_view.as_slice_mut()? };
        let error = detached(py, threads, |runner| crate::gauss_sums(&problem, runner, sums))?;
        Ok((potential, field, error))
    }

    /// The method that `gauss_sums` would use.
    #[pyfunction]
    fn chosen_method(
        py: Python,
        request: Request,
        threads: usize,
        simd: &str,
    ) -> PyResult<&'static str> {
        let problem = request.problem(simd)?;
        let chosen = detached(py, threads, |runner| crate::chosen_method(&problem, runner))?;
        Ok(METHODS.iter().find(|(_, method)| *method == chosen).map_or("", |(name, _)| name))
    }

    /// The logarithms, their slopes and the reaction, each flat.
    #[pyfunction]
    #[expect(clippy::too_many_arguments, reason = "they mirror the fields of LogProblem")]
    fn log_sums<'py>(
        points: Table<'py>,
        width: Column<'py, f64>,
        at: Table<'py>,
        weights: Option<Table<'py>>,
        omit: Option<Column<'py, usize>>,
        pull: Option<Column<'py, f64>>,
        threads: usize,
        simd: &str,
    ) -> PyResult<(Vector<'py>, Vector<'py>, Vector<'py>)> {
        let problem = LogProblem {
            points: samples(&points, weights.as_ref())?,
            at: samples(&at, None)?,
            width: width.as_slice()?,
            omit: omit.as_ref().map(|omit| omit.as_slice()).transpose()?,
            pull: pull.as_ref().map(|pull| pull.as_slice()).transpose()?,
            isa: isa(simd)?,
        };
        let py = points.py();
        let sums = detached(py, threads, |runner| crate::log_sums(&problem, runner))?;
        Ok([sums.log, sums.slope, sums.reaction]
            .map(|values| PyArray1::from_vec(py, values))
            .into())
    }

    /// Each zone is its first and end column, its first and end offset, and its weight.
    #[pyfunction]
    fn box_sums<'py>(
        picture: Picture<'py>,
        reach: usize,
        zones: Vec<(usize, usize, isize, isize, f64)>,
        simd: &str,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        let zones = Vec::from_iter(zones.into_iter().map(|(start, end, first, last, weight)| {
            Zone { columns: start..end, offsets: first..last, weight }
        }));
        let (source, isa) = (as_image(&picture)?, isa(simd)?);
        filtered(&picture, source.width, |sums| image::box_sums(source, reach, &zones, isa, sums))
    }

    #[pyfunction]
    fn area_means<'py>(
        picture: Picture<'py>,
        edges: Picture<'py>,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        let (source, edges) = (as_image(&picture)?, as_image(&edges)?);
        let cells = edges.width.saturating_sub(1);
        filtered(&picture, cells, |means| image::area_means(source, edges, means))
    }

    #[pyfunction]
    fn peaks<'py>(
        picture: Picture<'py>,
        reach: (usize, usize),
    ) -> PyResult<Bound<'py, PyArray1<usize>>> {
        let (py, source) = (picture.py(), as_image(&picture)?);
        Ok(PyArray1::from_vec(py, py.detach(|| image::peaks(source, reach))))
    }

    /// As many rows as `picture` has, zeroed and then written by `filter` without the GIL.
    fn filtered<'py>(
        picture: &Picture<'py>,
        width: usize,
        filter: impl FnOnce(&mut [f32]) + Send,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        let result = PyArray2::zeros(picture.py(), [picture.shape()[0], width], false);
        let mut view = result.readwrite();
        let values = view.as_slice_mut()?;
        picture.py().detach(|| filter(values));
        Ok(result)
    }

    fn as_image<'a>(picture: &'a Picture) -> PyResult<Image<'a>> {
        Ok(Image { values: rows(picture)?, width: picture.shape()[1] })
    }

    /// Runs `work` without the GIL, and raises what a signal handler raises meanwhile.
    fn detached<R: Send>(
        py: Python,
        threads: usize,
        work: impl FnOnce(&Runner) -> Result<R, Error> + Send,
    ) -> PyResult<R> {
        let raised = OnceLock::new();
        // There are no signals to check once the interpreter is shutting down.
        let interrupted = || {
            Python::try_attach(|py| {
                py.check_signals().is_err_and(|error| raised.set(error).is_ok())
            })
            .unwrap_or(true)
        };
        let result = py.detach(|| work(&Runner::new(threads, &interrupted)));
        result.map_err(|error| raised.into_inner().unwrap_or_else(|| invalid(&error.to_string())))
    }

    fn samples<'a>(points: &'a Table, weights: Option<&'a Table>) -> PyResult<Samples<'a>> {
        Ok(Samples {
            coords: rows(points)?,
            dims: points.shape()[1],
            weights: weights.map(rows).transpose()?,
            n_weights: weights.map_or(1, |weights| weights.shape()[1]),
        })
    }

    /// `as_slice` alone would take Fortran order for C's.
    fn rows<'a, T: numpy::Element>(table: &'a PyReadonlyArray2<T>) -> PyResult<&'a [T]> {
        if table.is_c_contiguous() {
            Ok(table.as_slice()?)
        } else {
            Err(invalid("arrays must be C-contiguous"))
        }
    }

    fn isa(name: &str) -> PyResult<Isa> {
        let found = Isa::available().into_iter().find(|isa| isa.name() == name);
        found.ok_or_else(|| invalid("this processor lacks that SIMD level"))
    }

    fn invalid(rule: &str) -> PyErr {
        PyValueError::new_err(rule.to_owned())
    }
}
