//! Paths into JSON, as models write them: `items[3].name`, `$.items.3`, or `/items/3/name`.

use crate::Failure;

/// A key, or in an array a number, which counts from the end if it is negative.
pub(super) type Step = String;

pub(super) fn parse(path: &str) -> Result<Vec<Step>, Failure> {
    let path = path.trim();
    if let Some(pointer) = path.strip_prefix('/') {
        let steps = pointer.split('/').filter(|_| !pointer.is_empty());
        return Ok(steps.map(|step| step.replace("~1", "/").replace("~0", "~")).collect());
    }
    let wrong = || {
        Failure(format!(
            "{path} is no path. Write one such as items[3].name, and pick among items with where and select."
        ))
    };
    let is_root = |rest: &&str| rest.is_empty() || rest.starts_with(['.', '[']);
    let (mut rest, mut steps) =
        (path.strip_prefix('$').filter(is_root).unwrap_or(path), Vec::new());
    // Each of an array's items is what the array's own path gives.
    rest = rest.trim_end_matches("[*]").trim_end_matches("[]");
    loop {
        rest = rest.strip_prefix('.').unwrap_or(rest);
        let (step, more) = match rest.as_bytes() {
            [] => return Ok(steps),
            [b'[', quote @ (b'"' | b'\''), ..] => {
                rest[2..].split_once(&format!("{}]", char::from(*quote))).ok_or_else(wrong)?
            }
            [b'[', ..] => {
                let number = rest[1..].split_once(']').filter(|it| it.0.parse::<i64>().is_ok());
                number.ok_or_else(wrong)?
            }
            [b'.', ..] => return Err(wrong()),
            _ => rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len())),
        };
        steps.push(step.to_owned());
        rest = more;
    }
}
