//! What a caller asks for, what it gets back, and what can go wrong.

use std::fmt;
use std::ops::Range;

use crate::frame::Frame;
use crate::pool::Runner;
use crate::simd::Isa;

/// Points stored row by row, with any number of weights each.
#[derive(Clone, Copy)]
pub struct Samples<'a> {
    pub coords: &'a [f64],
    pub dims: usize,
    /// Row by row, like `coords`. `None` gives every point one weight of 1.
    pub weights: Option<&'a [f64]>,
    pub n_weights: usize,
}

impl<'a> Samples<'a> {
    pub fn unweighted(coords: &'a [f64], dims: usize) -> Self {
        Self { coords, dims, weights: None, n_weights: 1 }
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.coords.len() / self.dims
    }

    #[inline(always)]
    pub(crate) fn point(&self, index: usize) -> &'a [f64] {
        &self.coords[index * self.dims..][..self.dims]
    }

    #[inline(always)]
    pub(crate) fn weight(&self, index: usize, column: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[index * self.n_weights + column])
    }

    pub(crate) fn rows(&self, rows: Range<usize>) -> Self {
        let weights = rows.start * self.n_weights..rows.end * self.n_weights;
        Self {
            coords: &self.coords[rows.start * self.dims..rows.end * self.dims],
            weights: self.weights.map(|all| &all[weights]),
            ..*self
        }
    }

    pub(crate) fn check(&self, dims: usize) -> Result<(), Error> {
        require(dims > 0 && self.dims == dims, "points need one width per column")?;
        require(self.len() > 0 && self.n_weights > 0, "points and weights must not be empty")?;
        require(self.len() < u32::MAX as usize, "the limit is 4,294,967,294 samples")?;
        let weights = self.weights.map_or(self.len(), <[f64]>::len);
        require(weights == self.len() * self.n_weights, "weights need one row per point")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Whichever of the others has the lowest estimated cost.
    Auto,
    /// Every pair.
    Direct,
    /// Only the tiles of pairs that are close enough to contribute.
    Neighbors,
    /// A lattice where points are dense and `Neighbors` where they are sparse.
    Grid,
}

#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// Whether to compute the gradient of each potential too.
    pub field: bool,
    pub method: Method,
    /// The error allowed to `Neighbors` and `Grid`, relative to the largest potential.
    pub tolerance: f64,
    /// Whether pairs may be evaluated in `f32`.
    pub single: bool,
    /// If not empty, the kernel loses the terms that cancel in Euclidean measures.
    ///
    /// Each entry is a number of consecutive columns, over which `E = k - 1`. One factor gives
    /// the kernel `E`, and several give `Π(1 + E) - 1 - ΣE`, both to relative accuracy.
    pub factors: &'a [usize],
    /// If not empty, each point's offset `u` for each of `factors`, which then mean otherwise.
    ///
    /// The kernel is the plain `Πk`, but a factor's field weighs each pair by
    /// `k · (Π of the other k + u[i] + u[j])`: the whole gradient of quadratic mutual information.
    pub offsets: &'a [f64],
    /// If not 0, only pairs with one point before this index and one from it on interact.
    pub divide: usize,
    pub isa: Isa,
}

impl Options<'_> {
    /// The potential alone, by the cheapest method, in `f64`.
    pub fn new(tolerance: f64, isa: Isa) -> Self {
        let (factors, offsets) = (&[], &[]);
        let (field, method, single) = (false, Method::Auto, false);
        Self { field, method, tolerance, single, factors, offsets, divide: 0, isa }
    }

    pub(crate) fn is_minus_one(&self) -> bool {
        !self.factors.is_empty() && self.offsets.is_empty()
    }
}

