//! The image and the DaemonSet of `dist/container`. No cluster runs here.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::cached;
use crate::mounts::with_private_mounts;
use crate::support::services::NodeExporter;
use crate::support::*;

const MANIFEST: &str = "dist/container/daemonset.yaml";

fn python(arguments: &[&str]) -> Run {
    Command::new("/usr/bin/python3").env("PYTHONPATH", cached("kubernetes")).args(arguments).run()
}

fn validate(manifest: &str, version: &str) -> Run {
    python(&["-m", "kubernetes_validate", "--strict", "--kubernetes-version", version, manifest])
}

#[test]
fn the_manifest_fits_kubernetes_schema_and_a_wrong_one_does_not() {
    for version in ["1.25", "1.37"] {
        let verdict = validate(&project(MANIFEST), version).exits(0).stdout;
        assert!(
            verdict.contains("INFO") && verdict.contains("daemonset/hpc-textfile"),
            "{verdict}"
        );
    }
    let (scratch, text) = (Scratch::new(), fs::read_to_string(project(MANIFEST)).unwrap());
    for (right, wrong, named) in [
        ("mountPath: /out", "mountPath: /out\n              readonly: true", "readonly"),
        ("runAsUser: 0", "runAsUser: root", "root"),
    ] {
        let refusal =
            validate(&scratch.write("wrong.yaml", text.replace(right, wrong)), "1.37").exits(1);
        assert!(
            refusal.stdout.contains("ERROR") && refusal.stdout.contains(named),
            "{}",
            refusal.stdout
        );
    }
}

/// An image that buildah has built from the Containerfile, in a store of its own.
struct Image(Scratch);

impl Image {
    fn build() -> Self {
        let image = Self(Scratch::new());
        let (file, binary) = (project("dist/container/Containerfile"), binary());
        let context = Path::new(&binary).parent().unwrap().to_str().unwrap();
        image
            .buildah(&["build", "--pull-never", "--file", &file, "--tag", "image", context])
            .run()
            .exits(0);
        image.buildah(&["from", "--pull-never", "--name", "container", "image"]).run().exits(0);
        image
    }

    fn buildah(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("buildah");
        command.args(["--storage-driver", "vfs", "--root", &self.0.path("store")]);
        command.args(["--runroot", &self.0.path("run")]).args(arguments);
        command.env("BUILDAH_ISOLATION", "chroot");
        command
    }

    fn setting(&self, name: &str) -> Vec<String> {
        let text = self.buildah(&["inspect", "--type", "image", "image"]).run().exits(0).stdout;
        words(&serde_json::from_str::<Value>(&text).unwrap()["OCIv1"]["config"][name])
    }

    /// Runs it as process 1, without root's capabilities or a network, and on a read-only root.
    fn serves_node_exporter(&self, arguments: &[String], sys: &str, out: &str) -> Metrics {
        let (tree, textfiles) = (Scratch::sysfs("mlx5"), Scratch::new());
        let root = self.buildah(&["mount", "container"]).run().exits(0).stdout.trim().to_owned();
        let mount = |options: &str, from: &str, to: &str| {
            Command::new("mount").args(["-o", options, from, to]).run().exits(0);
        };
        [sys, out].iter().for_each(|point| fs::create_dir_all(format!("{root}{point}")).unwrap());
        fs::create_dir_all(format!("{root}/proc")).unwrap();
        mount("bind,ro", &root, &root);
        mount("rbind", "/proc", &format!("{root}/proc"));
        mount("bind,ro", &tree.path(""), &format!("{root}{sys}"));
        mount("bind", &textfiles.path(""), &format!("{root}{out}"));
        // Only the entry into the root needs a capability, so chroot's is the one that is left.
        let mut command = Command::new("unshare");
        command.args(["--net", "--pid", "--kill-child", "setpriv", "--no-new-privs"]);
        command.args(["--bounding-set=-all,+sys_chroot", "chroot", &root]);
        let mut container = command.args(self.setting("Entrypoint")).args(arguments).start();

        textfiles.await_value("infiniband_ports", "2");
        let flags = format!("--collector.textfile --collector.textfile.directory={textfiles}");
        let scraped = NodeExporter::start(&flags).scrape();
        scraped.expect(
            "node_textfile_scrape_error 0\ninfiniband_link_downed_total{device=\"mlx5_1\"} 3",
        );

        let parent = container.0.id().to_string();
        signal("TERM", &Command::new("pgrep").args(["-P", &parent]).run().exits(0).stdout);
        assert!(eventually("its exit", || container.0.try_wait().unwrap()).success());
        assert_eq!(textfiles.names(""), ["history", "history.lock"]);
        Command::new("umount").args(["--recursive", &root]).run().exits(0);
        scraped
    }
}

/// The arguments behind the image's name, in the manual's example with expectations.
fn arguments_of_the_manual() -> Vec<String> {
    let page = fs::read_to_string(project("docs/containers.md")).unwrap().replace("\\\n", "");
    let example = page.lines().rfind(|line| line.starts_with("podman run")).unwrap();
    let arguments = example.split_whitespace().skip_while(|word| *word != "hpc-textfile").skip(1);
    arguments.map(String::from).collect()
}

fn words(list: &Value) -> Vec<String> {
    list.as_array().unwrap().iter().map(|word| word.as_str().unwrap().to_owned()).collect()
}

fn pod() -> Value {
    let convert =
        "import json, sys, yaml; json.dump(yaml.safe_load(open(sys.argv[1])), sys.stdout)";
    let text = python(&["-c", convert, &project(MANIFEST)]).exits(0).stdout;
    serde_json::from_str::<Value>(&text).unwrap()["spec"]["template"]["spec"].take()
}

/// Where the pod's container sees this path of the host.
fn mount_point<'a>(pod: &'a Value, host_path: &str) -> &'a str {
    let mut volumes = pod["volumes"].as_array().unwrap().iter();
    let volume = volumes.find(|volume| volume["hostPath"]["path"] == host_path).unwrap();
    let mut mounts = pod["containers"][0]["volumeMounts"].as_array().unwrap().iter();
    mounts.find(|mount| mount["name"] == volume["name"]).unwrap()["mountPath"].as_str().unwrap()
}

#[test]
fn the_image_runs_with_its_own_arguments_the_manuals_and_the_pods() {
    with_private_mounts(|| {
        let (image, pod) = (Image::build(), pod());
        image.serves_node_exporter(&image.setting("Cmd"), "/host/sys", "/out");
        let arguments = arguments_of_the_manual();
        assert!(arguments.starts_with(&image.setting("Cmd")), "{arguments:?}");
        let scraped = image.serves_node_exporter(&arguments, "/host/sys", "/out");
        scraped.expect("infiniband_ports_expected 8\ninfiniband_check_status 2");
        let (sys, out) = (mount_point(&pod, "/sys"), mount_point(&pod, "/run/hpc-textfile"));
        image.serves_node_exporter(&words(&pod["containers"][0]["args"]), sys, out);
    });
}
