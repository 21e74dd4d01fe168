//! The vault through its operations.
