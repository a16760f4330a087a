//! Every command in the README runs, and prints what the README shows.

use crate::harness::Sandbox;
use crate::terminal::Terminal;

const README: &str = include_str!("../../README.md");
const PROMPT: &str = "sask> ";

fn list_code_blocks(language: &str) -> Vec<&'static str> {
    let fenced = README.split("```").skip(1).step_by(2);
    fenced
        .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'))
        .collect()
}

/// Each line that starts with `prompt`, and the text below it.
fn split_transcript<'a>(text: &'a str, prompt: &str) -> Vec<(&'a str, &'a str)> {
    let text = text
        .strip_prefix(prompt)
        .expect("a transcript starts with a prompt");
    text.split(&format!("\n{prompt}"))
        .map(|turn| turn.split_once('\n').unwrap_or((turn, "")))
        .collect()
}

#[test]
fn transcripts_match_the_output() {
    let sandbox = Sandbox::new();
    let commands: Vec<_> = list_code_blocks("console")
        .into_iter()
        .flat_map(|block| split_transcript(block, "$ "))
        .collect();
    assert_eq!(commands.len(), 4);
    for (command, expected) in commands {
        if let Some(file) = command.strip_prefix("cat ") {
            sandbox.write(file, format!("{expected}\n"));
        } else if expected.starts_with(PROMPT) {
            let mut terminal = Terminal::start(sandbox.build_terminal_command(command));
            terminal.read_until(PROMPT);
            for (input, answer) in split_transcript(expected, PROMPT) {
                terminal.send_keys(format!("{input}\r"));
                terminal.read_until("\n");
                assert_eq!(
                    terminal.read_until(PROMPT).trim_end_matches(PROMPT).trim(),
                    answer.trim()
                );
            }
        } else {
            assert_eq!(
                sandbox
                    .run(command.strip_prefix("sask ").unwrap())
                    .stdout
                    .trim(),
                expected.trim()
            );
        }
    }
}

#[test]
fn the_run_command_answers_and_ci_runs_the_test_command() {
    let [install, run, test] = list_code_blocks("sh")
        .concat()
        .lines()
        .map(str::to_owned)
        .collect::<Vec<_>>()
        .try_into()
        .unwrap();
    assert!(include_str!("../../docs/install.md").contains(&install));
    let arguments = run.strip_prefix("cargo run --release -- ").unwrap();
    assert!(
        Sandbox::new()
            .run(arguments)
            .assert_exit_code(0)
            .stdout
            .starts_with("sbatch --partition=gpu8 ")
    );
    let ci = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/.ci/run")).unwrap();
    assert!(ci.lines().any(|line| line == test));
}

#[test]
fn links_resolve_to_pages_and_headings() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let manual = std::fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut broken = Vec::new();
    for page in manual.chain([root.join("README.md")]) {
        let text = std::fs::read_to_string(&page).unwrap();
        let links = text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                page.clone()
            } else {
                page.with_file_name(file)
            };
            let has_anchor = |line: &str| {
                line.starts_with('#')
                    && line
                        .trim_start_matches(['#', ' '])
                        .to_lowercase()
                        .replace(' ', "-")
                        .replace('`', "")
                        == anchor
            };
            if !std::fs::read_to_string(target)
                .is_ok_and(|text| anchor.is_empty() || text.lines().any(has_anchor))
            {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
