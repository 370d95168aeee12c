"""No command replaces or deletes a file that it did not write. test_mixed_cohort.py has `run`."""

import os
import shutil
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from labeled_cohorts import make_labeled_table
from workflow_runs import USER_FILE_CONTENT, list_output_files, write_user_files

from rnaverdict.cli import main
from rnaverdict.schema.errors import InputError
from rnaverdict.schema.locks import acquire_workflow_lock
from rnaverdict.schema.outputs import MANIFEST_FILE, OutputManifest, stage_output_directory

pytestmark = pytest.mark.xdist_group("guard")

COMMANDS = {
    "judge": "judge metrics.csv --labels labels.csv --out",
    "train": "train metrics.csv --labels labels.csv --out",
    "cells": "cells cell_metrics.tsv --k 1 --out",
    "simulate reads": "simulate reads --samples 1 --fragments 100 --genes 20 --out",
    "simulate cells": "simulate cells --cells 300 --out",
    "init": "init",
}


@pytest.fixture(scope="module")
def command_runner(tmp_path_factory):
    """A function that runs one of `COMMANDS` with an output directory."""
    inputs = tmp_path_factory.mktemp("inputs")
    metrics, labels = make_labeled_table()
    metrics[["sample", "batch", "unique_pct", "detected_genes"]].to_csv(
        inputs / "metrics.csv", index=False
    )
    labels.to_csv(inputs / "labels.csv")
    main([*COMMANDS["simulate cells"].split(), str(inputs)])

    def run_command(command, output_directory):
        arguments = (
            str(inputs / argument) if "." in argument else argument
            for argument in COMMANDS[command].split()
        )
        return main([*arguments, str(output_directory)])

    return run_command


@pytest.fixture(scope="module")
def command_outputs(command_runner, tmp_path_factory):
    directory = tmp_path_factory.mktemp("made")
    assert {command_runner(command, directory / command) for command in COMMANDS} == {0}
    return directory


def read_file_contents(directory):
    return {name: (directory / name).read_bytes() for name in list_output_files(directory)}


@pytest.mark.parametrize("command", COMMANDS)
def test_user_file_at_any_output_path_is_preserved(
    command, command_runner, command_outputs, tmp_path, capsys
):
    names = list_output_files(command_outputs / command)
    assert len(names) >= 2
    for number, name in enumerate(names):
        output_directory = tmp_path / str(number)
        write_user_files(output_directory, [name])
        status = command_runner(command, output_directory)
        assert (output_directory / name).read_text() == USER_FILE_CONTENT
        if command != "init":  # `init` preserves an existing config and continues
            assert status == 1 and repr(name) in capsys.readouterr().err
            assert [path.name for path in output_directory.iterdir()] == [name.split("/")[0]]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        *(("judge", "cells"), ("cells", "judge"), ("judge", "train"), ("train", "cells")),
        *(("init", "cells"), ("init", "simulate reads"), ("simulate reads", "cells")),
    ],
)
def test_command_does_not_overwrite_results_of_another_command(
    first, second, command_runner, command_outputs, tmp_path
):
    shutil.copytree(command_outputs / first, tmp_path / "out")
    assert command_runner(second, tmp_path / "out") == 1
    assert read_file_contents(tmp_path / "out") == read_file_contents(command_outputs / first)


@pytest.mark.parametrize("command", [command for command in COMMANDS if command != "init"])
def test_first_release_files_are_owned_by_their_command(command, extract_release):
    output_directory = extract_release("0.1.0") / command
    released_names = list_output_files(output_directory)
    write_user_files(output_directory, ["notes.txt", "counts_kept.tsv"])
    OutputManifest(output_directory, command).check_writable(released_names)
    for name, writer in (
        ("notes.txt", command),
        ("counts_kept.tsv", command),
        (released_names[0], "run"),
    ):
        with pytest.raises(InputError, match=name):
            OutputManifest(output_directory, writer).check_writable([name])


def write_outputs(output_directory, files, command="judge"):
    with stage_output_directory(output_directory, command) as staging_directory:
        for name, text in files.items():
            (staging_directory / name).parent.mkdir(exist_ok=True)
            (staging_directory / name).write_text(text)


def test_edited_result_is_protected_in_copied_directory(tmp_path):
    write_outputs(tmp_path / "first", {"cutoffs.tsv": "1", "flags.tsv": "1"})
    copy = shutil.copytree(tmp_path / "first", tmp_path / "copy", copy_function=shutil.copy)
    write_outputs(copy, {"cutoffs.tsv": "2"})
    assert read_file_contents(copy) == {"cutoffs.tsv": b"2"}
    (copy / "cutoffs.tsv").write_text("3")
    with pytest.raises(InputError, match=r"'cutoffs\.tsv', changed since"):
        write_outputs(copy, {"cutoffs.tsv": "4"})


