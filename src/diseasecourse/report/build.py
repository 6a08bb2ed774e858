"""From a study file to a report."""

import shutil
from collections.abc import Callable
from pathlib import Path

from diseasecourse.book.folder import Output, claimed
from diseasecourse.cohort.covariates import refuse_wild_covariates
from diseasecourse.errors import about
from diseasecourse.report.files import FILES, NOTEBOOK, PAGE, seen_from
from diseasecourse.report.plan import NAMES, make_plan
from diseasecourse.report.study import StudyFile

TEMPLATE = Path(__file__).with_name("notebook.md")
REPORT = Output("report", ".diseasecourse-report/checksums.json", FILES)


def write_report(study_file: Path, out: Path | None, say: Callable[[str], None]) -> Path:
    """Return the path of a new report. The study and its data are checked before any fitting.

    Args:
        study_file: The study.
        out: The folder to write in. By default ``NAME_report``, beside the study file.
        say: Takes each line of progress.

    Raises:
        DataError: If the study file, its data or the folder cannot be used.
        BuildError: If the notebook fails. An earlier report is then left as it was.
    """
    study = StudyFile.load(study_file)
    cohort = study.read()
    with about(study.data):
        refuse_wild_covariates(cohort)
    plan = make_plan(cohort, study.models)
    folder = (out or study_file.with_name(f"{study_file.stem}_report")).resolve()
    with claimed(folder, REPORT) as held:
        say(f"Read {cohort.n_visits:,} visits of {cohort.n_subjects:,} subjects.")
        for caution in plan.cautions:
            say(f"Warning: {caution}")
        if plan.models:
            say(f"Fitting and testing: {', '.join(NAMES[key] for key in plan.models)}.")
        draft = held.work / "new"
        draft.mkdir()
        _run_notebook(study_file.absolute(), folder, draft, f"Disease course: {study.source}")
        held.publish(draft)
        shutil.rmtree(held.work, ignore_errors=True)
    return folder / PAGE


def _run_notebook(study_file: Path, folder: Path, draft: Path, title: str) -> None:
    # Imported late, so that a mistake in the study file is reported at once.
    from diseasecourse.book import notebooks
    from diseasecourse.book.execute import contained_environment, execute
    from diseasecourse.report.page import render

    parameters = {"study_file": str(study_file), "save_to": str(draft)}
    environment = contained_environment(draft.parent)
    run = execute(notebooks.read(TEMPLATE), "report", parameters, environment)

    # The notebook can then be run again where it lies.
    where = seen_from(folder, study_file)
    cell = next(filter(notebooks.sets_parameters, run.cells))
    cell.source = cell.source.replace('"study.yml"', repr(where))
    notebooks.write(run, draft / NOTEBOOK)
    (draft / PAGE).write_text(render(run, title), encoding="utf-8")
