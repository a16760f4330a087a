//! The table of GPU models (`knowledge/gpus.txt`), and whether a site's GPU meets a user's
//! requirement.

use std::fmt;
use std::sync::LazyLock;

use sask_facts::Memory;
use sask_facts::site::Gpu;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GpuModel {
    pub name: &'static str,
    pub vendor: &'static str,
    pub architecture: &'static str,
    memory_sizes_gib: &'static str,
    aliases: &'static str,
}

static MODELS: LazyLock<Vec<GpuModel>> = LazyLock::new(|| {
    include_str!("../../knowledge/gpus.txt")
        .lines()
        .filter(|line| !line.starts_with('#'))
        .map(parse_model)
        .collect()
});

fn parse_model(line: &'static str) -> GpuModel {
    let mut cells = line.split('|');
    let [name, vendor, architecture, memory_sizes_gib, aliases] =
        std::array::from_fn(|_| cells.next().unwrap_or(""));
    GpuModel {
        name,
        vendor,
        architecture,
        memory_sizes_gib,
        aliases,
    }
}

/// Keeps only letters, in lower case, and digits.
fn normalize_name(text: &str) -> impl Iterator<Item = u8> {
    text.bytes()
        .filter(u8::is_ascii_alphanumeric)
        .map(|byte| byte.to_ascii_lowercase())
}

impl GpuModel {
    /// The vendor that a GPU program is assumed to need.
    pub const DEFAULT_VENDOR: &str = "NVIDIA";

    pub fn all() -> &'static [Self] {
        &MODELS
    }

    /// The model with this name or alias, ignoring letter case and punctuation.
    pub fn find_by_name(text: &str) -> Option<Self> {
        MODELS
            .iter()
            .find(|model| {
                let mut names = model.aliases.split_ascii_whitespace().chain([model.name]);
                names.any(|name| normalize_name(name).eq(normalize_name(text)))
            })
            .copied()
    }

    /// The model that a GRES type or a feature names: `nvidia_a100-sxm4-80gb`, `GPU_SKU:TITAN_Xp`.
    pub fn find_in_text(text: &str) -> Option<Self> {
        let words: Vec<_> = text.split(|c: char| !c.is_ascii_alphanumeric()).collect();
        (1..=3)
            .rev()
            .flat_map(|length| words.windows(length))
            .find_map(|window| Self::find_by_name(&window.concat()))
    }

    pub fn identify_gpu(gpu: &Gpu) -> Option<Self> {
        let exact_match = MODELS
            .iter()
            .find(|model| model.name == gpu.label())
            .copied();
        exact_match
            .or_else(|| Self::find_by_name(gpu.label()))
            .or_else(|| Self::find_in_text(gpu.label()))
    }

    /// The memory sizes in which it is sold, smallest first.
    pub fn list_memory_sizes(self) -> impl Iterator<Item = Memory> {
        self.memory_sizes_gib
            .split(' ')
            .filter_map(|size| size.parse().ok())
            .map(Memory::from_gib)
    }

    /// Its index in the table. Within a vendor, a later model is newer.
    pub fn get_table_index(self) -> usize {
        MODELS
            .iter()
            .position(|model| model.name == self.name)
            .unwrap_or(0)
    }
}

/// An attribute by which GPUs are requested. Names are case-insensitive.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GpuAttribute {
    /// As in `Model::name`, or a model that the table lacks.
    GpuModel(String),
    Vendor(String),
    Architecture(String),
    /// One of the site's own GRES types.
    Type(String),
}

/// The GPUs that a job accepts. The default accepts any.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GpuRequirement {
    /// The GPU must have one of these, if there are any.
    pub any_of: Vec<GpuAttribute>,
    pub none_of: Vec<GpuAttribute>,
    /// Of each GPU.
    pub min_memory: Option<Memory>,
}

impl GpuAttribute {
    /// `None` if the site's description of `gpu` is insufficient.
    pub fn matches_gpu(&self, gpu: &Gpu) -> Option<bool> {
        let model = GpuModel::identify_gpu(gpu);
        match self {
            Self::Type(gres_type) => gpu
                .gres_type
                .as_ref()
                .map(|_| gpu.matches_gres_type(gres_type)),
            Self::GpuModel(name) if normalize_name(gpu.label()).eq(normalize_name(name)) => {
                Some(true)
            }
            Self::GpuModel(name) => match model {
                Some(model) => Some(model.name.eq_ignore_ascii_case(name)),
                None => gpu.model.as_ref().map(|_| false),
            },
            Self::Vendor(name) => model.map(|model| model.vendor.eq_ignore_ascii_case(name)),
            Self::Architecture(name) => {
                model.map(|model| model.architecture.eq_ignore_ascii_case(name))
            }
        }
    }
}

