//! Programs that need a GPU, and the GPUs that the job has.

use sask_facts::Job;

use super::{CheckRule, DocLintScope, RuleStage, contains_any, list_contains};
use crate::check::collector::FindingCollector;
use crate::check::script::{JobComponent, ParsedScript};
use crate::check::shell::{SimpleCommand, get_basename};
use crate::check::{Finding, Severity};
use crate::slurm::hardware::GpuModel;
use crate::slurm::options::ArgumentWord;

/// For each vendor: the programs and options that work only with its GPUs, and its toolkits' modules.
const VENDORS: [(&str, &str, &str); 3] = [
    (
        "NVIDIA",
        "nvidia-smi --nv --nvccli nvcc pmemd.cuda pmemd.cuda.MPI",
        "cuda cudnn nvhpc nccl cudatoolkit",
    ),
    (
        "AMD",
        "rocm-smi amd-smi rocminfo --rocm rocprof",
        "rocm rccl",
    ),
    ("Intel", "xpu-smi", "level-zero"),
];

/// Options that take a device, and the values that name a GPU.
const DEVICE_OPTIONS: &str = "--device -device --devices --accelerator --trainer.accelerator --backend --platform -nb -pme -sf device";
const GPU_DEVICE_NAMES: &str = "cuda gpu hip rocm nccl";

fn is_toolkit(module: &ArgumentWord, names: &str) -> bool {
    module.text.to_ascii_lowercase().split('/').any(|part| {
        list_contains(
            names,
            part.trim_end_matches(|c: char| c.is_ascii_digit() || ".-".contains(c)),
        )
    })
}

pub(super) static GPU_NOT_REQUESTED: CheckRule = CheckRule {
    name: "gpu-not-requested",
    summary: "The script uses a GPU, and the job requests none.",
    rationale: "A GPU partition alone grants no GPU. The program finds no device and fails, or \
                falls back to the CPU and runs out of time. Compiling for a GPU needs none.",
    bad_example: "#SBATCH --partition=nvidia\npython3 train.py --device cuda",
    good_example: "#SBATCH --partition=nvidia --gres=gpu:1\npython3 train.py --device cuda",
    fix_description: None,
    stage: RuleStage::Job,
    doc_lint_scope: DocLintScope::NoExamples,
    check: check_gpu_not_requested,
};

/// Returns the word that indicates that `command` needs a GPU.
fn find_gpu_indicator(command: &SimpleCommand) -> Option<&ArgumentWord> {
    let words = &command.words;
    words
        .iter()
        .enumerate()
        .find(|item| is_gpu_indicator(command, words, item))
        .map(|(_, word)| word)
        .or_else(|| Some(command.list_assignments().find(is_device_selection)?.2))
}

fn is_device_selection((name, value, _): &(&str, &str, &ArgumentWord)) -> bool {
    list_contains(
        "CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES HIP_VISIBLE_DEVICES",
        name,
    ) && value.starts_with(|c: char| c.is_ascii_digit())
}

fn is_gpu_indicator(
    command: &SimpleCommand,
    words: &[ArgumentWord],
    (index, word): &(usize, &ArgumentWord),
) -> bool {
    let (name, value) = word.text.split_once('=').unwrap_or((
        &word.text,
        words.get(index + 1).map_or("", |next| &next.text),
    ));
    let name = get_basename(name);
    let is_executed = *index == 0
        || name.starts_with('-')
        || !list_contains("command which type hash grep", command.name());
    (name != "nvcc"
        && is_executed
        && VENDORS
            .iter()
            .any(|(_, programs, _)| list_contains(programs, name)))
        || (list_contains(DEVICE_OPTIONS, name)
            && list_contains(
                GPU_DEVICE_NAMES,
                &value.split(':').next().unwrap_or("").to_ascii_lowercase(),
            ))
        || (list_contains(
            "--gpu --cuda --use-gpu --use_gpu --use-cuda --use_cuda --gpus --num-gpus --num_gpus",
            name,
        ) && !list_contains("srun sbatch salloc", command.name())
            && !list_contains("0 -1 false False no none off", value))
}

fn check_gpu_not_requested(script: &ParsedScript, collector: &mut FindingCollector) {
    if script.header.directives.is_empty()
        || script
            .components
            .iter()
            .any(|component| may_have_gpus(script, component))
    {
        return;
    }
    let toolkit = script
        .body
        .list_loaded_modules()
        .find(|module| VENDORS.iter().any(|(.., names)| is_toolkit(module, names)));
    let (word, is_certain) = match (
        list_unconditional_commands(script).find_map(find_gpu_indicator),
        list_unconditional_commands(script).find_map(find_gpu_program),
        toolkit,
    ) {
        (Some(word), ..) => (word.clone(), true),
        (None, Some(word), _) if !contains_any(&word.text, "build compile install make setup") => {
            (word, toolkit.is_some())
        }
        (None, None, Some(module)) if !builds_software(script) => {
            let runs_training = list_unconditional_commands(script).any(|command| {
                list_contains("torchrun deepspeed", command.name())
                    && !command
                        .words
                        .iter()
                        .any(|word| contains_any(&word.text, "gloo cpu"))
            });
            (module.clone(), runs_training)
        }
        _ => return,
    };
    // An unknown site may allocate whole nodes with their GPUs; such jobs set --nodes and no
    // memory.
    let job = &script.components[0].job;
    let is_certain =
        is_certain && (script.site().is_some() || job.nodes.is_none() || job.memory.is_some());
    let finding = Finding::new(
        Severity::Warning.if_certain(is_certain),
        &word,
        "this needs a GPU, and the job requests none",
    );
    collector.add(
        finding
            .with_consequence("the program finds no device")
            .with_help("add `#SBATCH --gres=gpu:1`"),
    );
}

