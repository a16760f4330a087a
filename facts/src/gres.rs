//! Generic resources, as in `--gres=gpu:a100:2` and `--gpus=a100:2`.

use std::fmt;

use crate::parse_digits;

/// A count of one generic resource.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gres {
    pub name: String,
    /// The GRES type, such as `a100`.
    pub gres_type: Option<String>,
    pub count: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a generic resource: write name[:type][:count], such as gpu:2")]
pub struct ParseGresError(pub String);

impl Gres {
    pub fn gpu(kind: Option<&str>, count: u64) -> Self {
        Self {
            name: "gpu".to_owned(),
            gres_type: kind.map(str::to_owned),
            count,
        }
    }

    pub fn is_gpu(&self) -> bool {
        self.name == "gpu"
    }

    /// Reads the value of `--gres`: a comma-separated list of `name[:type][:count]`.
    pub fn parse_list(text: &str) -> Result<Vec<Self>, ParseGresError> {
        split_items(text)
            .map(|item| Self::parse(item).ok_or_else(|| ParseGresError(item.to_owned())))
            .collect()
    }

    /// Reads the value of `--gpus` and its `-per-` forms: a list of `[type:]count`.
    pub fn parse_gpus(text: &str) -> Result<Vec<Self>, ParseGresError> {
        split_items(text)
            .map(|item| {
                Self::parse(&format!("gpu:{item}")).ok_or_else(|| ParseGresError(item.to_owned()))
            })
            .collect()
    }

    fn parse(item: &str) -> Option<Self> {
        let item = item
            .strip_prefix("gres/")
            .or_else(|| item.strip_prefix("gres:"))
            .unwrap_or(item);
        let (name, kind, count) = match item.split(':').collect::<Vec<_>>()[..] {
            [name] => (name, None, 1),
            [name, last] => match parse_count(last) {
                Some(count) => (name, None, count),
                None if last.parse::<f64>().is_ok() => return None,
                None => (name, Some(last), 1),
            },
            [name, kind, last] => (name, Some(kind), parse_count(last)?),
            _ => return None,
        };
        (!name.is_empty() && kind != Some("")).then(|| Self {
            name: name.to_owned(),
            gres_type: kind.map(str::to_owned),
            count,
        })
    }

    /// `[type:]count`, as `--gpus` takes it.
    pub fn format_without_name(&self) -> String {
        match &self.gres_type {
            Some(kind) => format!("{kind}:{}", self.count),
            None => self.count.to_string(),
        }
    }
}

fn split_items(text: &str) -> impl Iterator<Item = &str> {
    text.split(',')
        .filter(|item| !item.is_empty() && !item.eq_ignore_ascii_case("none"))
}

/// A count, with one of Slurm's binary suffixes or none.
fn parse_count(text: &str) -> Option<u64> {
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let suffix = text[number.len()..].to_ascii_lowercase();
    let power = ["", "k", "m", "g", "t", "p"]
        .iter()
        .position(|unit| *unit == suffix.trim_end_matches('b'))?;
    parse_digits::<u64>(number)?.checked_mul(1 << (10 * power))
}

impl fmt::Display for Gres {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.name, self.format_without_name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn type_and_count_are_optional() {
        let normalize = |text| {
            Gres::parse_list(text).map(|list| list.iter().map(Gres::to_string).collect::<Vec<_>>())
        };
        assert_eq!(
            normalize("gpu,gpu:v100,gpu:1g.10gb:2,tmp:2k").unwrap(),
            ["gpu:1", "gpu:v100:1", "gpu:1g.10gb:2", "tmp:2048"]
        );
        assert_eq!(
            Gres::parse_gpus("a100:2"),
            Ok(vec![Gres::gpu(Some("a100"), 2)])
        );
        for text in ["gpu:", ":2", "gpu:2:a100", "gpu:-1", "gpu:0.5", "gpu:a:b:1"] {
            assert!(normalize(text).is_err(), "{text}");
        }
    }
}
