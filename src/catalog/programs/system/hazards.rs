//! Hazards for disks, permissions, devices, scheduled jobs and unrelated processes.

use crate::catalog::programs::hazards::{
    build_conditional_hazard, build_hazard, build_rule_entry, has_operand, iter_operands,
};
use crate::catalog::spec::options::ParsedArgs;
use crate::catalog::spec::program::{OperandSpec, ProgramSpec};
use crate::catalog::{Arg, CommandEffects, Effect, Hazard, Loss, UnverifiedReason};
use crate::word_set::WordSet;

const DISK_ERASURE: Loss = Hazard::System.to_loss("erases a disk, a volume or a snapshot");
const APP_DATA_DELETION: Loss = Hazard::System.to_loss("clears an app's or a device's data");
const BULK_PROCESS_KILL: Loss = Hazard::System
    .to_loss("ends every process of that kind, including ones that this session did not start");
const KEY_DELETION: Loss = Hazard::System.to_loss("deletes stored keys or passwords");
const SYSTEM_SHUTDOWN: Loss = Hazard::System.to_loss("stops the machine and all that runs on it");

pub const PROGRAMS: WordSet = WordSet::new(
    "mkfs mke2fs mkswap newfs mkdosfs mkntfs blkdiscard \
    wipefs sgdisk parted sfdisk fdisk gdisk cryptsetup mdadm nvme diskutil tmutil zfs zpool btrfs lvremove \
    vgremove pvremove lvreduce format vssadmin wbadmin chmod chown chgrp adb pm fastboot xcrun simctl emulator \
    crontab userdel deluser killall pkill taskkill kill shutdown reboot poweroff halt systemctl tmux defaults security gpg brew",
);

/// Process names that many unrelated processes share.
const SHARED_PROCESS_NAMES: WordSet = WordSet::new(
    "node nodejs python pythonw py java javaw ruby php perl dotnet bun deno npm npx pnpm \
                      yarn bash sh zsh fish pwsh powershell cmd electron chrome chromium firefox msedge \
                      safari code cursor claude tmux screen ssh sshd docker dockerd postgres mysqld mongod \
                      redis-server terminal iterm explorer",
);