fn list_unconditional_commands<'a>(
    script: &'a ParsedScript,
) -> impl Iterator<Item = &'a SimpleCommand> {
    script.body.list_non_printing_commands().filter(|command| {
        !command.scope.is_conditional
            && !list_contains(
                "sbatch salloc ssh pip pip3 cmake make configure",
                command.name(),
            )
    })
}

fn find_gpu_program(command: &SimpleCommand) -> Option<ArgumentWord> {
    let program = if list_contains("srun mpirun", command.name()) {
        command
            .arguments()
            .iter()
            .find(|word| word.text.contains('/'))
    } else {
        command.program()
    };
    program
        .filter(|word| !word.text.starts_with('-'))
        .filter(|word| {
            get_basename(&word.text)
                .split(['_', '-', '.'])
                .any(|part| list_contains("gpu cuda hip", part))
        })
        .cloned()
}

fn builds_software(script: &ParsedScript) -> bool {
    script.body.commands.iter().any(|command| {
        list_contains(
            "nvcc hipcc make cmake ninja pip pip3 nvc nvc++ nvfortran spack",
            command.name(),
        ) || command.has_argument("install")
    })
}

fn may_have_gpus(script: &ParsedScript, component: &JobComponent) -> bool {
    component.requests_gpus()
        || script.allocates_whole_nodes(&component.job)
        || !component.has_literal_size()
}

pub(super) static GPU_OF_OTHER_VENDOR: CheckRule = CheckRule {
    name: "gpu-of-other-vendor",
    summary: "The script uses one vendor's tools, and the job gets another's GPUs.",
    rationale: "CUDA does not run on AMD or Intel GPUs, nor ROCm on NVIDIA's. PyTorch calls every \
                GPU `cuda`, so that word alone is not reported.",
    bad_example: "#SBATCH --partition=amd --gres=gpu:1\nmodule load cuda\nnvidia-smi",
    good_example: "#SBATCH --partition=amd --gres=gpu:1\nmodule load rocm\nrocm-smi",
    fix_description: None,
    stage: RuleStage::Job,
    doc_lint_scope: DocLintScope::WholeScripts,
    check: check_gpu_vendor,
};

/// The vendor of every GPU that the job may get, if there is only one.
pub(super) fn get_gpu_vendor(script: &ParsedScript, job: &Job) -> Option<&'static str> {
    let kind = job.gpu_requests().next()?.gres_type.as_deref();
    let Some(site) = script.site() else {
        return Some(GpuModel::find_in_text(kind?)?.vendor);
    };
    let groups = script
        .list_candidate_partitions(job)
        .into_iter()
        .flat_map(|partition| site.iter_node_groups(partition));
    let gpus = groups
        .flat_map(|(group, _)| &group.gpus)
        .filter(|gpu| kind.is_none_or(|kind| gpu.matches_gres_type(kind)));
    let mut vendors = gpus.map(|gpu| GpuModel::identify_gpu(gpu).map(|model| model.vendor));
    let first = vendors.next()?;
    first.filter(|_| vendors.all(|other| other == first))
}

fn check_gpu_vendor(script: &ParsedScript, collector: &mut FindingCollector) {
    let used_vendors: Vec<_> = VENDORS
        .into_iter()
        .filter_map(|item| find_vendor_tool(script, item))
        .collect();
    let component = script
        .get_single_component()
        .filter(|component| !used_vendors.is_empty() && component.has_literal_size());
    let Some(allocated_vendor) =
        component.and_then(|component| get_gpu_vendor(script, &component.job))
    else {
        return;
    };
    // A script that also uses the allocated vendor's tools may support both.
    let is_certain = used_vendors
        .iter()
        .all(|(vendor, _)| *vendor != allocated_vendor);
    for (vendor, word) in used_vendors
        .into_iter()
        .filter(|(vendor, _)| *vendor != allocated_vendor)
    {
        let finding = Finding::new(
            Severity::Warning.if_certain(is_certain),
            word,
            format!(
                "`{}` is for {vendor} GPUs, and the job gets {allocated_vendor}'s",
                word.text
            ),
        );
        let request = ["partition", "gres"]
            .iter()
            .find_map(|name| script.components[0].options.get(name));
        let finding = request.into_iter().fold(finding, |finding, parsed_option| {
            finding.with_related_span(parsed_option, "")
        });
        collector.add(
            finding
                .with_consequence("it finds no device")
                .with_help(format!(
                    "request {vendor} GPUs, or use a build for {allocated_vendor}'s"
                )),
        );
    }
}

fn find_vendor_tool<'a>(
    script: &'a ParsedScript,
    (vendor, programs, toolkits): (&'static str, &str, &str),
) -> Option<(&'static str, &'a ArgumentWord)> {
    let unconditional_commands = script
        .body
        .list_non_printing_commands()
        .filter(|command| !command.scope.is_conditional);
    let word = unconditional_commands
        .flat_map(|command| command.words.iter().map(move |word| (command, word)))
        .find(|(command, word)| {
            let is_module_load = list_contains("module ml", command.name())
                && !command.has_argument("unload")
                && !command.has_argument("rm");
            if is_module_load {
                is_toolkit(word, toolkits)
            } else {
                list_contains(programs, get_basename(&word.text))
            }
        });
    word.map(|(_, word)| (vendor, word))
}
