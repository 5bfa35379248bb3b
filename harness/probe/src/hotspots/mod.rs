//! Finds the functions in which the timed code spends its time.
