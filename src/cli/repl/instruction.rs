//! The lines that are for the REPL itself, and are no questions.

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Instruction<'a> {
    Nothing,
    Quit,
    Help,
    Clear,
    Sites,
    /// Forget the job.
    Reset,
    /// A listed section, unless sask has just asked for a number.
    Open(usize),
    Save(Option<&'a str>),
    /// Change the site, if the word is one.
    Site(&'a str),
    /// A pasted batch script.
    Check(&'a str),
    /// A question, or one of sask's commands.
    Other,
}

pub(super) fn parse_instruction(text: &str) -> Instruction<'_> {
    if let Some(script) = find_script(text) {
        return Instruction::Check(script);
    }
    let words: Vec<_> = text.split_whitespace().collect();
    let is_one_of = |word: &str, choices: &[&str]| {
        choices
            .iter()
            .any(|choice| choice.eq_ignore_ascii_case(word))
    };
    match words[..] {
        [] => Instruction::Nothing,
        [word] if is_one_of(word, &["quit", "exit", "q", ":q", "bye"]) => Instruction::Quit,
        [word] if is_one_of(word, &["help", "?", "-h", "--help"]) => Instruction::Help,
        [word] if is_one_of(word, &["clear"]) => Instruction::Clear,
        [word] if is_one_of(word, &["site", "sites"]) => Instruction::Sites,
        [word] if is_one_of(word, &["new", "reset", "forget"]) => Instruction::Reset,
        [word] if let Ok(number @ ..=9) = word.parse() => Instruction::Open(number),
        [verb, site] if is_one_of(verb, &["site", "use", "--site"]) => Instruction::Site(site),
        [verb, ref rest @ ..] if is_one_of(verb, &["save"]) => {
            let start = rest.iter().take_while(|word| {
                is_one_of(
                    word,
                    &["it", "this", "that", "the", "a", "as", "to", "in", "script"],
                )
            });
            let (start, name) = rest.split_at(start.count());
            let follows_as = start.last().is_some_and(|word| is_one_of(word, &["as"]));
            match name {
                [] => Instruction::Save(None),
                // "Save to scratch" is a question.
                [name] if follows_as || name.trim_end_matches('.').contains(['.', '/']) => {
                    Instruction::Save(Some(name.trim_matches(['"', '\''])))
                }
                _ if let Some(name) = text.trim_end().strip_suffix(['"', '\'']) => name
                    .split_once(['"', '\''])
                    .map_or(Instruction::Other, |(_, name)| {
                        Instruction::Save(Some(name))
                    }),
                _ => Instruction::Other,
            }
        }
        _ => Instruction::Other,
    }
}

/// The text from the line on which a script starts. One `#SBATCH` line alone is a question.
pub(super) fn find_script(text: &str) -> Option<&str> {
    let mut starts = [0]
        .into_iter()
        .chain(text.match_indices('\n').map(|(offset, _)| offset + 1));
    starts.find_map(|offset| {
        let rest = &text[offset..];
        let line = rest.trim_start_matches([' ', '\t']);
        (line.starts_with("#!") || line.starts_with("#SBATCH") && text.trim().contains('\n'))
            .then_some(rest)
    })
}

#[cfg(test)]
mod tests {
    use super::Instruction::*;
    use super::*;

    #[test]
    fn tells_instructions_from_questions() {
        let cases = [
            (" \t", Nothing),
            ("EXIT", Quit),
            ("2", Open(2)),
            ("30", Other),
            ("save", Save(None)),
            ("save it as a script", Save(None)),
            ("Save the script to jobs/a.sh", Save(Some("jobs/a.sh"))),
            ("save as train", Save(Some("train"))),
            ("save as 'my job.sh'", Save(Some("my job.sh"))),
            ("save to scratch", Other),
            ("save my results in /work", Other),
            ("exit code 137", Other),
            ("#SBATCH --mem=0 means what?", Other),
            (
                "$ cat a.sh\n#!/bin/sh\nhostname",
                Check("#!/bin/sh\nhostname"),
            ),
            (
                "#SBATCH -N 1\n#SBATCH -t 5",
                Check("#SBATCH -N 1\n#SBATCH -t 5"),
            ),
        ];
        for (text, instruction) in cases {
            assert_eq!(parse_instruction(text), instruction, "{text}");
        }
    }
}
