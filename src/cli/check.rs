//! `sask check`: checks batch scripts, and fixes them.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow, bail, ensure};

use super::findings::{FindingPrinter, OutputStream};
use super::{CliStatus, SharedOptions, freshness, output};
use crate::check::{
    self, CheckContext, CheckRule, FindingMessage, MAX_SCRIPT_BYTES, OptionProbe, RULES,
};
use crate::render::Part;
use crate::render::diagnostics::{self, SourceFile};
use crate::render::{self, TerminalStyle};
use crate::site::SiteSelection;
use crate::slurm::options::{self, ArgumentWord, SlurmCommand};
use crate::util::files;

#[derive(Debug, Default, PartialEq, clap::Args)]
pub(super) struct CheckArguments {
    /// Apply the fixes that preserve what the script means, and show the diff
    #[arg(long)]
    pub fix: bool,
    /// Print a rule's page
    #[arg(long, value_name = "RULE", conflicts_with_all = ["fix", "files", "rules"])]
    pub explain: Option<String>,
    /// List the rules
    #[arg(long, conflicts_with_all = ["fix", "files"])]
    pub rules: bool,
    /// The scripts, or - for standard input
    #[arg(value_name = "FILE", required_unless_present_any = ["explain", "rules"], value_hint = clap::ValueHint::FilePath)]
    pub files: Vec<PathBuf>,
    /// Options that you will pass to sbatch
    #[arg(last = true, value_name = "SBATCH-OPTIONS")]
    pub sbatch: Vec<OsString>,
}

pub(super) fn run_check(arguments: &CheckArguments, options: &SharedOptions) -> Result<CliStatus> {
    if arguments.rules || arguments.explain.is_some() {
        return print_rule_manual(arguments.explain.as_deref());
    }
    // As a filter, `--fix -` writes the script to standard output and all else to standard error.
    let is_filter = arguments.fix && arguments.files.iter().any(|path| path == "-");
    ensure!(
        !is_filter || (arguments.files.len() == 1 && !options.json),
        "`--fix -` prints the script, so it takes no other file and no --json"
    );
    let stream = if is_filter {
        OutputStream::Stderr
    } else {
        OutputStream::Stdout
    };
    let mut printer = FindingPrinter::new(options, stream)?;
    let mut selection = options.select_site()?;
    let option_probe = OptionProbe::default();
    let context = CheckContext {
        site: None,
        variables: options::OptionSet::from_environment(),
        arguments: parse_sbatch_arguments(&arguments.sbatch)?,
        submit_directory: Some(Path::new(".")),
        option_probe: Some(&option_probe),
        is_example: false,
    };
    let mut status = CliStatus::Success;
    for path in &arguments.files {
        if let Err(error) = check_file(path, arguments.fix, &context, &mut selection, &mut printer)
        {
            output::print_error(&error);
            status = CliStatus::Failure;
        }
    }
    Ok(status.max(printer.finish("script", get_site_name(&selection))?))
}

/// Checks a script that was pasted into the REPL. Without a `#!` line it counts as a fragment.
pub fn check_pasted_script(
    script: &str,
    selection: &SiteSelection,
    options: &SharedOptions,
) -> Result<()> {
    let mut selection = selection.clone();
    let context = CheckContext {
        variables: options::OptionSet::from_environment(),
        is_example: !script.contains("#!"),
        ..CheckContext::default()
    };
    let script = read_script(script.as_bytes()).context("cannot check the script")?;
    let options = SharedOptions {
        json: options.json,
        ..SharedOptions::default()
    };
    let mut printer = FindingPrinter::new(&options, OutputStream::Stdout)?;
    let source = SourceFile {
        name: "<pasted>",
        script: &script,
        line_offset: 0,
    };
    report_findings(&source, &context, &mut selection, &mut printer)?;
    printer
        .finish("script", get_site_name(&selection))
        .map(drop)
}

/// `None` if the selected site has no limits to check against.
fn get_site_name(selection: &SiteSelection) -> Option<&str> {
    let site = &selection.loaded_site.as_ref()?.site;
    site.has_partitions().then_some(&site.name)
}

fn add_site<'site>(
    context: &CheckContext<'site>,
    selection: &'site SiteSelection,
) -> CheckContext<'site> {
    CheckContext {
        site: selection.loaded_site.as_ref().map(|loaded| &loaded.site),
        ..context.clone()
    }
}

