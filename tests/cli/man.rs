//! Man pages, read through real `man` and checked by `mandoc`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use sask::cli::man::{commands, export};

use crate::harness::{ProcessOutput, Sandbox};

const SITE: &str = "format = 1\nname = \"Pebble\"\n\n[nodes.std]\ncount = 4\ncpus = 8\nmemory = \"16G\"\n\n\
    [partitions.brief]\nnodes = [\"std\"]\nmax_time = \"2:00:00\"\n";

const COPYING: &str = "# Moving files\n\nUse rsync for large transfers.\n\n\
    ```sh\nrsync -a --progress 'my dir' \"$USER\"@host:~/`date` \\\n  && echo ^done\n```\n\n\
    | Tool | Resumes |\n|---|---|\n| rsync | yes |\n| scp | no |\n\n## Archiving to tape\n\n1. Pack [scratch](scratch.md).\n    - With tar\n";

/// A sandbox with the pack `pebble.sask`, built from `pages`.
fn create_site(pages: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("site/site.toml", SITE);
    pages
        .iter()
        .for_each(|(name, text)| drop(sandbox.write(Path::new("site").join(name), text)));
    sandbox
        .run("site build site -o pebble.sask")
        .assert_exit_code(0);
    sandbox
}

fn create_pebble_site() -> Sandbox {
    create_site(&[
        ("data/copying.md", COPYING),
        (
            "data/scratch.md",
            "# Scratch space\n\nIt is purged weekly.\n",
        ),
    ])
}

/// `command` with the machine's programs on its `PATH`.
fn with_system_path(mut command: Command) -> Command {
    command.env("PATH", std::env::var_os("PATH").unwrap());
    command
}

fn run_program(sandbox: &Sandbox, program: &str, arguments: &[&str]) -> ProcessOutput {
    let mut command = with_system_path(sandbox.build_command(program));
    ProcessOutput::from_command(command.args(arguments).env("MANPATH", sandbox.path("tree")))
}

fn export_site(sandbox: &Sandbox, site: &str) -> ProcessOutput {
    ProcessOutput::from_command(&mut with_system_path(
        sandbox.build_sask_command(&format!("--site {site} man --export tree")),
    ))
}

fn list_files(directory: &Path) -> Vec<PathBuf> {
    fs::read_dir(directory)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect()
}

#[track_caller]
fn assert_lint_is_clean(directory: &Path) {
    let lint = ProcessOutput::from_command(
        Command::new("mandoc")
            .args(["-T", "lint"])
            .args(list_files(directory)),
    );
    assert_eq!((lint.code, lint.stdout.as_str()), (0, ""));
}

/// Runs `command` on a pseudo-terminal, and returns all its output.
fn run_on_terminal(command: Command) -> String {
    rexpect::session::spawn_command(command, Some(30_000))
        .unwrap()
        .exp_eof()
        .unwrap()
}

#[test]
fn committed_pages_are_up_to_date() {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("man");
    let expected: BTreeMap<_, _> =
        commands::build_command_pages(sask::cli::Cli::build_definition())
            .iter()
            .map(|page| {
                (
                    directory.join(page.file_name()),
                    page.to_roff(&export::EXPORT_STYLE),
                )
            })
            .collect();
    if std::env::var_os("INSTA_UPDATE").is_some_and(|value| value == "always") {
        list_files(&directory)
            .iter()
            .for_each(|path| fs::remove_file(path).unwrap());
        expected
            .iter()
            .for_each(|(path, text)| fs::write(path, text).unwrap());
    }
    let actual: BTreeMap<_, _> = list_files(&directory)
        .into_iter()
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect();
    assert!(
        actual == expected,
        "man/ is out of date: run `INSTA_UPDATE=always cargo test --test cli man::`"
    );
}

#[test]
#[ignore = "needs man-db and mandoc"]
fn committed_pages_pass_lint_and_render_in_man() {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("man");
    assert_lint_is_clean(&directory);

    let read_page = |name: &str| {
        run_program(
            &Sandbox::new(),
            "man",
            &["-l", directory.join(name).to_str().unwrap()],
        )
        .assert_exit_code(0)
        .stdout
    };
    assert!(
        read_page("sask.1").contains("sask-site(1)")
            && read_page("sask.1").contains("--site <ID|FILE>")
    );
    assert!(read_page("sask-site-build.1").contains("-o, --output <FILE>"));
    assert!(read_page("sask-site.5").contains("max_time"));
}