/// `potential[i, w] = Σ_j weights[j, w] · exp(-|(at[i] - points[j]) / width|² / 2)`.
#[derive(Clone, Copy)]
pub struct Problem<'a> {
    pub points: Samples<'a>,
    /// `None` evaluates at `points` themselves, leaving out each point's pair with itself.
    pub at: Option<Samples<'a>>,
    pub width: &'a [f64],
    /// If given, only points with equal labels interact. Labels are below the number of points.
    pub groups: Option<&'a [usize]>,
    pub options: Options<'a>,
}

impl Problem<'_> {
    pub(crate) fn check(&self) -> Result<(), Error> {
        let (dims, n) = (self.width.len(), self.points.coords.len() / self.points.dims.max(1));
        let Options { method, factors, offsets, divide, tolerance, .. } = self.options;
        self.points.check(dims)?;
        self.at.map_or(Ok(()), |at| at.check(dims))?;
        require((0.0..1.0).contains(&tolerance), "tolerance must be at least 0 and below 1")?;
        require(method != Method::Grid || dims <= 3, "the grid takes at most 3 columns")?;
        let covered = factors.iter().all(|size| (1..=dims).contains(size))
            && factors.iter().sum::<usize>() == dims;
        require(factors.is_empty() || covered, "factors must add up to the number of columns")?;
        let is_one_set = self.at.is_none() && self.groups.is_none() && method != Method::Grid;
        let offsets_fit = is_one_set && factors.len() > 1 && offsets.len() == n * factors.len();
        require(offsets.is_empty() || offsets_fit, "offsets need one for each point and factor")?;
        require(divide == 0 || (is_one_set && divide < n), "only one set of points divides")?;
        self.groups.map_or(Ok(()), |labels| {
            require(self.at.is_none(), "groups cannot be combined with a second point set")?;
            let valid = labels.len() == n && labels.iter().all(|&label| label < n);
            require(valid, "groups need one label per point, each below the number of points")
        })
    }
}

/// Where the results go, row by row.
pub struct Sums<'a> {
    /// `(targets, weights)`.
    pub potential: &'a mut [f64],
    /// `(targets, weights, dims)`, or empty if no field is asked for.
    pub field: &'a mut [f64],
}

/// A checked problem without groups, in its frame.
pub(crate) struct Job<'a> {
    pub sources: Samples<'a>,
    pub targets: Option<Samples<'a>>,
    pub frame: Frame,
    pub options: Options<'a>,
    pub runner: &'a Runner<'a>,
}

impl<'a> Job<'a> {
    pub fn new(problem: &Problem<'a>, runner: &'a Runner<'a>) -> Result<Self, Error> {
        let frame = Frame::new(problem.points, problem.at, problem.width, problem.options.isa)?;
        let mut options = problem.options;
        options.single &= !options.is_minus_one() && frame.fits_single();
        Ok(Self { sources: problem.points, targets: problem.at, frame, options, runner })
    }

    /// The points at which the sums are taken.
    pub fn at(&self) -> Samples<'a> {
        self.targets.unwrap_or(self.sources)
    }

    /// Whether all pairs lie between two blocks of this many points.
    pub fn is_one_tile(&self, block: usize) -> bool {
        let divide = self.options.divide;
        divide.max(self.sources.len().max(self.at().len()) - divide) <= block
    }

    /// The columns of each factor, or all as one.
    pub fn spans(&self) -> impl Iterator<Item = Range<usize>> + Clone {
        let whole = self.options.factors.is_empty().then_some(self.sources.dims);
        self.options.factors.iter().copied().chain(whole).scan(0, |end, size| {
            *end += size;
            Some(*end - size..*end)
        })
    }

    /// The number of field components per potential.
    pub fn field_dims(&self) -> usize {
        if self.options.field { self.sources.dims } else { 0 }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Error {
    Invalid(&'static str),
    Interrupted,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Invalid(rule) => rule,
            Self::Interrupted => "interrupted",
        })
    }
}

impl std::error::Error for Error {}

pub(crate) fn require(holds: bool, rule: &'static str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Invalid(rule)) }
}
