"""A recording that LibreOffice has opened and saved again gives the same results."""
import pytest

from support.programs import program, run
from support.results import METRICS, Results, random_intervals, write_intervals

FILTER = "Text - txt - csv (StarCalc)"
# Separator, quote, character set (76 is UTF-8, 65535 UTF-16), first line, column formats, language,
# whether all text is quoted.
SAVED_AS = {"commas": "44,34,76", "semicolons, all quoted": "59,34,76,1,,0,true",
            "tabs in UTF-16": "9,34,65535"}


def convert(path, target, folder, profile, *options):
    run(program("soffice"), f"-env:UserInstallation={profile.as_uri()}", "--headless", *options,
        "--convert-to", target, "--outdir", folder, path, timeout=300)
    return next(folder.iterdir())


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    folder = tmp_path_factory.mktemp("libreoffice")
    path = write_intervals(folder / "run.csv", random_intervals(30, holes=0.1),
                           metadata=["const,factor,1.5", 'entity,cpu,cpu0,note,"a, b; c"'])
    metrics = METRICS + "[scaled]\nformula = bytes * factor\n"
    workbook = convert(path, "xlsx", folder / "workbook", folder / "profile",
                       f"--infilter={FILTER}:44,34,76")
    return workbook, folder / "profile", metrics, Results(folder, path, metrics=metrics).files


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_trip_through_libreoffice_changes_no_output(tmp_path, opened, form):
    workbook, profile, metrics, files = opened
    saved = convert(workbook, f"csv:{FILTER}:{SAVED_AS[form]}", tmp_path / "saved", profile)
    results = Results(tmp_path, saved, metrics=metrics)
    assert results.files == files and "warning" not in results.stderr


def test_so_does_one_that_took_semicolons_for_the_separator(tmp_path, opened):
    workbook, profile, metrics, files = opened
    saved = convert(workbook.parent.with_name("run.csv"), f"csv:{FILTER}:59,34,76,1,,1031,true",
                    tmp_path / "saved", profile, f"--infilter={FILTER}:59,34,76,1,,1031")
    results = Results(tmp_path, saved, metrics=metrics)
    assert results.files == files and "warning" not in results.stderr
