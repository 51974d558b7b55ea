//! The elements that atoms are named after, and their masses.

/// Symbols with their standard atomic weights.
const WEIGHTS: &str = "H 1.008 D 2.014 He 4.0026 Li 6.94 Be 9.0122 B 10.81 C 12.011 N 14.007 O 15.999 F 18.998 Ne 20.180 \
    Na 22.990 Mg 24.305 Al 26.982 Si 28.085 P 30.974 S 32.06 Cl 35.45 Ar 39.95 K 39.098 Ca 40.078 Sc 44.956 Ti 47.867 \
    V 50.942 Cr 51.996 Mn 54.938 Fe 55.845 Co 58.933 Ni 58.693 Cu 63.546 Zn 65.38 Ga 69.723 Ge 72.630 As 74.922 \
    Se 78.971 Br 79.904 Kr 83.798 Rb 85.468 Sr 87.62 Y 88.906 Zr 91.224 Nb 92.906 Mo 95.95 Ru 101.07 Rh 102.91 \
    Pd 106.42 Ag 107.87 Cd 112.41 In 114.82 Sn 118.71 Sb 121.76 Te 127.60 I 126.90 Xe 131.29 Cs 132.91 Ba 137.33 \
    La 138.91 Ce 140.12 Gd 157.25 Hf 178.49 Ta 180.95 W 183.84 Re 186.21 Os 190.23 Ir 192.22 Pt 195.08 Au 196.97 \
    Hg 200.59 Tl 204.38 Pb 207.2 Bi 208.98 Th 232.04 U 238.03";
/// The first letter of an atom's name is taken for its element only if it is one of these.
const COMMON: &str = "HCNOFPS";
/// What a site without mass is called, such as the fourth of a water model.
const VIRTUAL: [&str; 4] = ["M", "MW", "EP", "LP"];

fn find(is_it: impl Fn(&str) -> bool) -> Option<(&'static str, f64)> {
    let mut words = WEIGHTS.split_whitespace();
    let (symbol, weight) = std::iter::from_fn(|| words.next().zip(words.next())).find(|(symbol, _)| is_it(symbol))?;
    Some((symbol, weight.parse().ok()?))
}

/// The element and the mass of an atom that has this name. `CA` is calcium if it is `alone`, and otherwise a carbon.
pub(super) fn of(name: &str, alone: bool) -> Option<(&'static str, f64)> {
    let letters =
        name.trim_start_matches(|c: char| c.is_ascii_digit()).split(|c: char| !c.is_ascii_alphabetic()).next()?;
    if let Some(site) = VIRTUAL.into_iter().find(|site| *site == letters) {
        return Some((site, 0.0));
    }
    let is_whole = alone || ["CL", "BR", "SI"].contains(&letters);
    find(|symbol| symbol == letters || is_whole && symbol.eq_ignore_ascii_case(letters))
        .or_else(|| find(|symbol| symbol.len() == 1 && COMMON.contains(symbol) && letters.starts_with(symbol)))
}
