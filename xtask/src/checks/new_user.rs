//! Does what a new user does, outside the checkout and with nothing but the packages and the manual.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::boards::board::M4;
use crate::checks::manual::{self, Block};
use crate::checks::published::{self, Crate};
use crate::checks::tally::Tally;
use crate::{setup, workspace};

/// A user's own folder.
struct Home {
    shell: Shell,
    /// Where Cargo builds, which lasts from one run to the next.
    outputs: PathBuf,
}

pub fn check(full: bool) -> Result<()> {
    M4.set_up()?;
    let (folder, shell) = (tempfile::tempdir()?, Shell::new()?);
    shell.change_dir(folder.path());
    let home = Home { shell, outputs: workspace::output_folder("new-user")? };
    home.shell.set_var("CARGO_TARGET_DIR", &home.outputs);
    let _lock = workspace::lock(&home.outputs)?;

    let mut tally = Tally::default();
    tally.check("the crates' packages", || home.unpack_crates());
    tally.check("the command, installed from git", || home.install_command());
    if full {
        tally.check("the command, built from its package", || home.compile_with_packaged_command());
    }
    tally.check("the tutorial", || home.follow("docs/tutorial.md"));
    tally.check("the page for TFLM's users", || home.follow("docs/from-tflm.md"));
    if full {
        tally.check("a copy of the motion example links for a micro:bit v2", || home.build_copied_example());
    }
    tally.finish("a new user")
}

impl Home {
    fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.shell.current_dir().join(path)
    }

    /// Lays the packages out as a clone would have them, and has each take the others from there.
    fn unpack_crates(&self) -> Result<()> {
        let (Self { shell, outputs }, crates) = (self, published::crates()?);
        workspace::cargo(&workspace::shell("")?)
            .args(["package", "--quiet", "--locked", "--allow-dirty", "--no-verify", "--target-dir"])
            .arg(outputs)
            .args(crates.iter().map(|published| format!("--package={}", published.name)))
            .run()?;
        let mut patches = String::from("[patch.crates-io]\n");
        for published @ Crate { name, .. } in &crates {
            let folder = Path::new("tensorlet").join(published.folder()?);
            let package = outputs.join(format!("package/{name}-{}.crate", env!("CARGO_PKG_VERSION")));
            let unpacked = shell.create_dir(&folder)?;
            cmd!(shell, "tar -xzmf {package} --strip-components=1 -C {unpacked}").quiet().run()?;
            for file in ["LICENSE-MIT", "LICENSE-APACHE", "README.md"] {
                let is_whole =
                    shell.read_file(unpacked.join(file))? == workspace::shell("")?.read_file(file)?;
                ensure!(is_whole, "{name} has another {file} than the repository");
            }
            println!("{name}: {} bytes", fs::metadata(package)?.len());
            patches += &format!("{name}.path = '{}'\n", folder.display());
        }
        Ok(shell.write_file(".cargo/config.toml", patches)?)
    }

    /// The repository is one of its own, so that it has the working tree and not the last commit.
    fn install_command(&self) -> Result<()> {
        let (shell, repository) = (&self.shell, self.outputs.join("repository"));
        cmd!(shell, "git init --quiet --bare {repository}").quiet().run()?;
        let git = |arguments: &str| {
            let tree = workspace::root();
            cmd!(
                shell,
                "git -C {tree} --git-dir {repository} --work-tree . -c user.name=xtask -c user.email="
            )
            .args(arguments.split(' '))
            .quiet()
            .run()
        };
        git("add --all")?;
        git("commit --quiet --allow-empty --no-gpg-sign --no-verify --message=Snapshot")?;

        // Optimising it would take minutes. The workspace has built most of its dependencies from the registry.
        workspace::cargo(shell)
            .args(["install", "--quiet", "--locked", "--debug", "--root=.", "tensorlet-cli"])
            .args(["--config=profile.dev.package.tensorlet.opt-level=0", "--target-dir"])
            .arg(workspace::target_folder()?)
            .arg(format!("--git=file://{}", repository.display()))
            .run()?;
        let model = workspace::digits_folder().join("digits.tflite");
        let listing =
            shell.cmd(self.path("bin/tensorlet")).arg("inspect").arg(&model).arg("--cpu=cortex-m4").read()?;
        ensure!(listing.contains("dsp_i8_gemm"), "the command chose no dsp kernel:\n{listing}");
        shell
            .cmd(self.path("bin/tensorlet"))
            .arg("compile")
            .arg(model)
            .arg("--output=crate")
            .quiet()
            .run()?;
        let core = "src/lib.rs";
        ensure!(
            shell.read_file(Path::new("crate/tensorlet").join(core))?
                == workspace::shell("core")?.read_file(core)?,
            "the command wrote a crate with another core"
        );
        Ok(())
    }

    /// It embeds the core's source, which a package lays out otherwise than the repository.
    fn compile_with_packaged_command(&self) -> Result<()> {
        let cargo = |arguments: &str| workspace::cargo(&self.shell).args(arguments.split(' '));
        cargo("run --quiet --manifest-path=tensorlet/compiler/cli/Cargo.toml --target-dir")
            .arg(workspace::target_folder()?)
            .args(["--", "compile"])
            .arg(workspace::digits_folder().join("digits.tflite"))
            .run()?;
        Ok(cargo("check --quiet --manifest-path=digits/Cargo.toml").run()?)
    }

    fn build_copied_example(&self) -> Result<()> {
        let (shell, example) = (&self.shell, workspace::root().join("firmware-examples/motion"));
        cmd!(shell, "cp -R {example} .").quiet().run()?;
        let _in_project = shell.push_dir("motion");
        shell.write_file("Cargo.toml", shell.read_file("Cargo.toml")?.replace("../../", "../tensorlet/"))?;
        let build = ["build", "--release", "--quiet", "--features=microbit", "--bin=motion-microbit"];
        Ok(workspace::cargo(shell).args(build).args(setup::target_arguments(M4.triple)?).run()?)
    }

    /// Writes each block that names its file into the project, which must then print what the page says.
    fn follow(&self, page: &str) -> Result<()> {
        const FILES: [&str; 5] = ["Cargo.toml", ".cargo/config.toml", "memory.x", "build.rs", "src/main.rs"];
        let (shell, blocks) = (&self.shell, manual::blocks(page)?);
        let _in_project = shell.push_dir(shell.create_dir("reader")?);
        shell.copy_file(workspace::digits_folder().join("digits.tflite"), ".")?;
        for Block { title, rest } in blocks.iter().filter(|block| FILES.contains(&block.title.as_str())) {
            shell.write_file(title, rest)?;
        }
        let run =
            blocks.iter().find(|block| block.title == "$ cargo run --release").context("it runs nothing")?;
        let printed = workspace::cargo(shell)
            .args(["run", "--release", "--quiet"])
            .args(setup::target_arguments(M4.triple)?)
            .stdin("")
            .read()?;
        println!("{printed}");
        ensure!(printed == run.rest.trim_end(), "{page} says that it prints {:?}", run.rest);
        Ok(())
    }
}
