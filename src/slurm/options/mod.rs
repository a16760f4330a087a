//! The options of `sbatch`, `srun` and `salloc`: their table, a parser that follows `getopt_long`,
//! and their conversion to a [`Job`](sask_facts::Job).
//!
//! ```text
//! [ArgumentWord] --OptionParser--> [ParsedItem] --OptionSet::push--> OptionSet --to_job()--> Job
//! ```

mod getopt;
mod option;
mod option_set;
mod table;
mod timestamp;
mod value;

pub use getopt::{ArgumentWord, ByteRange, OptionOrigin, OptionParser, ParsedItem, ParsedOption};
pub use option::{
    Arity, OptionLookup, OptionSpec, SlurmCommand, ValueKind, find_option, resolve_long_option,
};
pub use option_set::OptionSet;
pub use table::OPTIONS;
pub use value::{InvalidValueError, MAIL_TYPES};
