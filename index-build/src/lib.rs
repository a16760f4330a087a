//! Parses a site's documentation into pages, indexes them, and writes and reads packs.

#![warn(unreachable_pub)]

pub mod index;
pub mod markup;
pub mod message_patterns;
pub mod pack;
pub mod page;
pub mod site_directory;
pub mod text;

pub use pack::{Pack, PackError};
