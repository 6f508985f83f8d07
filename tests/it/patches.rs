//! Patches at admission, and `foregate fix`.
