//! `sask site build`, and answers from the pack that it writes.

use std::fs;

use crate::harness::Sandbox;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");
const PAGE: &str = "# Jobs\n\n## Limits\n\nTwo days.\n";

#[test]
fn format_1_directory_builds() {
    let sandbox = Sandbox::new();
    let run = sandbox
        .run(&format!(
            "--json site build '{FIXTURES}/format-1' -o heron.sask"
        ))
        .assert_exit_code(0);
    assert_eq!(run.stderr, "");
    assert_eq!(
        ["partitions", "pages", "sections"].map(|key| run.parse_json()[key].as_u64()),
        [2, 2, 7].map(Some)
    );
    assert!(
        sandbox
            .run("--site heron.sask --line 4 A100s for 2h")
            .assert_exit_code(0)
            .stdout
            .contains("--partition=gpu")
    );
}

#[test]
fn format_1_pack_answers_questions() {
    let ask =
        |question| Sandbox::new().run(&format!("--site '{FIXTURES}/format-1.sask' {question}"));
    let answer = ask("--json how do I trasnfer files")
        .assert_exit_code(0)
        .parse_json();
    assert_eq!(answer["hits"][0]["heading"], "Transferring data");
    // The sections after the first may come from the general manual, which changes.
    let text = ask("how much of my home quota is used")
        .assert_exit_code(0)
        .stdout;
    insta::assert_snapshot!(text.split("  See also").next().unwrap(), @"
    Storage › Home quota

    Your home holds 20 GB. This command shows how much of the quota is used:

        heron-quota

      Source  https://heron.example/docs/storage/#home-quota
    ");
    assert_eq!(
        ask("--json who wrote Moby Dick")
            .assert_exit_code(1)
            .parse_json()["kind"],
        "none"
    );
    assert_eq!(
        ask("--json 4 A100s for 13h")
            .assert_exit_code(1)
            .parse_json()["kind"],
        "impossible"
    );
}

#[test]
fn build_requires_site_toml_or_pages() {
    let sandbox = Sandbox::new();
    sandbox.write("pages/deep/jobs.md", PAGE);
    sandbox.write("facts/site.toml", "format = 1\n");
    sandbox.write("neither/notes.pdf", "");
    let build = |directory| sandbox.run(&format!("site build {directory} -o out.sask"));
    assert!(
        build("pages")
            .assert_exit_code(0)
            .stdout
            .ends_with("no site.toml, 1 page, 2 sections.\n")
    );
    assert!(
        build("facts")
            .assert_exit_code(0)
            .stdout
            .ends_with("0 partitions, 0 pages, 0 sections.\n")
    );
    assert_eq!(
        build("neither").assert_exit_code(2).stderr,
        "sask: neither: there is no site.toml and no page in this directory\n"
    );
    assert!(
        build("missing")
            .assert_exit_code(2)
            .stderr
            .starts_with("sask: missing: No such file")
    );
}

#[test]
fn invalid_site_toml_is_reported_and_preserves_the_old_pack() {
    let sandbox = Sandbox::new();
    sandbox.write("site/jobs.md", PAGE);
    sandbox.write("out.sask", "the old pack");
    let cases = [
        (
            "gpus = \"jobs.md#limit\"",
            "`jobs.md` has no section `#limit`: did you mean `limits`?",
        ),
        (
            "gpus = \"job.md\"",
            "there is no page `job.md`: did you mean `jobs.md`?",
        ),
        (
            "gpu = \"jobs.md\"",
            "unknown key `gpu`: did you mean `gpus`?",
        ),
    ];
    for (line, cause) in cases {
        sandbox.write("site/site.toml", format!("format = 1\n[sources]\n{line}\n"));
        let run = sandbox
            .run("site build site -o out.sask")
            .assert_exit_code(2);
        assert_eq!(run.stderr, format!("sask: site/site.toml:3: {cause}\n"));
    }
    assert_eq!(sandbox.read("out.sask"), "the old pack");
}

#[test]
fn rejects_a_site_toml_linked_from_outside_the_directory() {
    let sandbox = Sandbox::new();
    sandbox.write("site/jobs.md", PAGE);
    let private = sandbox.write("private.toml", "format = 1\n");
    std::os::unix::fs::symlink(private, sandbox.path("site/site.toml")).unwrap();
    assert!(
        sandbox
            .run("site build site -o out.sask")
            .assert_exit_code(2)
            .stderr
            .contains("points outside the directory")
    );
}

#[test]
fn corrupt_pack_yields_an_error_and_no_output() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&format!("site build '{FIXTURES}/format-1' -o heron.sask"))
        .assert_exit_code(0);
    let bytes = fs::read(sandbox.path("heron.sask")).unwrap();
    let flip_bit =
        |offset: usize| [&bytes[..offset], &[bytes[offset] ^ 2], &bytes[offset + 1..]].concat();
    let cases = [
        (bytes[..900].to_vec(), "truncated"),
        (flip_bit(bytes.len() - 1), "corrupt"),
        (flip_bit(8), "needs a newer sask"),
    ];
    for (bytes, cause) in cases {
        sandbox.write("heron.sask", bytes);
        let run = sandbox
            .run("--site heron.sask how do I transfer files")
            .assert_exit_code(2);
        assert!(
            run.stdout.is_empty() && run.stderr.contains(cause),
            "{run:?}"
        );
    }
}

#[test]
fn build_reports_excluded_pages_and_rejects_a_source_that_cites_one() {
    let sandbox = Sandbox::new();
    sandbox.write("site/mkdocs.yml", "exclude_docs: ops.md\n");
    sandbox.write("site/docs/jobs.md", PAGE);
    sandbox.write("site/docs/ops.md", PAGE);
    let reason = "matched by `ops.md` in exclude_docs";
    let run = sandbox
        .run("site build site -o out.sask")
        .assert_exit_code(0);
    assert!(
        run.stdout
            .ends_with("1 page, 2 sections. Left out 1 page.\n"),
        "{run:?}"
    );
    assert!(
        run.stderr
            .contains(&format!("left out docs/ops.md: {reason}")),
        "{run:?}"
    );
    assert_eq!(
        sandbox
            .run("--json site build site -o out.sask")
            .parse_json()["excluded"],
        serde_json::json!([{ "path": "docs/ops.md", "reason": reason }])
    );

    sandbox.write(
        "site/site.toml",
        "format = 1\n[sources]\ngpus = \"docs/ops.md\"\n",
    );
    assert_eq!(
        sandbox
            .run("site build site -o out.sask")
            .assert_exit_code(2)
            .stderr,
        format!("sask: site/site.toml:3: page `docs/ops.md` is left out: {reason}\n")
    );
}

#[test]
fn every_command_rejects_a_site_toml_that_is_not_utf8() {
    let sandbox = Sandbox::new();
    let latin1 = b"format = 1\nname = \"B\xfcro\"\n";
    let path = sandbox.write("site/site.toml", latin1);
    sandbox.write("site/jobs.md", PAGE);
    for command in [
        "site build site -o out.sask",
        "site lint site",
        "site import -o site",
    ] {
        assert_eq!(
            sandbox.run(command).assert_exit_code(2).stderr,
            "sask: site/site.toml:2: byte 0xFC is not valid UTF-8; save the file as UTF-8\n"
        );
    }
    assert_eq!(fs::read(path).unwrap(), latin1);
}
