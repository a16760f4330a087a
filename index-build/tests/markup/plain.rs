use sask_index_build::markup::MarkupFormat::Plain;

use crate::parse_and_format;

#[test]
fn infers_headings_lists_code_and_tables_from_layout() {
    let text = "Our cluster\n===========\nIt has *two*\nqueues.\n\nQueues\n\nname\thours\nshort\t2\n\n- one\n  more\n\nRun this:\n\n  a\n    b\n\n#!/bin/sh\nls\n";
    assert_eq!(
        parse_and_format(Plain, text),
        "# Our cluster @1 #our-cluster\nIt has *two* queues.\n## Queues @6 #queues\ntable [\"name\", \"hours\"] [[\"short\", \"2\"]]\n\
         - one more\nRun this:\ncode @16 \"a\\n  b\"\ncode @19 \"#!/bin/sh\\nls\""
    );
}
