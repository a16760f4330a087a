use sask_index_build::markup::MarkupFormat::Rst;

use crate::{assert_blocks, format_page_at, parse_and_format, parse_files};

#[test]
fn strips_inline_markup() {
    assert_blocks(
        Rst,
        &[
            (
                "**Bold**, *slanted*, ``a *b* \\c`` and `plain`",
                "Bold, slanted, a *b* \\c and plain",
            ),
            (
                "2 * 3 * 4, *.txt, (*) and a_b_ | c",
                "2 * 3 * 4, *.txt, (*) and a_b_ | c",
            ),
            (
                "`The\nportal <https://x.org>`__, Slurm_ and \\*\n\n.. _slurm: https://y.org",
                "The portal, Slurm and *",
            ),
            (
                ":file:`/tmp/<user>` :abbr:`HPC` :download:`/a/job.sh` :math:`\\frac{a}{b}`",
                "/tmp/<user> HPC job.sh (a)/(b)",
            ),
            (
                "|host| |to| it\n\n.. |host| replace:: **login1**\n.. |to| unicode:: U+2192",
                "login1 → it",
            ),
            (
                "See Licensing_, not AWS_ or `Quotas <quotas>`",
                "See Licensing, not AWS_ or Quotas",
            ),
            ("See [1]_\n\n.. [1] A note", "See [1]\n[1] A note"),
        ],
    );
}

#[test]
fn indentation_determines_blocks() {
    assert_blocks(
        Rst,
        &[
            (
                "#. One\n   more\n\n   * in\n#. Two",
                "1. One more\n  - in\n2. Two",
            ),
            (
                "Term\n  Meaning\n\n:Cores: 4",
                "[Term]\nMeaning\n- Cores: 4",
            ),
            (
                ".. highlight:: bash\n\nRun::\n\n  a *b*\n\n    c\n\nDone",
                "Run:\ncode bash@5 \"a *b*\\n\\n  c\"\nDone",
            ),
            (
                ".. |p| replace:: gpu\n.. code::\n   :substitutions:\n\n   a | b |p| | c",
                "code @5 \"a | b gpu | c\"",
            ),
            ("* Run::\n\n    a\n\n  Done", "- Run:\ncode @3 \"a\"\nDone"),
            (
                ".. code-block:: make\n   :caption: Build\n\n   a:\n   \tb",
                "[Build]\ncode make@4 \"a:\\n\\tb\"",
            ),
            (
                ".. note:: Mind\n   this.\n\n.. tabs::\n\n   .. group-tab:: Mac\n\n      Text",
                "[Note]\nMind this.\n[Mac]\nText",
            ),
            (
                ".. figure:: a.png\n   :alt: Long\n      text\n\n   A node",
                "A node",
            ),
            (
                "a\n\n.. old\n   text\n\n..\n  Old\n  ===\n\n.. todo:: Later\n\nb",
                "a\nb",
            ),
        ],
    );
}

#[test]
fn parses_every_table_syntax() {
    let table = "table [\"A\", \"B\"] [[\"ä\", \"b, c\"]]";
    assert_blocks(
        Rst,
        &[
            (
                "+---+-----+\n| A | B   |\n+===+=====+\n| ä | b,  |\n|   | *c* |\n+---+-----+",
                table,
            ),
            ("==  ==\nA   B\n==  ==\nä   b,\n    ``c``\n==  ==", table),
            (
                ".. list-table::\n   :header-rows: 1\n\n   * - A\n     - B\n   * - ä\n     - b,\n       c",
                table,
            ),
            (".. csv-table::\n   :header: A, B\n\n   ä, \"b, c\"", table),
            (
                ".. csv-table::\n   :delim: |\n   :header-rows: 1\n\n   A | B\n   ä | b, c",
                table,
            ),
            (
                "==  ====\n**a b c**\n--------\na   b\n==  ====",
                "table [] [[\"a b c\", \"\"], [\"a\", \"b\"]]",
            ),
            (
                "+---+---+\n| wide  |\n+---+---+\n| a | b |\n+---+---+",
                "table [] [[\"wide\", \"\"], [\"a\", \"b\"]]",
            ),
        ],
    );
}

#[test]
fn adornment_order_determines_heading_levels() {
    let text = ":orphan:\n\n===\nFAQ\n===\n\n.. _jobs:\n\nMy jobs\n=======\n\n.. collapse:: Job is killed\n\n   Memory.\n\nDeep\n~~~~\nNext\n====\n";
    assert_eq!(
        parse_and_format(Rst, text),
        "# FAQ @3 #faq\n## My jobs @9 #jobs\n### Job is killed @12 #job-is-killed\nMemory.\n### Deep @16 #deep\n## Next @18 #next"
    );
}

#[test]
fn references_resolve_to_titles_and_includes_keep_line_numbers() {
    let text = "One\n===\n\n:doc:`../z`, :ref:`Big`, :ref:`it <big>`, :doc:`/gone/old-page`\n\n.. include:: /part.inc\n   :start-after: CUT\n\n\
        .. literalinclude:: job.sh\n   :lines: 2-\n";
    let parsed = parse_files(&[
        ("a/one.rst", text),
        ("a/job.sh", "a\nb\nc\n"),
        ("part.inc", "Not this CUT\n\nPart\n----\nText\n"),
        (
            "z.rst",
            "Last\n====\n\n.. _big:\n\nBig ``jobs``\n------------\n",
        ),
    ]);
    assert_eq!(
        format_page_at(&parsed, "a/one.rst"),
        "# One @1 #one\nLast, Big jobs, it, Old page\nlink Last -> z.rst#\nlink Big jobs -> z.rst#big\nlink it -> z.rst#big\n\
         ## Part @6 #part\nText\ncode sh@9 \"b\\nc\""
    );
}
