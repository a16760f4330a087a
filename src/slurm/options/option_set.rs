//! A set of parsed options, and the job that it requests.

use sask_facts::job::MemoryOption;
use sask_facts::{Gres, Job, SlurmRelease};

use super::{
    ArgumentWord, OptionOrigin, OptionParser, ParsedItem, ParsedOption, SlurmCommand, value,
};

/// The effective options: of several with the same canonical name, the last.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OptionSet(Vec<ParsedOption>);

impl OptionSet {
    /// Parses a command line, without the program's name, up to its first operand. Returns the
    /// options, except any that `tool` does not have, and the words from that operand on.
    pub fn parse(
        tool: SlurmCommand,
        release: Option<SlurmRelease>,
        words: &[ArgumentWord],
    ) -> (Self, &[ArgumentWord]) {
        let mut options = Self::default();
        let mut parser = OptionParser::new(tool, release, words);
        while let Some(item) = parser.next() {
            match item {
                ParsedItem::ParsedOption(parsed_option) => drop(options.push(parsed_option)),
                ParsedItem::Operand(_) => {
                    return (
                        options,
                        &words[words.len() - parser.remaining_words().len() - 1..],
                    );
                }
                _ => {}
            }
        }
        (options, &[])
    }

    /// The options that the `SBATCH_*` entries of `variables` set.
    pub fn from_variables(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        Self(variables.into_iter().filter_map(parse_variable).collect())
    }

    /// The options that this process's `SBATCH_*` variables set.
    pub fn from_environment() -> Self {
        let variables =
            std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"SBATCH_"));
        Self::from_variables(variables.map(|(name, value)| {
            (
                name.to_string_lossy().into(),
                value.to_string_lossy().into(),
            )
        }))
    }

    /// Adds an option, and returns the one that it replaces.
    pub fn push(&mut self, parsed_option: ParsedOption) -> Option<ParsedOption> {
        let previous = self
            .0
            .iter()
            .position(|previous| previous.has_name(parsed_option.option.canonical_name()))
            .map(|index| self.0.remove(index));
        self.0.push(parsed_option);
        previous
    }

    pub fn retain(&mut self, predicate: impl FnMut(&ParsedOption) -> bool) {
        self.0.retain(predicate);
    }

    /// The option with the canonical name `setting`.
    pub fn get(&self, setting: &str) -> Option<&ParsedOption> {
        self.0
            .iter()
            .find(|parsed_option| parsed_option.has_name(setting))
    }

    pub fn contains(&self, setting: &str) -> bool {
        self.get(setting).is_some()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &ParsedOption> + Clone {
        self.0.iter()
    }

    /// The value, unless it depends on shell expansion.
    pub fn get_value(&self, setting: &str) -> Option<&str> {
        self.get(setting)
            .filter(|parsed_option| !parsed_option.has_expansion())
            .map(ParsedOption::value_text)
    }

    pub fn get_count(&self, setting: &str) -> Option<u32> {
        value::parse_count(self.get_value(setting)?)
    }

    /// The job that these options request. A value that Slurm would reject counts as absent.
    pub fn to_job(&self) -> Job {
        let get_name = |setting| {
            self.get_value(setting)
                .filter(|text| !text.is_empty())
                .map(str::to_owned)
        };
        // A value with a slash is a file of host names.
        let get_host_list = |setting| get_name(setting).filter(|list| !list.contains(['/', '{']));
        let parse_gpus = |setting| {
            self.get_value(setting)
                .and_then(|text| Gres::parse_gpus(text).ok())
                .unwrap_or_default()
        };
        let partitions = self
            .get_value("partition")
            .unwrap_or("")
            .split(',')
            .filter(|name| !name.is_empty());
        let mut gres = self
            .get_value("gres")
            .and_then(|text| Gres::parse_list(text).ok())
            .unwrap_or_default();
        if !gres.iter().any(Gres::is_gpu) {
            gres.extend(parse_gpus("gpus-per-node"));
        }
        let mut job = Job {
            partitions: partitions.map(str::to_owned).collect(),
            account: get_name("account"),
            qos: get_name("qos"),
            reservation: get_name("reservation"),
            time: self
                .get_value("time")
                .and_then(|text| value::parse_time_limit(text).ok()),
            time_min: self
                .get_value("time-min")
                .and_then(|text| value::parse_time_limit(text).ok()),
            nodes: self.get_value("nodes").and_then(value::parse_node_range),
            tasks: self.get_count("ntasks"),
            tasks_per_node: self.get_count("ntasks-per-node"),
            tasks_per_socket: self.get_count("ntasks-per-socket"),
            tasks_per_gpu: self.get_count("ntasks-per-gpu"),
            cpus_per_task: self.get_count("cpus-per-task"),
            cpus_per_gpu: self.get_count("cpus-per-gpu"),
            memory: self.parse_memory_option(),
            gres,
            gpus: parse_gpus("gpus"),
            gpus_per_task: parse_gpus("gpus-per-task"),
            constraint: self
                .get_value("constraint")
                .and_then(|text| value::parse_constraint(text).ok()),
            nodelist: get_host_list("nodelist"),
            exclude: get_host_list("exclude"),
            exclusive: self
                .get_value("exclusive")
                .is_some_and(|mode| ["", "exclusive", "allocation"].contains(&mode)),
            overcommit: self.contains("overcommit"),
            array: self.get_value("array").and_then(|text| text.parse().ok()),
            switches: self.get_value("switches").and_then(value::parse_switches),
        };
        self.add_tres_per_task(&mut job);
        job
    }

    /// Any other memory option overrides one from a variable.
    fn parse_memory_option(&self) -> Option<MemoryOption> {
        let parsed_option = self.iter().filter(|parsed_option| {
            ["mem", "mem-per-cpu", "mem-per-gpu"].contains(&parsed_option.option.long)
        });
        let parsed_option = parsed_option
            .max_by_key(|parsed_option| parsed_option.word.origin != OptionOrigin::Variable)?;
        let size = value::parse_memory(parsed_option.value_text()).ok()?;
        Some(match parsed_option.option.long {
            "mem" => MemoryOption::PerNode(size),
            "mem-per-cpu" => MemoryOption::PerCpu(size),
            _ => MemoryOption::PerGpu(size),
        })
    }

    /// `--tres-per-task=cpu=4,gres/gpu=1` is equivalent to `--cpus-per-task=4 --gpus-per-task=1`.
    fn add_tres_per_task(&self, job: &mut Job) {
        for item in self
            .get_value("tres-per-task")
            .unwrap_or("")
            .replace('=', ":")
            .split(',')
        {
            match item.strip_prefix("cpu:") {
                Some(cpus) => job.cpus_per_task = job.cpus_per_task.or(value::parse_count(cpus)),
                None => job.gpus_per_task.extend(
                    Gres::parse_list(item)
                        .into_iter()
                        .flatten()
                        .filter(Gres::is_gpu),
                ),
            }
        }
    }
}

