//! Filters of images, for sonar. Each runs on one thread: callers work on many images at once.

mod areas;
mod boxes;
mod peaks;

pub use areas::area_means;
pub use boxes::{Zone, box_sums};
pub use peaks::peaks;

/// Rows of equal length, one after another.
#[derive(Clone, Copy)]
pub struct Image<'a> {
    pub values: &'a [f32],
    pub width: usize,
}

impl<'a> Image<'a> {
    fn height(self) -> usize {
        self.values.len().checked_div(self.width).unwrap_or(0)
    }

    fn row(self, at: usize) -> &'a [f32] {
        &self.values[at * self.width..][..self.width]
    }
}

/// `totals[i]` becomes the sum of the first `i` of `values`.
#[inline(always)]
fn accumulate<T: Copy + Into<f64>>(values: &[T], totals: &mut [f64]) {
    let mut total = 0.0;
    totals[0] = total;
    // Sums within a group do not wait for the total, which shortens the chain of additions.
    let (groups, rest) = values.as_chunks::<4>();
    let (slots, last) = totals[1..=values.len()].as_chunks_mut::<4>();
    for (group, slot) in groups.iter().zip(slots) {
        let [a, b, c, d] = group.map(Into::into);
        let pair = a + b;
        *slot = [total + a, total + pair, total + (pair + c), total + (pair + (c + d))];
        total = slot[3];
    }
    for (&value, slot) in rest.iter().zip(last) {
        total += value.into();
        *slot = total;
    }
}
