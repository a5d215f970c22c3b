//! What `dist/build-packages` has made, and the other ways to install.

use std::collections::BTreeSet;
use std::process::Command;

use crate::support::*;
use crate::{cached, kernel};

const FILES: &[&str] = &[
    "/etc/default/hpc-textfile",
    "/usr/bin/hpc-textfile",
    "/usr/bin/hpc-textfile-drain",
    "/usr/bin/hpc-textfile-pilot",
    "/usr/lib/dracut/modules.d/90hpc-textfile/module-setup.sh",
    "/usr/lib/systemd/system/hpc-textfile-cables.service",
    "/usr/lib/systemd/system/hpc-textfile-cables.timer",
    "/usr/lib/systemd/system/hpc-textfile-ib-resident.service",
    "/usr/lib/systemd/system/hpc-textfile-ib.service",
    "/usr/lib/systemd/system/hpc-textfile-ib.timer",
    "/usr/lib/systemd/system/hpc-textfile-jobs.service",
    "/usr/lib/systemd/system/hpc-textfile-jobs.timer",
    "/usr/lib/systemd/system/hpc-textfile-queue.service",
    "/usr/lib/systemd/system/hpc-textfile-queue.timer",
    "/usr/lib/systemd/system/hpc-textfile-scheduler.service",
    "/usr/lib/systemd/system/hpc-textfile-scheduler.timer",
    "/usr/lib/systemd/system/hpc-textfile-nodes.service",
    "/usr/lib/systemd/system/hpc-textfile-nodes.timer",
    "/usr/lib/systemd/system/hpc-textfile-slurmdbd.service",
    "/usr/lib/systemd/system/hpc-textfile-slurmdbd.timer",
    "/usr/lib/systemd/system/hpc-textfile-wait.service",
    "/usr/lib/tmpfiles.d/hpc-textfile.conf",
    "/usr/share/doc/hpc-textfile/CHANGELOG.md",
    "/usr/share/hpc-textfile/Containerfile",
    "/usr/share/hpc-textfile/daemonset.yaml",
    "/usr/share/hpc-textfile/types.db",
    "/usr/share/hpc-textfile/umad.conf",
    "/usr/share/man/man1/hpc-textfile.1",
];

/// A path in the target directory that holds the binary under test.
pub fn built(path: &str) -> String {
    format!("{}/{path}", std::path::Path::new(&binary()).ancestors().nth(3).unwrap().display())
}

/// A fresh Debian in `root/`, with the package installed, and its files before that in `before`.
fn debian() -> Scratch {
    let scratch = Scratch::new();
    scratch.sh(&format!(
        "cp -a '{}' root && cp '{}'/*_amd64.deb root/package.deb && find root/etc root/usr | sort >before &&
        chroot root dpkg -i package.deb",
        cached("debian/root"),
        built("packages")
    ));
    scratch
}

#[test]
fn the_deb_installs_runs_and_leaves_nothing_behind() {
    let system = debian();
    let listed = system.sh("chroot root dpkg -L hpc-textfile");
    FILES.iter().for_each(|file| assert!(listed.contains(file), "{file}"));
    system.sh(&format!(
        "cmp root/usr/bin/hpc-textfile \"$HPC\" && cp -a '{}' root/srv",
        fixture("sysfs/mlx5")
    ));
    Metrics::parse(&system.sh("chroot root hpc-textfile ib --sysfs /srv/mlx5"))
        .expect("infiniband_ports 2");
    assert_eq!(
        system.sh("man --warnings -l root/usr/share/man/man1/hpc-textfile.1* 2>&1 >page"),
        ""
    );
    assert!(system.read("page").contains("EXIT STATUS"));
    assert_eq!(system.sh("find root/etc/systemd -name 'hpc-textfile*'"), "", "a unit is enabled");
    system.sh("chroot root systemctl enable hpc-textfile-ib.timer && chroot root dpkg --purge hpc-textfile");
    assert_eq!(system.sh("find root/etc root/usr | sort | comm -13 before -"), "");
}