#[test]
#[ignore = "needs man-db and mandoc"]
fn plain_man_and_apropos_find_an_exported_site() {
    let sandbox = create_pebble_site();
    assert!(
        export_site(&sandbox, "pebble.sask")
            .assert_exit_code(0)
            .stdout
            .contains("man pebble")
    );
    assert_lint_is_clean(&sandbox.path("tree/man7"));

    let page = run_program(&sandbox, "man", &["pebble-copying"]).assert_exit_code(0);
    assert_eq!(page.stderr, "");
    // Spacing differs between releases of groff.
    let words = page.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    for text in [
        r#"rsync -a --progress 'my dir' "$USER"@host:~/`date` \ && echo ^done"#,
        "rsync yes scp no",
        "1. Pack scratch.",
        "pebble-scratch(7)",
    ] {
        assert!(words.contains(text), "{text} is not in {}", page.stdout);
    }
    let overview = run_program(&sandbox, "man", &["pebble"])
        .assert_exit_code(0)
        .stdout;
    assert!(
        overview.contains("brief") && overview.contains("Moving files"),
        "{overview}"
    );
    assert!(
        run_program(&sandbox, "apropos", &["moving"])
            .assert_exit_code(0)
            .stdout
            .contains("pebble-copying (7)")
    );
    assert!(
        run_program(&sandbox, "apropos", &["pending"])
            .assert_exit_code(0)
            .stdout
            .contains("sask-slurm-pending (7)")
    );
}

#[test]
#[ignore = "needs man-db and mandoc"]
fn every_built_in_site_passes_lint() {
    let sandbox = Sandbox::new();
    for (id, _) in sask::site::builtin::open_all_sites() {
        let run = sandbox
            .run(&format!("--site {id} man --export tree"))
            .assert_exit_code(0);
        assert!(run.stderr.contains("mandb") && sandbox.path(format!("tree/man7/{id}.7")).exists());
    }
    assert_lint_is_clean(&sandbox.path("tree/man7"));
}

#[test]
fn second_export_removes_only_its_own_stale_pages() {
    let sandbox = create_pebble_site();
    sandbox
        .run("--site pebble.sask man --export tree")
        .assert_exit_code(0);
    let other = sandbox.write("tree/man7/pebble-rules.7", "Written by hand");
    fs::remove_file(sandbox.path("site/data/scratch.md")).unwrap();
    sandbox
        .run("site build site -o pebble.sask")
        .assert_exit_code(0);
    sandbox
        .run("--site pebble.sask man --export tree")
        .assert_exit_code(0);
    assert!(other.exists() && !sandbox.path("tree/man7/pebble-scratch.7").exists());

    sandbox.write("tree/man7/pebble.7", "Written by hand");
    assert!(
        sandbox
            .run("--site pebble.sask man --export tree")
            .assert_exit_code(2)
            .stderr
            .contains("pebble.7 exists and was not written by sask")
    );
    assert_eq!(sandbox.read("tree/man7/pebble.7"), "Written by hand");
}

#[test]
fn pages_with_the_same_file_name_get_unique_names() {
    let sandbox = create_site(
        &["gpu.md", "a/gpu.md", "b/a/gpu.md", "a-gpu.md", "日本.md"].map(|path| (path, "Text")),
    );
    sandbox
        .run("--site pebble.sask man --export tree")
        .assert_exit_code(0);
    let page_names = list_files(&sandbox.path("tree/man7"))
        .into_iter()
        .filter_map(|path| {
            Some(
                path.file_stem()?
                    .to_str()?
                    .strip_prefix("pebble-")?
                    .to_owned(),
            )
        });
    let path = |topic: String| {
        sandbox
            .run(&format!("--site pebble.sask --json man pebble-{topic}"))
            .parse_json()["hits"][0]["path"]
            .to_string()
    };
    assert_eq!(
        page_names
            .map(path)
            .collect::<std::collections::HashSet<_>>()
            .len(),
        5
    );
}

