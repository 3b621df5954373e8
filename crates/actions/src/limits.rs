//! What one reply may hold. A call beyond a limit gets a [`Problem`](crate::Problem) that names it.

/// Levels of objects and arrays in a call, counting the call's own braces.
pub const MAX_DEPTH: usize = 64;

/// Bytes in a call as written. Nothing after a larger call is read.
pub const MAX_CALL_BYTES: usize = 1 << 20;

/// Calls in a reply. The next one is refused, and nothing after it is read.
pub const MAX_CALLS: usize = 64;

/// Problems reported for one value. More would bury the first, which is usually the cause.
pub const MAX_PROBLEMS: usize = 8;

/// Subschemas that one value is checked against, with every reference followed.
pub const MAX_SUBSCHEMAS: usize = 10_000;
