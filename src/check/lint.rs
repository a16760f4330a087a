//! Checks the examples in a site's documentation.

use sask_facts::Site;
use sask_index_build::page::{Block, Page};

use super::{CheckContext, Finding};
use crate::slurm::options::SlurmCommand;

/// A code block with a script, or with calls of `sbatch`, `srun` or `salloc`.
pub(crate) struct DocExample<'site> {
    /// The checked text: the block's lines, without prompts and output.
    pub text: String,
    /// The number of lines that precede it in the page.
    pub line_offset: usize,
    /// Their line numbers are relative to the block.
    pub findings: Vec<Finding<'site>>,
}

/// Returns every example of `page`, with or without findings.
pub(crate) fn lint_page<'site>(page: &Page, site: Option<&'site Site>) -> Vec<DocExample<'site>> {
    let context = CheckContext {
        site,
        is_example: true,
        ..CheckContext::default()
    };
    let blocks = page.sections.iter().flat_map(|section| &section.blocks);
    let examples = blocks.filter_map(|block| {
        let Block::Code { text, line, .. } = block else {
            return None;
        };
        let text = extract_script(text).or_else(|| extract_slurm_commands(text))?;
        let mut findings = context.check_script(text.as_bytes());
        // `--fix` does not apply to documentation.
        findings
            .iter_mut()
            .for_each(|finding| finding.edits.clear());
        Some(DocExample {
            text,
            line_offset: (*line as usize).saturating_sub(1),
            findings,
        })
    });
    examples.collect()
}

/// Returns a script or script fragment, without ellipsis lines and annotation markers.
fn extract_script(block: &str) -> Option<String> {
    // A block with a second shebang is not a single script.
    let other_shebangs = block
        .lines()
        .skip_while(|line| line.trim().is_empty())
        .skip(1)
        .filter(|line| line.trim_start().starts_with("#!/"));
    (block.lines().any(is_directive) && other_shebangs.count() == 0).then(|| {
        block
            .lines()
            .map(clean_example_line)
            .collect::<Vec<_>>()
            .join("\n")
    })
}

fn is_directive(line: &str) -> bool {
    line.trim_start().starts_with("#SBATCH")
}

fn clean_example_line(line: &str) -> &str {
    let line: &str = if is_directive(line) {
        str::trim_start(line)
    } else {
        line
    };
    let line = strip_annotation(line);
    if line
        .trim()
        .trim_matches(['.', '…', '[', ']', '<', '>', '(', ')'])
        .is_empty()
        && line.contains(['.', '…'])
    {
        ""
    } else {
        line
    }
}

/// Removes a trailing `# (1)!`, which MkDocs renders as an annotation.
fn strip_annotation(line: &str) -> &str {
    let is_annotation = |(start, end): &(&str, &str)| {
        start.ends_with([' ', '#'])
            && end
                .trim_end()
                .trim_end_matches(['!', ')'])
                .parse::<u8>()
                .is_ok()
    };
    line.rsplit_once('(')
        .filter(is_annotation)
        .map_or(line, |(start, _)| start.trim_end_matches(['#', ' ']))
}

/// Returns the Slurm commands in `block`, with every other line emptied.
fn extract_slurm_commands(block: &str) -> Option<String> {
    let mut is_continued = false;
    let mut filter_line = |line| {
        let line = strip_annotation(line);
        let after_prompt = ["$ ", "> ", "% "]
            .iter()
            .filter_map(|prompt| line.split_once(prompt))
            .find(|(prompt, _)| prompt.split(' ').count() <= 2);
        let slurm_command = [line.trim_start()]
            .into_iter()
            .chain(after_prompt.map(|(_, command)| command.trim_start()))
            .find(|command| is_slurm_command(command));
        let filtered = if is_continued {
            line
        } else {
            slurm_command.unwrap_or("")
        };
        is_continued = filtered.ends_with('\\');
        filtered
    };
    let text = block
        .lines()
        .map(&mut filter_line)
        .collect::<Vec<_>>()
        .join("\n");
    (!text.trim().is_empty()).then_some(text)
}

fn is_slurm_command(command: &str) -> bool {
    command.split_once(' ').is_some_and(|(program, rest)| {
        SlurmCommand::from_name(program).is_some()
            && rest
                .trim_start()
                .starts_with(|c: char| c == '-' || !c.is_ascii())
    })
}
