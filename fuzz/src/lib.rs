//! The invariants that several targets check of a response, a site or an import.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use sask::assistant::{AskOptions, Assistant, Response, ResponseKind};
use sask::check;
use sask::render::{self, CitationStyle, TerminalStyle};
use sask::site::{LoadedSite, SiteSelection, builtin};
use sask::slurm::import::from_files::{ImportFiles, import_files};
use sask::slurm::import::{EditPolicy, update_site_file};
use sask::util::shell;
use sask_facts::Site;
use sask_index_build::Pack;

pub static BUILT_IN_SITES: LazyLock<Vec<SiteSelection>> = LazyLock::new(|| {
    builtin::open_all_sites()
        .map(|(_, pack)| build_selection(pack.read_site().unwrap(), Some(pack)))
        .collect()
});

pub fn build_selection(site: Site, pack: Option<Pack>) -> SiteSelection {
    SiteSelection {
        loaded_site: Some(LoadedSite {
            id: "fuzz".into(),
            site,
            pack,
            path: None,
        }),
        ..SiteSelection::default()
    }
}

/// Returns one of `choices` by the length of `input`, so that a seed needs no prefix.
pub fn select_by_length<'a, T>(choices: &'a [T], input: &[u8]) -> &'a T {
    &choices[input.len() % choices.len()]
}

#[track_caller]
pub fn assert_printable(text: &str) {
    assert!(
        !text.contains(|c: char| c.is_control() && c != '\n' && c != '\t'),
        "a control character in {text:?}"
    );
}

/// No output controls a terminal, and a plan's command and script have exactly its options.
pub fn assert_valid_response(response: &Response) {
    let parts = render::render_response(response, &CitationStyle::default());
    let narrow_style = TerminalStyle {
        width: 30,
        ascii: true,
        colour: false,
    };
    for style in [TerminalStyle::PLAIN, narrow_style] {
        assert_printable(&render::format_parts(&parts, &style));
    }
    let json = render::format_response_json(response, &TerminalStyle::PLAIN);
    assert_eq!(json.lines().count(), 1);

    let Some(plan) = response.plan() else { return };
    assert_eq!(response.kind(), ResponseKind::Plan);
    let (command, options) = (plan.command(), plan.options());
    assert!(
        !command.contains(char::is_control),
        "a control character in {command:?}"
    );
    // A script's arguments are the user's shell source, so only the options are split.
    let quoted_options = shell::join_quoted(&options);
    let arguments = command.split_once(' ').map_or("", |(_, rest)| rest);
    assert!(
        arguments.starts_with(&quoted_options),
        "{command} does not start with {quoted_options}"
    );
    assert_eq!(shlex::split(&quoted_options).unwrap().len(), options.len());
    if let Some(script) = plan.write_script() {
        let header = script.lines().take_while(|line| line.starts_with('#'));
        let directives = header.filter(|line| line.starts_with("#SBATCH"));
        assert_eq!(directives.count(), options.len(), "{script}");
    }
}

/// Every site that loads can answer questions and check a script.
pub fn assert_site_answers(selection: &SiteSelection) {
    let mut assistant = Assistant::new(selection.clone());
    assert_valid_response(&assistant.list_partitions());
    for question in [
        "2 gpus for 3 hours",
        "96 mpi ranks with 2 GB per core for 9 days",
        "2000 runs of 10 minutes on 1 core each",
        "how much memory can I get",
        "what is the time limit",
        "where is the backup",
    ] {
        // A damaged pack gives an error.
        if let Ok(response) = assistant.ask(question, AskOptions::default()) {
            assert_valid_response(&response);
        }
    }
    check::check_text(
        "#!/bin/bash\n#SBATCH -N2 -c3 --mem=9G --gres=gpu:1 -t 60\n",
        selection.loaded_site.as_ref().map(|loaded| &loaded.site),
    );
}

/// A successful import gives a site that answers, and a second import changes nothing.
pub fn assert_import_is_stable(files: &ImportFiles) {
    let Ok(imported) = import_files(files) else {
        return;
    };
    let path = Path::new("site.toml");
    let first = update_site_file("", imported.site.clone(), EditPolicy::Overwrite, path)
        .expect("an imported site can be written");
    let baseline = Site::from_toml(&first.baseline_text).unwrap();
    let policy = EditPolicy::Keep {
        baseline: Some(&baseline),
    };
    let second = update_site_file(&first.text, imported.site, policy, path).unwrap();
    assert_eq!(second.changes, [""; 0], "the second import differs");
    assert!(second.kept_edits.is_empty(), "an edit that nobody made");
    assert_site_answers(&build_selection(
        Site::from_toml(&first.text).unwrap(),
        None,
    ));
}

/// Writes the file `name` below this process's temporary directory.
pub fn write_temporary_file(name: &str, content: &[u8]) -> PathBuf {
    static DIRECTORY: LazyLock<PathBuf> = LazyLock::new(|| tempfile::tempdir().unwrap().keep());
    let path = DIRECTORY.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, content).unwrap();
    path
}
