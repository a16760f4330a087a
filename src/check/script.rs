//! The parsed script that the rules inspect.

use sask_facts::site::{Partition, Sharing};
use sask_facts::{Job, Site, SlurmRelease};

use super::CheckContext;
use super::header::ScriptHeader;
use super::option_list::OptionList;
use super::shell::{self, ShellBody};
use crate::slurm::options::{ArgumentWord, ByteRange, OptionSet, ParsedOption, SlurmCommand};

pub(super) const BYTE_ORDER_MARK: &str = "\u{feff}";
pub(super) const SHELLS: [&str; 5] = ["bash", "sh", "dash", "ksh", "zsh"];
/// Further components of a heterogeneous job are not checked.
const MAX_COMPONENTS: usize = 128;

pub(super) struct ParsedScript<'a> {
    pub text: &'a str,
    pub context: &'a CheckContext<'a>,
    /// The offset of each line, after any byte order mark.
    line_starts: Vec<usize>,
    /// The line that is intended as the shebang, valid or not.
    pub shebang: Option<ByteRange>,
    pub header: ScriptHeader,
    /// Empty unless the interpreter is a shell of the Bourne family.
    pub body: ShellBody,
    pub is_shell: bool,
    /// The options of the header, of sbatch's command line, and of each Slurm command in the body.
    pub option_lists: Vec<OptionList>,
    /// One, unless the job is heterogeneous.
    pub components: Vec<JobComponent>,
}

/// The result of merging the header, the `SBATCH_*` variables and sbatch's command line.
pub(super) struct JobComponent {
    pub options: OptionSet,
    pub job: Job,
}

impl JobComponent {
    /// Whether the job's size and partition contain no variable or placeholder.
    pub(super) fn has_literal_size(&self) -> bool {
        !self.options.iter().any(|parsed_option| {
            parsed_option.option.is_per_component && parsed_option.has_expansion()
        })
    }

    pub(super) fn requests_gpus(&self) -> bool {
        self.options.iter().any(|parsed_option| {
            is_gpu_option(parsed_option)
                && parsed_option.value_text() != "0"
                && !parsed_option.value_text().ends_with("gpu:0")
        })
    }

    /// The job's task count, if its options determine it.
    pub(super) fn count_tasks(&self) -> Option<u64> {
        let Job { tasks, nodes, .. } = self.job;
        let deriving_options = [
            "ntasks-per-gpu",
            "ntasks-per-socket",
            "ntasks-per-core",
            "gpus",
            "nodelist",
        ];
        let has_fixed_node_count = nodes.is_none_or(|range| range.min == range.max);
        let is_derived_from_nodes = has_fixed_node_count
            && !deriving_options
                .iter()
                .any(|name| self.options.contains(name));
        let count = self
            .job
            .count_tasks(nodes.map_or(1, |range| range.min).into());
        ((tasks.is_some() || is_derived_from_nodes) && self.has_literal_size()).then_some(count)
    }
}

fn is_gpu_option(parsed_option: &ParsedOption) -> bool {
    match parsed_option.option.long {
        "gres" | "tres-per-task" => {
            ["gpu", "mps", "shard"]
                .iter()
                .any(|name| parsed_option.value_text().contains(name))
                || parsed_option.has_expansion()
        }
        name => [
            "gpus",
            "gpus-per-node",
            "gpus-per-task",
            "gpus-per-socket",
            "ntasks-per-gpu",
        ]
        .contains(&name),
    }
}

/// A rule's name in a `# sask: ignore` comment.
pub(super) struct Suppression<'a> {
    pub rule: &'a str,
    pub comment: ByteRange,
    /// `None` for the whole script.
    pub line_number: Option<usize>,
}

impl<'a> ParsedScript<'a> {
    pub(super) fn parse(text: &'a str, context: &'a CheckContext<'a>) -> Self {
        let first = text.len() - text.trim_start_matches(BYTE_ORDER_MARK).len();
        let line_starts = [first]
            .into_iter()
            .chain(text.match_indices('\n').map(|(offset, _)| offset + 1))
            .collect();
        let (header, body, option_lists, components) = Default::default();
        let mut script = Self {
            text,
            context,
            line_starts,
            shebang: None,
            header,
            body,
            is_shell: true,
            option_lists,
            components,
        };
        script.shebang = script.find_shebang();
        let shebang = script.shebang.as_ref().map(|line| line.start);
        script.header = ScriptHeader::parse(
            script.lines().filter(|(start, _)| Some(*start) != shebang),
            text.len(),
        );
        script.is_shell = script
            .get_interpreter()
            .is_none_or(|name| SHELLS.contains(&name));
        if script.is_shell {
            script.body = shell::parse_body(text, script.header.end);
        }
        script.parse_options();
        script
    }

