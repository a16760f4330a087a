//! The man pages of a site or of the general manual, and their names.

use std::collections::HashSet;

use sask_index_build::pack::name_index::{get_page_name, normalize_name, split_page_path};
use sask_index_build::pack::{Pack, PackError, PageEntry, PageId};
use sask_index_build::page::Block;

use crate::assistant::PartitionTable;
use crate::render::roff::{ManElement, ManPage};
use crate::render::{Part, render_partition_table};
use crate::search::Citation;
use crate::search::{HitOrigin, SearchHit};
use crate::site::LoadedSite;
use crate::site::builtin;

/// The overview lists at most this many pages, those with the shortest paths first.
const MAX_LISTED_PAGES: usize = 80;
/// A page's SEE ALSO lists at most this many of its links.
const MAX_RELATED_PAGES: usize = 12;
/// Well below a file system's `NAME_MAX`.
const MAX_NAME_BYTES: usize = 100;

pub struct ManPageSet<'a> {
    /// `None` for the general manual.
    cluster: Option<&'a LoadedSite>,
    pack: Option<&'a Pack>,
}

impl<'a> ManPageSet<'a> {
    pub fn for_site(cluster: &'a LoadedSite) -> Self {
        Self {
            cluster: Some(cluster),
            pack: cluster.pack.as_ref(),
        }
    }

    pub fn for_slurm_manual() -> Self {
        Self {
            cluster: None,
            pack: Some(builtin::get_manual()),
        }
    }

    pub fn origin(&self) -> HitOrigin {
        if self.cluster.is_some() {
            HitOrigin::Site
        } else {
            HitOrigin::Slurm
        }
    }

    /// The name of the overview, which is also the prefix of every other page's name.
    pub fn name(&self) -> String {
        let Some(cluster) = self.cluster else {
            return "sask-slurm".into();
        };
        match slugify(if cluster.pack.is_some() {
            &cluster.id
        } else {
            &cluster.site.name
        }) {
            // The prefix `sask` is reserved for sask's own pages.
            name if name.is_empty() || name.starts_with("sask") => "cluster".into(),
            name => name,
        }
    }

    pub(super) fn volume(&self) -> String {
        self.cluster.map_or("Slurm guide".into(), |_| {
            format!("{} user guide", self.name())
        })
    }

    /// Finds the page whose path, file name or title is `topic`.
    pub fn find_page_by_topic(&self, topic: &str) -> Result<Option<PageId>, PackError> {
        let Some(pack) = self.pack else {
            return Ok(None);
        };
        let matches_path_suffix = |page: &PageEntry| {
            page.path == topic
                || topic.contains('/')
                    && split_page_path(&page.path)
                        .rev()
                        .zip(split_page_path(topic).rev())
                        .all(|(component, requested)| component == requested)
        };
        if topic.contains(['/', '.'])
            && let Some(id) = find_shallowest_page(
                &pack.find_pages_by_name(get_page_name(topic))?,
                &matches_path_suffix,
            )
        {
            return Ok(Some(id));
        }
        let normalized_topic = normalize_name(topic);
        let candidates = if normalized_topic.is_empty() {
            Vec::new()
        } else {
            pack.find_pages_by_name(topic)?
        };
        let by_topic = find_shallowest_page(&candidates, &|page| {
            normalize_name(get_page_name(&page.path)) == normalized_topic
        });
        Ok(by_topic
            .or(self.find_page_by_unique_name(pack, topic)?)
            .or(find_shallowest_page(&candidates, &|_| true)))
    }

