//! Fixed-point numbers with 14 bits before the point and 18 after it.

use crate::Error;

const FRACTION_BITS: i32 = 18;

/// One number for each row, such that no sum of distinct rows leaves the 14.18 range.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fixed {
    pub(super) words: Vec<i32>,
    halvings: i32,
}

impl Fixed {
    /// Rounds `values` to 14.18 bits, after halving them all as often as their sums need.
    pub fn new(values: &[f32]) -> Result<Self, Error> {
        if let Some(row) = values.iter().position(|value| !value.is_finite()) {
            return Err(Error::Data(format!("row {row} is {}", values[row])));
        }
        let total: f64 = values.iter().map(|&value| f64::from(value.abs())).sum();
        let mut halvings = (total.log2() - f64::from(31 - FRACTION_BITS)).max(0.0) as i32;
        loop {
            let scale = 2_f64.powi(FRACTION_BITS - halvings);
            let word = |&value: &f32| (f64::from(value) * scale).round() as i64;
            if sums_fit(values.iter().map(word)) {
                let words = values.iter().map(|value| word(value) as i32).collect();
                return Ok(Self { words, halvings });
            }
            halvings += 1;
        }
    }

    /// What a sum of its words stands for.
    pub fn real(&self, sum: i32) -> f64 {
        f64::from(sum) * 2_f64.powi(self.halvings - FRACTION_BITS)
    }

    /// The words of these rows, unless they repeat so often that a sum could overflow.
    pub(super) fn gather(&self, rows: &[u32]) -> Result<Vec<i32>, Error> {
        let word = |&row: &u32| {
            let missing = || Error::Data(format!("row {row} has no gradient or no hessian"));
            self.words.get(row as usize).copied().ok_or_else(missing)
        };
        let words: Vec<_> = rows.iter().map(word).collect::<Result<_, _>>()?;
        if sums_fit(words.iter().map(|&word| word.into())) {
            Ok(words)
        } else {
            Err(Error::Data("the leaf's sums could overflow".into()))
        }
    }
}

fn sums_fit(words: impl Iterator<Item = i64>) -> bool {
    words.map(i64::unsigned_abs).fold(0, u64::saturating_add) <= i32::MAX as u64
}

#[test]
fn values_are_scaled_only_as_far_as_their_sums_need() {
    assert_eq!(Fixed::new(&[1.0, -0.5]).unwrap().words, [1 << 18, -1 << 17]);
    assert_eq!(Fixed::new(&[8191.0]).unwrap().halvings, 0);
    assert_eq!(Fixed::new(&[4096.0, -4096.0]).unwrap().halvings, 1);
    for (value, count) in [(0.75, 100_000), (f32::MAX, 3), (0.0, 5)] {
        let fixed = Fixed::new(&vec![value; count]).unwrap();
        let exact = f64::from(value) * count as f64;
        assert!((fixed.real(fixed.words.iter().sum()) - exact).abs() <= exact * 1e-6);
    }
    assert!(Fixed::new(&[0.0, f32::NAN]).is_err());
    assert!(Fixed::new(&[5000.0]).unwrap().gather(&[0, 0]).is_err());
}
