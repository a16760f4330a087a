use sask_index_build::markup::MarkupFormat::Markdown;
use sask_index_build::markup::parse_page;

use crate::{assert_blocks, format_page_at, parse_and_format, parse_files};

#[test]
fn strips_inline_markup() {
    assert_blocks(
        Markdown,
        &[
            (
                "**Bold**, _slanted_ and `co*de*` &amp; ~~old~~ new",
                "Bold, slanted and co*de* & new",
            ),
            (
                "[Portal](https://x.org){:target=\"_blank\"} ![shot](a.png){ width=80% }",
                "Portal",
            ),
            (
                "See [here](https://x.org/a) or <https://y.org> or <me@y.org>",
                "See here (https://x.org/a) or https://y.org or me@y.org",
            ),
            (
                "[Docs][d] and [d], not a[0][1]\n\n[d]: https://x.org \"Title\"",
                "Docs and d, not a[0][1]",
            ),
            (
                ":material-clock:{ .lg .middle } **:octicons-zap-24: Fast** at 1:30:00 or hh:mm:ss",
                "Fast at 1:30:00 or hh:mm:ss",
            ),
            (
                "Press ++ctrl+c++ in C++ and ==mind== a==b, `#!bash ls -l`",
                "Press Ctrl+C in C++ and mind a==b, ls -l",
            ),
            (
                "Use $HOME and $USER, ${#list} and {name}: \\(2 \\times n\\)",
                "Use $HOME and $USER, ${#list} and {name}: 2 × n",
            ),
            (
                "cd /scratch/<project>/<b>data</b><br>now",
                "cd /scratch/<project>/data now",
            ),
            (
                "Fast---mostly, in drwxr-x---x",
                "Fast—mostly, in drwxr-x---x",
            ),
            (
                "HPC[^1]\n\n*[HPC]: Big computers\n[^1]: A note\n    that runs on.",
                "HPC[1]\n[1] A note that runs on.",
            ),
            (
                "<figure>\n  <img\n    src=\"a.png\"\n  >\n  <figcaption>A node</figcaption>\n</figure>",
                "A node",
            ),
        ],
    );
}

#[test]
fn drops_comments() {
    assert_blocks(
        Markdown,
        &[
            ("a <!-- b --> c `<!-- d -->`", "a c <!-- d -->"),
            ("a\n<!--\n# Old\n\n```\nx\n```\n--> b", "a\nb"),
            ("- a <!-- b\n\nc\n-->\nd", "- a\nd"),
            ("a <!-- never closed", "a <!-- never closed"),
            (
                "% MyST comment\n{# Jinja comment #}\n<style>\np {}\n\n</style>\na",
                "a",
            ),
        ],
    );
}

#[test]
fn preserves_code_verbatim() {
    assert_blocks(
        Markdown,
        &[
            (
                "```Bash title=\"my_job.sh\"\n\n# a *b*  \n\tc <!-- d -->\n```",
                "[my_job.sh]\ncode bash@3 \"# a *b*  \\n\\tc <!-- d -->\"",
            ),
            (
                "1. Run:\n    ```sh\n    a \\\n      b\n    ```\n1. Wait",
                "1. Run:\ncode sh@3 \"a \\\\\\n  b\"\n2. Wait",
            ),
            (
                "- Run:\n    ```\nif a\n  b\n    ```\nAfter",
                "- Run:\ncode @3 \"if a\\n  b\"\nAfter",
            ),
            (
                "````md\n```\n!!! note\n```\n````",
                "code md@2 \"```\\n!!! note\\n```\"",
            ),
            ("> ```\n> a\n> ```", "code @2 \"a\""),
            (
                "Run\n\n    #SBATCH -N 1\n    - a",
                "Run\ncode @3 \"#SBATCH -N 1\\n- a\"",
            ),
            (
                "<pre>\na &lt; <i>b</i>\n\n  c\n</pre>",
                "code @2 \"a < b\\n\\n  c\"",
            ),
            ("a\n```mermaid\ngraph TD\n```", "a"),
        ],
    );
}

#[test]
fn admonitions_tabs_and_terms_become_labels() {
    assert_blocks(
        Markdown,
        &[
            ("!!! warning\n    Full.\nAfter", "[Warning]\nFull.\nAfter"),
            (
                "???+ tip inline end \"Use `x`\"\n\n\t=== \"CPU\"\n\n\t\t- a\n\t\t    - b",
                "[Use x]\n[CPU]\n- a\n  - b",
            ),
            ("!!! note \"\"\n    Bare", "Bare"),
            ("> [!TIP]\n> Short", "[Tip]\nShort"),
            ("/// note | Mind\nText\n///", "[Mind]\nText"),
            ("`--time`\n:   The limit", "[--time]\nThe limit"),
            (
                "<details><summary>More</summary>\n\n    Text\n\n</details>",
                "[More]\nText",
            ),
            ("::: some.module\n\nText", "Text"),
        ],
    );
}

