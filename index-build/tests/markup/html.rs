use sask_index_build::markup::MarkupFormat::Html;
use sask_index_build::markup::parse_page;

use crate::{assert_blocks, parse_and_format};

#[test]
fn strips_wiki_navigation() {
    let text = r##"<!DOCTYPE html><html><head><title>Queues - Wiki</title><script>if (a<b) "</p>"</script></head>
<body class="sidebar"><div id="mw-panel"><h3>Tools</h3><ul><li>Upload</ul></div><p>Log in
<div id="content"><h1 id="firstHeading">Queues</h1><div id="siteSub">From Wiki</div>
<div id="mw-content-text"><div id="toc"><h2>Contents</h2></div><p>Two queues.
<h2><span class="mw-headline" id="Search">Search</span><span class="mw-editsection">[edit]</span></h2>
<!-- <p>Old</p> --><pre>
a &amp;&amp; <span class="k">b</span>
  c</pre><div class="printfooter">Retrieved from</div></div></div><div>Privacy</div>"##;
    assert_eq!(
        parse_and_format(Html, text),
        "# Queues @3 #firstHeading\nTwo queues.\n## Search @5 #Search\ncode @7 \"a && b\\n  c\""
    );
}

#[test]
fn title_falls_back_to_the_title_element() {
    let text = "<title>Quota | Wiki</title><nav>Home</nav><p>10&nbsp;GB &copy; R&D</p><footer>Imprint</footer>";
    assert_eq!(
        parse_and_format(Html, text),
        "# Quota @1 #quota\n10 GB © R&D"
    );
}

#[test]
fn skips_templates() {
    assert_eq!(
        parse_page("a", Html, "{% extends \"base.html\" %}<p>{{ body }}").pages,
        []
    );
}

#[test]
fn elements_become_blocks() {
    assert_blocks(
        Html,
        &[
            (
                "<OL start=3><LI><p>a<ul><li>b</ul><li>c</OL>d",
                "3. a\n  - b\n4. c\nd",
            ),
            (
                "<dl><dt>Term<dd>Meaning</dl><p hidden>no</p><p title='a>b'>1 < 2</p>",
                "[Term]\nMeaning\n1 < 2",
            ),
            (
                "<table><tr><th>A<th>B<tr><td rowspan=2>a<td>b<tr><td>c</table>",
                "table [\"A\", \"B\"] [[\"a\", \"b\"], [\"a\", \"c\"]]",
            ),
            (
                "<table><tr><td>Run<pre>a\nb</pre></table>",
                "Run\ncode @1 \"a\\nb\"",
            ),
            (
                "<pre><code class=language-sh>a<br>&#27;b</code></pre>",
                "code sh@1 \"a\\nb\"",
            ),
        ],
    );
}

#[test]
fn tokenization_follows_the_html_standard() {
    assert_blocks(
        Html,
        &[
            (
                "<p>&copy 2026 &#150; a&ampb &#x41 &notin; &nosuch;",
                "© 2026 – a&b A ∉ &nosuch;",
            ),
            ("<p title = 'a>b'>c", "c"),
            ("<p class='a'hidden>b</p><p/hidden>c</p>d", "d"),
            ("<p class=\"side&#98;ar\">a</p>b", "b"),
            ("<!-->a<!-- b --!> c", "a c"),
            ("<textarea><!-- </textarea>a", "a"),
            ("<script>'</scripts> a'</script>b", "b"),
            ("<script><!--<script></script>a--></script>b", "b"),
            ("<script src=\"a.js\"/>a", "a"),
            ("<noframes><p>a</noframes>b", "b"),
            (
                "\n<xmp>cat <in >out &amp;</xmp>",
                "code @2 \"cat <in >out &amp;\"",
            ),
        ],
    );
    assert_eq!(
        parse_and_format(Html, "<title>ssh <host> &amp c</title>a"),
        "# ssh <host> & c @1 #ssh-host-c\na"
    );
}
