//! Local maxima.

use super::Image;

/// The flat indices of the positive values that are the largest within `reach` rows and columns.
///
/// Of equal values, only the first counts.
pub fn peaks(image: Image, reach: (usize, usize)) -> Vec<usize> {
    let (height, width) = (image.height(), image.width);
    let is_peak = |row: usize, column: usize, (up, across): (usize, usize)| {
        let (at, value) = (row * width + column, image.row(row)[column]);
        let columns = column.saturating_sub(across)..width.min(column + across.min(width) + 1);
        (row.saturating_sub(up)..height.min(row + up.min(height) + 1)).all(|other| {
            let mut indices = other * width + columns.start..other * width + columns.end;
            indices.all(|i| image.values[i] < value || (image.values[i] == value && i >= at))
        })
    };
    let (mut found, mut hopeful) = (Vec::new(), vec![false; width]);
    for row in 0..height {
        // The four nearest neighbours rule out most values, without a branch.
        let step = reach.0.min(1);
        let (above, below) = (row.saturating_sub(step), (row + step).min(height - 1));
        let here = image.row(row);
        let upright = here.iter().zip(image.row(above)).zip(image.row(below));
        for (flag, ((&value, &above), &below)) in hopeful.iter_mut().zip(upright) {
            *flag = (value > 0.0) & (value >= above) & (value >= below);
        }
        if reach.1 > 0 {
            for (flag, three) in hopeful[1..].iter_mut().zip(here.windows(3)) {
                *flag &= (three[1] > three[0]) & (three[1] >= three[2]);
            }
        }
        let near = (reach.0.min(2), reach.1.min(2));
        let columns = (0..width)
            .filter(|&at| hopeful[at] && is_peak(row, at, near) && is_peak(row, at, reach));
        found.extend(columns.map(|column| row * width + column));
    }
    found
}
