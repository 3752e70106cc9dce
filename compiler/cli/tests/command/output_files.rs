//! A folder holds the files of one `tensorlet run`, and no run costs the user a file.

use std::fs;
use std::process::{Command, Output};

use crate::support::{
    CONV, Folder, assert_refused, assert_success, case_file, names_in, npy, read_npy, tensorlet,
};

const THREE_OUTPUTS: &str = "several_inputs_outputs";

/// Runs a case on its recorded inputs, from within `folder`.
fn command(folder: &Folder, case: &str, flags: &[&str]) -> Command {
    let mut command = tensorlet("run", &case_file(case, "model.tflite"));
    let inputs = (0..).map(|index| case_file(case, &format!("input_{index}.npy")));
    inputs.take_while(|input| input.exists()).for_each(|input| _ = command.arg("--input").arg(input));
    command.args(flags).current_dir(folder.path(""));
    command
}

fn run(folder: &Folder, case: &str) -> Output {
    command(folder, case, &["--output=out"]).output().unwrap()
}

/// Whether `out` holds just the recorded outputs of `case`.
fn holds_outputs_of(folder: &Folder, case: &str) -> bool {
    let names = names_in(&folder.path("out"));
    let recorded = names_in(&case_file(case, "")).into_iter().filter(|name| name.starts_with("output_"));
    recorded.eq(names.clone())
        && names.iter().all(|it| read_npy(&folder.path("out").join(it)) == read_npy(&case_file(case, it)))
}

#[test]
fn an_earlier_runs_files_go_with_or_without_their_list() {
    for has_list in [true, false] {
        let folder = Folder::new();
        let trace = if has_list { "--trace=./out/" } else { "--trace=elsewhere" };
        assert_success(command(&folder, THREE_OUTPUTS, &["--output=out", trace]).output().unwrap());
        if !has_list {
            _ = fs::remove_file(folder.path("out/.tensorlet-run"));
            fs::copy(folder.path("out/output_0.npy"), folder.path("out/.tmpAb3dEf.part")).unwrap();
        }
        let output = run(&folder, CONV);
        assert!(String::from_utf8(output.stderr).unwrap().contains("of an earlier run's files from"));
        assert!(holds_outputs_of(&folder, CONV), "{:?}", names_in(&folder.path("out")));
    }
}

#[test]
fn a_layer_that_the_user_has_copied_stays() {
    let folder = Folder::new();
    assert_success(command(&folder, CONV, &["--output=first", "--trace=trace"]).output().unwrap());
    let layer = names_in(&folder.path("trace")).remove(0);
    fs::create_dir(folder.path("out")).unwrap();
    fs::copy(folder.path("trace").join(&layer), folder.path("out").join(&layer)).unwrap();
    assert_success(run(&folder, CONV));
    assert!(folder.path("out").join(layer).exists());
}

#[test]
fn the_users_files_stay_whatever_their_names() {
    let folder = Folder::new();
    assert_success(run(&folder, THREE_OUTPUTS));
    fs::rename(folder.path("out/output_0.npy"), folder.path("out/output_3.npy")).unwrap();
    for name in ["out/output_1.npy", "out/layer_0_ADD.npy", "out/.tmpAb3dEf.part"] {
        folder.file(name, &npy("|i1", false, &[1], &[7]));
    }
    let output = run(&folder, CONV);
    assert!(output.status.success());
    assert!(String::from_utf8(output.stderr).unwrap().contains("output_1.npy is not one of this run's"));
    assert_eq!(
        names_in(&folder.path("out")),
        [".tmpAb3dEf.part", "layer_0_ADD.npy", "output_0.npy", "output_1.npy", "output_3.npy"]
    );
}

#[test]
fn an_output_that_numpy_wrote_is_not_replaced() {
    let (folder, expected) = (Folder::new(), fs::read(case_file(CONV, "output_0.npy")).unwrap());
    fs::create_dir(folder.path("out")).unwrap();
    let file = folder.file("out/output_0.npy", &expected);
    assert_refused(run(&folder, CONV), "output_0.npy is in the way");
    assert_eq!((fs::read(file).unwrap(), folder.path("out").read_dir().unwrap().count()), (expected, 1));
}

