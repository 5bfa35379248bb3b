//! Every format, read back with a real parser.

mod causes;
mod charts;
mod comment;
mod fixtures;
mod human;
mod parsed;
mod snapshots;
mod untrusted;
