//! The `Key=Value` records that `scontrol show` prints, on one line each or on several.

/// One node, partition or job. Keys are compared without letter case.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KeyValueRecord<'a> {
    /// The number of its first line, counted from 1.
    pub line: usize,
    /// In the order printed. A value extends to the next key, so it may contain spaces.
    pub fields: Vec<(&'a str, &'a str)>,
}

impl<'a> KeyValueRecord<'a> {
    /// The value of the key that starts the record.
    pub fn name(&self) -> &'a str {
        self.fields.first().map_or("", |(_, value)| value)
    }

    /// The value as printed. The first occurrence of `key` wins, since free text such as a `Reason`
    /// comes later and may contain `Key=Value`.
    pub fn get_raw(&self, key: &str) -> Option<&'a str> {
        self.fields
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(key))
            .map(|(_, value)| *value)
    }

    /// The value, unless it is empty, `(null)` or `N/A`.
    pub fn get(&self, key: &str) -> Option<&'a str> {
        self.get_raw(key).filter(|value| {
            !["", "(null)", "N/A"]
                .iter()
                .any(|placeholder| value.eq_ignore_ascii_case(placeholder))
        })
    }

    fn add_fields(&mut self, line: &'a str) {
        let mut value_start = None;
        for word in line.split_whitespace() {
            let start = word.as_ptr().addr() - line.as_ptr().addr();
            if let Some((key, value)) = word.split_once('=').filter(|(key, _)| is_key(key)) {
                self.fields.push((key, value));
                value_start = Some(start + key.len() + 1);
            } else if let (Some(value_offset), Some((_, value))) =
                (value_start, self.fields.last_mut())
            {
                *value = line[value_offset..start + word.len()].trim_start();
            }
        }
    }
}

/// Keys look like `MaxTime`, `CPUs/Task` and `AllocNode:Sid`.
fn is_key(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphabetic())
        && word
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_/:".contains(&byte))
}

fn starts_with_key(line: &str, key: &str) -> bool {
    (line.trim_start().split_at_checked(key.len()))
        .is_some_and(|(start, rest)| start.eq_ignore_ascii_case(key) && rest.starts_with('='))
}

/// Each record in `text`. One starts with the line whose first key is `first_key`, such as `NodeName`.
pub fn parse_records<'a>(
    text: &'a str,
    first_key: &'a str,
) -> impl Iterator<Item = KeyValueRecord<'a>> {
    let mut lines = text.lines().enumerate().peekable();
    std::iter::from_fn(move || {
        let (index, first) = lines.find(|(_, line)| starts_with_key(line, first_key))?;
        let mut record = KeyValueRecord {
            line: index + 1,
            fields: Vec::with_capacity(48),
        };
        record.add_fields(first);
        while let Some((_, line)) = lines.next_if(|(_, line)| !starts_with_key(line, first_key)) {
            record.add_fields(line);
        }
        Some(record)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn single_line_and_multi_line_records_parse_equally() {
        let multi_line = "NodeName=a Gres=(null)\r\n   OS=Linux 6.1 #1 SMP  \r\n\r\n   CfgTRES=cpu=4,mem=8G AllocTRES=\n\
                    nodename=b\tReason=set State=DOWN by hand\n";
        let single_line = "NodeName=a Gres=(null) OS=Linux 6.1 #1 SMP  CfgTRES=cpu=4,mem=8G AllocTRES=\n\
                     nodename=b Reason=set State=DOWN by hand";
        let parse_fields = |text| {
            parse_records(text, "NodeName")
                .map(|record| record.fields)
                .collect::<Vec<_>>()
        };
        assert_eq!(parse_fields(multi_line), parse_fields(single_line));
        let [a, b] = &parse_records(multi_line, "NodeName").collect::<Vec<_>>()[..] else {
            panic!("two records")
        };
        assert_eq!((a.name(), b.name(), b.line), ("a", "b", 5));
        assert_eq!(
            (a.get("os"), a.get("CfgTRES")),
            (Some("Linux 6.1 #1 SMP"), Some("cpu=4,mem=8G"))
        );
        assert_eq!(
            (a.get("Gres"), a.get("AllocTRES"), a.get_raw("AllocTRES")),
            (None, None, Some(""))
        );
    }
}