#[test]
fn the_rpm_has_the_right_contents() {
    let scratch = Scratch::new();
    scratch.sh(&format!(
        "cp '{}'/*.x86_64.rpm package.rpm; rpm -K --nosignature package.rpm",
        built("packages")
    ));
    let listed = scratch.sh("rpm -qlp package.rpm");
    FILES.iter().for_each(|file| assert!(listed.lines().any(|line| line == *file), "{file}"));
    assert_eq!(scratch.sh("rpm -qcp package.rpm"), "/etc/default/hpc-textfile\n");
    assert!(!scratch.sh("rpm -qRp package.rpm").contains(".so"));
    assert!(scratch.sh("rpm -qp --scripts package.rpm").contains("systemctl stop"));
    scratch.sh("rpm2cpio package.rpm | cpio -id --quiet && cmp usr/bin/hpc-textfile \"$HPC\" && test -x usr/bin/hpc-textfile");
}

/// Every path below `root/` that has our name in it.
fn our_paths(system: &Scratch) -> BTreeSet<String> {
    let (root, mut find) = (system.path("root"), Command::new("find"));
    let found = find.args([&root, "-mindepth", "1", "-printf", "/%P\\n"]).run().exits(0).stdout;
    found.lines().filter(|path| path.contains("hpc")).map(String::from).collect()
}

#[test]
fn the_rpm_installs_upgrades_and_erases() {
    let system = Scratch::new();
    let root = system.path("root");
    let succeeds = |program: &str, arguments: &[&str]| {
        Command::new(program).args(arguments).current_dir(project("")).run().exits(0)
    };
    // Its scripts run in that root, and so need a shell and systemctl there.
    succeeds("cp", &["-a", &cached("debian/root"), &root]);
    let rpm = |arguments: &[&str]| {
        let run =
            succeeds("rpm", &[&["--root", &root, "--dbpath", "/var/lib/rpm"], arguments].concat());
        assert!(!run.stderr.contains("scriptlet"), "{}", run.stderr);
        run.stdout
    };
    let (settings, unit) = ("root/etc/default/hpc-textfile", "hpc-textfile-ib-resident.service");

    // The older release has other defaults, so rpm must choose between the site's file and ours.
    let older = system.path("older.rpm");
    let assets = format!(
        r#"assets = [
            {{ source = "{}", dest = "/etc/default/hpc-textfile", mode = "644", config = "noreplace" }},
            {{ source = "dist/systemd/{unit}", dest = "/usr/lib/systemd/system/", mode = "644" }},
        ]"#,
        system.write("older.env", "#IB_OPTIONS=\n")
    );
    let metadata = ["-s", "version = '0.0.1'", "-s", &assets];
    succeeds(
        "cargo-generate-rpm",
        &[&["--payload-compress", "gzip", "-o", &older], &metadata[..]].concat(),
    );
    let newest =
        names_in(&built("packages")).into_iter().find(|name| name.ends_with(".x86_64.rpm"));
    let package = built(&format!("packages/{}", newest.unwrap()));

    // rpm's database knows nothing of this root's shell, which is all that the package needs.
    let needs = succeeds("rpm", &["--query", "--requires", "--package", &package]).stdout;
    assert!(needs.lines().all(|need| need.starts_with("/bin/sh")
        || need.starts_with("rpmlib(")
        || need.starts_with("config(")));
    rpm(&["--install", "--nodeps", &package]);
    assert_eq!(rpm(&["--verify", "--nodeps", "hpc-textfile"]), "");
    assert!(
        succeeds("chroot", &[&root, "hpc-textfile", "--version"])
            .stdout
            .starts_with("hpc-textfile ")
    );
    succeeds("systemctl", &["--root", &root, "enable", unit, "hpc-textfile-nodes.timer"]);
    system.write("root/run/hpc-textfile/hpc_ib.prom", "infiniband_ports 1\n");
    rpm(&["--erase", "hpc-textfile"]);
    assert_eq!(our_paths(&system), BTreeSet::new());

    rpm(&["--install", "--nodeps", &older]);
    succeeds("systemctl", &["--root", &root, "enable", unit]);
    let edited = "IB_OPTIONS=\"--expect-ports 8\"\n";
    system.write(settings, edited);
    rpm(&["--upgrade", "--nodeps", &package]);
    assert_eq!(
        rpm(&["--query", "--queryformat", "%{VERSION}", "hpc-textfile"]),
        env!("CARGO_PKG_VERSION")
    );
    assert_eq!(system.read(settings), edited);
    succeeds("systemctl", &["--root", &root, "is-enabled", unit]);

    // What the site wrote is its own, so rpm keeps a copy.
    rpm(&["--erase", "hpc-textfile"]);
    assert_eq!(our_paths(&system), BTreeSet::from(["/etc/default/hpc-textfile.rpmsave".into()]));
}

