//! Choosing the next token.

use rand::distr::Distribution;
use rand::distr::weighted::WeightedIndex;

/// Draws a token from finite `logits`. Without a positive temperature, takes the likeliest.
pub(crate) fn sample(logits: &[f32], temperature: Option<f64>) -> u32 {
    let (likeliest, top) =
        (0..).zip(logits).fold(
            (0, f32::MIN),
            |best, (token, &logit)| {
                if logit > best.1 { (token, logit) } else { best }
            },
        );
    let Some(temperature) = temperature.filter(|&temperature| temperature > 0.0) else {
        return likeliest;
    };
    let weights = logits.iter().map(|&logit| (f64::from(logit - top) / temperature).exp());
    let drawn = WeightedIndex::new(weights).ok().map(|weights| weights.sample(&mut rand::rng()));
    drawn.and_then(|token| u32::try_from(token).ok()).unwrap_or(likeliest)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::sample;

    fn drawn(temperature: Option<f64>) -> Vec<u32> {
        let tokens = (0..500).map(|_| sample(&[-200.0, 1.0, 1.1], temperature));
        tokens.collect::<BTreeSet<_>>().into_iter().collect()
    }

    #[test]
    fn temperature_widens_the_choice_to_likely_tokens() {
        assert_eq!(drawn(Some(1.0)), [1, 2]);
        for cold in [None, Some(0.0), Some(1e-300), Some(-1.0), Some(f64::NAN)] {
            assert_eq!(drawn(cold), [2]);
        }
    }
}