#[test]
#[cfg(unix)]
fn an_input_is_not_replaced_by_any_path() {
    let (folder, model) = (Folder::new(), case_file(CONV, "model.tflite"));
    let trace = format!("--trace={}", folder.path("trace").display());
    assert_success(command(&folder, CONV, &["--output=out", &trace]).output().unwrap());
    let layer = folder.path("trace").join(names_in(&folder.path("trace")).pop().unwrap());
    std::os::unix::fs::symlink("out/output_0.npy", folder.path("link.npy")).unwrap();
    std::os::unix::fs::symlink("out", folder.path("alias")).unwrap();
    let inputs = ["out/output_0.npy", "trace/../out/output_0.npy", "link.npy", "alias/output_0.npy"];
    for input in inputs.map(|name| folder.path(name)).into_iter().chain([layer]) {
        let before = fs::read(&input).unwrap();
        assert_refused(folder.run(&model, std::slice::from_ref(&input), &[&trace]), "would replace it");
        assert_eq!(fs::read(input).unwrap(), before);
    }
}

#[test]
#[cfg(unix)]
fn the_model_is_not_replaced_through_a_link() {
    let (folder, bytes) = (Folder::new(), fs::read(case_file(CONV, "model.tflite")).unwrap());
    let model = folder.file("model.tflite", &bytes);
    fs::create_dir(folder.path("out")).unwrap();
    std::os::unix::fs::symlink(&model, folder.path("out/output_0.npy")).unwrap();
    assert_refused(folder.run(&model, &[case_file(CONV, "input_0.npy")], &[]), "would replace it");
    assert_eq!(fs::read(model).unwrap(), bytes);
}

#[test]
fn runs_at_the_same_time_take_turns() {
    let folder = Folder::new();
    let start = |case| command(&folder, case, &["--output=out"]).spawn().unwrap();
    for mut child in [THREE_OUTPUTS, CONV].repeat(8).into_iter().map(start).collect::<Vec<_>>() {
        assert!(child.wait().unwrap().success());
    }
    assert!(holds_outputs_of(&folder, CONV) || holds_outputs_of(&folder, THREE_OUTPUTS));
}

/// strace sends the signal as the command starts each of its renames in turn.
#[test]
#[cfg(target_os = "linux")]
fn a_signal_at_any_point_mixes_nothing_and_leaves_nothing_for_good() {
    use std::io::{self, Write};
    use std::os::unix::process::ExitStatusExt;

    if !Command::new("strace").arg("true").output().is_ok_and(|output| output.status.success()) {
        // Past the test harness, which hides what a passing test prints.
        writeln!(io::stderr(), "NOT RUN: signals during a run, because strace is missing or forbidden")
            .unwrap();
        return;
    }
    let [old, new] = ["movement_int16", THREE_OUTPUTS];
    let is_from = |folder: &Folder, case| {
        let outputs = names_in(&folder.path("out")).into_iter().filter(|name| name.starts_with("output_"));
        outputs
            .map(|name| (folder.path("out").join(&name), case_file(case, &name)))
            .all(|(written, recorded)| recorded.exists() && read_npy(&written) == read_npy(&recorded))
    };
    for (name, number) in [("SIGINT", 2), ("SIGTERM", 15), ("SIGKILL", 9)] {
        for rename in 1.. {
            let folder = Folder::new();
            assert_success(run(&folder, old));
            let (inner, mut strace) = (command(&folder, new, &["--output=out"]), Command::new("strace"));
            strace.arg(format!("--inject=/^rename:signal={name}:when={rename}"));
            strace.arg(inner.get_program()).args(inner.get_args()).current_dir(folder.path(""));
            let status = strace.output().unwrap().status;
            if status.success() && rename > 3 {
                break;
            }
            assert_eq!(status.signal(), Some(number));
            assert!(is_from(&folder, old) || is_from(&folder, new), "{name} at rename {rename}");
            assert!(name == "SIGKILL" || holds_outputs_of(&folder, new), "{name} at rename {rename}");
            assert!(run(&folder, CONV).status.success());
            assert!(holds_outputs_of(&folder, CONV), "{name} at rename {rename}");
        }
    }
}