    /// Finds the page whose [`get_unique_name`] is `topic`, with or without this set's prefix.
    fn find_page_by_unique_name(
        &self,
        pack: &Pack,
        topic: &str,
    ) -> Result<Option<PageId>, PackError> {
        let name = topic.trim().to_lowercase();
        let name = name
            .strip_prefix(&format!("{}-", self.name()))
            .unwrap_or(&name);
        let last = name.rsplit('.').next().unwrap_or(name);
        let page_index = last
            .parse::<PageId>()
            .ok()
            .and_then(|number| number.checked_sub(1))
            .filter(|id| *id < pack.page_count());
        for id in pack
            .find_pages_by_name(last)?
            .into_iter()
            .map(|(id, _)| id)
            .chain(page_index)
        {
            if get_unique_name(pack, id)? == name {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }

    pub fn find_page_of_hit(&self, hit: &SearchHit) -> Result<Option<PageId>, PackError> {
        self.pack
            .filter(|_| hit.origin == self.origin())
            .map_or(Ok(None), |pack| pack.find_page(&hit.path))
    }

    /// Returns the page `id` and its source location, or `None` if there is no such page.
    pub fn build_page(&self, id: PageId) -> Result<Option<(ManPage, SearchHit)>, PackError> {
        let Some(pack) = self.pack.filter(|pack| id < pack.page_count()) else {
            return Ok(None);
        };
        let get_full_name =
            |id| get_unique_name(pack, id).map(|component| format!("{}-{component}", self.name()));
        let page = pack.read_page(id)?;
        let citation = Citation::new(
            pack,
            self.origin(),
            pack.read_page_entry(id)?.sections.start,
        )?;
        let mut seen = HashSet::from([&page.path]);
        let mut related = vec![format!("{}(7)", self.name())];
        for link in page
            .sections
            .iter()
            .flat_map(|section| &section.links)
            .filter(|link| seen.insert(&link.path))
            .take(MAX_RELATED_PAGES)
        {
            related.extend(
                pack.find_page(&link.path)?
                    .map(get_full_name)
                    .transpose()?
                    .map(|name| format!("{name}(7)")),
            );
        }
        let mut elements = ManElement::from_sections(page.sections);
        elements.extend([
            ManElement::heading("SEE ALSO"),
            ManElement::paragraph(related.join(", ") + ", sask(1)"),
        ]);
        elements.extend(citation.url.map(ManElement::code));
        let man_page = ManPage {
            name: get_full_name(id)?,
            section: 7,
            summary: page.title,
            volume: self.volume(),
            elements,
        };
        Ok(Some((man_page, citation.hit)))
    }

    /// The overview and every page.
    pub fn build_all_pages(&self) -> Result<Vec<ManPage>, PackError> {
        let mut pages = vec![self.build_overview()?];
        for id in 0..self.pack.map_or(0, Pack::page_count) {
            pages.extend(self.build_page(id)?.map(|(man_page, _)| man_page));
        }
        Ok(pages)
    }

    /// The overview page: the site's partitions and its list of pages.
    pub fn build_overview(&self) -> Result<ManPage, PackError> {
        let mut elements = vec![ManElement::heading("DESCRIPTION")];
        let site = self.cluster.map(|cluster| &cluster.site);
        if let Some(site) = site {
            let operator = site
                .operator
                .as_ref()
                .map(|operator| format!(", run by {operator}"))
                .unwrap_or_default();
            elements.push(ManElement::paragraph(format!(
                "{} is a Slurm cluster{operator}.",
                site.name
            )));
        } else {
            elements.push(ManElement::paragraph(
                "These pages apply to any Slurm cluster.",
            ));
        }
        elements.push(ManElement::paragraph(
            "To read the page on a topic, which is a name from the list of pages or a few words of your own:",
        ));
        elements.push(ManElement::code("sask man TOPIC"));
        if let Some(site) = site.filter(|site| site.has_partitions()) {
            elements.push(ManElement::heading("PARTITIONS"));
            elements.extend(
                render_partition_table(site, &PartitionTable::new("", site).partitions)
                    .into_iter()
                    .filter_map(convert_part),
            );
        }
        elements.extend(
            self.pack
                .map(build_contents)
                .transpose()?
                .into_iter()
                .flatten(),
        );
        elements.push(ManElement::heading("SEE ALSO"));
        elements.push(ManElement::paragraph(if site.is_some() {
            "sask(1), sask-slurm(7), sbatch(1)"
        } else {
            "sask(1), sbatch(1)"
        }));
        elements.extend(
            site.and_then(|site| site.base_url.as_deref())
                .filter(|url| !url.contains('{'))
                .map(ManElement::code),
        );
        let summary = site.map_or("a general guide to Slurm".into(), |site| {
            format!("the {} cluster: its partitions and pages", site.name)
        });
        Ok(ManPage {
            name: self.name(),
            section: 7,
            summary,
            volume: self.volume(),
            elements,
        })
    }
}

fn find_shallowest_page(
    pages: &[(PageId, PageEntry)],
    predicate: &dyn Fn(&PageEntry) -> bool,
) -> Option<PageId> {
    pages
        .iter()
        .filter(|(_, page)| predicate(page))
        .min_by_key(|(_, page)| get_path_depth(page))
        .map(|(id, _)| *id)
}

fn build_contents(pack: &Pack) -> Result<Vec<ManElement>, PackError> {
    let mut entries: Vec<_> = (0..).zip(pack.read_page_entries()?).collect();
    entries.sort_by_cached_key(|(_, page)| get_path_depth(page));
    let omitted_count = entries.len().saturating_sub(MAX_LISTED_PAGES);
    let build_row =
        |(id, page): (PageId, PageEntry)| Ok(vec![get_unique_name(pack, id)?, page.title]);
    let rows = entries
        .into_iter()
        .take(MAX_LISTED_PAGES)
        .map(build_row)
        .collect::<Result<Vec<_>, _>>()?;
    if rows.is_empty() {
        return Ok(Vec::new());
    }
    let table = ManElement::Block(Block::Table {
        header: vec!["Topic".into(), "Title".into()],
        rows,
    });
    let omission_note =
        (omitted_count > 0).then(|| ManElement::paragraph(format!("And {omitted_count} more.")));
    Ok([ManElement::heading("PAGES"), table]
        .into_iter()
        .chain(omission_note)
        .collect())
}

fn get_path_depth(page: &PageEntry) -> usize {
    split_page_path(&page.path).count()
}

/// The shortest unique name of `file`, `directory.file` and `directory.file.number`. No slug
/// contains a dot, so only pages with the same file name can collide, and only those are read.
fn get_unique_name(pack: &Pack, id: PageId) -> Result<String, PackError> {
    let path = pack.read_page_entry(id)?.path;
    let file_slug = slugify(get_page_name(&path));
    // A transliterated or truncated name may collide with another page's.
    let is_lossless =
        get_page_name(&path).is_ascii() && (1..MAX_NAME_BYTES).contains(&file_slug.len());
    let mut same_name_pages = if is_lossless {
        pack.find_pages_by_name(&file_slug)?
    } else {
        Vec::new()
    };
    same_name_pages.retain(|(_, page)| slugify(get_page_name(&page.path)) == file_slug);
    same_name_pages.sort_by_key(|(_, page)| get_path_depth(page));
    let first_in_directory = same_name_pages
        .iter()
        .skip(1)
        .find(|(_, page)| get_directory_slug(&page.path) == get_directory_slug(&path));
    Ok(match (same_name_pages.first(), first_in_directory) {
        (Some((first, _)), _) if *first == id => file_slug,
        (_, Some((first, _))) if *first == id => {
            format!("{}.{file_slug}", get_directory_slug(&path))
        }
        _ => format!(
            "{}.{}.{}",
            get_directory_slug(&path),
            if file_slug.is_empty() {
                "page"
            } else {
                &file_slug
            },
            id + 1
        ),
    })
}

fn get_directory_slug(path: &str) -> String {
    Some(slugify(split_page_path(path).rev().nth(1).unwrap_or("")))
        .filter(|name| !name.is_empty())
        .unwrap_or("page".into())
}

/// Converts `text` to a component of a file name.
fn slugify(text: &str) -> String {
    let mut slug = String::new();
    let text = crate::render::TerminalStyle {
        ascii: true,
        ..crate::render::TerminalStyle::PLAIN
    }
    .to_printable(text);
    for word in text
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
    {
        slug.extend([if slug.is_empty() { "" } else { "-" }, word]);
    }
    slug.truncate(MAX_NAME_BYTES);
    slug.make_ascii_lowercase();
    slug
}

fn convert_part(part: Part) -> Option<ManElement> {
    Some(match part {
        Part::Block(block) => ManElement::Block(block),
        Part::Field { label: "", text } => ManElement::paragraph(text),
        Part::Field { label, text } => ManElement::TaggedParagraph(label.to_owned(), text),
        Part::Command(line) | Part::FieldCommand(line) => ManElement::code(line),
        _ => return None,
    })
}