pub fn build_entries() -> Vec<ProgramSpec> {
    vec![
        build_conditional_hazard("mkfs mke2fs mkswap newfs mkdosfs mkntfs blkdiscard", "", DISK_ERASURE, has_device_operand)
            .destructive_examples("-t ext4 /dev/sdb1", "disk.img ;; -V"),
        build_conditional_hazard("wipefs", "", DISK_ERASURE, |parsed| {
            parsed.has("-a -o --all --offset") && !parsed.has("-n --no-act") && has_device_operand(parsed)
        })
        .with_flags("-a -o -n --all --offset --no-act")
        .destructive_examples("-af /dev/sdb", "/dev/sdb ;; -an /dev/sdb"),
        build_conditional_hazard("sgdisk", "", DISK_ERASURE, |parsed| !parsed.options.is_empty() && !parsed.has("-P --pretend") && has_device_operand(parsed))
            .with_flags("-Z -z -o -d -l -R -P --zap --zap-all --clear --delete --load-backup --replicate --pretend")
            .destructive_examples("--zap-all /dev/sdb ;; -R /dev/sdb /dev/sda", "-p /dev/sdb ;; -P -o /dev/sdb")
            .checked_against("gdisk 1.0.9"),
        build_conditional_hazard("parted", "", DISK_ERASURE, |parsed| has_operand(parsed, "mklabel mktable rm") && has_device_operand(parsed))
            .destructive_examples("-s /dev/sdb mklabel gpt", "/dev/sdb print").checked_against("parted 3.5"),
        build_conditional_hazard("sfdisk fdisk gdisk", "", DISK_ERASURE, |parsed| parsed.options.is_empty() && has_device_operand(parsed))
            .with_flags("-l -d -F -g -J -s -n -V -x --list --list-details --list-free --show-geometry --show-size --getsz \
                    --dump --json --no-act --verify --backup-pt-sectors")
            .destructive_examples("/dev/sdb ;; --delete /dev/sdb 1", "-l /dev/sdb ;; -x /dev/sdb ;; --list-free /dev/sdb")
            .checked_against("util-linux 2.38.1"),
        build_hazard("cryptsetup", "luksFormat|luksErase|erase|luksKillSlot|luksRemoveKey|luksHeaderRestore", DISK_ERASURE).checked_against("cryptsetup 2.6.1"),
        build_conditional_hazard("mdadm", "", DISK_ERASURE, |parsed| !parsed.options.is_empty())
            .with_flags("-C --create --zero-superblock")
            .destructive_examples("--zero-superblock /dev/sdb", "--detail /dev/md0"),
        build_hazard("nvme", "format|sanitize|delete-ns|write|write-zeroes|write-uncor", DISK_ERASURE).checked_against("nvme-cli 2.3"),
        build_conditional_hazard("diskutil", "", DISK_ERASURE, |parsed| {
            iter_operands(parsed).take(2).map(str::to_ascii_lowercase).any(|verb| {
                verb.contains("erase")
                    || verb.starts_with("delete")
                    || WordSet::new("zerodisk randomdisk partitiondisk reformat").contains(&verb)
            })
        })
        .destructive_examples("eraseDisk APFS a disk2 ;; apfs deleteVolume disk2s1", "list"),
        build_hazard("tmutil", "delete|deletelocalsnapshots", DISK_ERASURE),
        build_conditional_hazard("zfs zpool", "destroy|rollback|labelclear", DISK_ERASURE, |parsed| !parsed.has("-n"))
            .with_flags("-n")
            .destructive_examples("-r a/b", "-nv a/b"),
        // btrfs accepts any unambiguous prefix of a subcommand.
        build_hazard("btrfs", "subvolume delete|subvolume del|subvol delete|subvol del|sub delete|sub del", DISK_ERASURE).checked_against("btrfs-progs 6.2"),
        build_conditional_hazard("lvremove vgremove pvremove lvreduce", "", DISK_ERASURE, |parsed| {
            !parsed.operands.is_empty() && !parsed.has("-t --test")
        })
        .with_flags("-t --test")
        .destructive_examples("-f a/b", "--test a/b"),
        build_conditional_hazard("format", "", DISK_ERASURE, |parsed| iter_operands(parsed).any(|drive| matches!(drive.as_bytes(), [_, b':'])))
            .destructive_examples("D: /q", "a.txt"),
        build_hazard("vssadmin wbadmin", "delete", DISK_ERASURE).checked_against(crate::catalog::programs::windows::DOCS_VERSION),
        build_rule_entry("chmod chown chgrp", record_permission_changes).with_flags("-R --recursive"),
        build_conditional_hazard("pm", "clear|uninstall", APP_DATA_DELETION, |parsed| !parsed.has("-k")).with_flags("-k").destructive_examples("a.b", "-k a.b"),
        build_conditional_hazard("adb", "uninstall", APP_DATA_DELETION, |parsed| !parsed.has("-k")).with_flags("-k").destructive_examples("a.b", "-k a.b"),
        build_conditional_hazard("fastboot", "", APP_DATA_DELETION, |parsed| parsed.has("-w") || has_operand(parsed, "erase format unlock"))
            .with_flags("-w")
            .destructive_examples("-w ;; erase userdata", "devices"),
        build_hazard("xcrun", "simctl erase|simctl uninstall", APP_DATA_DELETION),
        build_hazard("simctl", "erase|uninstall", APP_DATA_DELETION),
        build_conditional_hazard("xcrun simctl", "simctl delete|delete", APP_DATA_DELETION, |parsed| !has_operand(parsed, "unavailable"))
            .destructive_examples("all", "unavailable"),
        build_conditional_hazard("emulator", "", APP_DATA_DELETION, |parsed| parsed.has("-wipe-data"))
            .with_single_dash_long_options()
            .with_flags("-wipe-data")
            .destructive_examples("-avd a -wipe-data", "-avd a"),
        build_conditional_hazard("crontab", "", Hazard::System.to_loss("deletes all of the user's scheduled jobs"), |parsed| {
            parsed.has("-r")
        })
        .with_flags("-r")
        .with_valued_options("-u")
        .destructive_examples("-r", "-l ;; -uroot -l"),
        build_conditional_hazard("userdel deluser", "", Hazard::System.to_loss("deletes a user's home directory"), |parsed| {
            !parsed.options.is_empty()
        })
        .with_flags("-r --remove --remove-home --remove-all-files")
        .destructive_examples("-r a", "a"),
        ProgramSpec::new("killall pkill", OperandSpec::CustomParser("", |args| Ok(build_kill_effects(is_bulk_kill_by_name(args)))))
            .destructive_examples(
                "node ;; -9 -f python3.12 ;; -KILL java ;; -u me ;; 'Google Chrome'",
                "-f 'node server.js' ;; -P 12 node ;; -0 node ;; myapp",
            ),
        ProgramSpec::new("taskkill", OperandSpec::CustomParser("", |args| Ok(build_kill_effects(is_bulk_kill_by_image(args)))))
            .destructive_examples("/F /IM node.exe ;; //im python*", "/F /PID 12 ;; /IM myapp.exe"),
        ProgramSpec::new(
            "kill",
            OperandSpec::CustomParser("", |args| Ok(build_kill_effects(matches!(args, [_, .., last] if last.text == "-1")))),
        )
        .destructive_examples("-9 -1", "-1 12 ;; 12"),
        build_conditional_hazard("shutdown reboot poweroff halt", "", SYSTEM_SHUTDOWN, |parsed| {
            !parsed.has("-c -k --show") && !has_operand(parsed, "/a")
        })
        .with_flags("-c -k --show")
        .destructive_examples(" ;; -h now", "-c"),
        // A server on a custom socket is assumed to belong to the caller.
        ProgramSpec::new(
            "tmux",
            OperandSpec::CustomParser("", |args| {
                Ok(build_kill_effects(args.first().is_some_and(|verb| verb.text == "kill-server")))
            }),
        )
        .destructive_examples("kill-server", "-L a kill-server ;; kill-session -t a"),
        build_conditional_hazard("defaults", "delete", APP_DATA_DELETION, |parsed| parsed.operands.len() == 1).destructive_examples("a.b", "a.b key"),
        build_conditional_hazard("brew", "uninstall|remove|rm", APP_DATA_DELETION, |parsed| parsed.has("--zap"))
            .with_flags("--zap")
            .destructive_examples("--zap a", "a"),
        build_hazard(
            "security",
            "delete-keychain|delete-identity|delete-generic-password|delete-internet-password",
            KEY_DELETION,
        ),
        build_hazard("gpg", "--delete-secret-key|--delete-secret-keys|--delete-secret-and-public-key", KEY_DELETION),
        build_hazard("systemctl", "reboot|poweroff|halt|kexec|emergency", SYSTEM_SHUTDOWN).checked_against("systemd 252"),
    ]
}

