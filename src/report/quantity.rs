//! What a curve is of, in the words that the text and the page both use.

#[derive(Clone, Copy)]
pub(super) struct Quantity<'a> {
    pub symbol: &'a str,
    pub noun: &'a str,
    /// What it depends on: the word, and its symbol.
    pub variable: [&'a str; 2],
    /// What its density is of.
    pub counted: &'a str,
    /// What its sign means: as a sentence, and as the names of a positive and of a negative value.
    pub sign: &'a str,
    pub signs: [&'a str; 2],
}

pub(super) const FORCE: Quantity = Quantity {
    symbol: "φ(r)",
    noun: "force",
    variable: ["distance", "r"],
    counted: "pairs",
    sign: "Positive attracts, negative repels",
    signs: ["attraction", "repulsion"],
};

pub(super) const ALIGNMENT: Quantity = Quantity {
    symbol: "ψ(r)",
    noun: "alignment",
    sign: "It is a rate: positive makes the velocities alike",
    signs: ["alignment", "misalignment"],
    ..FORCE
};

pub(super) const PROPULSION: Quantity = Quantity {
    symbol: "f(|V|)",
    noun: "propulsion",
    variable: ["speed", "|V|"],
    counted: "speeds",
    sign: "It is an acceleration: positive speeds up, negative slows down",
    signs: ["speeding up", "slowing down"],
};
