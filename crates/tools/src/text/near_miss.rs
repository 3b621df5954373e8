//! Finds the passage most like one that is not in a text, in time linear in the text.

use std::ops::Range;

/// How far a passage is widened on each side to show whole lines.
const MOST_CONTEXT: usize = 200;

/// The whole lines of `text` that are closest to `wanted`, unless none come close.
///
/// A window as long as `wanted` slides over the text, counting the three-byte runs that the two
/// share. White space and letter case are left out, as those are what models most often get wrong.
pub(crate) fn closest(text: &[u8], wanted: &[u8]) -> Option<Range<usize>> {
    let wanted = runs(&squeeze(wanted));
    if wanted.is_empty() {
        return None;
    }
    let have = runs(&squeeze(text));
    let mut needed = vec![0_i32; 1 << 16];
    for &run in &wanted {
        needed[usize::from(run)] += 1;
    }

    let mut unmet = needed.clone();
    let (mut shared, mut best_shared, mut best_end) = (0, 0, 0);
    for (index, &entering) in have.iter().enumerate() {
        if let Some(left) = index.checked_sub(wanted.len()) {
            let leaving = &mut unmet[usize::from(have[left])];
            *leaving += 1;
            shared -= usize::from(*leaving > 0);
        }
        let entering = &mut unmet[usize::from(entering)];
        shared += usize::from(*entering > 0);
        *entering -= 1;
        if shared > best_shared {
            (best_shared, best_end) = (shared, index);
        }
        if best_shared == wanted.len() {
            break;
        }
    }
    // Below two fifths, what is shared is mostly chance.
    if best_shared * 5 < wanted.len() * 2 {
        return None;
    }

    let mut window = (best_end + 1).saturating_sub(wanted.len())..best_end;
    let first = window.find(|&index| needed[usize::from(have[index])] > 0).unwrap_or(best_end);
    let mut kept = (0..text.len()).filter(|&offset| !text[offset].is_ascii_whitespace());
    let start = kept.nth(first)?;
    let end = kept.nth(best_end - first + 1)?;
    let before = text[..start].iter().rev().take(MOST_CONTEXT).take_while(|&&byte| byte != b'\n');
    let after = text[end..].iter().take(MOST_CONTEXT).take_while(|&&byte| byte != b'\n');
    Some(start - before.count()..end + after.count())
}

/// `text` in lower case and without white space.
pub(crate) fn squeeze(text: &[u8]) -> Vec<u8> {
    text.iter().filter(|byte| !byte.is_ascii_whitespace()).map(u8::to_ascii_lowercase).collect()
}

/// A small hash of each three-byte run.
fn runs(squeezed: &[u8]) -> Vec<u16> {
    let hash =
        |run: &[u8]| u32::from_le_bytes([run[0], run[1], run[2], 0]).wrapping_mul(0x9e37_79b1);
    squeezed.windows(3).map(|run| (hash(run) >> 16) as u16).collect()
}
