//! Recognises GPU models and their memory in the names that a site gives to GRES types and features.

use sask_facts::site::{Gpu, KnownBound};
use sask_facts::{Constraint, Gres, Memory};

use super::value::equals_any;
use crate::slurm::hardware::GpuModel;

/// The GPUs of a node with this `gres` and these `features`: whole GPUs first, then MIG slices.
pub(super) fn identify_gpus(gres: &[Gres], features: &[String]) -> Vec<Gpu> {
    // Features apply to the whole node, so they cannot distinguish two kinds of GPU in it.
    let features = if gres.len() == 1 { features } else { &[] };
    let mut gpus: Vec<_> = gres
        .iter()
        .map(|gres| identify_gpu(gres, features))
        .collect();
    gpus.sort_by_key(|gpu| {
        gpu.gres_type
            .as_deref()
            .and_then(find_mig_profile)
            .is_some()
    });
    gpus
}

fn identify_gpu(gres: &Gres, features: &[String]) -> Gpu {
    let gres_type = gres.gres_type.as_deref().unwrap_or("");
    let count = KnownBound::Exactly(gres.count.try_into().unwrap_or(u32::MAX));
    let gpu = Gpu {
        gres_type: gres.gres_type.clone(),
        count,
        ..Gpu::default()
    };
    if let Some(profile) = find_mig_profile(gres_type) {
        // A slice does not get its GPU's model, since a request for that model means a whole GPU.
        return Gpu {
            model: Some(format!("MIG {profile}")),
            memory: find_memory_size(profile),
            ..gpu
        };
    }
    let selectable = features
        .iter()
        .filter(|feature| feature.parse::<Constraint>().is_ok());
    let feature_models: Vec<_> = selectable
        .clone()
        .filter_map(|feature| Some((find_model(feature)?, feature)))
        .collect();
    let feature_model = feature_models
        .first()
        .filter(|(first, _)| feature_models.iter().all(|(model, _)| model == first));
    let type_model = GpuModel::find_in_text(gres_type);
    let model = type_model.or(feature_model.map(|(model, _)| *model));

    let feature_size = selectable
        .filter(|feature| {
            mentions_gpu(feature) || model.is_some_and(|model| find_model(feature) == Some(model))
        })
        .find_map(|feature| {
            Some((
                find_memory_size(feature).filter(|size| is_available_size(model, *size))?,
                feature,
            ))
        });
    let type_size = find_memory_size(gres_type).filter(|size| is_available_size(model, *size));
    let feature = match (type_model, feature_size) {
        (Some(model), Some((_, feature)))
            if type_size.is_none() && model.list_memory_sizes().count() > 1 =>
        {
            Some(feature)
        }
        (Some(_), _) => None,
        (None, Some((_, feature))) if find_model(feature).is_some() => Some(feature),
        (None, _) => feature_model.map(|(_, feature)| *feature),
    };
    Gpu {
        model: model.map(|model| model.name.to_owned()),
        memory: type_size.or(feature_size.map(|(size, _)| size)),
        feature: feature.cloned(),
        ..gpu
    }
}

fn is_available_size(model: Option<GpuModel>, size: Memory) -> bool {
    model.is_none_or(|model| model.list_memory_sizes().any(|available| available == size))
}

fn split_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
}

fn mentions_gpu(feature: &str) -> bool {
    let feature = feature.to_ascii_lowercase();
    feature.contains("gpu") || feature.contains("vram")
}

/// The model that `feature` names. A short name such as A2 can also be a rack, so it needs context.
fn find_model(feature: &str) -> Option<GpuModel> {
    let model = GpuModel::find_in_text(feature)?;
    let is_first_word = split_words(feature).next().and_then(GpuModel::find_by_name) == Some(model);
    let has_gpu_context = mentions_gpu(feature)
        || split_words(feature).any(|word| equals_any(word, &[model.vendor, model.architecture]));
    (model.name.len() > 3 || is_first_word || has_gpu_context).then_some(model)
}

/// The size in `a100_80gb`, `GPU_MEM:12GB` or `vram32g`.
fn find_memory_size(text: &str) -> Option<Memory> {
    split_words(text)
        .filter_map(|word| {
            let word = word.to_ascii_lowercase();
            let number = word.strip_suffix("gb").or_else(|| word.strip_suffix('g'))?;
            let gib: u16 = number
                .trim_start_matches(|c: char| c.is_ascii_alphabetic())
                .parse()
                .ok()?;
            Some(Memory::from_gib(gib.into()))
        })
        .last()
}

/// The `3g.40gb` in `nvidia_a100_3g.40gb`.
fn find_mig_profile(gres_type: &str) -> Option<&str> {
    gres_type.split(['_', '-']).find(|part| {
        part.split_once("g.").is_some_and(|(slices, memory)| {
            slices.ends_with(|c: char| c.is_ascii_digit()) && find_memory_size(memory).is_some()
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identifies_model_memory_and_selecting_feature() {
        let cases = [
            ("gpu:a100:4", "ib", (Some("A100"), None, None)),
            (
                "gpu:nvidia_a100-sxm4-80gb:4",
                "",
                (Some("A100"), Some(80), None),
            ),
            (
                "gpu:a100:4",
                "512g,a100-40g",
                (Some("A100"), Some(40), Some("a100-40g")),
            ),
            (
                "gpu:4",
                "GPU_MEM:12GB,GPU_SKU:TITAN_Xp",
                (Some("Titan Xp"), Some(12), Some("GPU_SKU:TITAN_Xp")),
            ),
            (
                "gpu:tesla:2",
                "v100,v100_32gb",
                (Some("V100"), Some(32), Some("v100_32gb")),
            ),
            ("gpu:2", "t4", (Some("T4"), None, Some("t4"))),
            ("gpu:2", "rack-a2,256gb", (None, None, None)),
            ("gpu:2", "a100,h100", (None, None, None)),
            (
                "gpu:a100_1g.10gb:7",
                "a100",
                (Some("MIG 1g.10gb"), Some(10), None),
            ),
            ("gpu:3g.40gb:2", "", (Some("MIG 3g.40gb"), Some(40), None)),
        ];
        for (gres, features, expected) in cases {
            let features: Vec<_> = features.split(',').map(str::to_owned).collect();
            let gpu = &identify_gpus(&Gres::parse_list(gres).unwrap(), &features)[0];
            let actual = (
                gpu.model.as_deref(),
                gpu.memory.map(|size| size.mib() / 1024),
                gpu.feature.as_deref(),
            );
            assert_eq!(actual, expected, "{gres} {features:?}");
        }
    }
}
