//! The wording of what the question parser reports: assumptions, ignored spans and ambiguities.
//! In each function, `text` is the `Question::text` that the spans refer to.

use std::ops::Range;

use crate::question::{
    Ambiguity, AmbiguityKind, AssumedQuantity, Assumption, AssumptionKind, MAX_QUESTION_BYTES,
    RequestField, ResourceKind,
};
use crate::solver::PartialCommand;
use crate::util::prose::{collapse_whitespace, join_list, join_truncated, pluralize};

/// Returns one or two sentences that state the assumption.
pub fn describe_assumption(text: &str, assumption: &Assumption) -> String {
    use AssumptionKind::*;
    let words = quote_span(text, &assumption.span);
    match &assumption.kind {
        CorrectedWord(word) => format!("{words} is read as \"{word}\"."),
        CorrectedOption(name) => format!("{words} is read as --{name}."),
        CorrectedGres(gres) => format!("{words} is read as --gres={gres}."),
        PluralOfModel { model, gres_type } => format!(
            "{words} is read as the plural of {model}. For the GPU type {gres_type}, write \"of type {gres_type}\"."
        ),
        GresType { model, gres_type } => {
            format!("{words} is read as the GPU type {gres_type}, not as the plural of {model}.")
        }
        UpperBound(quantity) => format!(
            "{words} is read as its upper bound, {}.",
            format_quantity(*quantity)
        ),
        Value(quantity) => format!("{words} is read as {}.", format_quantity(*quantity)),
        Exceeded(size) => format!("More than {words} is read as {size}."),
        SlurmTime(time) => format!("To Slurm, {words} means {time}."),
        IndependentRuns(count) => format!("{words} is read as {count} independent runs."),
        StepProduct { step_count, total } => {
            format!("{step_count} times {words} is {total}, with no margin.")
        }
        GpuMemory(size) => {
            format!("{words} is read as GPU memory. For main memory, write \"{size} RAM\".")
        }
        MemoryPerNode => format!("{words} is read as per node. Add \"in total\" if it is not."),
        TotalCount(noun) => format!(
            "{words} is read as the total. Add \"per {}\" if it is not.",
            noun.singular()
        ),
        CountPer(noun) => format!("{words} is read as per {}.", noun.singular()),
        GpusPerNode(count) => format!("{words} is read as {} per node.", pluralize(*count, "GPU")),
        LargeMemoryGroups(names) => format!(
            "{words} is read as {} nodes. Give a size to request the memory too.",
            join_truncated(names, "or")
        ),
        SingleGpu { is_per_node } => format!(
            "No number of GPUs is given, so the job requests one{}.",
            if *is_per_node { " per node" } else { "" }
        ),
        LauncherTasks(count) => format!(
            "The command starts {}, so the job requests as many.",
            pluralize(*count, "task")
        ),
        Interpreter(program) => format!("{words} is run with {program}."),
        LiteralVariable(argument) => format!(
            "The program gets the text \"{argument}\". To expand the variable in the job, put the whole command in one pair of single quotes."
        ),
        LiteralOperator(operator) => format!(
            "The program gets \"{operator}\" as an argument. To use it as a shell operator, put the whole command in one pair of quotes."
        ),
    }
}

/// Returns the quoted words of `spans` as a list, or `None` if there are none.
pub fn describe_ignored_spans(text: &str, spans: &[Range<usize>]) -> Option<String> {
    (!spans.is_empty()).then(|| quote_spans(text, spans))
}

