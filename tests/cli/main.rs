//! The binary, end to end. The modules share one test program, which links once.

mod cache;
mod check;
mod choosing;
mod commands;
mod completion;
mod faults;
mod freshness;
mod harness;
mod history;
mod import;
mod jobs;
mod limits;
mod live;
mod man;
mod messages;
mod packs;
mod readme;
mod reimport;
mod repl;
mod ridge;
mod saved;
mod subprocess;
mod terminal;
mod text;
mod usage;
mod why;
