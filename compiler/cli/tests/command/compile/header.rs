//! Headers compile as C and as C++, and say what the model file does.

use std::io::{self, Write};
use std::process::Command;

use tensorlet::KernelSet;
use tensorlet_compiler::{CInterface, CTarget, Model};

use crate::hostile;
use crate::support::{Folder, assert_success, case_file};

const PROGRAM: &str = r#"
#include <stdio.h>
#include "names.h"
#include "names.h"
#include "truths.h"
#include "lookups.h"

#ifdef __cplusplus
/* This clashes unless the header gave C linkage. */
extern "C" void names_run(names_model *);
#endif

int main(void) {
    size_t shape[LOOKUPS_INPUT_0_RANK] = LOOKUPS_INPUT_0_SHAPE;
    printf("%s|%s|%s|", NAMES_INPUT_FN_NAME, NAMES_INPUT_INT_NAME, NAMES_OUTPUT_2_NAME);
    printf("%zu %.9f %d|", shape[2], LOOKUPS_INPUT_0_SCALE, 0-LOOKUPS_INPUT_0_ZERO_POINT);
    printf("%d %d|", sizeof lookups_run(NULL) == sizeof(lookups_status), LOOKUPS_OK);
    printf("%zu %zu %d", sizeof *lookups_output_7(NULL), sizeof *truths_output(NULL), TRUTHS_INPUT_1_RANK);
    return sizeof(names_arena) != NAMES_ARENA_BYTES;
}
"#;

#[test]
fn names_stay_text_in_c_and_in_cpp() {
    let folder = Folder::new();
    let case = |case| Model::load(case_file(case, "model.tflite"));
    for (name, model) in [
        ("names", Model::from_tflite(hostile::model())),
        ("truths", case("movement_bool")),
        ("lookups", case("gathers")),
    ] {
        let target = CTarget { triple: "any", kernels: KernelSet::Portable, softfp: false };
        let interface = CInterface::new(name, &model.unwrap(), target).unwrap();
        folder.file(&format!("{name}.h"), interface.header.as_bytes());
    }
    for (compiler, file, standard) in [("cc", "main.c", "-std=c99"), ("c++", "main.cpp", "-std=c++11")] {
        let mut command = Command::new(compiler);
        command.args([standard, "-pedantic", "-Wall", "-Wextra", "-Werror", "-o"]).arg(folder.path("main"));
        let Ok(built) = command.arg(folder.file(file, PROGRAM.as_bytes())).output() else {
            // Past the test harness, which hides what a passing test prints.
            writeln!(io::stderr(), "NOT RUN: the headers with {compiler}, which is not installed").unwrap();
            continue;
        };
        assert_success(built);
        let printed = assert_success(Command::new(folder.path("main")).output().unwrap());
        assert_eq!(printed, format!("fn|int|{}|5 0.028054062 4|1 0|4 1 0", hostile::OUTPUT));
    }
}