#[test]
fn tables_keep_their_cells() {
    assert_blocks(
        Markdown,
        &[
            (
                "Text\n| A | B |\n|---|\n| `a|b` | :material-check: |\n| c<br>d |",
                "Text\ntable [\"A\", \"B\"] [[\"a|b\", \"yes\"], [\"c d\", \"\"]]",
            ),
            (
                "# cores | s\n--|--\n1 | 2",
                "table [\"# cores\", \"s\"] [[\"1\", \"2\"]]",
            ),
            (
                "<table>\n<tr><th>A<th>B\n\n    <tr><td>*a*<td>b\n</table>",
                "table [\"A\", \"B\"] [[\"a\", \"b\"]]",
            ),
        ],
    );
}

#[test]
fn parses_myst_directives_and_roles() {
    assert_blocks(
        Markdown,
        &[
            (
                "```{note}\nUse {command}`ls` and {kbd}`q`.\n```",
                "[Note]\nUse ls and q.",
            ),
            (
                "::::{tab-set}\n:::{tab-item} GPU\n:sync: gpu\nText\n:::\n::::",
                "[GPU]\nText",
            ),
            (
                "```{code-block} sh\n---\ncaption: Job\n---\nls\n```",
                "[Job]\ncode sh@5 \"ls\"",
            ),
            (
                "```{list-table}\n:header-rows: 1\n* - A\n  - B\n* - a\n  -\n```",
                "table [\"A\", \"B\"] [[\"a\", \"\"]]",
            ),
            ("```{eval-rst}\n.. tip:: Use ``x``.\n```", "[Tip]\nUse x."),
            (
                "---\nmyst:\n  substitutions:\n    host: login1\n---\nssh {{ host }} {{ .Values }}",
                "ssh login1 {{ .Values }}",
            ),
        ],
    );
}

#[test]
fn sections_record_their_line_numbers() {
    let text = "---\ntitle: Other\ntags: [gpu, mpi]\n---\nLead\n\n[](){#top}\n# Jobs\n##Limits {#max}\nText\n\nAgain\n=====\n\
        ??? note \"Why wait?\"\n    Queue.\nEnd\n## Again ##\n";
    assert_eq!(
        parse_and_format(Markdown, text),
        "# Other @1 #other\nLead\n## Jobs @8 #top\n### Limits @9 #max\nText\n## Again @12 #again\nEnd\n### Why wait? @14 #why-wait\nQueue.\n### Again @17 #again_1"
    );
    assert_eq!(
        parse_page("a.md", Markdown, text).pages[0].keywords,
        ["gpu", "mpi"]
    );
    assert_eq!(
        parse_and_format(Markdown, "Lead\n\n# Jobs\nText\n## More"),
        "# Jobs @3 #jobs\nLead\nText\n## More @5 #more"
    );
}

#[test]
fn resolves_links_to_pages_and_sections() {
    let parsed = parse_files(&[
        (
            "docs/a/one.md",
            "# One\n[b](../b/index.md#limits), [c](../../b/), [][gpus], {ref}`myst`, {doc}`/b/index`, [gone](x.md)",
        ),
        (
            "docs/b/index.md",
            "# Two\n## Limits\n[](){#gpus}\n## GPUs\n(myst)=\n## MyST",
        ),
    ]);
    assert_eq!(
        format_page_at(&parsed, "docs/a/one.md"),
        "# One @1 #one\nb, c, GPUs, MyST, Two, gone\nlink b -> docs/b/index.md#limits\nlink c -> docs/b/index.md#\n\
         link GPUs -> docs/b/index.md#gpus\nlink MyST -> docs/b/index.md#myst\nlink Two -> docs/b/index.md#"
    );
}

#[test]
fn snippets_and_macros_follow_the_sites_configuration() {
    let configuration = "nav:\n  - Getting on: a.md\nplugins:\n  - macros\nextra:\n  gcc: \"13\"\n\
        markdown_extensions:\n  - pymdownx.snippets:\n      base_path: parts\n";
    let parsed = parse_files(&[
        ("mkdocs.yml", configuration),
        (
            "docs/a.md",
            "!!! note\n    ```sh\n    --8<-- \"job.sh:run\"\n    ```\n--8<--\nmore.inc\n--8<--\n## Last\n{% if gcc %}Use {{ gcc }}{{ nothing() }}{% endif %}",
        ),
        (
            "parts/job.sh",
            "a\n# --8<-- [start:run]\nml gcc/{{ gcc }}\n  b\n# --8<-- [end:run]\nc",
        ),
        ("parts/more.inc", "\n\n## More\nText"),
    ]);
    assert_eq!(parsed.warnings, []);
    assert_eq!(
        format_page_at(&parsed, "docs/a.md"),
        "# Getting on @1 #getting-on\n[Note]\ncode sh@3 \"ml gcc/13\\n  b\"\n## More @6 #more\nText\n## Last @8 #last\nUse 13"
    );
}
