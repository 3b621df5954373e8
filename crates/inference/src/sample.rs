//! Choosing the next token.

use rand::Rng;
use rand::distr::Open01;

/// At this temperature all tokens are alike, and the scores are still finite.
const HOTTEST: f64 = 1e6;

/// Draws one of the tokens that `allows`, from finite `logits`. Without a positive temperature, takes
/// the likeliest.
///
/// The best score after Gumbel noise is an exact draw from any subset. So `allows` is asked of the
/// winner alone, and only if it refuses that, of the tokens that beat the best allowed so far.
pub(crate) fn sample(
    mut logits: Vec<f32>,
    temperature: Option<f64>,
    allows: impl Fn(u32) -> bool,
) -> Option<u32> {
    if let Some(temperature) = temperature.filter(|&temperature| temperature > 0.0) {
        #[expect(clippy::cast_possible_truncation, reason = "a temperature needs few digits")]
        let (temperature, mut random) = (temperature.min(HOTTEST) as f32, rand::rng());
        for logit in &mut logits {
            *logit -= temperature * (-random.sample::<f32, _>(Open01).ln()).ln();
        }
    }
    best(&logits, |_| true).filter(|&token| allows(token)).or_else(|| best(&logits, allows))
}

fn best(scores: &[f32], allows: impl Fn(u32) -> bool) -> Option<u32> {
    let mut best = (None, f32::NEG_INFINITY);
    for (token, &score) in (0..).zip(scores) {
        if score > best.1 && allows(token) {
            best = (Some(token), score);
        }
    }
    best.0
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::sample;

    fn drawn(temperature: Option<f64>) -> Vec<u32> {
        let tokens = (0..500).filter_map(|_| sample(vec![-200.0, 1.0, 1.1], temperature, |_| true));
        tokens.collect::<BTreeSet<_>>().into_iter().collect()
    }

    #[test]
    fn temperature_widens_the_choice_to_likely_tokens() {
        assert_eq!(drawn(Some(1.0)), [1, 2]);
        for cold in [None, Some(0.0), Some(1e-300), Some(-1.0), Some(f64::NAN)] {
            assert_eq!(drawn(cold), [2]);
        }
    }

    #[test]
    fn allowed_tokens_keep_their_odds() {
        let draw = || sample(vec![30.0, 0.0, 2.0 * 3_f32.ln()], Some(2.0), |token| token > 0);
        // Three in four, give or take eight standard deviations.
        let likelier = (0..12_000).filter(|_| draw() == Some(2)).count();
        assert!((8600..9400).contains(&likelier), "{likelier}");
        assert_eq!(sample(vec![1.0], None, |_| false), None);
    }
}
