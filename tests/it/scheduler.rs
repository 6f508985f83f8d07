//! Foregate's verdicts against those of the real scheduler and API server.
