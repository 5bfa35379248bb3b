//! Every format, read back with a real parser.

mod charts;
mod comment;
mod fixtures;
mod human;
mod parsed;
mod untrusted;
