//! The limits that an admin made stricter than Slurm's, which also apply on the live cluster.

use super::{Limits, Partition, Site, State, Tres};

/// Decides by its key, such as `partitions.cpu.max_time`, whether a stricter limit is copied.
struct LimitSelector<'a> {
    table: String,
    is_selected: &'a mut dyn FnMut(String) -> bool,
}

impl Site {
    /// The keys of the limits that are stricter than in `baseline`.
    pub fn list_stricter_limits(&self, mut baseline: Site) -> Vec<String> {
        let mut keys = Vec::new();
        baseline.copy_stricter_limits(self, &mut |key| {
            keys.push(key);
            false
        });
        keys.dedup();
        keys
    }

    /// Copies each of the `kept_limits` of `written` that is stricter than this site's.
    pub fn apply_kept_limits(&mut self, written: &Site) {
        self.copy_stricter_limits(written, &mut |key| written.kept_limits.contains(&key));
    }

    fn copy_stricter_limits(&mut self, source: &Site, is_selected: &mut dyn FnMut(String) -> bool) {
        let mut selector = LimitSelector {
            table: String::new(),
            is_selected,
        };
        for partition in &mut self.partitions {
            if let Some(source) = source.find_partition(&partition.name) {
                selector.table = format!("partitions.{}", partition.name);
                selector.copy_partition_limits(partition, source);
            }
        }
        for qos in &mut self.qos {
            if let Some(source) = source.find_qos(&qos.name) {
                selector.table = format!("qos.{}.limits", source.name);
                selector.copy_qos_limits(&mut qos.limits, &source.limits);
            }
        }
    }
}

impl LimitSelector<'_> {
    fn select_key(&mut self, key: &str) -> bool {
        (self.is_selected)(format!("{}.{key}", self.table))
    }

    fn copy_partition_limits(&mut self, target: &mut Partition, source: &Partition) {
        if is_lower(source.max_time.to_walltime(), target.max_time.to_walltime())
            && self.select_key("max_time")
        {
            target.max_time = source.max_time;
            target.default_time = target.default_time.min(source.max_time.to_walltime());
        }
        if source.state == State::Closed
            && target.state != State::Closed
            && self.select_key("state")
        {
            target.state = State::Closed;
        }
        if source.min_nodes > target.min_nodes && self.select_key("min_nodes") {
            target.min_nodes = source.min_nodes;
        }
        self.copy_maximum("max_nodes", &mut target.max_nodes, source.max_nodes);
        self.copy_maximum(
            "max_cpus_per_node",
            &mut target.max_cpus_per_node,
            source.max_cpus_per_node,
        );
        self.copy_maximum(
            "max_memory_per_node",
            &mut target.max_memory_per_node,
            source.max_memory_per_node,
        );
        self.copy_maximum(
            "max_memory_per_cpu",
            &mut target.max_memory_per_cpu,
            source.max_memory_per_cpu,
        );
    }

    fn copy_qos_limits(&mut self, target: &mut Limits, source: &Limits) {
        self.copy_maximum("time", &mut target.time, source.time);
        self.copy_maximum(
            "running_jobs",
            &mut target.running_jobs,
            source.running_jobs,
        );
        self.copy_maximum(
            "submitted_jobs",
            &mut target.submitted_jobs,
            source.submitted_jobs,
        );
        self.copy_tres("per_job", &mut target.per_job, &source.per_job);
        self.copy_tres("per_node", &mut target.per_node, &source.per_node);
        self.copy_tres("per_user", &mut target.per_user, &source.per_user);
        self.copy_tres("per_account", &mut target.per_account, &source.per_account);
        self.copy_tres("in_total", &mut target.in_total, &source.in_total);
        self.copy_tres(
            "minutes_per_job",
            &mut target.minutes_per_job,
            &source.minutes_per_job,
        );
    }

    fn copy_maximum<T: Copy + Ord>(
        &mut self,
        key: &str,
        target: &mut Option<T>,
        source: Option<T>,
    ) {
        if is_lower(source, *target) && self.select_key(key) {
            *target = source;
        }
    }

    fn copy_tres(&mut self, key: &str, target: &mut Tres, source: &Tres) {
        for (resource, amount) in source {
            let current = target.iter().find(|(other, _)| other == resource);
            if is_lower(Some(*amount), current.map(|(_, amount)| *amount)) && self.select_key(key) {
                target.retain(|(other, _)| other != resource);
                target.push((resource.clone(), *amount));
            }
        }
    }
}

/// `None` is no maximum.
fn is_lower<T: Ord>(maximum: Option<T>, other: Option<T>) -> bool {
    maximum.is_some_and(|maximum| other.is_none_or(|other| maximum < other))
}