impl GpuRequirement {
    /// Whether it names the model or type of `gpu`, and requires nothing else.
    pub fn names_only(&self, gpu: &Gpu) -> bool {
        let names_gpu = matches!(&self.any_of[..], [GpuAttribute::GpuModel(name) | GpuAttribute::Type(name)] if name == gpu.label());
        names_gpu && self.none_of.is_empty() && self.min_memory.is_none()
    }

    pub fn is_unconstrained(&self) -> bool {
        *self == Self::default()
    }

    /// `None` if the site's description of `gpu` is insufficient.
    pub fn accepts_gpu(&self, gpu: &Gpu) -> Option<bool> {
        let lacks_attribute = if self.any_of.is_empty() {
            Some(false)
        } else {
            matches_any(&self.any_of, gpu).map(|is_match| !is_match)
        };
        let is_too_small = self.min_memory.map_or(Some(false), |min_memory| {
            if let Some(size) = gpu.memory {
                return Some(size < min_memory);
            }
            let sizes: Vec<_> = GpuModel::identify_gpu(gpu)?
                .list_memory_sizes()
                .map(|size| size < min_memory)
                .collect();
            sizes
                .first()
                .copied()
                .filter(|first| sizes.last() == Some(first))
        });
        combine_any(
            [
                lacks_attribute,
                matches_any(&self.none_of, gpu),
                is_too_small,
            ]
            .into_iter(),
        )
        .map(|is_rejected| !is_rejected)
    }
}

/// Three-valued OR, where `None` is unknown.
fn combine_any(values: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let mut result = Some(false);
    for value in values {
        match value {
            Some(true) => return value,
            Some(false) => {}
            None => result = None,
        }
    }
    result
}

impl fmt::Display for GpuAttribute {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::GpuModel(name) | Self::Type(name) => f.write_str(name),
            Self::Vendor(name) | Self::Architecture(name) => write!(f, "{name} GPU"),
        }
    }
}

/// As a singular noun: `H100`, `NVIDIA GPU with 40 GB or more (no V100)`.
impl fmt::Display for GpuRequirement {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&if self.any_of.is_empty() {
            "GPU".to_owned()
        } else {
            join_alternatives(&self.any_of)
        })?;
        if let Some(min_memory) = self.min_memory {
            write!(f, " with {min_memory} or more")?;
        }
        if self.none_of.is_empty() {
            Ok(())
        } else {
            write!(f, " (no {})", join_alternatives(&self.none_of))
        }
    }
}

fn matches_any(attributes: &[GpuAttribute], gpu: &Gpu) -> Option<bool> {
    combine_any(
        attributes
            .iter()
            .map(|attribute| attribute.matches_gpu(gpu)),
    )
}

fn join_alternatives(attributes: &[GpuAttribute]) -> String {
    let names: Vec<_> = attributes.iter().map(GpuAttribute::to_string).collect();
    names.join(" or ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_model_is_complete_and_found_by_name() {
        for model in GpuModel::all() {
            assert!(
                !model.architecture.is_empty()
                    && model.list_memory_sizes().is_sorted()
                    && model.list_memory_sizes().count() > 0
            );
            assert_eq!(GpuModel::find_by_name(model.name), Some(*model));
        }
    }

    #[test]
    fn finds_the_model_in_a_type_or_feature() {
        let cases = [
            ("nvidia_a100-sxm4-80gb", "A100"),
            ("GPU_SKU:TITAN_Xp", "Titan Xp"),
            ("rtx_2080_ti", "RTX 2080 Ti"),
        ];
        for (text, name) in cases {
            assert_eq!(
                GpuModel::find_in_text(text).map(|model| model.name),
                Some(name)
            );
        }
        assert_eq!(GpuModel::find_in_text("model_a"), None);
    }

    #[test]
    fn memory_size_of_only_some_variants_is_unknown() {
        let a100 = Gpu {
            model: Some("A100".into()),
            ..Gpu::default()
        };
        let require_gib = |gib| GpuRequirement {
            min_memory: Some(Memory::from_gib(gib)),
            ..GpuRequirement::default()
        };
        assert_eq!(
            [40, 60, 100].map(|gib| require_gib(gib).accepts_gpu(&a100)),
            [Some(true), None, Some(false)]
        );
        assert_eq!(require_gib(16).accepts_gpu(&Gpu::default()), None);
    }
}
