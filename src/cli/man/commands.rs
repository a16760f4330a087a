//! sask's own pages: one for each command in the clap definition, and `sask-site(5)` from the manual.

use clap::builder::StyledStr;
use clap::{Arg, Command};
use sask_index_build::markup::{self, MarkupFormat};

use crate::render::roff::{ManElement, ManPage};

const VOLUME: &str = "sask manual";

const ENVIRONMENT: [(&str, &str); 4] = [
    ("SASK_SITE", "The site, if --site names none."),
    ("NO_COLOR", "If it is not empty, answers have no colour."),
    ("COLUMNS", "The width to which answers are wrapped."),
    ("PAGER", "Shows text that is longer than the screen."),
];

const FILES: [(&str, &str); 4] = [
    (
        "PREFIX/share/sask/, /etc/sask/",
        "The packs of installed sites, and the admin's settings.toml.",
    ),
    (
        "~/.config/sask/settings.toml",
        "Your own settings. XDG_CONFIG_HOME overrides the directory.",
    ),
    (
        "~/.local/state/sask/history",
        "The history of the REPL. XDG_STATE_HOME overrides the directory.",
    ),
    (
        "~/.cache/sask/",
        "The cached cluster configuration and state. It can be deleted. XDG_CACHE_HOME overrides the directory.",
    ),
];

/// `root` is the definition of sask's command line.
pub fn build_command_pages(root: Command) -> Vec<ManPage> {
    let mut root = root.disable_help_subcommand(true);
    root.build();
    let mut pages = Vec::new();
    add_command_pages(&root, &[], &mut pages);
    pages.push(build_site_toml_page());
    pages
}

/// Adds the pages of `command`, whose ancestors are `parent_names`, and of its subcommands.
fn add_command_pages(command: &Command, parent_names: &[&str], pages: &mut Vec<ManPage>) {
    let path = [parent_names, &[command.get_name()]].concat();
    let name = path.join("-");
    let about = to_plain_text(command.get_about());
    let usage = command.clone().render_usage().to_string();
    let usage: Vec<_> = usage
        .trim_start_matches("Usage:")
        .lines()
        .map(str::trim)
        .collect();
    let subcommands: Vec<_> = command
        .get_subcommands()
        .filter(|command| !command.is_hide_set() && command.get_name() != "help")
        .collect();
    let mut related: Vec<_> = (1..path.len())
        .map(|length| format!("{}(1)", path[..length].join("-")))
        .collect();
    related.extend(
        (parent_names.is_empty() || path.contains(&"site")).then(|| "sask-site(5)".to_owned()),
    );
    related.extend(parent_names.is_empty().then(|| "sbatch(1)".to_owned()));

    let mut sections = vec![
        (
            "SYNOPSIS".to_owned(),
            vec![ManElement::code(usage.join("\n"))],
        ),
        (
            "DESCRIPTION".to_owned(),
            split_paragraphs(&to_plain_text(
                command.get_long_about().or(command.get_about()),
            )),
        ),
        (
            "COMMANDS".to_owned(),
            subcommands
                .iter()
                .map(|subcommand| describe_subcommand(&name, subcommand))
                .collect(),
        ),
        ("ARGUMENTS".to_owned(), describe_arguments(command, true)),
        ("OPTIONS".to_owned(), describe_arguments(command, false)),
        (
            "ENVIRONMENT".to_owned(),
            describe_root_terms(parent_names, &ENVIRONMENT),
        ),
        (
            "FILES".to_owned(),
            describe_root_terms(parent_names, &FILES),
        ),
    ];
    let extra_help = [
        command.get_after_long_help().or(command.get_after_help()),
        command.get_before_long_help().or(command.get_before_help()),
    ];
    sections.extend(
        extra_help
            .into_iter()
            .map(|help| parse_help_section(&to_plain_text(help))),
    );
    sections.push((
        "SEE ALSO".to_owned(),
        vec![ManElement::paragraph(related.join(", "))],
    ));

    let sections = sections
        .into_iter()
        .filter(|(_, elements)| !elements.is_empty());
    let elements = sections
        .flat_map(|(heading, elements)| [ManElement::Heading(heading)].into_iter().chain(elements))
        .collect();
    let summary = about.get(..1).map_or(String::new(), |first| {
        first.to_ascii_lowercase() + &about[1..]
    });
    pages.push(ManPage {
        name,
        section: 1,
        summary,
        volume: VOLUME.into(),
        elements,
    });
    subcommands
        .into_iter()
        .for_each(|subcommand| add_command_pages(subcommand, &path, pages));
}

