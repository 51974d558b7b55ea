//! Converts many decimal numbers at once, without a branch, so that the compiler can vectorise it.

use std::ops::Range;

const LANES: usize = 32;
const ONES: u64 = u64::MAX / 255;
const ZEROS: u64 = b'0' as u64 * ONES;
/// How many bytes are looked at before the end of a field. One that ends sooner in the text is not converted.
const MARGIN: usize = 24;

/// Appends the correctly rounded value of each field, or NaN if it is not of the form `-123.456` with at most 7 digits
/// before the point and 18 that count in all.
#[inline(always)]
pub(super) fn convert(
    text: &[u8],
    mut fields: impl Iterator<Item = Range<usize>>,
    points: bool,
    numbers: &mut Vec<f64>,
) {
    let (mut first, mut last, mut lengths) = ([0; LANES], [[0; LANES]; 3], [0; LANES]);
    loop {
        let mut count = 0;
        for (lane, field) in (0..LANES).zip(&mut fields) {
            first[lane] = text[field.start..].first_chunk().map_or(0, |&word| u64::from_le_bytes(word));
            let (words, _) = text[..field.end].last_chunk::<MARGIN>().unwrap_or(&[0; MARGIN]).as_chunks();
            (0..3).for_each(|word| last[word][lane] = u64::from_le_bytes(words[word]));
            lengths[lane] = field.len() as u64;
            count += 1;
        }
        if count == 0 {
            return;
        }
        let mut values = [0.0; LANES];
        for lane in 0..LANES {
            values[lane] = decimal(first[lane], [last[0][lane], last[1][lane], last[2][lane]], lengths[lane], points);
        }
        numbers.extend_from_slice(&values[..count]);
    }
}

/// From the first 8 and the last 24 bytes of a field, which reach beyond it if it is short.
#[inline(always)]
fn decimal(first: u64, last: [u64; 3], length: u64, points: bool) -> f64 {
    let sign = u64::from(first & 0xff == u64::from(b'-'));
    let first = (first >> (8 * sign)) ^ ZEROS;
    let whole_digits = u64::from(not_digits(first).trailing_zeros() / 8);
    let has_point = points & ((first >> (8 * whole_digits % 64)) & 0xff == u64::from(b'.' ^ b'0'));
    let decimals = length.saturating_sub(sign + whole_digits + 1);
    let whole = value(first << (64_u64.wrapping_sub(8 * whole_digits) % 64));

    let (mut fraction, mut faults) = (0_u64, 0);
    for (word, later) in last.into_iter().zip([16, 8, 0]) {
        let count = decimals.saturating_sub(later).min(8);
        // Shifted in two halves, since the count may be all of the word.
        let digits = (word ^ ZEROS) & !(u64::MAX >> (4 * count) >> (4 * count));
        fraction = fraction.wrapping_mul(100_000_000).wrapping_add(value(digits));
        faults |= not_digits(digits);
    }
    let mut power = 1_u64;
    for (bit, factor) in [10, 100, 10_000, 100_000_000, 10_u64.pow(16)].into_iter().enumerate() {
        power = power.wrapping_mul(if decimals >> bit & 1 == 1 { factor } else { 1 });
    }
    let (x, is_sure) = quotient(whole.wrapping_mul(power).wrapping_add(fraction) as i64, power as i64 as f64);

    let is_plain = (has_point | (length == sign + whole_digits)) & (length >= sign + whole_digits) & (faults == 0);
    let fits = (whole_digits > 0) & (whole_digits < 8) & (decimals + if whole == 0 { 0 } else { whole_digits } <= 18);
    if is_plain & fits & is_sure { f64::from_bits(x.to_bits() | sign << 63) } else { f64::NAN }
}

/// The top bit of each byte that is above 9, at least up to the first such byte.
#[inline(always)]
fn not_digits(word: u64) -> u64 {
    (word.wrapping_add(0x76 * ONES) | word) & (0x80 * ONES)
}

/// Of eight digits, the first in the lowest byte.
#[inline(always)]
fn value(digits: u64) -> u64 {
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// `a / b`, and whether it is surely rounded right. `a` may have more bits than a float; the rest is divided apart.
#[inline(always)]
fn quotient(a: i64, b: f64) -> (f64, bool) {
    let (high, low) = if a < 1 << 53 { (a as f64, 0.0) } else { ((a & !0x7ff) as f64, (a & 0x7ff) as f64) };
    let rough = high / b;
    let rest = (rough.mul_add(-b, high) + low) / b;
    let bounds = [1.0 - 1e-12, 1.0 + 1e-12].map(|slack| rough + rest * slack);
    (bounds[0], bounds[0] == bounds[1])
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    #[test]
    fn numbers_are_those_of_the_standard_library() {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(3);
        let (mut text, mut fields, mut numbers) = (vec![b'7'; MARGIN], Vec::new(), Vec::new());
        for _ in 0..500_000 {
            let (start, length) = (text.len(), random.random_range(0..24));
            text.extend((0..length).map(|_| b"00123456789"[random.random_range(0..11)]));
            for (odd, reach) in [(b'.', 9), (b'-', 1), (random.random(), 60)] {
                let at = random.random_range(0..reach);
                if at < length && (odd != b'-' || random.random()) {
                    text[start + at] = odd;
                }
            }
            fields.push(start..text.len());
            text.push(b',');
        }
        convert(&text, fields.iter().cloned(), true, &mut numbers);
        let converted: Vec<_> = fields.into_iter().zip(numbers).filter(|(_, x)| !x.is_nan()).collect();
        assert!(converted.len() > 150_000, "{}", converted.len());
        for (field, x) in converted {
            let field = str::from_utf8(&text[field]).unwrap();
            assert_eq!(Ok(x.to_bits()), field.parse().map(f64::to_bits), "{field}");
        }
    }
}
