//! Each protocol, against a mock as strict as its service.