fn has_device_operand(parsed: &ParsedArgs) -> bool {
    parsed
        .operands
        .iter()
        .any(|path| path.text.starts_with("/dev/") || !path.is_known())
}

fn record_permission_changes(
    parsed: &ParsedArgs,
    effects: &mut CommandEffects,
) -> Result<(), UnverifiedReason> {
    // A mode such as `-w` is parsed as an option, so a single operand is a path.
    let skip_count = usize::from(parsed.operands.len() > 1);
    if parsed.has("-R --recursive") {
        effects.side_effects.extend(
            iter_operands(parsed)
                .skip(skip_count)
                .map(|path| Effect::SetPermissions(path.into())),
        );
    }
    Ok(())
}

fn build_kill_effects(is_bulk_kill: bool) -> CommandEffects {
    let mut effects = CommandEffects::default();
    if is_bulk_kill {
        effects
            .side_effects
            .push(Effect::Destroy(BULK_PROCESS_KILL));
    }
    effects
}

fn is_shared_process_pattern(pattern: &str) -> bool {
    let pattern = pattern.to_ascii_lowercase();
    let name = pattern
        .trim_end_matches(".exe")
        .trim_start_matches("google ")
        .trim_start_matches('^');
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || ".*$".contains(c));
    SHARED_PROCESS_NAMES.contains(name) || WordSet::new(". .* *").contains(&pattern)
}

/// Returns true if `args` make `pkill` or `killall` match unrelated processes. Signals have option
/// syntax, so `args` cannot be parsed with getopt.
fn is_bulk_kill_by_name(args: &[Arg]) -> bool {
    let words = Vec::from_iter(args.iter().map(|arg| arg.text.as_str()));
    let has_selector = words.iter().any(|word| {
        WordSet::new(
            "-0 -P -F -g -t -n -l --parent --pidfile --pgroup --terminal --session --newest",
        )
        .contains(word)
    });
    let selects_all_user_processes = matches!(words[..], [.., "-u" | "-U" | "--user", _])
        && words.iter().filter(|word| !word.starts_with('-')).count() == 1;
    !has_selector
        && (selects_all_user_processes
            || words
                .iter()
                .flat_map(|word| word.split('|'))
                .any(is_shared_process_pattern))
}

fn is_bulk_kill_by_image(args: &[Arg]) -> bool {
    args.array_windows().any(|[option, value]| {
        option
            .text
            .trim_start_matches(['/', '-'])
            .eq_ignore_ascii_case("im")
            && is_shared_process_pattern(&value.text)
    })
}