/// Returns the clarifying question for `ambiguity`.
pub fn describe_ambiguity(text: &str, ambiguity: &Ambiguity) -> String {
    use AmbiguityKind::*;
    let words = quote_spans(text, &ambiguity.spans);
    let choices = join_list(
        ambiguity
            .choices
            .iter()
            .map(|choice| format!("\"{}\"", collapse_whitespace(choice))),
        "or",
    );
    match &ambiguity.kind {
        MissingUnit(None) => format!("What does {words} count? Add a unit, as in {choices}."),
        MissingUnit(Some(_)) => format!("{words} has no unit. Is it {choices}?"),
        UnknownUnit => format!(
            "What is {words}? If it is a time or a resource, write it as in \"12 hours\" or \"4 nodes\"."
        ),
        Vague(measure) => format!(
            "Slurm needs a number for {words}. {}",
            ask_for_value(*measure)
        ),
        NotPositive(RequestField::Count(ResourceKind::Gpu)) => {
            format!(
                "A job cannot request {words}. How many GPUs does it need? For none, say \"no GPU\"."
            )
        }
        NotPositive(measure) => {
            format!("A job cannot request {words}. {}", ask_for_value(*measure))
        }
        OutOfRange(measure) => format!(
            "{words} is more than any cluster offers. {}",
            ask_for_value(*measure)
        ),
        Fractional(measure) => format!(
            "Slurm allocates only whole numbers, not {words}. {}",
            ask_for_value(*measure)
        ),
        Conflict(measure) if ambiguity.spans.len() == 1 => {
            format!(
                "{words} describes two different jobs. {}",
                ask_for_value(*measure)
            )
        }
        Conflict(RequestField::GpuKind) => format!(
            "{words} conflict. Which do you mean? If either GPU is acceptable, join them with \"or\"."
        ),
        Conflict(measure) => format!(
            "The question gives more than one {}: {words}. Which do you mean?",
            format_measure(*measure)
        ),
        RequestedAndExcluded => {
            "The question requests something that it also excludes. Which of the two do you mean?"
                .to_owned()
        }
        Mismatch { noun, implied } => format!(
            "{words} do not add up: the parts make {}. {}",
            pluralize(*implied, noun.singular()),
            ask_for_value(RequestField::Count(*noun))
        ),
        TooFew { noun, of } => format!(
            "{words} would leave some {} without a {}. Is that in total, or per {}?",
            of.plural(),
            noun.singular(),
            of.singular()
        ),
        ClockFormat => format!(
            "Is {words} hours and minutes, or minutes and seconds, as Slurm would read it? Write {choices}."
        ),
        MemoryKind => format!("Is {words} GPU memory or main memory? Write {choices}."),
        UnsupportedScope => {
            format!("Slurm has no option for {words}. Give it per node, per task or in total.")
        }
        PossibleSweep => format!(
            "Is each of {words} a separate job? If so, give the number of \"runs\". If not, give the totals for one job."
        ),
        UnsupportedAccelerator => format!(
            "sask plans jobs on CPUs and GPUs, so it cannot request {words}. Which of those does the job need?"
        ),
        InvalidValue { option, value } => match option.validate(value) {
            Err(cause) => format!("{cause}. What should it be?"),
            Ok(_) => format!(
                "{words} is not a valid value of --{}. What should it be?",
                option.long
            ),
        },
        MissingName(measure) => format!(
            "Which {name} does {words} name? Write it as --{}=NAME.",
            format_measure(*measure).to_lowercase(),
            name = format_measure(*measure)
        ),
        MissingReplacement(measure) => format!(
            "The question rules out {words}. Which {name} should the job use? Write it as --{}=NAME.",
            format_measure(*measure).to_lowercase(),
            name = format_measure(*measure)
        ),
        AbbreviatedOption(candidates) => {
            let names: Vec<_> = candidates
                .iter()
                .map(|option| format!("--{}", option.long))
                .collect();
            format!(
                "{words} abbreviates more than one option. Is it {}?",
                join_truncated(&names, "or")
            )
        }
        UnexpandedVariable => {
            format!("Slurm does not expand the variable in {words}. Write its value instead.")
        }
        MissingJobId => {
            format!("Which job does {words} mean? Write its ID, as in \"after job 1234\".")
        }
        UnknownHome => {
            format!("HOME is not set, so sask cannot expand {words}. Give an absolute path.")
        }
        CommandBoundary { disputed, .. } => format!(
            "Is {} part of the command? Write {choices}.",
            quote_span(text, disputed)
        ),
        IncompleteCommand => format!(
            "The command {words} has an unclosed quote or parenthesis, or ends in an operator. What is the complete command?"
        ),
        TooLong => format!(
            "The question is longer than {} KiB. Ask again with only the part that matters.",
            MAX_QUESTION_BYTES / 1024
        ),
    }
}

/// Returns why the command line of a plan is not the whole job, and what to use instead.
pub fn describe_partial_command(reason: PartialCommand) -> String {
    let cause = match reason {
        PartialCommand::Packed { runs_per_job } => {
            format!("each job must start {runs_per_job} runs concurrently")
        }
        PartialCommand::Folded { runs_per_job } => {
            format!("each array task must loop over {runs_per_job} runs")
        }
        PartialCommand::Chain { chain_length } => {
            format!("the run is a chain of {chain_length} jobs")
        }
        PartialCommand::Multiline => "the command has several lines".to_owned(),
        PartialCommand::JobVariable => {
            "the script's arguments use a variable that is set only in the job".to_owned()
        }
        PartialCommand::UnknownParallelProgram => {
            "the command does not show which of its programs runs on all tasks".to_owned()
        }
        PartialCommand::InteractiveSweep { run_count } => {
            return format!("an interactive job is only one of the {run_count} runs");
        }
    };
    format!("the sbatch command alone is not the whole job, since {cause}: use --script or --save")
}