/// Checks `source` and prints its findings. A violated limit is checked again after a refresh of stale data.
fn report_findings(
    source: &SourceFile,
    context: &CheckContext,
    selection: &mut SiteSelection,
    printer: &mut FindingPrinter,
) -> Result<()> {
    let findings = add_site(context, selection).check_script(source.script);
    if !findings
        .iter()
        .any(|finding| matches!(finding.message, FindingMessage::Violation { .. }))
    {
        return printer.add_source(source, findings);
    }
    drop(findings);
    freshness::revalidate_site(selection);
    printer.add_source(
        source,
        add_site(context, selection).check_script(source.script),
    )
}

fn check_file(
    path: &Path,
    should_fix: bool,
    context: &CheckContext,
    selection: &mut SiteSelection,
    printer: &mut FindingPrinter,
) -> Result<()> {
    let is_stdin = path == "-";
    let (name, original) = if is_stdin {
        ("<stdin>".into(), read_script(io::stdin().lock()))
    } else {
        (
            path.to_string_lossy(),
            File::open(path).and_then(read_script),
        )
    };
    let original = original.with_context(|| format!("cannot read {name}"))?;
    let script = if should_fix {
        check::fix_script(&original, &add_site(context, selection)).0
    } else {
        original.clone()
    };
    if should_fix && is_stdin {
        output::print(&script)?;
    } else if script != original {
        replace_script(path, &script).with_context(|| format!("cannot fix {name}"))?;
    }
    if script != original {
        printer.add_fixed_file(&name, diagnostics::format_diff(&name, &original, &script))?;
    }
    let source = SourceFile {
        name: &name,
        script: &script,
        line_offset: 0,
    };
    report_findings(&source, context, selection, printer)
}

fn read_script(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(4096);
    if source.take(MAX_SCRIPT_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_SCRIPT_BYTES {
        return Err(io::Error::other(format!(
            "larger than the limit of {} MiB",
            MAX_SCRIPT_BYTES >> 20
        )));
    }
    Ok(bytes)
}

fn replace_script(path: &Path, script: &[u8]) -> Result<()> {
    // A rename would detach the file from its other hard links, and an in-place write is not atomic.
    ensure!(
        path.metadata()?.nlink() <= 1,
        "its hard links would keep the old text; `sask check --fix - < FILE` prints the fixed script"
    );
    Ok(files::replace(path, script)?)
}

fn parse_sbatch_arguments(arguments: &[OsString]) -> Result<Vec<ArgumentWord>> {
    let words: Vec<_> = arguments
        .iter()
        .map(|word| ArgumentWord::from_argument(word.to_string_lossy()))
        .collect();
    for component in words.split(|word| word.text == ":") {
        let mut items = options::OptionParser::new(SlurmCommand::Sbatch, None, component);
        if let Some(options::ParsedItem::Operand(word)) =
            items.find(|item| !matches!(item, options::ParsedItem::ParsedOption(_)))
        {
            bail!(
                "`{}` is not an option of sbatch: the scripts come before `--`",
                word.text
            );
        }
    }
    Ok(words)
}

/// Prints the page of the rule named `rule_name`, or else the list of all rules.
fn print_rule_manual(rule_name: Option<&str>) -> Result<CliStatus> {
    let parts = match rule_name.map(find_rule).transpose()? {
        None => vec![Part::Block(diagnostics::build_rule_list())],
        Some(rule) => [Part::Heading(rule.name.to_owned())]
            .into_iter()
            .chain(
                diagnostics::build_rule_page(rule)
                    .into_iter()
                    .map(Part::Block),
            )
            .collect(),
    };
    output::print(render::format_parts(&parts, &TerminalStyle::for_stdout()))?;
    Ok(CliStatus::Success)
}

fn find_rule(name: &str) -> Result<&'static CheckRule> {
    CheckRule::find_by_name(name).ok_or_else(|| {
        match sask_facts::find_closest_match(name, RULES.iter().map(|rule| rule.name)) {
            Some(suggestion) => anyhow!("there is no rule `{name}`: did you mean `{suggestion}`?"),
            None => anyhow!("there is no rule `{name}`: `sask check --rules` lists them"),
        }
    })
}