#[test]
#[ignore = "needs man-db and mandoc"]
fn text_is_never_interpreted_as_a_roff_request() {
    let fragments = [
        ".so /etc/passwd",
        "'br",
        ".TE",
        "T}",
        "T{",
        "_",
        "=",
        "\\fB",
        "\\*(lq",
        "\\\"",
        "\"",
        "\\",
        ".ab",
        "\\n[.g]",
        "é",
        "NAME",
    ];
    let mut rng = fastrand::Rng::with_seed(6);
    let mut texts: Vec<String> = fragments.map(String::from).to_vec();
    texts.extend((0..30).map(|_| {
        (0..rng.usize(1..30))
            .map(|_| fragments[rng.usize(..fragments.len())])
            .collect::<Vec<_>>()
            .join(" ")
    }));
    let page = |text: &String| {
        format!(
            "<h1>{text}</h1><p>{text}<h2>{text}</h2><dl><dt>{text}</dl><ul><li>{text}</ul><pre>{text}</pre><table><tr><td>{text}<td></table><table><tr><td>{text}<td>x</table>"
        )
    };
    let pages: Vec<_> = texts
        .iter()
        .enumerate()
        .map(|(index, text)| (format!("{index}.html"), page(text)))
        .collect();
    let sandbox = create_site(
        &pages
            .iter()
            .map(|(name, text)| (name.as_str(), text.as_str()))
            .collect::<Vec<_>>(),
    );
    sandbox
        .run("--site pebble.sask man --export tree")
        .assert_exit_code(0);
    assert_lint_is_clean(&sandbox.path("tree/man7"));

    let strip_whitespace = |text: &str| text.split_whitespace().collect::<String>();
    for (index, text) in texts.iter().enumerate() {
        let path = format!("tree/man7/pebble-{index}.7");
        let output = run_program(&sandbox, "man", &["-l", &path])
            .assert_exit_code(0)
            .stdout;
        let output =
            strip_whitespace(output.split_once("DESCRIPTION").unwrap().1).replacen('x', "", 1);
        assert!(
            output.matches(&strip_whitespace(text)).count() >= 7 && !output.contains("root:"),
            "{text} became {output}"
        );
    }
}

#[test]
fn topic_matches_name_title_or_search_terms() {
    let sandbox = create_pebble_site();
    let path = |topic: &str| {
        sandbox
            .run(&format!("--site pebble.sask --json man {topic}"))
            .assert_exit_code(0)
            .parse_json()["hits"][0]["path"]
            .clone()
    };
    for topic in [
        "copying",
        "Moving Files",
        "data/copying.md",
        "pebble-copying",
        "archiving to tape",
    ] {
        assert_eq!(path(topic), "data/copying.md", "{topic}");
    }
    assert_eq!(path("pending"), "pending.md");
    assert!(
        sandbox
            .run("man sask site build")
            .assert_exit_code(0)
            .stdout
            .contains("--output")
    );
    assert!(
        sandbox
            .run("--site pebble.sask man quilting")
            .assert_exit_code(1)
            .stderr
            .contains("`man quilting`")
    );
}

#[test]
fn a_pipe_gets_plain_text() {
    let sandbox = create_pebble_site();
    insta::assert_snapshot!(
        sandbox
            .run("--site pebble.sask man copying")
            .assert_exit_code(0)
            .stdout
    );
    assert!(
        sandbox
            .run("--site pebble.sask man")
            .assert_exit_code(0)
            .stdout
            .contains("brief")
    );
    assert!(
        sandbox
            .run("man")
            .assert_exit_code(0)
            .stdout
            .contains("pending")
    );
}

#[test]
#[ignore = "needs man-db and mandoc"]
fn terminal_gets_man_or_falls_back_to_plain_text() {
    let sandbox = create_pebble_site();
    let mut with_man = with_system_path(sandbox.build_sask_command("--site pebble.sask man"));
    with_man.env("MANPAGER", "cat");
    let output = run_on_terminal(with_man);
    assert!(
        output.contains("PEBBLE(7)") && output.contains("brief"),
        "{output}"
    );

    let output = run_on_terminal(sandbox.build_sask_command("--site pebble.sask man scratch"));
    assert!(
        output.contains("purged weekly") && !output.contains("SCRATCH(7)"),
        "{output}"
    );
}
