//! Prints the figures, and records whether a target was missed.

use std::ops::RangeBounds;

pub(crate) struct Scorecard {
    pub has_missed: bool,
    is_small: bool,
}

impl Scorecard {
    pub fn new(is_small: bool) -> Self {
        Self { has_missed: false, is_small }
    }

    /// A number of objects or runs, scaled down under `--small`.
    pub fn size(&self, full: usize) -> usize {
        if self.is_small { full / 100 } else { full }
    }

    pub fn rounds(&self, full: usize) -> std::ops::Range<usize> {
        0..if self.is_small { 1 } else { full }
    }

    pub fn judge(
        &mut self,
        measure: &str,
        figure: f64,
        target: impl RangeBounds<f64> + std::fmt::Debug,
    ) {
        let verdict = match target.contains(&figure) {
            _ if self.is_small => "ran   ",
            true => "met   ",
            false => {
                self.has_missed = true;
                "MISSED"
            }
        };
        println!("{verdict} {measure}: {figure:.2} (target {target:?})");
    }
}

pub(crate) fn median(figures: impl IntoIterator<Item = f64>) -> f64 {
    let mut figures = Vec::from_iter(figures);
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

pub(crate) fn mebibytes(bytes: u64) -> f64 {
    bytes as f64 / f64::from(1 << 20)
}
