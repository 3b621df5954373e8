//! Questioning large output.