#[test]
fn systemd_runs_the_packaged_units() {
    let system = debian();
    system.sh("chroot root systemctl enable hpc-textfile-ib.timer &&
        echo 'IB_OPTIONS=\"--expect-ports 1\"' >>root/etc/default/hpc-textfile && mke2fs -q -t ext4 -d root disk 1G");
    kernel::boot("systemd", &[], Some(&system.path("disk")));
}

#[test]
fn slurmd_waits_for_the_links_and_our_settings_are_systemds() {
    let system = debian();
    let tree = Scratch::new();
    tree.add_port("late", 1).state(node::INIT);
    system.sh(&format!("cp -a '{}' '{tree}/class' root/srv", fixture("settings")));
    let options =
        "IB_OPTIONS=\"--sysfs /srv --lean --label 'a=b c' --expect-ports 1\"\nIB_WAIT=4m\n";
    system.write("root/etc/default/hpc-textfile", options);
    system.write(
        "root/etc/systemd/system/slurmd.service",
        "[Service]\nExecStart=/bin/sleep 1000\n[Install]\nWantedBy=multi-user.target\n",
    );
    system.sh("chroot root systemctl enable hpc-textfile-wait slurmd && mke2fs -q -t ext4 -d root disk 1G");
    let printed = kernel::boot("wait", &[], Some(&system.path("disk")));

    for name in names_in(&fixture("settings")) {
        let line = printed.lines().find_map(|line| line.strip_prefix(&format!("words of {name}:")));
        let bytes: Vec<u8> = line.unwrap().split_whitespace().map(|n| n.parse().unwrap()).collect();
        let of_systemd: Vec<String> = bytes
            .split_inclusive(|&byte| byte == 0)
            .skip(1)
            .map(|word| format!("{:?}", &word[..word.len() - 1]))
            .collect();
        let text = fixture_bytes(&format!("settings/{name}"));
        let page = hpc_textfile::fuzzing::scan("settings", &text, &|| usize::MAX).unwrap().page;
        let page = String::from_utf8(page.unwrap()).unwrap();
        let ours: Vec<&str> = page.lines().filter_map(|line| line.split('"').nth(3)).collect();
        assert_eq!(ours, of_systemd, "{name}");
    }
}

#[test]
fn jobs_follows_a_real_slurmd_with_real_cgroups() {
    let system = debian();
    system.sh(&format!("cp -a '{}' root/debs", cached("slurm_debs")));
    system.sh("chroot root sh -c 'dpkg --unpack debs/*.deb && dpkg --configure -a'");
    system.sh("rm -r root/debs; chroot root systemctl disable slurmctld slurmd");
    system.sh("mke2fs -q -t ext4 -d root disk 1G");
    kernel::boot("slurm-jobs", &[], Some(&system.path("disk")));
}

#[test]
fn under_the_timer_a_hung_adapter_costs_two_processes_at_most() {
    let system = debian();
    std::fs::copy(cached("mockhca/mockhca.ko"), system.path("root/mockhca.ko")).unwrap();
    system.sh(
        "chroot root systemctl enable hpc-textfile-ib.timer && mke2fs -q -t ext4 -d root disk 1G",
    );
    kernel::boot("hung-timer", &[], Some(&system.path("disk")));
}

#[test]
fn an_initramfs_by_dracut_writes_the_file_without_a_disk() {
    let system = debian();
    // Hooks of the test: the first makes a device, and the last shows what ours has written.
    system.script(
        "root/first.sh",
        "modprobe -a dummy crc32_generic rdma_rxe; ip link add d0 type dummy; ip link set d0 up
        rdma link add rxe0 type rxe netdev d0",
    );
    system.script(
        "root/last.sh",
        "cat /run/hpc-textfile/hpc_ib.prom >/dev/ttyS1; sleep 1; echo o >/proc/sysrq-trigger",
    );
    let kernel = cached("kernel");
    system.sh(&format!(
        "sed -i /^cd/d root/first.sh root/last.sh; echo 'IB_OPTIONS=\"--label from=initrd\"' >>root/etc/default/hpc-textfile
        mkdir -p root/lib/modules; cp -a '{kernel}'/lib/modules/* root/lib/modules"
    ));
    let with_mounts =
        "mount -t proc proc root/proc; mount -t sysfs sysfs root/sys; mount --bind /dev root/dev";
    for omitted in ["none", "systemd systemd-initrd dracut-systemd"] {
        let hooks = "/usr/lib/dracut/hooks/initqueue/settled";
        let build = system.script("build", &format!(
            "{with_mounts}; chroot root dracut -q -f --no-hostonly --no-compress --nostrip --add hpc-textfile --omit '{omitted}' \
            --drivers 'dummy crc32_generic rdma_rxe' --install 'ip rdma' \
            --include /first.sh {hooks}/10-first.sh --include /last.sh {hooks}/99-last.sh /initrd $(ls root/lib/modules)"
        ));
        system.sh(&format!(
            "rm -f output; unshare --mount {build} && timeout 600 qemu-system-x86_64 -m 768 -nodefaults -nic none -display none -no-reboot \
            -kernel '{kernel}'/boot/vmlinuz-* -initrd root/initrd -append 'console=ttyS0 quiet panic=-1 root=/dev/absent rd.shell=0 rd.emergency=poweroff' \
            -serial file:console -serial file:output; test -s output || {{ cat console; exit 1; }}"
        ));
        Metrics::parse(&system.read("output").replace('\r', ""))
            .expect("infiniband_state_id{device=\"rxe0\",from=\"initrd\"} 4");
    }
}

/// This dracut has no such module, so an empty one stands in for that of dracut-ng 108.
#[test]
fn the_dracut_module_asks_for_the_initqueue_where_that_is_a_module() {
    let system = debian();
    let setup = "check() { return 255; }\n";
    system.write("root/usr/lib/dracut/modules.d/77initqueue/module-setup.sh", setup);
    let mut dracut = Command::new("chroot");
    dracut.args([&system.path("root"), "dracut", "--no-kernel", "--no-hostonly", "--no-compress"]);
    let built = dracut.args(["--nostrip", "--modules", "hpc-textfile", "/initrd", "none"]).run();
    built.exits(0).says(&["Including module: hpc-textfile", "Including module: initqueue"]);
}

#[test]
fn the_aarch64_binary_gives_the_same_output() {
    let (tree, arm) = (
        Scratch::sysfs("mlx5 mlx4 narrow hfi1 efa irdma switch"),
        built("aarch64-unknown-linux-musl/release/hpc-textfile"),
    );
    let tool = tree.script("sacctmgr", &format!("cat '{}'", fixture("slurm/24.11.5/stats.txt")));
    let server = server::Server::replying(
        std::fs::read(fixture("slurm/24.11.5/rest-nodes-v0.0.42.http")).unwrap(),
    );
    for arguments in [
        format!("ib --sysfs {tree} --device-exclude x.*"),
        "ib --input fixtures/perfquery/x-huge-values.txt".into(),
        format!("slurmdbd --sacctmgr {tool}"),
        format!("nodes --url {}", server.url),
        "nodes --input fixtures/slurm/22.05.8/scontrol-show-nodes-details.txt".into(),
    ] {
        shell(&format!("qemu-aarch64 '{arm}' {arguments} --output {tree}/out")).run().exits(0);
        assert_eq!(
            Metrics::parse(&tree.read("out")).data(),
            run(&arguments).clean().data(),
            "{arguments}"
        );
    }
}

#[test]
fn cargo_installs_it_from_the_crate_and_from_git() {
    let (scratch, checkout) = (Scratch::new(), project(""));
    let cargo =
        |command: &str| scratch.sh(&format!("CARGO_TARGET_DIR={scratch}/target cargo {command}"));
    cargo(&format!("package -q --no-verify --allow-dirty --manifest-path '{checkout}/Cargo.toml'"));
    scratch.sh("mkdir crate; tar -xf target/package/*.crate -C crate --strip-components 1");
    cargo("install -q --locked --path crate --root from-crate");
    cargo(&format!("install -q --locked --git 'file://{checkout}' --root from-git"));
    for root in ["from-crate", "from-git"] {
        scratch.sh(&format!(
            "{root}/bin/hpc-textfile ib --sysfs crate/fixtures/sysfs/mlx5 --textfile-dir {root}"
        ));
        Metrics::parse(&scratch.read(&format!("{root}/hpc_ib.prom"))).expect("infiniband_ports 2");
    }
    assert!(scratch.sh("from-crate/bin/hpc-textfile --version").contains("unknown,"));
}
