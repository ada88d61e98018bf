//! Edits that tend to leave IR valid, so that most inputs get past the reader.

use std::sync::LazyLock;

use fastrand::Rng;
use regex::bytes::{Match, Regex};

/// Words that can stand in for each other. The numbers are boundaries of the integer types.
const PEERS: [&str; 9] = [
    "add sub mul sdiv udiv srem urem and or xor shl lshr ashr",
    "eq ne slt sle sgt sge ult ule ugt uge",
    "nsw nuw",
    "zext sext",
    "smin smax umin umax",
    "true false",
    "float double",
    "i1 i8 i16 i32 i33 i64 i128 i256",
    "0 1 -1 2 -2 3 7 8 31 63 64 255 65536 2147483647 -2147483648 4294967296 4611686018427387904 \
     9223372036854775807 -9223372036854775808 170141183460469231731687303715884105727 undef",
];

static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?-u)[%@!#]?[-\w.]+").expect("the pattern is valid"));

/// Some copies of the text, each with one token replaced by another of its kind.
pub fn variants(text: &[u8], mut random: Rng) -> impl Iterator<Item = Vec<u8>> {
    const TRIES: usize = 20;
    // What follows the last function is attributes and metadata.
    let code = &text[..text.windows(2).rposition(|pair| pair == b"\n}").unwrap_or(text.len())];
    let tokens: Vec<_> = TOKEN.find_iter(code).collect();
    (0..TRIES).filter_map(move |_| swap_token(text, &tokens, &mut random))
}

/// `None` if the token that it picks has no peers.
fn swap_token(text: &[u8], tokens: &[Match<'_>], random: &mut Rng) -> Option<Vec<u8>> {
    let place = random.choice(0..tokens.len())?;
    let old = str::from_utf8(tokens[place].as_bytes()).ok()?;
    let is_local = old.starts_with('%');
    let is_number = old.parse::<i128>().is_ok();
    let new = if (is_local && random.u8(..4) > 0) || (is_number && random.bool()) {
        let nearby = &tokens[place.saturating_sub(100)..tokens.len().min(place + 30)];
        random.choice(nearby.iter().map(Match::as_bytes).filter(|token| token[0] == b'%').collect::<Vec<_>>())?
    } else {
        let kind = if is_local || is_number { "0" } else { old };
        let peers = PEERS.iter().find(|peers| peers.split(' ').any(|peer| peer == kind))?;
        random.choice(peers.split(' ').collect::<Vec<_>>())?.as_bytes()
    };
    // A type stays consistent only if it changes everywhere.
    let is_type = matches!(old.as_bytes(), [b'i', b'1'..=b'9', ..] | b"float" | b"double");
    let mut edited = text.to_vec();
    for token in
        tokens.iter().rev().filter(|&&token| token == tokens[place] || (is_type && token.as_bytes() == old.as_bytes()))
    {
        edited.splice(token.range(), new.iter().copied());
    }
    Some(edited)
}
