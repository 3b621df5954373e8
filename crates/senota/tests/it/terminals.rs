//! Background terminals.
