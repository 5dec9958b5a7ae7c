//! The whole engine over real files, against an oracle and against answers written by hand.

mod cases;
mod changes;
mod properties;
mod queries;
mod summaries;
mod support;

use proptest::test_runner::{Config, RngSeed};

/// `PROPTEST_RNG_SEED` gives other cases.
fn seeded(cases: u32) -> Config {
    let config = Config { cases, max_shrink_iters: 3000, failure_persistence: None, ..Config::default() };
    if config.rng_seed == RngSeed::Random { Config { rng_seed: RngSeed::Fixed(1), ..config } } else { config }
}