    fn find_shebang(&self) -> Option<ByteRange> {
        let mut lines = self.lines().filter(|(_, line)| !line.trim().is_empty());
        let first = lines.next()?;
        let found = if first.1.starts_with("#!") || is_malformed_shebang(first.1) {
            Some(first)
        } else {
            let comments = [first]
                .into_iter()
                .chain(lines)
                .take_while(|(_, line)| line.trim_start().starts_with('#'));
            comments.into_iter().find(|(_, line)| is_shebang(line))
        };
        found.map(|(start, line)| start..start + line.len())
    }

    fn parse_options(&mut self) {
        let release = self.release();
        let parse_list = |tool, words: &[ArgumentWord], is_header| {
            OptionList::parse(tool, release, words.to_vec(), is_header)
        };
        let headers: Vec<_> = self
            .header
            .components
            .iter()
            .map(|words| parse_list(SlurmCommand::Sbatch, words, true))
            .collect();
        let arguments = self.context.arguments.split(|word| word.text == ":");
        let arguments: Vec<_> = arguments
            .map(|words| parse_list(SlurmCommand::Sbatch, words, false))
            .collect();
        let mut options = OptionSet::default();
        for index in 0..headers.len().max(arguments.len()).min(MAX_COMPONENTS) {
            options.retain(|parsed_option| !parsed_option.option.is_per_component);
            let [directive_options, argument_options] =
                [&headers, &arguments].map(|option_lists| {
                    option_lists
                        .get(index)
                        .into_iter()
                        .flat_map(|list| &list.parsed_options)
                });
            for parsed_option in directive_options
                .chain(self.context.variables.iter())
                .chain(argument_options)
            {
                options.push(parsed_option.clone());
            }
            self.components.push(JobComponent {
                job: options.to_job(),
                options: options.clone(),
            });
        }
        let calls = self.body.commands.iter().filter_map(|command| {
            Some(parse_list(
                SlurmCommand::from_name(command.name())?,
                command.arguments(),
                false,
            ))
        });
        self.option_lists = headers.into_iter().chain(arguments).chain(calls).collect();
    }

    /// Each line with its offset, and without its line ending.
    pub(super) fn lines(&self) -> impl Iterator<Item = (usize, &'a str)> {
        (1..=self.line_starts.len())
            .map(|number| self.get_line_span(number))
            .map(|line| (line.start, &self.text[line]))
    }

    /// The span of the 1-based line `number`, without its line ending.
    pub(super) fn get_line_span(&self, number: usize) -> ByteRange {
        let start = self.line_starts[number - 1];
        let end = self
            .line_starts
            .get(number)
            .map_or(self.text.len(), |next| next - 1);
        start..end - usize::from(self.text[start..end].ends_with('\r'))
    }

    pub(super) fn get_line_number(&self, offset: usize) -> usize {
        self.line_starts
            .partition_point(|start| *start <= offset)
            .max(1)
    }

    /// The 1-based column of `offset`, in characters.
    pub(super) fn get_column(&self, offset: usize) -> usize {
        let line_start = self.get_line_span_at(offset).start.min(offset);
        self.text[line_start..self.text.floor_char_boundary(offset)]
            .chars()
            .count()
            + 1
    }

    pub(super) fn get_line_span_at(&self, offset: usize) -> ByteRange {
        self.get_line_span(self.get_line_number(offset))
    }

    pub(super) fn are_on_same_line(&self, a: &ArgumentWord, b: &ArgumentWord) -> bool {
        self.get_line_number(a.span.start) == self.get_line_number(b.span.start)
    }

    /// Whether the source of `word` has no quotes or escapes, so that an edit can replace it.
    pub(super) fn is_verbatim(&self, word: &ArgumentWord) -> bool {
        self.text.get(word.span.clone()) == Some(&word.text)
    }

