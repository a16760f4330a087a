//! Imports from the running cluster, through `scontrol` and `sacctmgr`.

use std::thread;
use std::time::{Duration, Instant};

use sask_facts::site::{Accounting, UserAccess};

use super::builder::ClusterBuilder;
use super::settings::ClusterSettings;
use super::slurm_conf::SlurmConf;
use super::{ImportError, ImportedSite, SourceText, accounts, qos, scontrol_output};
use crate::slurm::{self, RunError, SlurmConfigSource};

/// The cluster's configuration, without any user's permissions. `timeout` applies to `scontrol`,
/// and again to `sacctmgr`.
pub fn import_site(
    config_source: &SlurmConfigSource,
    timeout: Duration,
) -> Result<ImportedSite, ImportError> {
    let (mut imported, settings) = query_controller(config_source, timeout)?;
    imported.reset_transient_states(config_source.get_path());
    let Some(enforced) = settings
        .enforced
        .filter(|enforced| enforced.limits || enforced.qos)
    else {
        return Ok(imported);
    };
    let commands = [
        build_command_line(qos::COMMAND, &[]),
        build_association_command(&settings, None),
    ];
    let [qos, associations] = run_concurrently(commands, timeout);
    let result = (qos.and_then(|text| qos::add_qos(&text, &settings, &mut imported)))
        .and_then(|()| accounts::apply_site_defaults(&associations?, enforced, &mut imported));
    if let Err(error) = result {
        imported.site.accounting = Accounting::Unknown;
        imported.warnings.push(format!(
            "the limits of QOS and accounts are unknown: {error}"
        ));
    }
    Ok(imported)
}

/// The cluster as one user sees it.
pub struct UserClusterView {
    /// Includes the user's permissions.
    pub site: sask_facts::Site,
    /// Why the accounting database could not be read.
    pub accounting_error: Option<ImportError>,
    /// A partition is down or drained, and `slurm.conf` does not configure it so.
    pub has_transient_state: bool,
}

/// The cluster's configuration, with the associations of `user` added to `access`. All commands
/// share `timeout`.
pub fn import_user_view(
    config_source: &SlurmConfigSource,
    user: Option<&str>,
    mut access: UserAccess,
    timeout: Duration,
) -> Result<UserClusterView, ImportError> {
    let start = Instant::now();
    let (mut imported, settings) = query_controller(config_source, timeout)?;
    let remaining = timeout.saturating_sub(start.elapsed());
    let accounting_error =
        add_user_accounting(&mut imported, &mut access, user, &settings, remaining).err();
    let has_transient_state = !imported
        .find_transient_states(config_source.get_path())
        .is_empty();
    let mut site = imported.site;
    if accounting_error.is_some() {
        site.accounting = Accounting::Unknown;
    }
    site.user_access = Some(access);
    Ok(UserClusterView {
        site,
        accounting_error,
        has_transient_state,
    })
}

/// Adds the QOS to `imported`, and the associations of `user` to `access`.
fn add_user_accounting(
    imported: &mut ImportedSite,
    access: &mut UserAccess,
    user: Option<&str>,
    settings: &ClusterSettings,
    timeout: Duration,
) -> Result<(), ImportError> {
    let Some(enforced) = settings.enforced.filter(|enforced| enforced.associations) else {
        return Ok(());
    };
    let user = user
        .ok_or_else(|| ImportError::Incomplete("`id` did not print your user name".to_owned()))?;
    let commands = [
        build_command_line(qos::COMMAND, &[]),
        build_association_command(settings, Some(user)),
        // `users=""` selects the rows that have no user.
        build_association_command(settings, Some("\"\"")),
        build_command_line(
            "sacctmgr --parsable2 show user format=User,DefaultAccount",
            &[&format!("names={user}")],
        ),
    ];
    let [qos_rows, user_rows, account_rows, default_account_rows] =
        run_concurrently(commands, timeout);
    qos::add_qos(&qos_rows?, settings, imported)?;
    let parsed = accounts::parse_user_associations(
        user,
        &user_rows?,
        &account_rows?,
        enforced,
        &imported.site,
    )?;
    access.default_account = accounts::parse_default_account(user, &default_account_rows?)?;
    access.associations = Some(parsed.associations);
    if !parsed.is_complete {
        imported.site.accounting = Accounting::Unknown;
    }
    Ok(())
}

