//! Damages a sample with pieces of itself, so that the damage is in the sample's own language.

/// The sample, and then `count` seeded variants of it.
pub fn spliced(sample: &str, count: u64) -> impl Iterator<Item = String> {
    let variants = (0..count).map(move |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut text = sample.to_owned();
        for _ in 0..random.usize(1..5) {
            let piece = &sample[some_range(sample, &mut random)];
            text.replace_range(some_range(&text, &mut random), piece);
        }
        text
    });
    // The test harness shows this only for a test that fails, whose last line is then the cause.
    [sample.to_owned()].into_iter().chain(variants).inspect(|text| println!("{text:?}"))
}

fn some_range(text: &str, random: &mut fastrand::Rng) -> std::ops::Range<usize> {
    let start = text.floor_char_boundary(random.usize(..=text.len()));
    start..text.floor_char_boundary(start + random.usize(..8))
}