fn describe_subcommand(name: &str, subcommand: &Command) -> ManElement {
    ManElement::TaggedParagraph(
        format!("{name}-{}(1)", subcommand.get_name()),
        punctuate(&to_plain_text(subcommand.get_about())),
    )
}

fn describe_root_terms(parent_names: &[&str], terms: &[(&str, &str)]) -> Vec<ManElement> {
    let terms = terms.iter().filter(|_| parent_names.is_empty());
    terms
        .map(|(term, text)| ManElement::TaggedParagraph((*term).to_owned(), (*text).to_owned()))
        .collect()
}

fn describe_arguments(command: &Command, is_positional: bool) -> Vec<ManElement> {
    let mut arguments: Vec<_> = command
        .get_arguments()
        .filter(|arg| !arg.is_hide_set() && arg.is_positional() == is_positional)
        .collect();
    arguments.sort_by_key(|arg| arg.get_display_order());
    arguments.into_iter().map(describe_argument).collect()
}

fn describe_argument(arg: &Arg) -> ManElement {
    let short = arg
        .get_short()
        .filter(|_| arg.get_long().is_some())
        .map(|short| format!("-{short}, "));
    let mut help = punctuate(&to_plain_text(arg.get_long_help().or(arg.get_help())));
    if arg.get_action().takes_values() {
        let values: Vec<_> = arg
            .get_possible_values()
            .iter()
            .map(|value| value.get_name().to_owned())
            .collect();
        help.extend((!values.is_empty()).then(|| format!(" One of: {}.", values.join(", "))));
        help.extend(
            arg.get_default_values()
                .iter()
                .map(|value| format!(" The default is {}.", value.display())),
        );
    }
    // clap's text for `--help` refers to `-h`, which makes no sense in a man page.
    let help = if arg.get_id() == "help" {
        "Print help.".to_owned()
    } else {
        help
    };
    ManElement::TaggedParagraph(format!("{}{arg}", short.unwrap_or_default()), help)
}

/// Splits help such as `Examples:` over indented lines, or `Exit status: 0 for…`, into a heading
/// and its content.
fn parse_help_section(help: &str) -> (String, Vec<ManElement>) {
    match help
        .split_once(':')
        .filter(|(title, _)| title.split_whitespace().count() <= 2)
    {
        Some((title, rest)) => (
            title.trim().to_uppercase(),
            split_paragraphs(rest.strip_prefix([' ', '\n']).unwrap_or(rest)),
        ),
        None => ("NOTES".to_owned(), split_paragraphs(help)),
    }
}

fn split_paragraphs(help: &str) -> Vec<ManElement> {
    help.split("\n\n")
        .filter(|text| !text.trim().is_empty())
        .map(convert_paragraph)
        .collect()
}

fn convert_paragraph(text: &str) -> ManElement {
    match text.starts_with(' ') {
        true => ManElement::code(textwrap::dedent(text).trim_end()),
        false => ManElement::paragraph(punctuate(text)),
    }
}

fn to_plain_text(help: Option<&StyledStr>) -> String {
    help.map(|help| help.to_string().replace('`', ""))
        .unwrap_or_default()
}

/// Restores the full stop that clap removes from a summary.
fn punctuate(text: &str) -> String {
    text.split("\n\n")
        .map(|text| add_full_stop(text.trim()))
        .collect::<Vec<_>>()
        .join(" ")
}

fn add_full_stop(text: &str) -> String {
    format!(
        "{text}{}",
        if text.ends_with(['.', ':', '?']) {
            ""
        } else {
            "."
        }
    )
}

fn build_site_toml_page() -> ManPage {
    let tree = markup::parse_page(
        "site-toml.md",
        MarkupFormat::Markdown,
        include_str!("../../../docs/site-toml.md"),
    );
    let mut elements = ManElement::from_sections(
        tree.pages
            .into_iter()
            .flat_map(|page| page.sections)
            .collect(),
    );
    elements.extend([
        ManElement::heading("SEE ALSO"),
        ManElement::paragraph("sask(1), sask-site(1), slurm.conf(5)"),
    ]);
    let summary = "site.toml, the file that describes a cluster to sask".into();
    ManPage {
        name: "sask-site".into(),
        section: 5,
        summary,
        volume: VOLUME.into(),
        elements,
    }
}
