//! Sphinx directives, written `.. name::` in reStructuredText and as a fence named `{name}` in MyST.

mod include;
mod table;

use super::builder::TextRole;
use super::condition::{evaluate_condition, evaluate_sphinx_tag};
use super::draft::capitalize;
use super::include::IncludeBase;
use super::lines::{self, SourceLine};
use super::parser::PageParser;
use super::{MarkupFormat, PageWarningKind, html, markdown, role, rst};

pub(super) struct SphinxDirective<'a> {
    format: MarkupFormat,
    name: String,
    /// The text after the name, on the same line.
    argument: SourceLine<'a>,
    options: Vec<(String, String)>,
    body: &'a [SourceLine<'a>],
}

impl<'a> SphinxDirective<'a> {
    /// `lines` are the directive's options, followed by its body.
    pub(super) fn new(
        parser: &mut PageParser,
        format: MarkupFormat,
        name: &str,
        argument: SourceLine<'a>,
        lines: &'a [SourceLine<'a>],
    ) -> Self {
        let mut options: Vec<(String, String)> = Vec::new();
        let mut body = lines;
        if let Some((block, rest)) =
            markdown::split_front_matter(lines).filter(|_| format == MarkupFormat::Markdown)
        {
            options = markdown::parse_front_matter(parser, block);
            body = rest;
        }
        while let [line, rest @ ..] = body {
            match (rst::parse_field(line.trimmed()), options.last_mut()) {
                (Some((name, value)), _) => options.push((name.to_lowercase(), value.to_owned())),
                (None, Some((_, value)))
                    if format == MarkupFormat::Rst && !line.is_blank() && line.indent() > 0 =>
                {
                    value.push(' ');
                    value.push_str(line.trimmed());
                }
                _ => break,
            }
            body = rest;
        }
        Self {
            format,
            name: name.to_lowercase(),
            argument,
            options,
            body,
        }
    }

    pub(super) fn parse(&self, parser: &mut PageParser) {
        let Self {
            format,
            argument,
            body,
            ..
        } = *self;
        parser.builder.end_text();
        parser
            .builder
            .push_anchor(self.get_option("name").unwrap_or_default());
        match self.name.as_str() {
            "code-block" | "code" | "sourcecode" | "code-cell" | "prompt" | "code-tab" => {
                let (language, tab) = argument.text.split_once(' ').unwrap_or((argument.text, ""));
                self.parse_label(parser, self.get_option("caption").unwrap_or(tab));
                let mut code = lines::dedent_lines(body);
                let texts: Vec<String>;
                if self.get_option("substitutions").is_some() {
                    texts = code
                        .iter()
                        .map(|line| rst::apply_substitutions(parser, line.text))
                        .collect();
                    code.iter_mut()
                        .zip(&texts)
                        .for_each(|(line, text)| line.text = text);
                }
                parser.builder.push_code(language, &code);
            }
            "parsed-literal" | "doctest" | "testcode" | "testoutput" => {
                parser.builder.push_code("", &lines::dedent_lines(body))
            }
            "highlight" => parser.rst.language = argument.text.chars().take(32).collect(),
            "include" | "literalinclude" | "mdinclude" => {
                parser.include_file(argument, IncludeBase::Page, |parser, text| {
                    self.parse_included_text(parser, text)
                })
            }
            "note" | "warning" | "tip" | "hint" | "important" | "caution" | "danger"
            | "attention" | "error" | "seealso" => {
                parser
                    .builder
                    .push_label(&capitalize(&self.name.replace("seealso", "see also")));
                self.parse_prose(parser);
            }
            "versionadded" | "versionchanged" | "deprecated" => {
                parser.builder.push_label(&format!(
                    "{} in version",
                    capitalize(self.name.trim_start_matches("version"))
                ));
                self.parse_prose(parser);
            }
            "collapse" | "dropdown" | "toggle" | "details" | "admonition"
                if parser.is_faq_entry(argument.text) =>
            {
                self.parse_subsection(parser);
            }
            "exercise" | "question" | "faq" if argument.text.contains(' ') => {
                self.parse_subsection(parser)
            }
            "solution" | "exercise" if argument.is_blank() => {
                parser.builder.push_label(&capitalize(&self.name));
                parser.parse_blocks(format, body);
            }
            "list-table" => self.parse_list_table(parser),
            "csv-table" => match self.get_option("file") {
                Some(file) => parser.include_file(
                    argument.with_text(file),
                    IncludeBase::Page,
                    |parser, text| self.parse_csv_table(parser, text),
                ),
                None => self.parse_csv_table(parser, &lines::join_lines(body)),
            },
            "toctree" if self.get_option("hidden").is_none() => self.parse_toctree(parser),
            "math" => {
                parser.builder.push_text(&role::convert_tex(&format!(
                    "{} {}",
                    argument.text,
                    lines::join_lines(body)
                )));
                parser.builder.end_text();
            }
            "meta" => {
                let keywords = self.get_option("keywords").unwrap_or_default().split(',');
                keywords.for_each(|keyword| parser.builder.push_keyword(keyword));
            }
            "raw" if argument.text == "html" => {
                html::parse_fragment(parser, &lines::join_lines(body), argument.number)
            }
            "eval-rst" => parser.parse_blocks(MarkupFormat::Rst, body),
            "toctree" | "raw" | "image" | "contents" | "index" | "role" | "default-role"
            | "sectnum" | "todo" | "title" | "comment" | "mermaid" | "graphviz" | "uml"
            | "youtube" | "video" | "sectionauthor" | "tabularcolumns" | "testsetup" => {}
            "only" | "ifconfig" => match evaluate_condition(argument.text, evaluate_sphinx_tag) {
                Some(true) => parser.parse_blocks(format, body),
                Some(false) => {}
                None => {
                    parser.add_warning(Some(argument.number), PageWarningKind::UnknownCondition)
                }
            },
            // Their argument is a file or a style.
            "figure" | "container" | "class" | "rst-class" | "cssclass" | "grid" | "grid-item"
            | "div" | "card-carousel" => parser.parse_blocks(format, body),
            _ => {
                self.parse_label(parser, argument.text);
                parser.parse_blocks(format, body);
            }
        }
    }

    fn get_option(&self, name: &str) -> Option<&str> {
        self.options
            .iter()
            .find(|(option_name, _)| option_name == name)
            .map(|(_, value)| value.as_str())
    }

    fn parse_label(&self, parser: &mut PageParser, text: &str) {
        parser.parse_text_block(self.format, TextRole::Label, self.argument.with_text(text));
    }

    fn parse_subsection(&self, parser: &mut PageParser) {
        // In reStructuredText a long title continues up to the blank line before the body.
        let nonblank_count = lines::count_nonblank(self.body);
        let is_title_continued = self.format == MarkupFormat::Rst
            && self.options.is_empty()
            && nonblank_count < self.body.len();
        let (title_lines, body) = self.body.split_at(if is_title_continued {
            nonblank_count
        } else {
            0
        });
        let title = format!("{} {}", self.argument.text, lines::join_lines(title_lines));
        parser.parse_subsection(self.format, self.argument.with_text(&title), body);
    }

    /// Parses a body that can start on the directive's first line.
    fn parse_prose(&self, parser: &mut PageParser) {
        parser.parse_blocks(self.format, &[&[self.argument], self.body].concat());
    }

    fn parse_toctree(&self, parser: &mut PageParser) {
        self.parse_label(parser, self.get_option("caption").unwrap_or_default());
        for entry in self
            .body
            .iter()
            .filter(|line| !line.is_blank() && !line.text.contains('*') && line.trimmed() != "self")
        {
            parser.builder.begin_item(None);
            role::parse_role(parser, "doc", entry.text);
            parser.builder.end_item();
        }
    }
}