/// Reads the settings, nodes and partitions.
fn query_controller(
    config_source: &SlurmConfigSource,
    timeout: Duration,
) -> Result<(ImportedSite, ClusterSettings), ImportError> {
    // In a federation, scontrol may otherwise show the other members' nodes and partitions too.
    let commands = [
        scontrol_output::CONFIG_COMMAND,
        scontrol_output::NODES_COMMAND,
        scontrol_output::PARTITIONS_COMMAND,
    ]
    .map(|command| build_command_line(&command.replace("--all", "--all --local"), &[]));
    let [settings, nodes, partitions] = run_concurrently(commands, timeout);
    let settings = scontrol_output::parse_settings(&settings?)?;
    let (nodes, partitions) = (nodes?, partitions?);
    let mut builder = ClusterBuilder::new(settings.clone());
    // Where all nodes are hidden, scontrol prints a sentence or nothing.
    let referenced_partitions = nodes
        .body
        .contains('=')
        .then(|| scontrol_output::add_nodes(&nodes, &mut builder))
        .transpose()?;
    scontrol_output::add_partitions(&partitions, &mut builder)?;
    if let Some(name) = builder.find_missing_partition(referenced_partitions.unwrap_or_default()) {
        return Err(partitions.build_error(format!(
            "the output lacks the partition {name}, and may be truncated"
        )));
    }
    let mut resolved = builder.resolve_partitions()?;
    if let (Some(_), SlurmConfigSource::File(path, _)) =
        (resolved.format_undescribed_hosts(), config_source)
    {
        // On failure the nodes stay undescribed, and get the warning below.
        let _ = SlurmConf::read(path).and_then(|conf| conf.add_nodes(&mut resolved.builder));
    }
    let undescribed = resolved.format_undescribed_hosts();
    let mut imported = resolved.build_site()?;
    imported.warnings.extend(
        undescribed
            .map(|hosts| format!("scontrol does not show {hosts}, so their hardware is unknown")),
    );
    Ok((imported, settings))
}

fn build_command_line(command: &str, extra_arguments: &[&str]) -> Vec<String> {
    command
        .split(' ')
        .chain(extra_arguments.iter().copied())
        .map(str::to_owned)
        .collect()
}

fn build_association_command(settings: &ClusterSettings, users: Option<&str>) -> Vec<String> {
    let cluster = format!("clusters={}", settings.cluster.as_deref().unwrap_or(""));
    let mut command = build_command_line(accounts::COMMAND, &[&cluster, accounts::FORMAT_OPTION]);
    command.extend(users.map(|users| format!("users={users}")));
    command
}

/// Runs each command on its own thread, so that they share `timeout`.
fn run_concurrently<const N: usize>(
    commands: [Vec<String>; N],
    timeout: Duration,
) -> [Result<SourceText, ImportError>; N] {
    thread::scope(|scope| {
        let handles = commands.each_ref().map(|command| {
            thread::Builder::new()
                .spawn_scoped(scope, || read_command_output(command, timeout))
                .map_err(|error| RunError::Failed {
                    program: command[0].clone(),
                    message: error.to_string(),
                })
        });
        handles.map(|handle| {
            handle?
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    })
}

fn read_command_output(command: &[String], timeout: Duration) -> Result<SourceText, ImportError> {
    let body = slurm::run_with_timeout(&command[0], &command[1..], timeout)?;
    let subcommand: Vec<_> = command
        .iter()
        .filter(|word| !word.contains(['-', '=']))
        .map(String::as_str)
        .collect();
    let text = SourceText::new(subcommand.join(" "), body);
    if text.body.is_empty() || text.body.ends_with('\n') {
        Ok(text)
    } else {
        Err(text.build_error("the output stops in the middle of a line"))
    }
}