fn quote_span(text: &str, span: &Range<usize>) -> String {
    format!("\"{}\"", collapse_whitespace(&text[span.clone()]))
}

fn quote_spans(text: &str, spans: &[Range<usize>]) -> String {
    let quoted: Vec<_> = spans.iter().map(|span| quote_span(text, span)).collect();
    join_truncated(&quoted, "and")
}

fn format_quantity(quantity: AssumedQuantity) -> String {
    match quantity {
        AssumedQuantity::Time(time) => time.to_string(),
        AssumedQuantity::Memory(size) => size.to_string(),
        AssumedQuantity::Count(noun, count) => pluralize(count, noun.singular()),
    }
}

fn format_measure(measure: RequestField) -> String {
    match measure {
        RequestField::Time => "run time",
        RequestField::Memory => "memory size",
        RequestField::Count(noun) => return format!("number of {}", noun.plural()),
        RequestField::GpuKind => "GPU type",
        RequestField::Gres => "amount of one generic resource",
        RequestField::Account => "account",
        RequestField::Qos => "QOS",
        RequestField::Partition => "partition",
        RequestField::Sharing => "node sharing mode",
        RequestField::Workload => "script or command",
    }
    .to_owned()
}

fn ask_for_value(measure: RequestField) -> String {
    match measure {
        RequestField::Time => "How long may the job run, as in \"12 hours\"?".to_owned(),
        RequestField::Memory => "How much memory does the job need, as in \"64 GB\"?".to_owned(),
        RequestField::Count(noun) => format!("How many {} does the job need?", noun.plural()),
        _ => format!("Which {} do you mean?", format_measure(measure)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::question::{Intent, parse_question};

    fn parse_on(site_id: &str, text: &str) -> crate::question::Question {
        parse_question(
            text,
            &crate::site::builtin::open_site(site_id)
                .unwrap()
                .read_site()
                .unwrap(),
        )
    }

    #[test]
    fn assumptions_quote_their_words() {
        let cases = [
            (
                "dachs",
                "1 GPU for 6 to 9 hours",
                "\"6 to 9 hours\" is read as its upper bound, 9 h",
            ),
            (
                "dachs",
                "1 GPU for 6 huors",
                "\"huors\" is read as \"hours\"",
            ),
            (
                "dachs",
                "1 GPU --tiem=6:00:00",
                "\"--tiem\" is read as --time",
            ),
            ("dachs", "H100s for 2h", "No number of GPUs is given"),
            ("dachs", "1 GPU -t 12:00", "\"-t 12:00\" means 12 min"),
            (
                "datalab",
                "three A100s, 1h",
                "\"A100s\" is read as the plural of A100",
            ),
            ("datalab", "one a100s, 1h", "GPU type a100s"),
            (
                "amplitude",
                "3 nodes, 100 GB, 1h",
                "\"100 GB\" is read as per node",
            ),
            (
                "lichtenberg",
                "2 nodes with 4 GPUs, 1h",
                "\"4 GPUs\" is read as the total",
            ),
        ];
        for (site_id, text, expected) in cases {
            let assumptions = parse_on(site_id, text).assumptions;
            assert_eq!(assumptions.len(), 1, "{text}: {assumptions:?}");
            let actual = describe_assumption(text, &assumptions[0]);
            assert!(actual.contains(expected), "{text}: {actual}");
        }
        let explicit = parse_on("dachs", "2 nodes, 4 GPUs per node, 100 GB per node, 3h");
        assert_eq!(explicit.assumptions, []);
    }

    #[test]
    fn clarifications_list_their_choices() {
        let cases = [
            (
                "4 H100 for 30",
                "\"30 hours\", \"30 minutes\" or \"30 days\"",
            ),
            (
                "an H100 with 80 GB of memory, 5h",
                "\"80 GB VRAM\" or \"80 GB RAM\"",
            ),
            ("1 GPU for 5 hours or 5 days", "\"5 hours\" and \"5 days\""),
        ];
        for (text, expected) in cases {
            let Intent::Ambiguous(ambiguities) = parse_on("dachs", text).intent else {
                panic!("{text} needs no clarification");
            };
            let actual = describe_ambiguity(text, &ambiguities[0]);
            assert!(actual.contains(expected), "{text}: {actual}");
        }
    }
}