fn parse_variable((name, text): (String, String)) -> Option<ParsedOption> {
    let option = SlurmCommand::Sbatch
        .list_options()
        .find(|option| option.variable == Some(&name))?;
    let build_word = |text| ArgumentWord {
        text,
        origin: OptionOrigin::Variable,
        ..ArgumentWord::default()
    };
    let takes_value = option.arity == super::Arity::Required;
    Some(ParsedOption {
        option,
        word: build_word(name),
        value: takes_value.then(|| build_word(text)),
        has_separate_value: false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_line(line: &str) -> OptionSet {
        let words: Vec<_> = line.split(' ').map(ArgumentWord::from_argument).collect();
        OptionSet::parse(SlurmCommand::Sbatch, None, &words).0
    }

    #[test]
    fn job_round_trips_through_its_options() {
        let line = "--partition=a,b --account=x --qos=q --array=0-9%2 --nodes=2-4 --ntasks=8 --cpus-per-task=3 \
                    --gres=gpu:a100:2 --mem-per-cpu=2G --constraint=a|b --switches=1@01:00:00 \
                    --time=1-06:00:00 --exclusive";
        assert_eq!(parse_line(line).to_job().to_options().join(" "), line);
    }

    #[test]
    fn last_alias_takes_effect_and_operand_ends_options() {
        let job = parse_line("--ntasks-per-node=2 --tasks-per-node 4 job.sh -N9").to_job();
        assert_eq!((job.tasks_per_node, job.nodes), (Some(4), None));
    }

    #[test]
    fn tres_per_task_sets_cpus_and_gpus() {
        let job = parse_line("--tres-per-task=cpu=4,gres/gpu:a100=1").to_job();
        assert_eq!(
            job.to_options(),
            ["--cpus-per-task=4", "--gpus-per-task=a100:1"]
        );
    }

    #[test]
    fn memory_option_overrides_a_variable() {
        let mut options = parse_line("--mem-per-cpu=1G");
        let variables =
            OptionSet::from_variables([("SBATCH_MEM_PER_NODE".to_owned(), "9G".to_owned())]);
        variables
            .iter()
            .for_each(|parsed_option| drop(options.push(parsed_option.clone())));
        assert_eq!(options.to_job().to_options(), ["--mem-per-cpu=1G"]);
    }
}
