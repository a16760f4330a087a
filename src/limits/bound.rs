//! Upper and lower bounds on a node's resources, which a site may not publish.
//!
//! A job that fails on the upper bounds violates a limit. One that fits on the lower bounds has no
//! unknown limit.

use sask_facts::site::{Gpu, KnownBound, NodeGroup};
use sask_facts::{Gres, Memory, Site};

use crate::slurm::hardware::GpuModel;

/// Whether a node can provide `required`, or `None` if the site does not say.
pub fn can_provide_memory(group: &NodeGroup, required: Memory) -> Option<bool> {
    if required > get_node_memory(group, Bound::Upper) {
        Some(false)
    } else {
        (required <= get_node_memory(group, Bound::Lower)).then_some(true)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Bound {
    Upper,
    Lower,
}

impl Bound {
    /// The lower bound of an unpublished count is 1.
    pub(super) fn resolve_count(self, figure: KnownBound<u32>) -> u64 {
        match (self, figure) {
            (_, KnownBound::Exactly(count)) | (Self::Lower, KnownBound::AtLeast(count)) => {
                count.into()
            }
            (Self::Lower, _) => 1,
            (Self::Upper, KnownBound::Under(count)) => count.saturating_sub(1).into(),
            (Self::Upper, _) => u64::MAX,
        }
    }
}

pub(super) fn get_node_memory(group: &NodeGroup, bound: Bound) -> Memory {
    let one_mib_less = |size: Memory| Memory::from_mib(size.mib().saturating_sub(1));
    match (bound, group.memory, group.installed_memory) {
        (_, KnownBound::Exactly(size), _) | (Bound::Lower, KnownBound::AtLeast(size), _) => size,
        (Bound::Upper, KnownBound::Under(size), _) | (Bound::Upper, _, Some(size)) => {
            one_mib_less(size)
        }
        (Bound::Upper, ..) => Memory::from_mib(u64::MAX),
        // The operating system reserves a few per cent, so 90% is a safe lower bound.
        (Bound::Lower, _, Some(installed)) => Memory::from_mib(installed.mib() / 10 * 9),
        (Bound::Lower, ..) => Memory::ZERO,
    }
}

/// Whether the site may have `requested` without saying so: its file is hand-written and lists only
/// GPUs. A name such as `gpus` or `a100` is a mistake for `gpu`, and not another resource.
pub(super) fn may_be_unpublished(site: &Site, requested: &Gres) -> bool {
    !requested.name.to_ascii_lowercase().starts_with("gp")
        && !site.is_from_controller()
        && GpuModel::find_in_text(&requested.name).is_none()
        && site.nodes.iter().all(|group| group.other_gres.is_empty())
}

/// How much of a generic resource a node has. Untyped requests add up across types.
pub(super) fn count_gres(site: &Site, group: &NodeGroup, requested: &Gres, bound: Bound) -> u64 {
    let kind = requested.gres_type.as_deref();
    if !requested.is_gpu() {
        if may_be_unpublished(site, requested) {
            return u64::MAX;
        }
        let available = group
            .other_gres
            .iter()
            .flat_map(|text| Gres::parse_list(text).unwrap_or_default());
        let matching = available.filter(|available| {
            available.name == requested.name
                && (kind.is_none() || available.gres_type == requested.gres_type)
        });
        return matching.fold(0, |sum, available| sum.saturating_add(available.count));
    }
    // If the configuration is hand-written and has no GRES types, a model name may be one.
    let has_typed_gpus = || {
        site.nodes
            .iter()
            .flat_map(|group| &group.gpus)
            .any(|gpu| gpu.gres_type.is_some())
    };
    let may_have_type = |gpu: &Gpu, kind: &str| {
        gpu.gres_type.is_none()
            && !site.is_from_controller()
            && !has_typed_gpus()
            && gpu.feature.is_none()
            && gpu
                .model
                .as_ref()
                .is_none_or(|model| model.eq_ignore_ascii_case(kind))
    };
    let matching = group.gpus.iter().filter(|gpu| {
        kind.is_none_or(|kind| gpu.matches_gres_type(kind) || may_have_type(gpu, kind))
    });
    matching.fold(0, |sum, gpu| {
        sum.saturating_add(bound.resolve_count(gpu.count))
    })
}
