//! The rejection codes, and the manual entry of each.

/// The manual entry of a rejection code.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// The code itself.
    pub code: &'static str,
    /// What it means.
    pub meaning: &'static str,
    /// A loop that gets it.
    pub example: &'static str,
    /// What to change.
    pub remedy: &'static str,
}

/// Every rejection code's entry.
pub fn explanations() -> &'static [Explanation] {
    &[]
}

/// The entry of one rejection code.
pub fn explain(code: &str) -> Option<&'static Explanation> {
    explanations().iter().find(|entry| entry.code == code)
}
