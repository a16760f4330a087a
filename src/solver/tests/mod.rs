//! Seeded property tests of the solver and the limits, on generated clusters.

mod accounting;
mod brute_force;

fn pick<T: Copy>(random: &mut fastrand::Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}
