//! Kinds of GPU: models, vendors and architectures, required, acceptable or excluded.

use super::StatementParser;
use crate::question::statement::StatementKind;
use crate::question::token::{TokenKind, TokenLookup};
use crate::slurm::hardware::{GpuAttribute, GpuModel};

impl StatementParser<'_, '_> {
    pub(super) fn parse_gpu_kind(&mut self) -> usize {
        let index = self.index;
        let after = self.kind_at(index + 1);
        let kind = match self.kind_at(index) {
            TokenKind::Model(model) => GpuAttribute::GpuModel(model.name.to_owned()),
            TokenKind::TypeName(name)
                if crate::question::names::find_gres_type(name, self.site).is_some() =>
            {
                GpuAttribute::Type(name.to_owned())
            }
            TokenKind::TypeName(name) => GpuAttribute::GpuModel(self.complete_model_name(name)),
            TokenKind::Architecture(name) => GpuAttribute::Architecture(name.to_owned()),
            // The model implies the vendor.
            TokenKind::Vendor(vendor) if matches!(after, TokenKind::Model(model) if model.vendor == vendor) =>
            {
                return index + 1;
            }
            TokenKind::Vendor(vendor) if self.is_gpu_vendor(vendor) => {
                GpuAttribute::Vendor(vendor.to_owned())
            }
            // "No CUDA" says that none is needed, and "no ROCm" that the code cannot use it.
            TokenKind::Toolkit(vendor) if vendor != "NVIDIA" && self.is_negated(index) => {
                GpuAttribute::Vendor(vendor.to_owned())
            }
            TokenKind::Toolkit(vendor) if !self.is_negated(index) => {
                self.push_statement(StatementKind::Toolkit(vendor), index + 1);
                return index + 1;
            }
            TokenKind::Vendor(_) if after == TokenKind::Core || after == TokenKind::Node => {
                return self.push_ignored(index + 2).map_or(index, |_| index + 1);
            }
            _ => return index + 1,
        };
        if self.is_negated(index) {
            self.push_statement(StatementKind::NotGpu(kind), index + 1);
            return index + 1;
        }
        let is_link = |kind: TokenKind| {
            matches!(
                kind,
                TokenKind::A
                    | TokenKind::The
                    | TokenKind::On
                    | TokenKind::Times
                    | TokenKind::Use
                    | TokenKind::StopWord
                    | TokenKind::Vendor(_)
            ) || kind.is_number()
        };
        let is_list_item = self.find_kind_before(index, is_link) == TokenKind::Comma
            && (index + 1..index + 6)
                .find(|index| {
                    !self.kind_at(*index).describes_gpu()
                        && self.kind_at(*index) != TokenKind::Comma
                })
                .is_some_and(|index| self.kind_at(index) == TokenKind::Or);
        let next_word = self.word_at(self.skip_while_kind(index + 1, |kind| {
            matches!(
                kind,
                TokenKind::Is
                    | TokenKind::Modal
                    | TokenKind::Use
                    | TokenKind::Gpu
                    | TokenKind::StopWord
            )
        }));
        let is_also_acceptable = ["too", "also", "auch"]
            .iter()
            .any(|word| next_word.eq_ignore_ascii_case(word));
        let alternative = self.find_kind_before(index, is_link) == TokenKind::Or
            || is_list_item
            || is_also_acceptable;
        let accepts_newer = self
            .kind_at(self.skip_while_kind(index + 1, |kind| kind == TokenKind::Gpu))
            == TokenKind::OrNewer;
        let successors = if accepts_newer {
            list_later_architectures(&kind)
        } else {
            Vec::new()
        };
        self.push_statement(
            if alternative {
                StatementKind::OrGpu(kind)
            } else {
                StatementKind::Gpu(kind)
            },
            index + 1,
        );
        for architecture in successors {
            self.push_statement(
                StatementKind::OrGpu(GpuAttribute::Architecture(architecture.to_owned())),
                index + 1,
            );
        }
        index + 1
    }

    /// "MI300" is the site's MI300A, if it has that.
    fn complete_model_name(&self, name: &str) -> String {
        // A GRES type such as `a100_80gb` keeps its spelling.
        if name.contains('_') {
            return name.to_owned();
        }
        let mut models = self
            .site
            .nodes
            .iter()
            .flat_map(|group| &group.gpus)
            .filter_map(GpuModel::identify_gpu);
        let name = name.to_uppercase();
        let has_letter_suffix =
            |model: &GpuModel| model.name.trim_end_matches(char::is_alphabetic) == name;
        models
            .find(has_letter_suffix)
            .map_or(name, |model| model.name.to_owned())
    }

    /// AMD and Intel also make CPUs, compilers and MPI libraries.
    fn is_gpu_vendor(&self, vendor: &str) -> bool {
        let after = self.kind_at(self.skip_while_kind(self.index + 1, |kind| {
            matches!(
                kind,
                TokenKind::Vendor(_) | TokenKind::Adjective | TokenKind::Or
            )
        }));
        let mut models = self
            .site
            .nodes
            .iter()
            .flat_map(|group| &group.gpus)
            .filter_map(GpuModel::identify_gpu);
        let other = matches!(
            after,
            TokenKind::Core | TokenKind::HardwareFeature | TokenKind::Mpi | TokenKind::Unknown
        );
        vendor == "NVIDIA"
            || is_gpu_word(after)
            || self.counted[self.index]
            || !other
                && (self.has_gpu || vendor == "AMD" && models.any(|model| model.vendor == vendor))
    }
}

pub(super) fn is_gpu_word(kind: TokenKind) -> bool {
    kind == TokenKind::Gpu || kind.is_gpu_name() || matches!(kind, TokenKind::Toolkit(_))
}

/// The architectures from that of `kind` on, of the same vendor.
fn list_later_architectures(kind: &GpuAttribute) -> Vec<&'static str> {
    let models = GpuModel::all();
    let (first, candidate) = match kind {
        GpuAttribute::GpuModel(name) => (models.iter().position(|model| model.name == name), false),
        GpuAttribute::Architecture(name) => (
            models.iter().position(|model| model.architecture == name),
            true,
        ),
        GpuAttribute::Vendor(_) | GpuAttribute::Type(_) => (None, false),
    };
    let Some(first) = first.map(|first| models[first]) else {
        return Vec::new();
    };
    let later = models[first.get_table_index()..]
        .iter()
        .filter(|model| model.vendor == first.vendor);
    let mut architectures: Vec<_> = later
        .map(|model| model.architecture)
        .filter(|name| candidate || *name != first.architecture)
        .collect();
    architectures.dedup();
    architectures
}
