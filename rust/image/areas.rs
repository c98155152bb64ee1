//! Resampling of rows into cells of uneven width.

use super::{Image, accumulate};

/// Writes the mean of each row of `image` between each two neighbours in that row of `edges`.
///
/// Value `i` covers `i..i + 1`. A cell with no width inside the row gets 0.
pub fn area_means(image: Image, edges: Image, means: &mut [f32]) {
    let (mut totals, width) = (vec![0.0; image.width + 1], image.width);
    let cells = edges.width.saturating_sub(1).max(1);
    for (at, means) in means.chunks_mut(cells).enumerate().take(image.height().min(edges.height()))
    {
        let row = image.row(at);
        accumulate(row, &mut totals);
        let integral = |edge: f32| {
            let edge = edge.clamp(0.0, width as f32);
            let whole = (edge as u32 as usize).min(width - 1);
            (edge, totals[whole] + f64::from((edge - whole as f32) * row[whole]))
        };
        let mut before = integral(edges.row(at)[0]);
        for (mean, &edge) in means.iter_mut().zip(&edges.row(at)[1..]) {
            let after = integral(edge);
            let span = after.0 - before.0;
            *mean = if span > 0.0 { (after.1 - before.1) as f32 / span } else { 0.0 };
            before = after;
        }
    }
}
