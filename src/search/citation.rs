//! Cites a section by its file location, breadcrumb and URL.

use sask_index_build::pack::{Pack, PackError, PageId, SectionId};
use serde::Serialize;

/// Identifies a section that a search found. The field names are JSON keys.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SearchHit {
    pub origin: HitOrigin,
    pub path: String,
    pub line: u32,
    pub heading: String,
}

/// The pack that a [`SearchHit`] belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum HitOrigin {
    Site,
    /// The general Slurm manual.
    Slurm,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Citation {
    pub hit: SearchHit,
    /// The page's title and the section's heading, as in `Partitions › Limits`.
    pub breadcrumb: String,
    /// Present if the site has a `base_url`.
    pub url: Option<String>,
}

impl Citation {
    pub fn new(pack: &Pack, origin: HitOrigin, id: SectionId) -> Result<Self, PackError> {
        let heading = pack.read_heading(id)?;
        let page = pack.read_page_entry(heading.page)?;
        let mut titles = vec![page.title.as_str(), heading.text.as_str()];
        titles.retain(|title| !title.is_empty());
        titles.dedup();
        let url = match pack.read_base_url()? {
            Some(base_url) => {
                let anchor = Some(&*heading.anchor)
                    .filter(|anchor| id > page.sections.start && !anchor.is_empty());
                Some(build_url(
                    &base_url,
                    strip_docs_prefix(pack, &page.path)?,
                    anchor,
                ))
            }
            None => None,
        };
        let trail = titles.join(" › ");
        Ok(Self {
            breadcrumb: trail,
            url,
            hit: SearchHit {
                origin,
                path: page.path,
                line: heading.line,
                heading: heading.text,
            },
        })
    }

    /// Returns the URL, or else the path and line.
    pub fn format_location(&self) -> String {
        let SearchHit {
            origin, path, line, ..
        } = &self.hit;
        match (&self.url, origin) {
            (Some(url), _) => url.clone(),
            (None, HitOrigin::Site) => format!("{path}:{line}"),
            (None, HitOrigin::Slurm) => format!("Slurm manual, {path}:{line}"),
        }
    }
}

/// Removes the prefix `docs/` from `path` if every page has it, since that directory is then the web root.
fn strip_docs_prefix<'a>(pack: &Pack, path: &'a str) -> Result<&'a str, PackError> {
    match path.strip_prefix("docs/") {
        Some(rest)
            if is_in_docs(pack, 0)? && is_in_docs(pack, pack.page_count().saturating_sub(1))? =>
        {
            Ok(rest)
        }
        _ => Ok(path),
    }
}

fn is_in_docs(pack: &Pack, id: PageId) -> Result<bool, PackError> {
    Ok(pack.read_page_entry(id)?.path.starts_with("docs/"))
}

/// Follows MkDocs for Markdown and Sphinx for reStructuredText, unless `base_url` contains `{page}`,
/// which is replaced by the path without its extension.
fn build_url(base_url: &str, path: &str, anchor: Option<&str>) -> String {
    let path = percent_encode(path);
    let (page, extension) = path.rsplit_once('.').unwrap_or((&path, ""));
    let (root, name) = (
        base_url.trim_end_matches('/'),
        page.rsplit('/').next().unwrap_or(page),
    );
    let url = match (&*extension.to_ascii_lowercase(), name) {
        _ if base_url.contains("{page}") => base_url.replace("{page}", page),
        ("md" | "markdown", "index" | "README") => {
            format!("{root}/{}", &page[..page.len() - name.len()])
        }
        ("md" | "markdown", _) => format!("{root}/{page}/"),
        ("rst", _) => format!("{root}/{page}.html"),
        _ => format!("{root}/{path}"),
    };
    anchor.iter().fold(url, |url, anchor| {
        format!("{url}#{}", percent_encode(anchor))
    })
}

fn percent_encode(text: &str) -> String {
    text.bytes()
        .map(|byte| match byte {
            _ if byte.is_ascii_alphanumeric() || b"/-_.~:".contains(&byte) => {
                char::from(byte).to_string()
            }
            _ => format!("%{byte:02X}"),
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn url_follows_the_site_generator() {
        let cases = [
            (
                "https://a.example/",
                "jobs/gpu.md",
                Some("limits"),
                "https://a.example/jobs/gpu/#limits",
            ),
            (
                "https://a.example",
                "jobs/index.md",
                None,
                "https://a.example/jobs/",
            ),
            (
                "https://a.example/hpc",
                "tut/ssh.rst",
                Some("keys"),
                "https://a.example/hpc/tut/ssh.html#keys",
            ),
            (
                "https://a.example",
                "Größe 2.html",
                None,
                "https://a.example/Gr%C3%B6%C3%9Fe%202.html",
            ),
            (
                "https://a.example/wiki/{page}",
                "Jobs.html",
                Some("a b"),
                "https://a.example/wiki/Jobs#a%20b",
            ),
        ];
        for (base_url, path, anchor, expected) in cases {
            assert_eq!(build_url(base_url, path, anchor), expected);
        }
    }
}
