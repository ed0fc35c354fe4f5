//! Patterns for rules, and paths to judge by them.

/// A name of five letters, different for each number.
pub fn word(number: usize) -> String {
    let scattered = number * 7_368_787 + 1_234_567;
    let letter = |place| char::from(b'a' + (scattered / 26_usize.pow(place) % 26) as u8);
    (0..5).map(letter).collect()
}

/// Equal shares of prefix, suffix, infix, mixed and exact patterns.
pub fn path_pattern(number: usize) -> String {
    let name = word(number);
    match number % 5 {
        0 => format!("src/{name}/*"),
        1 => format!("*.{name}"),
        2 => format!("*/{name}/*"),
        3 => format!("crates/*/{name}/*.rs"),
        _ => format!("docs/{name}.md"),
    }
}

/// A thousand paths. Half of them meet one of the first `count` patterns, spread over them all.
pub fn paths(count: usize) -> Vec<String> {
    let path = |number: usize| match number % 2 {
        0 => path_pattern(number * 37 / 2 % count).replace('*', "engine/session"),
        _ => format!("src/engine/{}/session.rs", word(count + number)),
    };
    (0..1_000).map(path).collect()
}