def test_an_edit_in_the_middle_of_a_large_table_is_detected(tmp_path):
    half = "0" * (9 << 20)
    write_outputs(tmp_path, {"counts.tsv": f"{half}1{half}"})
    (tmp_path / "counts.tsv").write_text(f"{half}2{half}")
    with pytest.raises(InputError, match="changed since"):
        write_outputs(tmp_path, {"counts.tsv": "new"})


@pytest.mark.parametrize(
    ("command", "name"),
    [
        *(("judge", name) for name in ("verdicts.tsv", "flags.xlsx")),
        *((command, "samples.tsv") for command in ("cells", "simulate reads")),
        ("train", "scores.tsv"),
    ],
)
def test_edited_result_of_first_release_is_preserved(
    command, name, command_runner, extract_release
):
    output_directory = extract_release("0.1.0") / command
    write_user_files(output_directory, [name])
    os.utime(output_directory / name, (time.time() + 1e8,) * 2)
    assert command_runner(command, output_directory) == 1
    assert (output_directory / name).read_text() == USER_FILE_CONTENT


def test_unedited_results_without_manifest_are_replaced(command_runner, command_outputs, tmp_path):
    output_directory = shutil.copytree(
        command_outputs / "judge", tmp_path / "out", ignore=shutil.ignore_patterns(MANIFEST_FILE)
    )
    assert command_runner("judge", output_directory) == 0


def test_the_staged_files_of_a_killed_command_are_removed(tmp_path):
    write_user_files(tmp_path, [".partial-x1y2z3w4/verdicts.tsv", ".partial-12-a.tsv", ".partial"])
    write_outputs(tmp_path, {"a": "new"})
    assert {path.name for path in tmp_path.iterdir()} == {"a", ".partial", MANIFEST_FILE}


def test_concurrent_writes_to_one_directory_are_rejected(tmp_path):
    with stage_output_directory(tmp_path, "judge"), pytest.raises(InputError, match="Another run"):
        write_outputs(tmp_path, {"a": "new"})
    with acquire_workflow_lock(tmp_path), pytest.raises(InputError, match="Another run"):
        write_outputs(tmp_path, {"a": "new"})


def test_workflow_step_preserves_concurrent_edit(tmp_path):
    with stage_output_directory(tmp_path, "run", step="judge") as staging_directory:
        (staging_directory / "a").write_text("first")
    with (
        pytest.raises(InputError, match=r"did not write|changed since"),
        stage_output_directory(tmp_path, "run", names=["a"], step="judge") as staging_directory,
    ):
        (staging_directory / "a").write_text("second")
        write_user_files(tmp_path, ["a"])
    assert (tmp_path / "a").read_text() == USER_FILE_CONTENT


def test_a_command_that_fails_changes_nothing(tmp_path):
    write_outputs(tmp_path, {"a": "old"})
    with pytest.raises(MemoryError), stage_output_directory(tmp_path, "judge") as staging_directory:
        (staging_directory / "a").write_text("new")
        raise MemoryError
    assert read_file_contents(tmp_path) == {"a": b"old"} and len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("conflict", ["link", "directory", "file at parent path"])
def test_conflicting_link_directory_or_parent_file_is_rejected(conflict, tmp_path):
    if conflict == "link":
        (tmp_path / "reads").mkdir()
        (tmp_path / "reads/a").symlink_to("unmounted")
    else:
        write_user_files(tmp_path, ["reads/a/notes" if conflict == "directory" else "reads"])
    with pytest.raises(InputError, match="did not write"):
        write_outputs(tmp_path, {"reads/a": "new"})


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["user", "judge", "cells"]),
            st.sets(st.sampled_from(["a", "b", "sub/c"]), min_size=1),
        ),
        max_size=6,
    )
)
def test_command_changes_only_owned_files_in_any_write_order(tmp_path_factory, steps):
    output_directory, expected = tmp_path_factory.mktemp("order"), {}
    for number, (writer, names) in enumerate(steps):
        files = dict.fromkeys(names, f"{writer} {number}")
        unowned_files = {
            name: text for name, text in expected.items() if not text.startswith(writer)
        }
        if writer == "user":
            write_user_files(output_directory, names)
            expected |= dict.fromkeys(names, USER_FILE_CONTENT)
        elif names & unowned_files.keys():
            with pytest.raises(InputError):
                write_outputs(output_directory, files, writer)
        else:
            write_outputs(output_directory, files, writer)
            expected = unowned_files | files
        assert read_file_contents(output_directory) == {
            name: text.encode() for name, text in expected.items()
        }