    /// The words of the shebang: the interpreter's path and its arguments.
    pub(super) fn split_shebang(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let line = self.shebang.clone().map_or("", |line| &self.text[line]);
        line.trim_start_matches(['#', '!', ' ', '\t'])
            .split_whitespace()
    }

    /// The name of the program that runs the script.
    pub(super) fn get_interpreter(&self) -> Option<&'a str> {
        let is_env_argument = |word: &&str| word.starts_with('-') || word.contains('=');
        self.split_shebang()
            .filter(|word| !is_env_argument(word))
            .map(shell::get_basename)
            .find(|name| *name != "env")
    }

    pub(super) fn site(&self) -> Option<&'a Site> {
        self.context.site.filter(|site| site.has_partitions())
    }

    pub(super) fn release(&self) -> Option<SlurmRelease> {
        self.context.site?.release()
    }

    /// The job's only component; `None` for a heterogeneous job.
    pub(super) fn get_single_component(&self) -> Option<&JobComponent> {
        self.components
            .first()
            .filter(|_| self.components.len() == 1)
    }

    /// Whether any component sets the option `setting`.
    pub(super) fn has_option(&self, setting: &str) -> bool {
        self.components
            .iter()
            .any(|component| component.options.contains(setting))
    }

    /// The site's partitions to which `job` may be assigned.
    pub(super) fn list_candidate_partitions(&self, job: &Job) -> Vec<&'a Partition> {
        let Some(site) = self.site() else {
            return Vec::new();
        };
        match (&job.partitions[..], site.default_partition()) {
            ([], Some(default)) => vec![default],
            ([], None) => site.partitions.iter().collect(),
            (names, _) => names
                .iter()
                .filter_map(|name| site.find_partition(name))
                .collect(),
        }
    }

    /// Whether `job` may get all of a node's CPUs and GPUs, regardless of its request.
    pub(super) fn allocates_whole_nodes(&self, job: &Job) -> bool {
        job.exclusive
            || self
                .list_candidate_partitions(job)
                .iter()
                .any(|partition| partition.sharing == Sharing::Exclusive)
    }

    /// Each call of `srun` in the body.
    pub(super) fn list_steps(&self) -> impl Iterator<Item = &OptionList> {
        self.option_lists
            .iter()
            .filter(|list| list.tool == SlurmCommand::Srun)
    }

    pub(super) fn list_comments(&self) -> impl Iterator<Item = (ByteRange, &'a str)> {
        self.header
            .comments
            .iter()
            .chain(&self.body.comments)
            .map(|span| (span.clone(), &self.text[span.clone()]))
    }

    pub(super) fn list_suppressions(&self) -> impl Iterator<Item = Suppression<'a>> {
        let suppression_comments = self.lines().zip(1..).filter_map(|((start, line), number)| {
            let (before, names) = line
                .contains("sask:")
                .then(|| line.rsplit_once("sask: ignore"))??;
            let code = before.trim_end().strip_suffix('#')?;
            let scope = (!code.trim().is_empty()).then_some(number);
            Some((names, start + code.len()..start + line.len(), scope))
        });
        suppression_comments.flat_map(|(names, comment, line)| {
            let names = names
                .split(['(', '#'])
                .next()
                .unwrap_or("")
                .split([',', ' ', '\t']);
            names
                .filter(|name| !name.is_empty())
                .map(move |rule| Suppression {
                    rule,
                    comment: comment.clone(),
                    line_number: line,
                })
        })
    }
}

fn is_shebang(line: &str) -> bool {
    line.trim_start().starts_with("#!") && line.contains('/')
}

fn is_malformed_shebang(line: &str) -> bool {
    let path = line.trim_start_matches(['#', '!', ' ']);
    let path = path.trim_start_matches('/');
    let has_shebang_character = line.contains(['#', '!']) || line.starts_with('/');
    let mut words = path.split_whitespace();
    let program = words
        .next()
        .filter(|_| path.starts_with("bin/") || path.starts_with("usr/"));
    let is_interpreter = |name| SHELLS.contains(&name) || name == "env";
    has_shebang_character && program.map(shell::get_basename).is_some_and(is_interpreter)
}
